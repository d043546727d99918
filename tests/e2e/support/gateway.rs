//! A proxy of the kind that `HTTPS_PROXY` names. It speaks HTTP and SOCKS5, and takes every client
//! to the same address on loopback, whichever server that asks for.

use base64::prelude::{BASE64_STANDARD, Engine};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "ALL_PROXY"];

/// Keeps the proxy of whoever runs the tests from a program.
pub fn without_proxies(command: &mut Command) -> &mut Command {
    for name in PROXY_VARIABLES {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command
}

pub struct Gateway {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    upstream: SocketAddr,
    /// `USER:PASSWORD`, if it wants one.
    login: Option<&'static str>,
    visits: Mutex<Vec<String>>,
}

trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

type Client = BufReader<Box<dyn Duplex>>;

impl Gateway {
    pub async fn to(upstream: SocketAddr, login: Option<&'static str>) -> Self {
        Self::start(upstream, login, None).await
    }

    pub async fn start(
        upstream: SocketAddr,
        login: Option<&'static str>,
        tls: Option<TlsAcceptor>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let shared = Arc::new(Shared {
            upstream,
            login,
            visits: Mutex::default(),
        });
        let gateway = Self {
            address: listener.local_addr().unwrap(),
            shared: shared.clone(),
        };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(shared.clone().serve(stream, tls.clone()));
            }
        });
        gateway
    }

    /// What it has let through since the last call, sorted and each once: `CONNECT HOST:PORT`,
    /// `SOCKS HOST:PORT`, or `FORWARD HOST:PORT` for a plain request.
    pub fn take_visits(&self) -> Vec<String> {
        let mut visits = std::mem::take(&mut *self.shared.visits.lock().unwrap());
        visits.sort();
        visits.dedup();
        visits
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, stream: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<()> {
        let mut client: Client = match tls {
            Some(tls) => BufReader::new(Box::new(tls.accept(stream).await?)),
            None => BufReader::new(Box::new(stream)),
        };
        let mut server = TcpStream::connect(self.upstream).await?;
        let visit = match client.fill_buf().await?.first() {
            Some(5) => self.admit_socks(&mut client).await?,
            _ => self.admit_http(&mut client, &mut server).await?,
        };
        if let Some(visit) = visit {
            self.visits.lock().unwrap().push(visit);
            tokio::io::copy_bidirectional(&mut client, &mut server).await?;
        }
        Ok(())
    }

    async fn admit_http(
        &self,
        client: &mut Client,
        server: &mut TcpStream,
    ) -> io::Result<Option<String>> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if client.read_line(&mut head).await? == 0 {
                return Ok(None);
            }
        }
        let has_login = |login| {
            let expected = format!("Basic {}", BASE64_STANDARD.encode(login));
            let mut headers = head.lines().filter_map(|line| line.split_once(": "));
            headers.any(|(name, value)| {
                name.eq_ignore_ascii_case("proxy-authorization") && value == expected
            })
        };
        if !self.login.is_none_or(has_login) {
            let refusal = "HTTP/1.1 407 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
            client.write_all(refusal.as_bytes()).await?;
            return Ok(None);
        }
        let target = head.split(' ').nth(1).unwrap();
        if head.starts_with("CONNECT") {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            return Ok(Some(format!("CONNECT {target}")));
        }
        let url: http::Uri = target.parse().unwrap();
        server.write_all(head.as_bytes()).await?;
        Ok(Some(format!("FORWARD {}", url.authority().unwrap())))
    }

    async fn admit_socks(&self, client: &mut Client) -> io::Result<Option<String>> {
        let _version = client.read_u8().await?;
        let methods = read_counted(client).await?;
        let method = if self.login.is_some() { 2 } else { 0 };
        if !methods.as_bytes().contains(&method) {
            client.write_all(&[5, 0xff]).await?;
            return Ok(None);
        }
        client.write_all(&[5, method]).await?;
        if let Some(expected) = self.login {
            let _version = client.read_u8().await?;
            let user = read_counted(client).await?;
            let password = read_counted(client).await?;
            let is_wrong = format!("{user}:{password}") != expected;
            client.write_all(&[1, is_wrong.into()]).await?;
            if is_wrong {
                return Ok(None);
            }
        }
        let host = match client.read_u32().await?.to_be_bytes() {
            [5, 1, 0, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
            [5, 1, 0, 3] => read_counted(client).await?,
            other => panic!("the SOCKS request begins with {other:?}"),
        };
        let port = client.read_u16().await?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        Ok(Some(format!("SOCKS {host}:{port}")))
    }
}

async fn read_counted(client: &mut Client) -> io::Result<String> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(String::from_utf8(bytes).unwrap())
}
