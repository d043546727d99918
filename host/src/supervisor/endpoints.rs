//! `/healthz`, `/readyz` and `/metrics`.

use super::Supervisor;
use http::{Response, StatusCode, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus::TEXT_FORMAT;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tokio::net::TcpListener;

#[derive(Clone, Copy, PartialEq)]
pub enum Endpoint {
    Probes,
    Metrics,
}

pub async fn serve(supervisor: Arc<Supervisor>, listener: TcpListener, endpoint: Endpoint) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let supervisor = supervisor.clone();
        let service = hyper::service::service_fn(move |request: http::Request<_>| {
            let (status, body) = supervisor.answer(endpoint, request.uri().path());
            let mut response = Response::new(Full::<bytes::Bytes>::from(body));
            *response.status_mut() = status;
            response.headers_mut().insert(
                header::CONTENT_TYPE,
                header::HeaderValue::from_static(TEXT_FORMAT),
            );
            std::future::ready(Ok::<_, Infallible>(response))
        });
        tokio::spawn(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

impl Supervisor {
    /// No plugin's state is part of readiness, or one bad Plugin would block a rollout of the host.
    fn answer(&self, endpoint: Endpoint, path: &str) -> (StatusCode, String) {
        match (endpoint, path) {
            (Endpoint::Probes, "/readyz") if !self.is_ready.load(Relaxed) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "the Plugins have not been read yet\n".into(),
            ),
            (Endpoint::Probes, "/healthz" | "/readyz") => (StatusCode::OK, "ok\n".into()),
            (Endpoint::Metrics, "/metrics") => match self.metrics() {
                Ok(text) => (StatusCode::OK, text),
                Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
            },
            _ => (StatusCode::NOT_FOUND, "not found\n".into()),
        }
    }
}
