//! Calls of the `kube` interface.

use crate::reply::{Reply, parse};
use oarlock_sdk::export::bindings::controller::oarlock::plugin::kube;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Function {
    Get,
    List,
    Create,
    Apply,
    Patch,
    Delete,
    Finalize,
    RecordEvent,
    Update,
    Evict,
    RequestToken,
    Discover,
}

/// A function with its arguments. It ignores those that it does not take.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Call {
    function: Function,
    #[serde(default)]
    api_version: String,
    #[serde(default)]
    plural: String,
    namespace: Option<String>,
    #[serde(default)]
    name: String,
    #[serde(default)]
    body: Value,
    #[serde(default)]
    options: Map<String, Value>,
}

impl Call {
    pub fn send(&self) -> Reply {
        let collection = &kube::Collection {
            api_version: self.api_version.clone(),
            plural: self.plural.clone(),
            namespace: self.namespace.clone(),
        };
        let name = &self.name;
        let body = &self.body.to_string();
        let options = &Value::Object(self.options.clone()).to_string();
        match self.function {
            Function::Get => kube::get(collection, name, options).map(parse),
            Function::List => {
                kube::list(collection, options).map(|items| items.into_iter().map(parse).collect())
            }
            Function::Create => kube::create(collection, body, options).map(parse),
            Function::Apply => kube::apply(collection, name, body, options).map(parse),
            Function::Patch => kube::patch(collection, name, body, options).map(parse),
            Function::Delete => kube::delete(collection, name, options).map(Value::from),
            Function::Finalize => kube::finalize(collection, name, body).map(Value::from),
            Function::RecordEvent => kube::record_event(body).map(Value::from),
            Function::Update => kube::update(collection, name, body, options).map(parse),
            Function::Evict => kube::evict(collection, name, options).map(Value::from),
            Function::RequestToken => kube::request_token(collection, name, options).map(parse),
            Function::Discover => kube::discover(options).map(parse),
        }
    }
}
