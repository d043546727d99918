//! Plugin documents for the probe.

use crate::support::kind::SERVICE_ACCOUNTS;
use crate::support::{Kind, Value, dist, json, merge, plugin};
use std::ops::Deref;

/// The probe's module. It says `probe-build-BUILD` where a script has `$/build`.
pub fn module(build: char) -> Vec<u8> {
    let mut module = std::fs::read(dist("test-guests/probe.wasm")).unwrap();
    let marker = b"probe-build-";
    let start = module
        .windows(marker.len())
        .position(|bytes| bytes == marker)
        .unwrap();
    module[start + marker.len()] = build.try_into().unwrap();
    module
}

/// A watch, for a description.
pub fn watch(kind: Kind, settings: Value) -> Value {
    merge(
        json!({"apiVersion": kind.api_version, "plural": kind.plural}),
        settings,
    )
}

/// Builds a Plugin document for the probe, and dereferences to it.
#[derive(Clone)]
pub struct Probe(Value);

impl Probe {
    /// It serves one namespace and reconciles one object at a time, so the order of its log is that
    /// of its queue.
    pub fn new(name: &str, namespace: &str) -> Self {
        let primary = watch(SERVICE_ACCOUNTS, json!({}));
        let spec = json!({
            "namespaces": [namespace],
            "config": {"description": {"name": "probe", "version": "1", "primary": primary}},
            "limits": {"concurrency": 1, "cpuTime": "60s", "timeout": "120s"},
        });
        Self(plugin(name, dist("test-guests/probe.wasm"), spec))
            .allow(SERVICE_ACCOUNTS.rule(&["watch"]))
    }

    /// Merges fields into the spec.
    pub fn spec(self, fields: Value) -> Self {
        Self(merge(self.0, json!({"spec": fields})))
    }

    /// Merges fields into the configuration.
    pub fn config(self, fields: Value) -> Self {
        self.spec(json!({"config": fields}))
    }

    /// Merges fields into what `describe` returns.
    pub fn describe(self, fields: Value) -> Self {
        self.config(json!({"description": fields}))
    }

    /// Takes away the controller that has no name.
    pub fn without_primary(mut self) -> Self {
        let description = &mut self.0["spec"]["config"]["description"];
        description.as_object_mut().unwrap().remove("primary");
        self
    }

    /// Adds a controller of service accounts, with these further fields and steps.
    pub fn controller(self, name: &str, fields: Value, steps: Value) -> Self {
        let controller = json!({"name": name, "primary": watch(SERVICE_ACCOUNTS, json!({}))});
        self.with_steps("controllers", merge(controller, fields), steps)
    }

    pub fn timer(self, name: &str, period_ms: u64, steps: Value) -> Self {
        self.with_steps(
            "timers",
            json!({"name": name, "periodMs": period_ms}),
            steps,
        )
    }

    fn with_steps(mut self, list: &str, item: Value, steps: Value) -> Self {
        let config = &mut self.0["spec"]["config"];
        config["stepsOf"][item["name"].as_str().unwrap()] = steps;
        push(&mut config["description"][list], item);
        self
    }

    /// Adds a watch, and allows reading its kind.
    pub fn watch(mut self, kind: Kind, settings: Value) -> Self {
        push(
            &mut self.0["spec"]["config"]["description"]["watches"],
            watch(kind, settings),
        );
        self.allow(kind.rule(&["get", "list", "watch"]))
    }

    pub fn need(mut self, rule: Value) -> Self {
        push(
            &mut self.0["spec"]["config"]["description"]["needs"]["kube"],
            rule,
        );
        self
    }

    pub fn grant(mut self, mut rule: Value) -> Self {
        rule.as_object_mut().unwrap().remove("optional");
        push(&mut self.0["spec"]["grants"]["kube"], rule);
        self
    }

    /// Both needs and grants rules of interfaces other than `kube`.
    pub fn allow_outside(self, rules: Value) -> Self {
        self.describe(json!({"needs": rules}))
            .spec(json!({"grants": rules}))
    }

    /// Needs and is granted every call on every object, so that no rule of ours is in its way.
    pub fn allow_everything(self) -> Self {
        let rule = |resources: &[&str], verbs: &[&str]| json!({"apiGroups": ["*"], "resources": resources, "verbs": verbs});
        let verbs = [
            "get", "list", "watch", "create", "patch", "update", "delete", "finalize",
        ];
        let more = json!({"finalizers": ["*"], "reveal": true});
        let of_pods = ["pods/eviction", "serviceaccounts/token"];
        self.allow(merge(rule(&["*"], &verbs), more))
            .allow(merge(
                rule(&of_pods, &["create"]),
                json!({"apiGroups": [""]}),
            ))
            .allow(rule(&["pods/status"], &["get", "patch"]))
    }

    /// Both needs and grants a rule.
    pub fn allow(self, rule: Value) -> Self {
        self.need(rule.clone()).grant(rule)
    }
}

impl Deref for Probe {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
