//! The HTTP servers of `/healthz`, `/readyz` and `/metrics`.

use super::Supervisor;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use http::{StatusCode, header};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use prometheus::TEXT_FORMAT;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;

/// A connection is closed when it takes longer than this to send the headers of its next request.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// What one address serves.
#[derive(Clone, Copy, PartialEq)]
pub enum Endpoint {
    Probes,
    Metrics,
}

/// Never returns.
pub async fn serve(supervisor: Arc<Supervisor>, listener: TcpListener, endpoint: Endpoint) {
    let routes = match endpoint {
        Endpoint::Probes => Router::new()
            .route("/healthz", any(liveness))
            .route("/readyz", any(readiness)),
        Endpoint::Metrics => Router::new().route("/metrics", any(metrics)),
    };
    let router = routes.fallback(not_found).with_state(supervisor);
    accept_connections(listener, router).await;
}

/// `axum::serve` has no timeout, so it would keep a slow or idle connection for ever.
async fn accept_connections(listener: TcpListener, router: Router) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connection);
    }
}

async fn liveness(State(supervisor): State<Arc<Supervisor>>) -> (StatusCode, &'static str) {
    if supervisor.liveness.is_stalled() {
        let reason = "the threads that watch and reconcile have stopped\n";
        (StatusCode::INTERNAL_SERVER_ERROR, reason)
    } else {
        (StatusCode::OK, "ok\n")
    }
}

async fn readiness(State(supervisor): State<Arc<Supervisor>>) -> (StatusCode, &'static str) {
    match supervisor.readiness() {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
    }
}

async fn metrics(State(supervisor): State<Arc<Supervisor>>) -> Response {
    match supervisor.metrics() {
        Ok(text) => ([(header::CONTENT_TYPE, TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

async fn not_found() -> (StatusCode, &'static str) {
    (StatusCode::NOT_FOUND, "not found\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    #[tokio::test(start_paused = true)]
    async fn a_silent_a_slow_and_an_idle_connection_are_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(accept_connections(listener, Router::new()));

        for sent in ["", "GET / HTTP/1.1\r\n", "GET / HTTP/1.1\r\n\r\n"] {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(sent.as_bytes()).await.unwrap();
            let mut reply = Vec::new();
            let closed = stream.read_to_end(&mut reply);
            let closed = tokio::time::timeout(HEADER_TIMEOUT * 10_000, with_ticks(closed)).await;
            assert!(closed.is_ok(), "still open after {sent:?}");
        }
    }

    /// A paused clock jumps to the next timer while a socket is waited for. Short timers keep it
    /// from jumping straight to the test's own deadline.
    async fn with_ticks<T>(future: impl Future<Output = T>) -> T {
        let mut future = std::pin::pin!(future);
        loop {
            if let Ok(output) = tokio::time::timeout(HEADER_TIMEOUT, &mut future).await {
                return output;
            }
        }
    }
}
