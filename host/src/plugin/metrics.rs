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

/// One report of a plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub name: String,
    pub labels: Vec<(String, String)>,
    pub kind: MetricKind,
    /// What a counter grows by, or what a gauge is set to.
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MetricKind {
    Counter,
    Gauge,
}

/// Why a sample is dropped.
#[derive(Debug, PartialEq, thiserror::Error)]
enum Error {
    #[error(
        "a metric has up to {MOST_LABELS} labels, none called controller; names are in \
         snake_case; names and values have up to {LONGEST_TEXT} bytes, and no control characters"
    )]
    Malformed,
    #[error("a plugin has up to {MOST_SERIES} series")]
    TooManySeries,
    #[error("{0} cannot be both a counter and a gauge")]
    KindChanged(String),
}

/// The series that a plugin has reported.
#[derive(Default)]
pub struct Metrics(Mutex<State>);

#[derive(Default)]
struct State {
    series: BTreeMap<SeriesId, Series>,
    has_warned: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SeriesId {
    /// Without `_total`.
    name: String,
    labels: BTreeMap<String, String>,
}

struct Series {
    kind: MetricKind,
    value: f64,
}

impl Metrics {
    /// A bad sample is dropped, and only the first of those is logged.
    pub fn record(&self, sample: Sample) {
        let mut state = self.0.lock();
        match state.record(&sample) {
            Ok(value) => tracing::debug!(metric = sample.name, value, "metric recorded"),
            Err(_) if state.has_warned => {}
            Err(error) => {
                state.has_warned = true;
                tracing::warn!(error = error.to_string(), "metric dropped");
            }
        }
    }

    /// A counter becomes `oarlock_plugin_NAME_total`, and a gauge `oarlock_plugin_NAME`.
    pub fn collect(&self, plugin: &str) -> Vec<MetricFamily> {
        let mut families = Vec::new();
        for (id, series) in &self.0.lock().series {
            if let Ok(family) = series.collect(plugin, id) {
                families.extend(family);
            }
        }
        families
    }
}

impl Series {
    fn collect(&self, plugin: &str, id: &SeriesId) -> prometheus::Result<Vec<MetricFamily>> {
        let name = match self.kind {
            MetricKind::Counter => format!("oarlock_plugin_{}_total", id.name),
            MetricKind::Gauge => format!("oarlock_plugin_{}", id.name),
        };
        let mut options = options(plugin, &name, "Reported by a plugin.");
        options.const_labels.extend(id.labels.clone());
        match self.kind {
            MetricKind::Counter => {
                let counter = Counter::with_opts(options)?;
                counter.inc_by(self.value);
                Ok(counter.collect())
            }
            MetricKind::Gauge => {
                let gauge = Gauge::with_opts(options)?;
                gauge.set(self.value);
                Ok(gauge.collect())
            }
        }
    }
}

impl State {
    /// Gives the new value of the series.
    fn record(&mut self, sample: &Sample) -> Result<f64, Error> {
        if !is_well_formed(sample) {
            return Err(Error::Malformed);
        }
        let id = SeriesId {
            name: sample.name.trim_end_matches("_total").to_owned(),
            labels: sample.labels.iter().cloned().collect(),
        };
        if self.series.len() >= MOST_SERIES && !self.series.contains_key(&id) {
            return Err(Error::TooManySeries);
        }
        let has_other_kind = self
            .series
            .iter()
            .any(|(other, series)| other.name == id.name && series.kind != sample.kind);
        if has_other_kind {
            return Err(Error::KindChanged(sample.name.clone()));
        }
        let series = self.series.entry(id).or_insert(Series {
            kind: sample.kind,
            value: 0.0,
        });
        match sample.kind {
            MetricKind::Counter => series.value += sample.value,
            MetricKind::Gauge => series.value = sample.value,
        }
        Ok(series.value)
    }
}

fn is_well_formed(sample: &Sample) -> bool {
    let is_label = |(name, value): &(String, String)| {
        is_name(name) && name != "controller" && is_label_value(value)
    };
    is_name(&sample.name)
        && sample.labels.len() <= MOST_LABELS
        && sample.labels.iter().all(is_label)
}

fn is_name(text: &str) -> bool {
    text.len() <= LONGEST_TEXT
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

fn is_label_value(text: &str) -> bool {
    text.len() <= LONGEST_TEXT && !text.contains(is_control)
}

#[cfg(test)]
mod tests {
    use super::MetricKind::{Counter, Gauge};
    use super::{Error, MOST_SERIES, MetricKind, Sample, State};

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
        let mut record = |name: &str, kind| state.record(&sample(name, kind));
        assert_eq!(record("a", Counter), Ok(2.0));
        assert_eq!(record("a", Counter), Ok(4.0));
        assert_eq!(record("b", Gauge), Ok(2.0));
        assert_eq!(record("b", Gauge), Ok(2.0));
        assert_eq!(record("a", Gauge), Err(Error::KindChanged("a".into())));
        assert_eq!(record("no spaces", Gauge), Err(Error::Malformed));

        let mut kept = 0;
        for number in 0..1000 {
            if record(&format!("m{number}"), Gauge).is_ok() {
                kept += 1;
            }
        }
        assert_eq!(kept, MOST_SERIES - 2);
    }
}
