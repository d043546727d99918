use super::stored;
use oarlock_contract::kube::{
    Collection, DeleteOptions, Event, FinalizerChange, GetOptions, ListOptions, WriteOptions,
};
use oarlock_contract::pki::{CertificateRequest, KeyRequest};
use oarlock_contract::render::RenderOptions;
use oarlock_contract::secrets::{FieldOptions, Handle, Identity};
use oarlock_contract::{etcd, http};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// One thing that a plugin asks of the host. Recordings store it, so only add variants and fields with defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Kube {
        collection: Collection,
        request: KubeCall,
    },
    Event(Event),
    Secrets(SecretsCall),
    Pki(PkiCall),
    Etcd {
        connection: etcd::Connection,
        request: etcd::Request,
    },
    Http {
        request: http::Request,
        #[serde(with = "stored::bytes")]
        body: Vec<u8>,
    },
    Render {
        renderer: String,
        input: String,
        options: RenderOptions,
    },
    Log {
        level: Level,
        message: String,
    },
    /// Never recorded.
    #[serde(skip)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SecretsCall {
    Read { namespace: String, name: String, key: String },
    FromBytes(#[serde(with = "stored::bytes")] Vec<u8>),
    Length(Handle),
    JsonField { value: Handle, pointer: String, options: FieldOptions },
    Base64Decode(Handle),
    Reveal(Handle),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PkiCall {
    GenerateKey(KeyRequest),
    SelfSign { key: Handle, request: CertificateRequest },
    Issue { key: Handle, issuer: Identity, request: CertificateRequest },
    Certificates(Handle),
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sample {
    pub name: String,
    pub labels: Vec<(String, String)>,
    pub kind: MetricKind,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum MetricKind {
    Counter,
    Gauge,
}

/// The answer to a [`Call`] that succeeded. Recordings store it, so only add variants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    Nothing,
    Json(Arc<str>),
    List(Vec<Arc<str>>),
    Bytes(#[serde(with = "stored::bytes")] Vec<u8>),
    Handle(Handle),
    Number(u64),
    /// Since the Unix epoch.
    Time(#[serde(with = "stored::time")] Duration),
}

impl Call {
    pub fn interface(&self) -> &'static str {
        match self {
            Self::Kube { .. } | Self::Event(_) => "kube",
            Self::Secrets(_) => "secrets",
            Self::Pki(_) => "pki",
            Self::Etcd { .. } => "etcd",
            Self::Http { .. } => "http",
            Self::Render { .. } => "render",
            Self::Log { .. } | Self::Metric(_) => "telemetry",
            Self::Now | Self::Random(_) => "wasi",
        }
    }

    /// Whether it changes something outside the host.
    pub fn is_write(&self) -> bool {
        match self {
            Self::Kube { request, .. } => !matches!(request, KubeCall::Get { .. } | KubeCall::List { .. }),
            Self::Event(_) => true,
            Self::Etcd { request, .. } => changes_etcd(request),
            Self::Http { request, .. } => !is_safe_method(&request.method),
            Self::Secrets(_) | Self::Pki(_) | Self::Render { .. } => false,
            Self::Log { .. } | Self::Metric(_) | Self::Now | Self::Random(_) => false,
        }
    }
}

pub fn changes_etcd(request: &etcd::Request) -> bool {
    use etcd::Request::{Get, MemberList, Range, Status};
    !matches!(request, MemberList {} | Status {} | Get { .. } | Range { .. })
}

pub fn is_safe_method(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
}

impl Reply {
    pub fn json(value: &impl Serialize) -> Self {
        Self::Json(serde_json::to_string(value).unwrap_or_default().into())
    }

    /// The bytes that it carries.
    pub fn size(&self) -> usize {
        match self {
            Self::Json(json) => json.len(),
            Self::List(items) => items.iter().map(|item| item.len()).sum(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Nothing | Self::Handle(_) | Self::Number(_) | Self::Time(_) => 0,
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
