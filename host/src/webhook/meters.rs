//! The metrics of one Plugin's webhooks, under controller-runtime's names where it has them.

use super::address::{Action, Route};
use super::lineup::Lineup;
use crate::plugin::Factory;
use http::StatusCode;
use parking_lot::RwLock;
use prometheus::proto::MetricFamily;
use prometheus::{HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Registry};
use std::collections::HashSet;
use std::time::Instant;

/// In the lifetime of a Plugin.
const MOST_PATHS: usize = 512;
/// The label of requests whose path no revision has had. Anyone can make those up.
const UNKNOWN: &str = "unknown";

pub struct Meters {
    requests: IntCounterVec,
    latency: HistogramVec,
    in_flight: IntGaugeVec,
    pub panics: IntCounterVec,
    pub denials: IntCounterVec,
    pub fallbacks: IntCounterVec,
    pub failures: IntCounterVec,
    paths: RwLock<HashSet<String>>,
    registry: Registry,
}

/// A request counts as in flight until this is dropped.
pub struct Measurement<'a> {
    meters: &'a Meters,
    pub path: &'a str,
    in_flight: IntGauge,
    began: Instant,
}

impl Meters {
    pub fn new(plugin: &str) -> Self {
        let factory = Factory::new(plugin, None);
        let counter = |name, help| factory.counter_by(&["webhook"], name, help);
        Self {
            requests: factory.counter_by(
                &["webhook", "code"],
                "controller_runtime_webhook_requests_total",
                "Webhook requests, by HTTP status code.",
            ),
            latency: factory.histogram_by(
                &["webhook"],
                "controller_runtime_webhook_latency_seconds",
                "Time to answer a webhook request.",
            ),
            in_flight: factory.gauge_by(
                &["webhook"],
                "controller_runtime_webhook_requests_in_flight",
                "Webhook requests that are being answered.",
            ),
            panics: counter(
                "controller_runtime_webhook_panics_total",
                "Calls of a webhook that trapped or broke a limit.",
            ),
            denials: counter(
                "oarlock_webhook_denials_total",
                "Writes that a hook refused.",
            ),
            fallbacks: counter(
                "oarlock_webhook_fallbacks_total",
                "Requests that went to the last good revision, since the candidate failed.",
            ),
            failures: counter(
                "oarlock_webhook_failures_total",
                "Requests that no revision could answer.",
            ),
            paths: RwLock::default(),
            registry: factory.registry,
        }
    }

    /// Gives each webhook its series, so that a rate sees its first failure.
    pub fn follow(&self, plugin: &str, lineup: &Lineup) {
        for responder in lineup.responders() {
            let description = responder.description();
            let hooks = description.admission.iter();
            let hooks = hooks.map(|hook| (Action::of_hook(hook.mutating), hook.name.clone()));
            let conversions = description.conversions.iter();
            let conversions = conversions.map(|conversion| (Action::Convert, conversion.crd()));
            for (action, name) in hooks.chain(conversions) {
                let name = &name;
                self.add(
                    Route {
                        action,
                        plugin,
                        name,
                    }
                    .to_string(),
                );
            }
        }
    }

    fn add(&self, path: String) {
        let mut paths = self.paths.write();
        if paths.len() >= MOST_PATHS {
            return;
        }
        for code in [StatusCode::OK, StatusCode::INTERNAL_SERVER_ERROR] {
            self.requests.with_label_values(&[&path, code.as_str()]);
        }
        for counter in [&self.panics, &self.denials, &self.fallbacks, &self.failures] {
            counter.with_label_values(&[&path]);
        }
        paths.insert(path);
    }

    pub fn begin<'a>(&'a self, path: &'a str) -> Measurement<'a> {
        let is_known = self.paths.read().contains(path);
        let path = if is_known { path } else { UNKNOWN };
        let in_flight = self.in_flight.with_label_values(&[path]);
        in_flight.inc();
        Measurement {
            meters: self,
            path,
            in_flight,
            began: Instant::now(),
        }
    }

    pub fn collect(&self) -> Vec<MetricFamily> {
        self.registry.gather()
    }
}

impl Measurement<'_> {
    pub fn finish(self, code: StatusCode) {
        let Self { meters, path, .. } = self;
        meters
            .requests
            .with_label_values(&[path, code.as_str()])
            .inc();
        let seconds = self.began.elapsed().as_secs_f64();
        meters.latency.with_label_values(&[path]).observe(seconds);
    }
}

impl Drop for Measurement<'_> {
    fn drop(&mut self) {
        self.in_flight.dec();
    }
}
