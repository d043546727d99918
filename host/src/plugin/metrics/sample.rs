//! One report of a plugin, and which reports are well formed.

use super::error::Error;
use oarlock_text::is_control;
use std::collections::BTreeMap;

pub const MOST_LABELS: usize = 8;
pub const LONGEST_TEXT: usize = 128;
/// The label by which a plugin gives a gauge to the object that it reconciles.
const SCOPE: (&str, &str) = ("__scope__", "object");
/// The host adds these to an object's gauges. Prometheus has `namespace` for the host's own.
pub const OBJECT_NAMESPACE: &str = "object_namespace";
pub const OBJECT_NAME: &str = "object_name";
pub const OBJECT_CONTROLLER: &str = "object_controller";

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
    /// A gauge that belongs to the object being reconciled.
    ObjectGauge,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesId {
    /// Without `_total`.
    pub name: String,
    pub labels: BTreeMap<String, String>,
}

impl Sample {
    /// A call of `set-gauge`.
    pub fn gauge(name: String, mut labels: Vec<(String, String)>, value: f64) -> Self {
        let scope = labels
            .iter()
            .position(|(name, value)| (name.as_str(), value.as_str()) == SCOPE);
        let kind = match scope {
            Some(place) => {
                labels.remove(place);
                MetricKind::ObjectGauge
            }
            None => MetricKind::Gauge,
        };
        Self {
            name,
            labels,
            kind,
            value,
        }
    }

    pub(super) fn series_id(&self) -> Result<SeriesId, Error> {
        let is_label = |(name, value): &(String, String)| {
            is_name(name) && !self.is_added_by_host(name) && is_label_value(value)
        };
        let is_well_formed = is_name(&self.name)
            && self.labels.len() <= MOST_LABELS
            && self.labels.iter().all(is_label);
        if !is_well_formed {
            return Err(Error::Malformed);
        }
        Ok(SeriesId {
            name: self.name.trim_end_matches("_total").to_owned(),
            labels: self.labels.iter().cloned().collect(),
        })
    }

    fn is_added_by_host(&self, label: &str) -> bool {
        match label {
            "controller" => true,
            OBJECT_NAMESPACE | OBJECT_NAME | OBJECT_CONTROLLER => {
                self.kind == MetricKind::ObjectGauge
            }
            _ => false,
        }
    }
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
