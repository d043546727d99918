//! The HTTPS server, and the bounds on what it takes in.
//!
//! It speaks only HTTP/1.1, as the API server does to a Service, so that requests spread over the
//! replicas.

use super::Webhooks;
use super::address::{Action, Route, password_in};
use super::review::{Exchange, Refusal};
use crate::net::tls::HTTP1;
use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use oarlock_api::Span;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The API server takes 3 MiB for a write, and an update has two objects.
const LARGEST_ADMISSION: usize = 7 << 20;
/// A list that is not paged comes as one review.
const LARGEST_CONVERSION: usize = 128 << 20;
/// For all bodies together, apart from the first bytes of each.
const BODY_BUDGET: usize = 256 << 20;
const FREE_BYTES: usize = 64 << 10;
const MOST_CONNECTIONS: usize = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it never writes to one that is
/// being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// No API server waits longer.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

struct Server {
    webhooks: Arc<Webhooks>,
    tls: TlsAcceptor,
    body_budget: Semaphore,
    stop: CancellationToken,
}

/// Returns once it has been told to stop, and has answered what was in flight.
pub async fn serve(webhooks: Arc<Webhooks>, listener: TcpListener, stop: CancellationToken) {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let mut tls = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("the default provider supports the default versions")
        .with_no_client_auth()
        .with_cert_resolver(webhooks.certificates.resolver());
    tls.alpn_protocols = vec![HTTP1.into()];
    let server = Arc::new(Server {
        webhooks,
        tls: Arc::new(tls).into(),
        body_budget: Semaphore::new(BODY_BUDGET),
        stop: stop.clone(),
    });
    // Connections end with this task, also if it is aborted.
    let _stops_connections = stop.clone().drop_guard();
    let connections = TaskTracker::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) if connections.len() < MOST_CONNECTIONS => {
                connections.spawn(server.clone().converse(stream));
            }
            Ok(_) => {}
            // Out of file descriptors, most likely.
            Err(_) => tokio::time::sleep(ACCEPT_RETRY_DELAY).await,
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

impl Server {
    async fn converse(self: Arc<Self>, stream: TcpStream) {
        let _or_is_closed = stream.set_nodelay(true);
        let handshake = async {
            self.webhooks.certificates.wait_for_any().await;
            self.tls.accept(stream).await
        };
        let handshake = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake);
        let stream = match self.stop.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => stream,
            Some(Ok(Err(error))) => return tracing::debug!(%error, "TLS handshake failed"),
            Some(Err(_)) | None => return,
        };
        let service = hyper::service::service_fn(|request| async {
            Ok::<_, Infallible>(self.respond(request).await)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_TIMEOUT)
            .max_buf_size(FREE_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = std::pin::pin!(connection);
        let ended = self.stop.run_until_cancelled(connection.as_mut()).await;
        if ended.is_none() {
            connection.as_mut().graceful_shutdown();
            let _or_is_broken = connection.await;
        }
    }

    async fn respond(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (code, content_type, body) = match self.route(request).await {
            Ok(review) => (StatusCode::OK, "application/json", review),
            Err(refusal) => (
                refusal.code(),
                "text/plain; charset=utf-8",
                refusal.to_string(),
            ),
        };
        let mut response = Response::new(Full::from(body));
        *response.status_mut() = code;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        // The API server then moves to another replica, and has no busy connection here to lose.
        if self.webhooks.is_leaving() {
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn route(&self, request: Request<Incoming>) -> Result<String, Refusal> {
        let (head, body) = request.into_parts();
        let route = Route::parse(head.uri.path()).ok_or(Refusal::NoSuchPath)?;
        // What is left of the API server's time is for the answer to travel.
        let deadline = Instant::now() + timeout_in(head.uri.query()).mul_f32(0.9);
        let _or_is_late = tokio::time::timeout_at(deadline, self.webhooks.plugins_read()).await;
        let endpoint = self.webhooks.endpoint(route.plugin);
        let path = route.to_string();
        let measurement = endpoint
            .as_ref()
            .map(|endpoint| endpoint.meters.begin(&path));
        let exchange = Exchange {
            webhooks: &self.webhooks,
            route,
            password: password_in(head.uri.path()),
            endpoint: endpoint.as_deref(),
            path: measurement
                .as_ref()
                .map_or("", |measurement| measurement.path),
            deadline,
        };
        let result = self.exchange(&exchange, &head, body).await;
        if let Some(measurement) = measurement {
            measurement.finish(
                result
                    .as_ref()
                    .map_or_else(Refusal::code, |_| StatusCode::OK),
            );
        }
        result
    }

    async fn exchange(
        &self,
        exchange: &Exchange<'_>,
        head: &http::request::Parts,
        body: Incoming,
    ) -> Result<String, Refusal> {
        if head.method != Method::POST {
            return Err(Refusal::Method);
        }
        let content_type = head.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        if !content_type.is_some_and(|value| value.starts_with(b"application/json")) {
            return Err(Refusal::MediaType);
        }
        let largest = match exchange.route.action {
            Action::Mutate | Action::Validate => LARGEST_ADMISSION,
            Action::Convert => LARGEST_CONVERSION,
        };
        let reading = tokio::time::timeout_at(exchange.deadline, self.read(body, largest));
        let (body, _charge) = reading.await.map_err(|_| Refusal::Slow)??;
        exchange.review(&body).await
    }

    /// Bytes are charged as they come, so that a length that is only claimed takes up nothing.
    async fn read(
        &self,
        mut body: Incoming,
        largest: usize,
    ) -> Result<(Vec<u8>, Vec<SemaphorePermit<'_>>), Refusal> {
        let claimed = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if claimed > largest {
            return Err(Refusal::TooLarge(largest));
        }
        let mut bytes = Vec::with_capacity(claimed.min(FREE_BYTES));
        let mut charge = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Refusal::Malformed("it was cut off".into()))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if bytes.len() > largest {
                return Err(Refusal::TooLarge(largest));
            }
            while (charge.len() + 1) * FREE_BYTES < bytes.len() {
                let permit = self.body_budget.try_acquire_many(FREE_BYTES as u32);
                charge.push(permit.map_err(|_| Refusal::Busy)?);
            }
        }
        Ok((bytes, charge))
    }
}

/// The API server says how long it waits, as `timeout=10s`.
fn timeout_in(query: Option<&str>) -> Duration {
    let mut parameters = query.unwrap_or_default().split('&');
    let stated = parameters.find_map(|pair| pair.strip_prefix("timeout=")?.parse::<Span>().ok());
    stated.map_or(LONGEST_TIMEOUT, |span| span.0.min(LONGEST_TIMEOUT))
}
