use oarlock_contract::kube::{
    Collection, DeleteOptions, Event, FinalizerChange, GetOptions, ListOptions, WriteOptions,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// One thing that a plugin asks of the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Kube(Collection, KubeCall),
    Event(Event),
    Log(Level, String),
    Metric(Sample),
    Now,
    Random(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum KubeCall {
    Get { name: String, options: GetOptions },
    List { options: ListOptions },
    Create { body: String, options: WriteOptions },
    Apply { name: String, body: String, options: WriteOptions },
    Patch { name: String, body: String, options: WriteOptions },
    Delete { name: String, options: DeleteOptions },
    Finalize { name: String, change: FinalizerChange },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub name: String,
    pub labels: Vec<(String, String)>,
    pub kind: MetricKind,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MetricKind {
    Counter,
    Gauge,
}

/// The answer to a [`Call`] that succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    Nothing,
    Json(Arc<str>),
    List(Vec<Arc<str>>),
    Bytes(Vec<u8>),
    /// Since the Unix epoch.
    Time(Duration),
}

impl Call {
    /// Whether it changes something outside the host.
    pub fn is_write(&self) -> bool {
        match self {
            Self::Kube(_, call) => !matches!(call, KubeCall::Get { .. } | KubeCall::List { .. }),
            Self::Event(_) => true,
            Self::Log(..) | Self::Metric(_) | Self::Now | Self::Random(_) => false,
        }
    }
}

impl Reply {
    /// The bytes that it carries.
    pub fn size(&self) -> usize {
        match self {
            Self::Json(json) => json.len(),
            Self::List(items) => items.iter().map(|item| item.len()).sum(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Nothing | Self::Time(_) => 0,
        }
    }
}

impl Level {
    /// Writes a plugin's line to the host's log.
    pub fn log(self, text: &str) {
        match self {
            Self::Trace => tracing::trace!(source = "plugin", "{text}"),
            Self::Debug => tracing::debug!(source = "plugin", "{text}"),
            Self::Info => tracing::info!(source = "plugin", "{text}"),
            Self::Warn => tracing::warn!(source = "plugin", "{text}"),
            Self::Error => tracing::error!(source = "plugin", "{text}"),
        }
    }
}
