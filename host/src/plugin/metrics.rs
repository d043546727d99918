//! A plugin's own counters and gauges.

use super::meters::options;
use oarlock_text::is_control;
use parking_lot::Mutex;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Counter, Gauge};
use std::collections::BTreeMap;

const MOST_SERIES: usize = 256;
const MOST_LABELS: usize = 8;
const LONGEST_TEXT: usize = 128;

type Labels = BTreeMap<String, String>;

/// One report of a plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub name: String,
    pub labels: Vec<(String, String)>,
    pub kind: MetricKind,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MetricKind {
    Counter,
    Gauge,
}

#[derive(Default)]
pub struct Metrics(Mutex<State>);

#[derive(Default)]
struct State {
    series: BTreeMap<(String, Labels), (MetricKind, f64)>,
    has_warned: bool,
}

impl Metrics {
    pub fn record(&self, sample: Sample) {
        let mut state = self.0.lock();
        match state.record(&sample) {
            Ok(value) => tracing::debug!(metric = sample.name, value, "metric recorded"),
            Err(error) if !std::mem::replace(&mut state.has_warned, true) => {
                tracing::warn!(error, "metric dropped")
            }
            Err(_) => {}
        }
    }

    /// A counter becomes `oarlock_plugin_NAME_total`, and a gauge `oarlock_plugin_NAME`.
    pub fn collect(&self, plugin: &str) -> Vec<MetricFamily> {
        let family = |((name, labels), (kind, value)): (&(String, Labels), &(MetricKind, f64))| {
            let suffix = if *kind == MetricKind::Counter {
                "_total"
            } else {
                ""
            };
            let mut options = options(
                plugin,
                &format!("oarlock_plugin_{name}{suffix}"),
                "Reported by a plugin.",
            );
            labels.iter().for_each(|(label, text)| {
                _ = options.const_labels.insert(label.clone(), text.clone())
            });
            match kind {
                MetricKind::Counter => Counter::with_opts(options)
                    .inspect(|counter| counter.inc_by(*value))
                    .map(|it| it.collect()),
                MetricKind::Gauge => Gauge::with_opts(options)
                    .inspect(|gauge| gauge.set(*value))
                    .map(|it| it.collect()),
            }
        };
        self.0
            .lock()
            .series
            .iter()
            .flat_map(family)
            .flatten()
            .collect()
    }
}

impl State {
    fn record(&mut self, sample: &Sample) -> Result<f64, String> {
        let is_value = |text: &str| text.len() <= LONGEST_TEXT && !text.contains(is_control);
        let is_label = |(name, value): &(String, String)| {
            is_name(name) && name != "controller" && is_value(value)
        };
        if !is_name(&sample.name)
            || sample.labels.len() > MOST_LABELS
            || !sample.labels.iter().all(is_label)
        {
            return Err(format!(
                "a metric has up to {MOST_LABELS} labels, none called controller; names are in snake_case; names and values have up to {LONGEST_TEXT} bytes, and no control characters"
            ));
        }
        let key = (
            sample.name.trim_end_matches("_total").to_owned(),
            sample.labels.iter().cloned().collect(),
        );
        if self.series.len() >= MOST_SERIES && !self.series.contains_key(&key) {
            return Err(format!("a plugin has up to {MOST_SERIES} series"));
        }
        if self
            .series
            .iter()
            .any(|((name, _), (kind, _))| *name == key.0 && *kind != sample.kind)
        {
            return Err(format!(
                "{} cannot be both a counter and a gauge",
                sample.name
            ));
        }
        let (_, value) = self.series.entry(key).or_insert((sample.kind, 0.0));
        *value = sample.value
            + if sample.kind == MetricKind::Counter {
                *value
            } else {
                0.0
            };
        Ok(*value)
    }
}

fn is_name(text: &str) -> bool {
    text.len() <= LONGEST_TEXT
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(name: &str, kind: MetricKind) -> Sample {
        Sample {
            name: name.into(),
            labels: vec![],
            kind,
            value: 2.0,
        }
    }

    #[test]
    fn counters_add_up_gauges_do_not_and_series_are_bounded() {
        let mut state = State::default();
        for (name, kind, second) in [
            ("a", MetricKind::Counter, 4.0),
            ("b", MetricKind::Gauge, 2.0),
        ] {
            assert_eq!(
                [(); 2].map(|()| state.record(&sample(name, kind))),
                [Ok(2.0), Ok(second)]
            );
        }
        assert!(state.record(&sample("a", MetricKind::Gauge)).is_err());
        assert!(
            state
                .record(&sample("no spaces", MetricKind::Gauge))
                .is_err()
        );
        let kept = (0..1000).filter(|n| {
            state
                .record(&sample(&format!("m{n}"), MetricKind::Gauge))
                .is_ok()
        });
        assert_eq!(kept.count(), MOST_SERIES - 2);
    }
}
