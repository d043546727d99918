//! `/healthz`, `/readyz` and `/metrics`.

use super::Supervisor;
use http::{Response, StatusCode, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{GaugeVec, Opts, TEXT_FORMAT, TextEncoder};
use std::collections::BTreeMap;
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
            response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(TEXT_FORMAT));
            std::future::ready(Ok::<_, Infallible>(response))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

impl Supervisor {
    /// No plugin's state is part of readiness, or one bad Plugin would block a rollout of the host.
    fn answer(&self, endpoint: Endpoint, path: &str) -> (StatusCode, String) {
        match (endpoint, path) {
            (Endpoint::Probes, "/readyz") if !self.is_ready.load(Relaxed) => {
                (StatusCode::SERVICE_UNAVAILABLE, "the Plugins have not been read yet\n".into())
            }
            (Endpoint::Probes, "/healthz" | "/readyz") => (StatusCode::OK, "ok\n".into()),
            (Endpoint::Metrics, "/metrics") => match self.metrics() {
                Ok(text) => (StatusCode::OK, text),
                Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
            },
            _ => (StatusCode::NOT_FOUND, "not found\n".into()),
        }
    }

    fn metrics(&self) -> prometheus::Result<String> {
        let gauges = |name, help, label| GaugeVec::new(Opts::new(name, help), &[label]);
        let leader = gauges("leader_election_master_status", "1 if this host holds the Lease.", "name")?;
        let objects = gauges("oarlock_watch_objects", "Objects in a watch's cache.", "watch")?;
        let silence =
            gauges("oarlock_watch_silence_seconds", "Time since a watch last heard from the API server.", "watch")?;
        self.lease
            .iter()
            .for_each(|lease| leader.with_label_values(&[&lease.name]).set(u8::from(*self.is_leader.borrow()).into()));
        for watch in self.environment.platform.services.cluster.watches.running() {
            let label = [watch.query.to_string()];
            objects.with_label_values(&label).set(watch.store.len() as f64);
            watch
                .store
                .progress()
                .inspect(|progress| silence.with_label_values(&label).set(progress.heard_at.elapsed().as_secs_f64()));
        }
        let tenants: Vec<_> = self.tenants.lock().values().cloned().collect();
        let of_plugins =
            tenants.iter().flat_map(|tenant| [tenant.meters.collect(), tenant.metrics.collect(&tenant.name)].concat());

        let mut families: BTreeMap<String, MetricFamily> = BTreeMap::new();
        let all = [leader, objects, silence].into_iter().flat_map(|gauges| gauges.collect()).chain(of_plugins);
        for mut family in all.filter(|family| !family.get_metric().is_empty()) {
            let series = family.take_metric();
            families.entry(family.name().into()).or_insert(family).mut_metric().extend(series);
        }
        TextEncoder::new().encode_to_string(&Vec::from_iter(families.into_values()))
    }
}
