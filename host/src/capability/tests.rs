//! The host calls in a stored recording, against the types of today.

use super::definition::Capability;
use super::invocation::Effect;
use super::{etcd, http, kube, pki, render, secrets, telemetry, wasi};
use crate::record::Reply;
use oarlock_sandbox::Level;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The values at a path in each exchange that has one.
fn stored(pointer: &str) -> Vec<Value> {
    let recording: Value = serde_json::from_slice(include_bytes!("../record/v1.json")).unwrap();
    let exchanges = recording["calls"].as_array().unwrap();
    exchanges
        .iter()
        .filter_map(|exchange| exchange.pointer(pointer))
        .cloned()
        .collect()
}

fn tag(variant: &Value) -> String {
    match variant {
        Value::Object(fields) => fields.keys().next().unwrap().clone(),
        unit => unit.as_str().unwrap().to_owned(),
    }
}

/// serde lists an enum's variants when it refuses another.
fn tags_of<T: DeserializeOwned>() -> Vec<String> {
    let refusal = T::deserialize(json!("?")).err().unwrap().to_string();
    refusal
        .split('`')
        .skip(3)
        .step_by(2)
        .map(str::to_owned)
        .collect()
}

/// Gives the type's tags, once it has read and written back each stored value that has one of them.
#[track_caller]
fn check_round_trip<T: Serialize + DeserializeOwned>(pointer: &str) -> Vec<String> {
    let tags = tags_of::<T>();
    let mut seen = BTreeSet::new();
    for value in stored(pointer)
        .into_iter()
        .filter(|value| tags.contains(&tag(value)))
    {
        assert_eq!(json!(T::deserialize(&value).unwrap()), value);
        seen.insert(tag(&value));
    }
    assert_eq!(
        seen,
        BTreeSet::from_iter(tags.clone()),
        "v1.json needs one of each variant at {pointer}"
    );
    tags
}

/// A replay compares calls as JSON, so each must be written today as it was written then.
#[test]
fn each_stored_call_belongs_to_one_capability_and_is_written_as_it_was() {
    let mut tags = [
        check_round_trip::<kube::Call>("/call"),
        check_round_trip::<secrets::Call>("/call"),
        check_round_trip::<pki::Call>("/call"),
        check_round_trip::<etcd::Call>("/call"),
        check_round_trip::<http::Call>("/call"),
        check_round_trip::<render::Call>("/call"),
        check_round_trip::<telemetry::Call>("/call"),
        check_round_trip::<wasi::Call>("/call"),
    ]
    .concat();
    tags.sort();
    let stored_tags: BTreeSet<String> = stored("/call").iter().map(tag).collect();
    assert_eq!(tags, Vec::from_iter(stored_tags));

    check_round_trip::<kube::Operation>("/call/kube/request");
    check_round_trip::<secrets::Operation>("/call/secrets");
    check_round_trip::<pki::Operation>("/call/pki");
    check_round_trip::<Level>("/call/log/level");
    check_round_trip::<Reply>("/reply");
}

/// The effects of the stored calls that belong to a capability, in their order.
fn effects_of<C: Capability>() -> Vec<Effect> {
    let calls = stored("/call")
        .into_iter()
        .filter_map(|call| serde_json::from_value(call).ok());
    calls.map(|call| C::effect(&call)).collect()
}

/// A write that passed for anything else would really happen in `oarlock diff`.
#[test]
fn each_stored_call_has_the_effect_that_is_expected_of_it() {
    use Effect::{Ambient, Computes, Reads, ReadsObjects, Writes};
    assert_eq!(
        effects_of::<kube::Kube>(),
        [
            &[ReadsObjects; 2][..],
            &[Writes; 9],
            &[Reads; 2],
            &[ReadsObjects]
        ]
        .concat()
    );
    assert_eq!(
        effects_of::<secrets::Secrets>(),
        [
            &[Reads][..],
            &[Computes; 5],
            &[Reads],
            &[Computes; 5],
            &[Reads]
        ]
        .concat()
    );
    assert_eq!(effects_of::<pki::Pki>(), [Computes; 7]);
    assert_eq!(effects_of::<etcd::Etcd>(), [Reads]);
    assert_eq!(effects_of::<http::Http>(), [Writes]);
    assert_eq!(effects_of::<render::Render>(), [Computes]);
    assert_eq!(effects_of::<telemetry::Telemetry>(), [Ambient; 5]);
    assert_eq!(effects_of::<wasi::Wasi>(), [Ambient; 2]);
}
