//! A host call of `kube`, as the plugin made it and as a recording keeps it.

use crate::capability::invocation::Effect;
use crate::plugin::Summary;
use crate::record::{Entry, Exposure};
use oarlock_contract::discovery::DiscoveryQuery;
use oarlock_contract::kube::{
    Collection, DeleteOptions, Event, FinalizerChange, GetOptions, ListOptions, TokenRequest,
    WriteOptions, group_of,
};
use oarlock_policy::special::Review;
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
    Discover(DiscoveryQuery),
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
    Update {
        name: String,
        body: String,
        options: WriteOptions,
    },
    Evict {
        name: String,
        options: DeleteOptions,
    },
    RequestToken {
        name: String,
        options: TokenRequest,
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
            Self::Update { .. } => "update",
            Self::Evict { .. } => "evict",
            Self::RequestToken { .. } => "request-token",
        }
    }

    pub fn is_dry_run(&self) -> bool {
        match self {
            Self::Create { options, .. }
            | Self::Apply { options, .. }
            | Self::Patch { options, .. }
            | Self::Update { options, .. } => options.dry_run,
            Self::Delete { options, .. } | Self::Evict { options, .. } => options.dry_run,
            Self::Finalize { change, .. } => change.dry_run,
            Self::Get { .. } | Self::List { .. } | Self::RequestToken { .. } => false,
        }
    }

    fn is_remote(&self) -> bool {
        match self {
            Self::Get { options, .. } => options.cluster.is_some(),
            Self::List { options } => options.cluster.is_some(),
            Self::Create { options, .. }
            | Self::Apply { options, .. }
            | Self::Patch { options, .. }
            | Self::Update { options, .. } => options.cluster.is_some(),
            Self::Delete { options, .. } | Self::Evict { options, .. } => options.cluster.is_some(),
            Self::Finalize { change, .. } => change.cluster.is_some(),
            Self::RequestToken { options, .. } => options.cluster.is_some(),
        }
    }

    /// As `NAMESPACE/NAME`, with either left out where there is none.
    fn place_in(&self, collection: &Collection) -> String {
        let name = match self {
            Self::List { .. } | Self::Create { .. } => "",
            Self::Get { name, .. }
            | Self::Apply { name, .. }
            | Self::Patch { name, .. }
            | Self::Update { name, .. }
            | Self::Delete { name, .. }
            | Self::Evict { name, .. }
            | Self::RequestToken { name, .. }
            | Self::Finalize { name, .. } => name,
        };
        match &collection.namespace {
            Some(namespace) => [namespace, "/", name].concat(),
            None => name.to_owned(),
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Create { body, .. }
            | Self::Apply { body, .. }
            | Self::Patch { body, .. }
            | Self::Update { body, .. } => Some(body),
            Self::Get { .. }
            | Self::List { .. }
            | Self::Delete { .. }
            | Self::Finalize { .. }
            | Self::Evict { .. }
            | Self::RequestToken { .. } => None,
        }
    }
}

pub fn review_of(collection: &Collection) -> Option<Review> {
    Review::of(group_of(&collection.api_version), &collection.plural)
}

impl Call {
    pub fn effect(&self) -> Effect {
        let (collection, operation) = match self {
            Self::Kube {
                collection,
                request,
            } => (collection, request),
            Self::Event(_) => return Effect::Writes,
            Self::Discover(_) => return Effect::ReadsObjects,
        };
        match operation {
            Operation::Get { .. } | Operation::List { .. } => Effect::ReadsObjects,
            Operation::Create { .. } if review_of(collection).is_some() => Effect::Reads,
            _ if operation.is_dry_run() => Effect::Reads,
            _ => Effect::Writes,
        }
    }

    pub fn summary(&self) -> Summary {
        match self {
            Self::Kube {
                collection,
                request,
            } => {
                let mut target = [&collection.plural, " ", &request.place_in(collection)].concat();
                if request.is_remote() {
                    target += " in another cluster";
                }
                Summary {
                    operation: ["kube ", request.verb()].concat(),
                    target,
                }
            }
            Self::Event(_) => Summary {
                operation: "kube event".into(),
                target: String::new(),
            },
            Self::Discover(query) => Summary {
                operation: "kube discover".into(),
                target: query.group.clone().unwrap_or_default(),
            },
        }
    }

    /// Without the values that it writes to a Secret, or the token that it has reviewed.
    pub fn masked(&self) -> Entry {
        let mut call = self.clone();
        let mut exposure = Exposure::None;
        if let Self::Kube {
            collection,
            request,
        } = &mut call
            && let Some(body) = request.body_mut()
            && let Some(masked) = masked_body(collection, body)
        {
            *body = masked;
            exposure = Exposure::StoresOwnValue;
        }
        Entry::call(&call, exposure)
    }
}

fn masked_body(collection: &Collection, text: &str) -> Option<String> {
    if collection.plural == "secrets" && group_of(&collection.api_version).is_empty() {
        masked_secret(text)
    } else if review_of(collection) == Some(Review::Token) {
        masked_token_review(text)
    } else {
        None
    }
}

/// `None` if the body holds no token.
fn masked_token_review(text: &str) -> Option<String> {
    let Ok(mut review @ Value::Object(_)) = json::parse(text.as_bytes()) else {
        return Some(MASK.into());
    };
    *review.pointer_mut("/spec/token")? = MASK.into();
    Some(review.to_string())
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
            Self::Discover(query) => return write!(f, "kube discover {}", json!(query)),
        };
        let (body, options) = match operation {
            Operation::Get { options, .. } => ("", json!(options)),
            Operation::List { options } => ("", json!(options)),
            Operation::Create { body, options }
            | Operation::Apply { body, options, .. }
            | Operation::Update { body, options, .. }
            | Operation::Patch { body, options, .. } => (body.as_str(), json!(options)),
            Operation::Delete { options, .. } | Operation::Evict { options, .. } => {
                ("", json!(options))
            }
            Operation::RequestToken { options, .. } => ("", json!(options)),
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
