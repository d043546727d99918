//! Admission hooks: what the host is sent, and what the fake host makes of a write.
#![cfg(not(target_arch = "wasm32"))]

use oarlock_sdk::export;
use oarlock_sdk::objects::{ConfigMap, PartialObject};
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::{Admitted, FakeHost, Write};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Config {}

#[derive(Serialize, Deserialize)]
struct Pod {
    metadata: ObjectMeta,
    spec: PodSpec,
}
oarlock_sdk::resource!(Pod, "v1", "Pod", "pods");

#[derive(Serialize, Deserialize)]
struct PodSpec {
    containers: Vec<Container>,
    #[serde(default)]
    priority: i32,
}

#[derive(Serialize, Deserialize)]
struct Container {
    name: String,
}

fn describe(_: &Config) -> Module<Config> {
    let all = [Operation::Create, Operation::Update, Operation::Delete];
    let scale = Hook::of_kinds([Kind::preferred("apps", &[], "deployments")]).subresource("scale");
    Module::new()
        .validating("judge", Hook::of::<Pod>().on(all).labels("judged"), judge)
        .mutating("tidy", Hook::of::<Pod>().on(all), tidy)
        .mutating("cap", scale, cap)
}

/// Does what the pod's name says.
fn tidy(pod: &mut Pod, write: &Admission<Pod>, cx: &Context<Config>) -> Result<Verdict> {
    match write.name() {
        "label" => drop(pod.metadata.labels.insert("judged".into(), "".into())),
        "shorten" => drop(pod.spec.containers.remove(0)),
        "rename" => pod.spec.containers[0].name = "c".into(),
        "deny" => return Ok(Verdict::deny("untidy").warn("mind the gap")),
        "read" => {
            let settings = cx.api::<ConfigMap>(write.namespace()).get("settings")?;
            pod.metadata.annotations = settings.data;
        }
        "write" => cx.api::<ConfigMap>(write.namespace()).delete("settings")?,
        _ => {}
    }
    Ok(Verdict::allow())
}

/// Says what it is told.
fn judge(
    _: &PartialObject,
    write: &Admission<PartialObject>,
    _: &Context<Config>,
) -> Result<Verdict> {
    let told = json!({
        "operation": write.operation(),
        "old": write.old()?.map(|old| old.metadata.name),
        "user": write.user().username,
        "dryRun": write.is_dry_run(),
    });
    Ok(Verdict::allow().warn(told.to_string()))
}

fn cap(scale: &mut Value, _: &Admission<Value>, _: &Context<Config>) -> Result<Verdict> {
    scale["spec"]["replicas"] = 3.into();
    Ok(Verdict::allow())
}

fn pod(name: &str) -> Value {
    json!({
        "metadata": {"namespace": "shop", "name": name, "generateName": "web-"},
        "spec": {
            "nodeName": "n1",
            "containers": [{"name": "a", "image": "first"}, {"name": "b", "image": "second"}],
        },
    })
}

fn create(host: &FakeHost, object: Value) -> Result<Admitted> {
    host.admit(
        describe,
        Config {},
        Write::create(&Kind::of::<Pod>(), object),
    )
}

/// The reply of the export. A delete has the object as its old one.
fn reply(hook: &str, operation: &str, object: Value) -> Result<Value, String> {
    let mut request = json!({
        "config": {}, "hook": hook, "operation": operation, "apiVersion": "v1", "plural": "pods",
        "name": object["metadata"]["name"], "user": {}, "dryRun": false,
    });
    let field = if operation == "delete" {
        "oldObject"
    } else {
        "object"
    };
    request[field] = object;
    let reply = export::webhook::admit(describe, &request.to_string())?;
    Ok(serde_json::from_str(&reply).unwrap())
}

#[test]
fn the_description_has_the_hooks_and_their_needs() {
    let description = json!(describe(&Config {}).into_description());
    let judge = json!({
        "name": "judge", "resources": [{"apiVersion": "v1", "plural": "pods"}],
        "operations": ["create", "update", "delete"], "labelSelector": "judged",
    });
    assert_eq!(description["admission"][0], judge);
    let need = json!({
        "apiGroups": ["apps"], "resources": ["deployments/scale"],
        "operations": ["create", "update"], "mutating": true,
    });
    assert_eq!(description["needs"]["admission"][2], need);
    assert_eq!(description.get("primary"), None);
}

