//! Script steps that call the `kube` interface.

use crate::support::{Kind, Value, json};

/// Makes steps for one kind, in one namespace or in none.
pub struct Calls(Value);

impl Calls {
    pub fn new(kind: Kind, namespace: Option<&str>) -> Self {
        Self(json!({"apiVersion": kind.api_version, "plural": kind.plural, "namespace": namespace}))
    }

    pub fn get(&self, name: &str) -> Value {
        self.step("get", name, Value::Null)
    }

    pub fn list(&self) -> Value {
        self.step("list", "", Value::Null)
    }

    pub fn create(&self, name: &str, mut object: Value) -> Value {
        object["metadata"]["name"] = json!(name);
        self.step("create", name, object)
    }

    pub fn apply(&self, name: &str, mut object: Value) -> Value {
        object["metadata"]["name"] = json!(name);
        self.step("apply", name, object)
    }

    pub fn patch(&self, name: &str, patch: Value) -> Value {
        self.step("patch", name, patch)
    }

    pub fn json_patch(&self, name: &str, operation: Value) -> Value {
        self.patch(name, json!([operation]))
            .options(json!({"patchType": "json"}))
    }

    pub fn delete(&self, name: &str) -> Value {
        self.step("delete", name, Value::Null)
    }

    pub fn update(&self, name: &str, object: Value) -> Value {
        self.step("update", name, object)
    }

    pub fn evict(&self, name: &str) -> Value {
        self.step("evict", name, Value::Null)
    }

    pub fn request_token(&self, name: &str) -> Value {
        self.step("requestToken", name, Value::Null)
    }

    pub fn add_finalizer(&self, name: &str, finalizer: &str) -> Value {
        self.finalize(name, finalizer, true)
    }

    pub fn remove_finalizer(&self, name: &str, finalizer: &str) -> Value {
        self.finalize(name, finalizer, false)
    }

    fn finalize(&self, name: &str, finalizer: &str, present: bool) -> Value {
        self.step(
            "finalize",
            name,
            json!({"finalizer": finalizer, "present": present}),
        )
    }

    /// Holds up the reconcile until the object exists.
    pub fn wait_for(&self, name: &str) -> Value {
        json!({"while": ["NotFound", self.get(name)["kube"]]})
    }

    fn step(&self, function: &str, name: &str, body: Value) -> Value {
        let mut call = self.0.clone();
        call["function"] = json!(function);
        call["name"] = json!(name);
        call["body"] = body;
        json!({"kube": call})
    }
}

/// A step that records an Event about the reconciled object.
pub fn record_event(event: Value) -> Value {
    json!({"kube": {"function": "recordEvent", "body": event}})
}

/// Adds options to a step of [`Calls`].
pub trait WithOptions {
    fn options(self, options: Value) -> Self;
}

impl WithOptions for Value {
    fn options(mut self, options: Value) -> Self {
        self["kube"]["options"] = options;
        self
    }
}
