//! What a host tells about its webhooks: in its log, its metrics and its recordings.

use crate::support::*;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

pub const REQUESTS: &str = "controller_runtime_webhook_requests_total";

pub async fn webhook_address(host: &Host) -> SocketAddr {
    let serving = host.log.wait_for(&line("serving webhooks")).await;
    text(&serving["address"]).parse().unwrap()
}

/// The sum of the series that have this name and at least these labels, if there are any.
pub async fn metric(host: &Host, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
    let has_labels = |series: &str| {
        let mut wanted = labels.iter();
        wanted.all(|(key, value)| series.contains(&format!(r#"{key}="{value}""#)))
    };
    let metrics = host.metrics_with(&[]).await;
    let samples = metrics.lines().filter_map(|line| line.rsplit_once(' '));
    samples
        .filter(|(series, _)| series.split('{').next() == Some(name) && has_labels(series))
        .map(|(_, value)| value.parse::<f64>().unwrap())
        .reduce(|sum, value| sum + value)
}

pub async fn wait_for_metric(host: &Host, name: &str, labels: &[(&str, &str)], wanted: u32) {
    eventually(async || {
        let value = metric(host, name, labels).await;
        let state = format!("{name} with {labels:?} is {value:?}, and not {wanted}");
        ensure(value == Some(f64::from(wanted)), state)
    })
    .await;
}

/// Waits for a recording that passes the check.
pub async fn recording(folder: &Path, check: impl Fn(&Value) -> bool) -> PathBuf {
    let passes = |path: &PathBuf| {
        let content = std::fs::read(path).unwrap_or_default();
        serde_json::from_slice::<Value>(&content).is_ok_and(|recording| check(&recording))
    };
    eventually(async || {
        let entries = std::fs::read_dir(folder).map_err(|error| error.to_string())?;
        let mut paths = entries.map(|entry| entry.unwrap().path());
        let is_recording = |path: &PathBuf| path.to_string_lossy().ends_with(".recording.json");
        let found = paths.find(|path| is_recording(path) && passes(path));
        found.ok_or_else(|| format!("no such recording in {}", folder.display()))
    })
    .await
}