#[test]
fn no_object_is_sent_unless_a_change_would_be_stored() {
    assert_eq!(reply("tidy", "create", pod("same")), Ok(json!({})));
    assert_eq!(reply("tidy", "delete", pod("label")), Ok(json!({})));
    let denial = json!({"denial": "untidy", "warnings": ["mind the gap"]});
    assert_eq!(reply("tidy", "create", pod("deny")), Ok(denial));
}

#[test]
fn the_whole_object_is_sent_with_the_fields_that_its_type_lacks() {
    let mut expected = pod("label");
    expected["metadata"]["labels"] = json!({"judged": ""});
    let typed = reply("tidy", "create", pod("label"));
    assert_eq!(typed, Ok(json!({"object": expected})));

    let untyped = reply("cap", "update", json!({"metadata": {"name": "web"}}));
    let whole = json!({"metadata": {"name": "web"}, "spec": {"replicas": 3}});
    assert_eq!(untyped, Ok(json!({"object": whole})));
}

#[test]
fn the_items_of_a_changed_list_keep_their_own_fields() {
    let mut expected = pod("shorten");
    expected["spec"]["containers"] = json!([{"name": "b", "image": "second"}]);
    let shortened = create(&FakeHost::new(), pod("shorten")).unwrap();
    assert_eq!(shortened.object, expected);
}

#[test]
fn a_change_that_could_lose_an_items_fields_fails_the_hook() {
    let failure = reply("tidy", "create", pod("rename")).unwrap_err();
    assert!(failure.contains("/spec/containers"), "{failure}");
}

#[test]
fn an_object_that_does_not_fit_fails_the_hook() {
    let mut odd = pod("same");
    odd["spec"]["priority"] = "high".into();
    let failure = reply("tidy", "create", odd).unwrap_err();
    assert!(failure.contains("spec.priority"), "{failure}");
    let failure = reply("gone", "create", pod("same")).unwrap_err();
    assert!(failure.contains("no hook \"gone\""), "{failure}");
}

#[test]
fn a_validating_hook_is_asked_about_what_the_mutating_ones_made() {
    let host = FakeHost::new();
    assert_eq!(create(&host, pod("same")).unwrap().warnings, [""; 0]);

    let admitted = create(&host, pod("label")).unwrap();
    let mut expected = pod("label");
    expected["metadata"]["labels"] = json!({"judged": ""});
    assert_eq!(admitted.object, expected);
    assert_eq!(admitted.warnings.len(), 1);

    expected["metadata"]["name"] = "deny".into();
    let refused = create(&host, expected).unwrap();
    assert_eq!(refused.denial.unwrap(), "untidy");
    assert_eq!(refused.warnings, ["mind the gap"]);
}

#[test]
fn a_hook_is_told_of_the_write() {
    let host = FakeHost::new();
    let told = |write| -> Value {
        let admitted = host.admit(describe, Config {}, write).unwrap();
        serde_json::from_str(&admitted.warnings[0]).unwrap()
    };
    let pods = Kind::of::<Pod>();
    let mut old = pod("old");
    old["metadata"]["labels"] = json!({"judged": ""});
    assert_eq!(
        told(
            Write::update(&pods, &old, pod("new"))
                .by("ann", &[])
                .dry_run()
        ),
        json!({"operation": "update", "old": "old", "user": "ann", "dryRun": true})
    );
    assert_eq!(
        told(Write::delete(&pods, &old)),
        json!({"operation": "delete", "old": "old", "user": "", "dryRun": false})
    );
}

#[test]
fn a_hook_may_read_but_not_write() {
    let host = FakeHost::new();
    let metadata = json!({"namespace": "shop", "name": "settings"});
    host.insert::<ConfigMap>(json!({"metadata": metadata, "data": {"a": "b"}}));
    let admitted = create(&host, pod("read")).unwrap();
    assert_eq!(
        admitted.object["metadata"]["annotations"],
        json!({"a": "b"})
    );

    let failure = create(&host, pod("write")).unwrap_err();
    assert_eq!(
        failure.to_string(),
        "the hook tidy wrote, but may only read"
    );
}
