//! Specs for the scriptable test guest, for the workloads that have no peer.

use crate::plugins::{READ, rule};
use serde_json::{Value, json};

const PARENT: &str = "/metadata/labels/parent";

fn watch(plural: &str) -> Value {
    json!({"apiVersion": "v1", "plural": plural})
}

fn probe(namespaces: &[&str], mut description: Value, rules: Value, steps: Value) -> Value {
    description["name"] = "probe".into();
    description["version"] = "1".into();
    description["needs"] = rules.clone();
    json!({
        "namespaces": namespaces,
        "config": {"description": description, "onReconcile": steps},
        "grants": rules,
        "logLevel": "error",
        // A trial has a cost of its own.
        "rollout": {"probation": "0s"},
    })
}

/// For every namespace, it asks a server and fails.
pub fn asking(url: &str) -> Value {
    let rules = json!({
        "kube": [rule("namespaces", &READ)],
        "http": [{"urls": [url], "methods": ["GET"]}],
    });
    let steps = json!([
        {"outside": {"http": [{"method": "GET", "url": url}, ""]}},
        {"fail": "the server did not answer"},
    ]);
    probe(&[], json!({"primary": watch("namespaces")}), rules, steps)
}

/// It reconciles a ConfigMap only when its labels change.
pub fn ignoring(namespace: &str) -> Value {
    let mut primary = watch("configmaps");
    primary["onChangeOf"] = json!(["/metadata/labels"]);
    let rules = json!({"kube": [rule("configmaps", &READ)]});
    probe(&[namespace], json!({"primary": primary}), rules, json!([]))
}

/// For each ServiceAccount, it lists its ConfigMaps by an index, and then applies one.
pub fn listing_then_writing(namespace: &str) -> Value {
    let mut children = watch("configmaps");
    children["indexes"] = json!([PARENT]);
    let call = |function: &str, field: &str, argument: Value| {
        let mut call = watch("configmaps");
        call["function"] = function.into();
        call["namespace"] = namespace.into();
        call["name"] = "$/name".into();
        call[field] = argument;
        json!({"kube": call})
    };
    let child = json!({
        "metadata": {"name": "$/name", "labels": {"parent": "$/name"}},
        "data": {"filler": "x".repeat(1000)},
    });
    let steps = json!([
        call(
            "list",
            "options",
            json!({"index": {"path": PARENT, "value": "$/name"}})
        ),
        call("apply", "body", child),
    ]);
    let rules = json!({"kube": [
        rule("serviceaccounts", &READ),
        rule("configmaps", &["get", "list", "watch", "create", "patch"]),
    ]});
    let description = json!({"primary": watch("serviceaccounts"), "watches": [children]});
    probe(&[namespace], description, rules, steps)
}

/// It copies the data of each ConfigMap with a label to one other.
pub fn copying(namespace: &str, label: &str, to: &str) -> Value {
    let mut primary = watch("configmaps");
    primary["labelSelector"] = label.into();
    let mut apply = watch("configmaps");
    apply["function"] = "apply".into();
    apply["namespace"] = namespace.into();
    apply["name"] = to.into();
    apply["body"] = json!({"metadata": {"name": to}, "data": "$/object/data"});
    let rules = json!({"kube": [rule("configmaps", &["get", "list", "watch", "create", "patch"])]});
    probe(
        &[namespace],
        json!({"primary": primary}),
        rules,
        json!([{"kube": apply}]),
    )
}

/// For each ServiceAccount, it takes these steps, which may write ConfigMaps.
pub fn doing(namespace: &str, steps: Value) -> Value {
    let rules =
        json!({"kube": [rule("serviceaccounts", &READ), rule("configmaps", &["create", "patch"])]});
    probe(
        &[namespace],
        json!({"primary": watch("serviceaccounts")}),
        rules,
        steps,
    )
}

/// It only watches.
pub fn watching(namespaces: &[&str], plurals: &[&str]) -> Value {
    let rules = Vec::from_iter(plurals.iter().map(|plural| rule(plural, &READ)));
    let watches = Vec::from_iter(plurals.iter().copied().map(watch));
    let description = json!({"primary": watches[0], "watches": watches[1..]});
    probe(namespaces, description, json!({"kube": rules}), json!([]))
}
