//! The transport against a server with TLS that prefers HTTP/2, as the API server does.

use super::*;
use crate::cluster::kubeconfig::configure;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::{CONNECTION, UPGRADE};
use http::{Method, Response};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use kube::client::Body;
use serde_json::json;
use std::convert::Infallible;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// Says how it was asked. After an upgrade it echoes, and as a proxy it makes a tunnel.
async fn answer(mut request: Request<Incoming>) -> Result<Reply, Infallible> {
    if request.uri().path() == "/cut" {
        return Ok(cut_short());
    }
    let upgrade = hyper::upgrade::on(&mut request);
    let response = if request.method() == Method::CONNECT {
        let mut server = TcpStream::connect(request.uri().to_string()).await.unwrap();
        tokio::spawn(async move {
            let mut client = TokioIo::new(upgrade.await.unwrap());
            tokio::io::copy_bidirectional(&mut client, &mut server).await
        });
        Response::builder().body(Full::default())
    } else if let Some(protocol) = request.headers().get(UPGRADE) {
        tokio::spawn(async move {
            let (mut reader, mut writer) = tokio::io::split(TokioIo::new(upgrade.await.unwrap()));
            tokio::io::copy(&mut reader, &mut writer).await
        });
        Response::builder()
            .status(StatusCode::SWITCHING_PROTOCOLS)
            .header(UPGRADE, protocol)
            .body(Full::default())
    } else {
        let agents = Vec::from_iter(request.headers().get_all(USER_AGENT));
        Response::builder().body(format!("{:?} {agents:?}", request.version()).into())
    };
    let response: Response<Full<Bytes>> = response.unwrap();
    Ok(reply_of(response))
}

/// It is reset with no error after its first piece.
fn cut_short() -> Reply {
    let first = stream::once(async { Ok(Frame::data(Bytes::from("{"))) });
    let reset = stream::once(async {
        tokio::task::yield_now().await;
        Err(h2::Error::from(h2::Reason::NO_ERROR))
    });
    reply_of(Response::new(StreamBody::new(first.chain(reset))))
}

/// Returns its URL, and its certificate in base64.
async fn serve() -> (String, String) {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let mut tls = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], own.signing_key.into())
        .unwrap();
    tls.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let stream = acceptor.accept(stream).await.unwrap();
            let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
            let stream = TokioIo::new(stream);
            if is_http2 {
                let builder = http2::Builder::new(TokioExecutor::new());
                tokio::spawn(builder.serve_connection(stream, service_fn(answer)));
            } else {
                let connection = http1::Builder::new().serve_connection(stream, service_fn(answer));
                tokio::spawn(connection.with_upgrades());
            }
        }
    });
    (url, BASE64_STANDARD.encode(own.cert.pem()))
}

async fn connect(is_proxied: bool) -> kube::Client {
    let (url, authority) = serve().await;
    let cluster = json!({
        "server": url,
        "certificate-authority-data": authority,
        "proxy-url": is_proxied.then_some(&url),
    });
    let kubeconfig = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "clusters": [{"name": "a", "cluster": cluster}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    let config = configure(Some(file.path()), None).await.unwrap();
    kube_client(Arc::new(Home::new(config, Duration::from_secs(60))))
}

async fn ask(client: &kube::Client, request: http::request::Builder) -> String {
    let response = client.send(request.body(Body::empty()).unwrap()).await;
    let body = response.unwrap().into_body().collect().await.unwrap();
    String::from_utf8(body.to_bytes().into()).unwrap()
}

#[tokio::test]
async fn only_a_request_without_a_user_agent_gets_the_default() {
    let client = connect(false).await;
    let usual = ask(&client, Request::get("/")).await;
    assert_eq!(usual, format!("HTTP/2.0 [{:?}]", net::USER_AGENT));
    let own = ask(&client, Request::get("/").header(USER_AGENT, "own")).await;
    assert_eq!(own, r#"HTTP/2.0 ["own"]"#);
}

#[tokio::test]
async fn a_reply_that_is_cut_short_is_an_error() {
    let client = connect(false).await;
    let request = Request::get("/cut").body(Body::empty()).unwrap();
    let whole = async {
        client
            .send(request)
            .await?
            .into_body()
            .collect_bytes()
            .await
    };
    assert!(whole.await.is_err());
}

#[tokio::test]
async fn an_upgrade_works_beside_http2_and_through_a_proxy() {
    for is_proxied in [false, true] {
        let client = connect(is_proxied).await;
        assert!(ask(&client, Request::get("/")).await.starts_with("HTTP/2"));

        let request = Request::get("/exec")
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket");
        let response = client.send(request.body(Body::empty()).unwrap()).await;
        let mut stream = TokioIo::new(hyper::upgrade::on(response.unwrap()).await.unwrap());
        stream.write_u8(7).await.unwrap();
        stream.flush().await.unwrap();
        assert_eq!(stream.read_u8().await.unwrap(), 7);
    }
}
