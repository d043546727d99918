//! Plugin documents for the `doorman` guest, whose hooks are in its configuration.

use crate::support::probe::watch;
use crate::support::*;
use std::ops::Deref;

pub fn validating(name: &str, kind: Kind, operations: &[&str]) -> Value {
    let resource = json!({"apiVersion": kind.api_version, "plural": kind.plural});
    json!({"name": name, "mutating": false, "resources": [resource], "operations": operations})
}

pub fn mutating(name: &str, kind: Kind, operations: &[&str]) -> Value {
    merge(
        validating(name, kind, operations),
        json!({"mutating": true}),
    )
}

/// The hook, for only the objects whose label `case` has this value.
pub fn selecting(case: &str, hook: Value) -> Value {
    merge(hook, json!({"labelSelector": format!("case={case}")}))
}

/// The rule for a hook's first resource. Its timeout is long enough for a loaded machine.
pub fn grant_for(hook: &Value) -> Value {
    let resource = &hook["resources"][0];
    let version = text(&resource["apiVersion"]);
    let group = version.split_once('/').map_or("", |(group, _)| group);
    json!({
        "apiGroups": [group],
        "resources": [resource["plural"]],
        "operations": hook["operations"],
        "mutating": hook["mutating"],
        "timeoutSeconds": 30,
    })
}

/// An object that tells the doorman what to do.
pub fn told(action: &str) -> Value {
    labelled("doorman/do", action)
}

/// Builds a Plugin document, and dereferences to it.
#[derive(Clone)]
pub struct Doorman(Value);

impl Doorman {
    pub const MODULE: &str = "doorman.wasm";

    /// It serves one namespace, and its probation takes no time.
    pub fn new(name: &str, namespace: &str, tag: &str) -> Self {
        let spec = json!({
            "namespaces": [namespace],
            "config": {"tag": tag, "hooks": [], "conversions": [], "watches": []},
            "grants": {"admission": [], "conversion": [], "kube": []},
            "rollout": {"probation": "0s"},
        });
        Self(plugin(name, Self::MODULE, spec))
    }

    /// Merges fields into the spec.
    pub fn spec(self, fields: Value) -> Self {
        Self(merge(self.0, json!({"spec": fields})))
    }

    /// Merges fields into the configuration.
    pub fn config(self, fields: Value) -> Self {
        self.spec(json!({"config": fields}))
    }

    /// It stays on trial for the rest of the test.
    pub fn on_probation(self) -> Self {
        self.spec(json!({"rollout": {"probation": "1h"}}))
    }

    /// Declares and grants an admission hook.
    pub fn hook(self, hook: Value) -> Self {
        self.grant("admission", grant_for(&hook))
            .push("/spec/config/hooks", hook)
    }

    /// Declares and grants the conversion of a kind between v1 and v2.
    pub fn converts(self, kind: Kind) -> Self {
        let group = kind.group();
        let conversion = json!({"group": group, "plural": kind.plural, "versions": ["v1", "v2"]});
        let rule = json!({"crds": [format!("{}.{group}", kind.plural)]});
        self.push("/spec/config/conversions", conversion)
            .grant("conversion", rule)
    }

    /// Declares and grants a watch that fills the cache.
    pub fn caches(self, kind: Kind, selector: Option<&str>) -> Self {
        let settings = json!({"access": "read", "labelSelector": selector});
        let mut rule = kind.rule(&["get", "list", "watch"]);
        if let Some(selector) = selector {
            rule["selector"] = json!(selector);
        }
        self.push("/spec/config/watches", watch(kind, settings))
            .grant("kube", rule)
    }

    /// Declares and grants a controller, which sets the annotation `doorman/reconciled`.
    pub fn reconciles(self, kind: Kind) -> Self {
        self.config(json!({"controller": watch(kind, json!({"access": "read"}))}))
            .grant("kube", kind.rule(&["get", "list", "watch", "patch"]))
    }

    /// Both needs and grants one `kube` rule, beside those that the rest implies.
    pub fn allow(self, rule: Value) -> Self {
        self.config(json!({"needs": {"kube": [rule]}}))
            .grant("kube", rule)
    }

    pub fn grant(self, capability: &str, rule: Value) -> Self {
        self.push(&format!("/spec/grants/{capability}"), rule)
    }

    /// Replaces the admission rules.
    pub fn granted(self, rules: &[&Value]) -> Self {
        self.spec(json!({"grants": {"admission": rules}}))
    }

    fn push(mut self, pointer: &str, item: Value) -> Self {
        let list = self.0.pointer_mut(pointer).unwrap();
        list.as_array_mut().unwrap().push(item);
        self
    }
}

impl Deref for Doorman {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}
