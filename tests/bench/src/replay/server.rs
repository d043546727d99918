//! Serves HTTP/2 and HTTP/1.1 with TLS on loopback, as the API server does.

use super::Script;
use anyhow::Result;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use std::path::Path;
use std::sync::Arc;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

const HTTP2: &[u8] = b"h2";

/// Writes a kubeconfig for itself, and serves until the result is dropped.
pub async fn start(script: Arc<Script>, kubeconfig: &Path) -> Result<JoinSet<()>> {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let authority = kubeconfig.with_extension("crt");
    std::fs::write(&authority, identity.cert.pem())?;
    let cluster = json!({
        "server": format!("https://{}", listener.local_addr()?),
        "certificate-authority": authority,
    });
    let config = json!({
        "current-context": "replay",
        "contexts": [{"name": "replay", "context": {"cluster": "replay"}}],
        "clusters": [{"name": "replay", "cluster": cluster}],
    });
    std::fs::write(kubeconfig, config.to_string())?;

    let chain = vec![identity.cert.der().clone()];
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let mut tls = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, identity.signing_key.into())?;
    tls.alpn_protocols = vec![HTTP2.into(), b"http/1.1".into()];
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let mut task = JoinSet::new();
    task.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(serve(acceptor.clone(), stream, script.clone()));
        }
    });
    Ok(task)
}

async fn serve(acceptor: TlsAcceptor, stream: TcpStream, script: Arc<Script>) -> Result<()> {
    stream.set_nodelay(true)?;
    let stream = acceptor.accept(stream).await?;
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(HTTP2);
    let stream = TokioIo::new(stream);
    let service = service_fn(move |request| script.clone().answer(request));
    if is_http2 {
        let builder = http2::Builder::new(TokioExecutor::new());
        builder.serve_connection(stream, service).await?;
    } else {
        let builder = http1::Builder::new();
        builder.serve_connection(stream, service).await?;
    }
    Ok(())
}
