//! Plays the shared cases on the fake host.

mod transcript;

use super::values::{at, text};
use crate::Kind;
use crate::testing::handles::new_handle;
use crate::testing::{FakeHost, kube};
use oarlock_contract::Failure;
use oarlock_contract::kube::Collection;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::any::Any;
use std::panic::catch_unwind;
use std::path::Path;
use transcript::{Answers, Step, cases_in, crds_in, steps_of};

#[test]
fn the_fake_host_answers_as_the_real_one() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kube-cases");
    let mut differences = Vec::new();
    for case in cases_in(&folder) {
        let host = FakeHost::new();
        let crds = Kind::new("apiextensions.k8s.io/v1", "customresourcedefinitions");
        for crd in crds_in(&folder, "givenToFakes") {
            host.insert_of(&crds, crd);
        }
        host.reveal_only(&["shown"], &["shown"]);
        let mut scope =
            json!({"kubeconfig": new_handle("a kubeconfig"), "value": new_handle("a value")});
        let mut answers = Answers::default();
        for Step { line, call, answer } in steps_of(&case) {
            let call = substitute(&call, &scope);
            let given = match catch_unwind(|| send(&call)) {
                Ok(Ok(reply)) => {
                    scope[text(&call["as"])] = reply.clone();
                    answers.to(&call, &reply)
                }
                Ok(Err(failure)) => json!({"reason": failure.reason}),
                Err(panic) => json!(message_of(panic.as_ref())),
            };
            let is_right = match call.get("refused") {
                Some(_) => text(&given).contains("`oarlock test`"),
                None => given == answer,
            };
            if !is_right {
                differences.push(format!("{}:{line}: {given}", case.display()));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// A message with nothing to fill in stays a `&str`.
fn message_of(panic: &(dyn Any + Send)) -> Option<&str> {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied())
}

fn substitute(value: &Value, scope: &Value) -> Value {
    match value {
        Value::String(text) if text.starts_with("$/") => at(scope, &text[1..]).clone(),
        Value::Array(items) => items.iter().map(|item| substitute(item, scope)).collect(),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, inner)| (key, substitute(inner, scope)));
            fields.collect()
        }
        other => other.clone(),
    }
}

fn argument<T: DeserializeOwned>(call: &Value, name: &str) -> T {
    serde_json::from_value(call.get(name).cloned().unwrap_or(json!({}))).unwrap()
}

fn send(call: &Value) -> Result<Value, Failure> {
    let collection = &Collection {
        api_version: text(&call["apiVersion"]).into(),
        plural: text(&call["plural"]).into(),
        namespace: call["namespace"].as_str().map(Into::into),
    };
    let name = text(&call["name"]);
    let body = &call["body"].to_string();
    let nothing = |()| "null".to_owned();
    let reply = match text(&call["function"]) {
        "get" => kube::get(collection, name, &argument(call, "options")),
        "list" => kube::list(collection, &argument(call, "options"))
            .map(|items| format!("[{}]", items.join(","))),
        "create" => kube::create(collection, body, &argument(call, "options")),
        "apply" => kube::apply(collection, name, body, &argument(call, "options")),
        "patch" => kube::patch(collection, name, body, &argument(call, "options")),
        "update" => kube::update(collection, name, body, &argument(call, "options")),
        "delete" => kube::delete(collection, name, &argument(call, "options")).map(nothing),
        "evict" => kube::evict(collection, name, &argument(call, "options")).map(nothing),
        "finalize" => kube::finalize(collection, name, &argument(call, "body")).map(nothing),
        "requestToken" => kube::request_token(collection, name, &argument(call, "options")),
        "discover" => kube::discover(&argument(call, "options")),
        other => panic!("kube has no function {other}"),
    };
    Ok(serde_json::from_str(&reply?).unwrap())
}
