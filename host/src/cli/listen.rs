//! Opens the ports that flags name.

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;

/// As in controller-runtime, the address `0` turns the endpoint off.
pub async fn listen(purpose: &str, address: &str) -> Result<Option<TcpListener>> {
    if address == "0" {
        return Ok(None);
    }
    ensure!(
        address.contains(':'),
        "the address for {purpose} is {address:?}: write :PORT or HOST:PORT, such as :8080"
    );
    let listener = bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    tracing::info!(%address, "serving {purpose}");
    Ok(Some(listener))
}

/// As in Go, `:PORT` is every address, of both families where there are two.
async fn bind(address: &str) -> std::io::Result<TcpListener> {
    if !address.starts_with(':') {
        return TcpListener::bind(address).await;
    }
    match TcpListener::bind(format!("[::]{address}")).await {
        Err(_) => TcpListener::bind(format!("0.0.0.0{address}")).await,
        bound => bound,
    }
}
