//! How the host reaches any server: the API server, registries, downloads, and plugins' etcd and
//! HTTP. The rules for certificates and proxies are Go's, since everything else around a cluster
//! follows those.

pub mod proxy;
mod route;
mod socket;
pub mod tls;

pub use route::{Address, Route};
pub use socket::Socket;

use proxy::Proxy;
use tls::Trust;

pub const USER_AGENT: &str = concat!("oarlock/", env!("CARGO_PKG_VERSION"));

/// The start of an HTTP client that takes its proxies from the environment.
pub fn http_client(trust: Trust) -> reqwest::ClientBuilder {
    let mut tls = tls::config(trust, None);
    tls.alpn_protocols = vec![tls::HTTP2.into(), tls::HTTP1.into()];
    let choose_proxy = |url: &url::Url| proxy::for_url(url).map(Proxy::url);
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .proxy(reqwest::Proxy::custom(choose_proxy))
        .user_agent(USER_AGENT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    #[tokio::test]
    async fn a_plain_http_server_is_told_from_one_that_is_down() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let server = tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.read_u8().await.unwrap();
            stream.write_all(b"HTTP/1.1 400 No\r\n\r\n").await.unwrap();
            stream
        });
        let client = http_client(Trust::System).build().unwrap();
        let error = client.get(&url).send().await.unwrap_err();
        assert!(tls::is_plain_http(&error), "{error:?}");

        server.await.unwrap();
        let error = client.get(&url).send().await.unwrap_err();
        assert!(!tls::is_plain_http(&error), "{error:?}");
    }
}
