//! Calls and replies as one line each, for people.

use super::{Call, KubeCall, Reply};
use serde_json::json;
use std::fmt::{Display, Formatter, Result};

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Kube { collection: of, request } => {
                let (verb, name, body, options) = match request {
                    KubeCall::Get { name, options } => ("get", &**name, "", json!(options)),
                    KubeCall::List { options } => ("list", "", "", json!(options)),
                    KubeCall::Create { body, options } => ("create", "", &**body, json!(options)),
                    KubeCall::Apply { name, body, options } => ("apply", &**name, &**body, json!(options)),
                    KubeCall::Patch { name, body, options } => ("patch", &**name, &**body, json!(options)),
                    KubeCall::Delete { name, options } => ("delete", &**name, "", json!(options)),
                    KubeCall::Finalize { name, change } => ("finalize", &**name, "", json!(change)),
                };
                let place = of.namespace.iter().map(|namespace| format!("{namespace}/")).collect::<String>() + name;
                let options = if options == json!({}) { String::new() } else { options.to_string() };
                let words = ["kube", verb, &of.plural, &place, &options, body];
                f.write_str(&Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(" "))
            }
            Self::Event(event) => write!(f, "kube event {}", json!(event)),
            Self::Secrets(call) => write!(f, "secrets {}", json!(call)),
            Self::Pki(call) => write!(f, "pki {}", json!(call)),
            Self::Etcd { connection, request } => write!(f, "etcd {} {}", connection.endpoint, json!(request)),
            Self::Http { request, body } => write!(f, "http {} {}", json!(request), String::from_utf8_lossy(body)),
            Self::Render { renderer, input, options } => write!(f, "render {renderer} {} {input}", json!(options)),
            Self::Log { level, message } => write!(f, "log {level:?} {message}"),
            Self::Metric(sample) => write!(f, "metric {}", json!(sample)),
            Self::Now => f.write_str("clock"),
            Self::Random(length) => write!(f, "random {length} bytes"),
        }
    }
}

impl Display for Reply {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Nothing => f.write_str("ok"),
            Self::Json(json) => f.write_str(json),
            Self::List(items) => write!(f, "{} objects [{}]", items.len(), items.join(",")),
            Self::Bytes(bytes) => f.write_str(&hex::encode(bytes)),
            Self::Handle(handle) => write!(f, "handle {}", handle.0),
            Self::Number(number) => write!(f, "{number}"),
            Self::Time(time) => match jiff::Timestamp::UNIX_EPOCH.checked_add(*time) {
                Ok(time) => write!(f, "{time}"),
                Err(_) => write!(f, "{time:?}"),
            },
        }
    }
}
