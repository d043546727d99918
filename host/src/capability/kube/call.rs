//! A host call of `kube`, as the plugin made it and as a recording keeps it.

use crate::plugin::Summary;
use crate::record::{Entry, Exposure};
use oarlock_contract::kube::{
    Collection, DeleteOptions, Event, FinalizerChange, GetOptions, ListOptions, WriteOptions,
};
use oarlock_text::json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt::{self, Display, Formatter};

const MASK: &str = "***";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Kube {
        collection: Collection,
        request: Operation,
    },
    Event(Event),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    Get {
        name: String,
        options: GetOptions,
    },
    List {
        options: ListOptions,
    },
    Create {
        body: String,
        options: WriteOptions,
    },
    Apply {
        name: String,
        body: String,
        options: WriteOptions,
    },
    Patch {
        name: String,
        body: String,
        options: WriteOptions,
    },
    Delete {
        name: String,
        options: DeleteOptions,
    },
    Finalize {
        name: String,
        change: FinalizerChange,
    },
}

impl Operation {
    fn verb(&self) -> &'static str {
        match self {
            Self::Get { .. } => "get",
            Self::List { .. } => "list",
            Self::Create { .. } => "create",
            Self::Apply { .. } => "apply",
            Self::Patch { .. } => "patch",
            Self::Delete { .. } => "delete",
            Self::Finalize { .. } => "finalize",
        }
    }

    /// As `NAMESPACE/NAME`, with either left out where there is none.
    fn place_in(&self, collection: &Collection) -> String {
        let name = match self {
            Self::List { .. } | Self::Create { .. } => "",
            Self::Get { name, .. }
            | Self::Apply { name, .. }
            | Self::Patch { name, .. }
            | Self::Delete { name, .. }
            | Self::Finalize { name, .. } => name,
        };
        match &collection.namespace {
            Some(namespace) => format!("{namespace}/{name}"),
            None => name.to_owned(),
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Create { body, .. } | Self::Apply { body, .. } | Self::Patch { body, .. } => {
                Some(body)
            }
            Self::Get { .. } | Self::List { .. } | Self::Delete { .. } | Self::Finalize { .. } => {
                None
            }
        }
    }
}

impl Call {
    pub fn summary(&self) -> Summary {
        match self {
            Self::Kube {
                collection,
                request,
            } => Summary {
                operation: format!("kube {}", request.verb()),
                target: format!("{} {}", collection.plural, request.place_in(collection)),
            },
            Self::Event(_) => Summary {
                operation: "kube event".into(),
                target: String::new(),
            },
        }
    }

    /// Without the values that it writes to a Secret.
    pub fn masked(&self) -> Entry {
        let mut call = self.clone();
        let mut exposure = Exposure::None;
        if let Self::Kube {
            collection,
            request,
        } = &mut call
            && collection.api_version == "v1"
            && collection.plural == "secrets"
            && let Some(body) = request.body_mut()
            && let Some(masked) = masked_secret(body)
        {
            *body = masked;
            exposure = Exposure::StoresOwnValue;
        }
        Entry::call(&call, exposure)
    }
}

/// `None` if the body holds no values.
fn masked_secret(text: &str) -> Option<String> {
    let Ok(mut body) = json::parse(text.as_bytes()) else {
        return Some(MASK.into());
    };
    let mut values: Vec<&mut Value> = Vec::new();
    match &mut body {
        Value::Array(operations) => {
            values.extend(
                operations
                    .iter_mut()
                    .filter_map(|operation| operation.get_mut("value")),
            );
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                if let ("data" | "stringData", Value::Object(data)) = (name.as_str(), field) {
                    values.extend(data.values_mut());
                }
            }
        }
        _ => {}
    }
    if values.is_empty() {
        return None;
    }
    for value in values {
        *value = MASK.into();
    }
    Some(body.to_string())
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (collection, operation) = match self {
            Self::Kube {
                collection,
                request,
            } => (collection, request),
            Self::Event(event) => return write!(f, "kube event {}", json!(event)),
        };
        let (body, options) = match operation {
            Operation::Get { options, .. } => ("", json!(options)),
            Operation::List { options } => ("", json!(options)),
            Operation::Create { body, options }
            | Operation::Apply { body, options, .. }
            | Operation::Patch { body, options, .. } => (body.as_str(), json!(options)),
            Operation::Delete { options, .. } => ("", json!(options)),
            Operation::Finalize { change, .. } => ("", json!(change)),
        };
        let place = operation.place_in(collection);
        let options = if options == json!({}) {
            String::new()
        } else {
            options.to_string()
        };
        let mut words = vec![
            "kube",
            operation.verb(),
            &collection.plural,
            &place,
            &options,
            body,
        ];
        words.retain(|word| !word.is_empty());
        f.write_str(&words.join(" "))
    }
}
