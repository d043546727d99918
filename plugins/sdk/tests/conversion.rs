//! Conversions between the versions of a kind.
#![cfg(not(target_arch = "wasm32"))]

use oarlock_sdk::export;
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::FakeHost;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Config {}

/// Declares a kind whose spec lists the versions that it has been converted to.
macro_rules! kind {
    ($name:ident, $api_version:literal, $plural:literal) => {
        #[derive(Serialize, Deserialize)]
        struct $name {
            metadata: ObjectMeta,
            spec: Vec<String>,
        }
        oarlock_sdk::resource!($name, $api_version, "Thing", $plural);
    };
}
kind!(V1, "example.com/v1", "boats");
kind!(V2, "example.com/v2", "boats");
kind!(V3, "example.com/v3", "boats");
kind!(V4, "example.com/v4", "boats");
kind!(Ferry, "example.com/v2", "ferries");

fn step<A: Serialize, B: Resource + DeserializeOwned>(object: A, _: &Config) -> Result<B> {
    let mut object = json!(object);
    let versions = object["spec"].as_array_mut().unwrap();
    versions.push(B::API_VERSION.trim_start_matches("example.com/").into());
    Ok(serde_json::from_value(object)?)
}

fn chain(_: &Config) -> Module<Config> {
    Module::new()
        .conversion::<V1, V2>(step, step)
        .conversion::<V2, V3>(step, step)
        .conversion::<V3, V4>(step, step)
}

fn convert(wanted: &str, objects: Value) -> Result<Value, String> {
    let wanted = format!("example.com/{wanted}");
    let request =
        json!({"config": {}, "desiredApiVersion": wanted, "plural": "boats", "objects": objects});
    let reply = export::webhook::convert(chain, &request.to_string())?;
    Ok(serde_json::from_str(&reply).unwrap())
}

fn boat(version: &str) -> Value {
    let metadata = json!({"labels": {"from": version}});
    json!({"apiVersion": format!("example.com/{version}"), "metadata": metadata, "spec": []})
}

#[test]
fn the_description_has_each_kind_once() {
    let description = json!(chain(&Config {}).into_description());
    let versions = ["v1", "v2", "v3", "v4"];
    let boats = json!({"group": "example.com", "plural": "boats", "versions": versions});
    assert_eq!(description["conversions"], json!([boats]));
    let need = json!({"crds": ["boats.example.com"]});
    assert_eq!(description["needs"], json!({"conversion": [need]}));
}

#[test]
fn each_object_of_a_request_takes_its_own_route() {
    let expected = json!([
        {"metadata": {"labels": {"from": "v4"}}, "spec": ["v3", "v2"]},
        {"metadata": {"labels": {"from": "v1"}}, "spec": ["v2"]},
    ]);
    assert_eq!(convert("v2", json!([boat("v4"), boat("v1")])), Ok(expected));
}

#[test]
fn the_route_with_the_fewest_steps_is_taken() {
    fn with_shortcut(config: &Config) -> Module<Config> {
        chain(config).conversion::<V1, V3>(step, step)
    }
    let boat: V1 = serde_json::from_value(boat("v1")).unwrap();
    let converted: V4 = FakeHost::new()
        .convert(with_shortcut, Config {}, &boat)
        .unwrap();
    assert_eq!(converted.spec, ["v3", "v4"]);
}

#[test]
fn an_object_that_does_not_fit_fails_unless_an_apply_took_its_spec_out() {
    let mut odd = boat("v1");
    odd["spec"] = 7.into();
    let failure = convert("v3", json!([odd])).unwrap_err();
    let cause = "from example.com/v1 to example.com/v2: cannot read the object: spec";
    assert!(failure.starts_with(cause), "{failure}");

    let pruned = json!([{"apiVersion": "example.com/v1", "metadata": {}, "status": {"a": 1}}]);
    assert_eq!(convert("v3", pruned.clone()), Ok(pruned));
}

#[derive(Serialize, Deserialize)]
struct Old<S> {
    metadata: ObjectMeta,
    spec: S,
    status: Option<u8>,
}

#[derive(Serialize, Deserialize)]
struct New<S> {
    metadata: ObjectMeta,
    spec: S,
    status: Option<String>,
}

/// Converts between two versions whose statuses differ, and whose spec is an `S`.
macro_rules! upgraded {
    ($spec:ident, $object:expr) => {{
        fn describe(_: &Config) -> Module<Config> {
            let up = |old: Old<$spec>, _: &Config| {
                Ok(New {
                    metadata: old.metadata,
                    spec: old.spec,
                    status: old.status.map(|code| code.to_string()),
                })
            };
            Module::new().conversion(up, |_, _| Err(Error::new("unused")))
        }
        let mut object = $object;
        object["apiVersion"] = "example.com/v1".into();
        let request = json!({
            "config": {}, "desiredApiVersion": "example.com/v2", "plural": "oars", "objects": [object],
        });
        let reply = export::webhook::convert(describe, &request.to_string());
        reply.map(|reply| serde_json::from_str::<Value>(&reply).unwrap()[0].take())
    }};
}

#[derive(Serialize, Deserialize)]
struct Strict {
    size: u8,
}

#[derive(Serialize, Deserialize)]
struct Lenient {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sizes: Vec<u8>,
}
oarlock_sdk::resource!(Old<Strict>, "example.com/v1", "Oar", "oars");
oarlock_sdk::resource!(New<Strict>, "example.com/v2", "Oar", "oars");
oarlock_sdk::resource!(Old<Lenient>, "example.com/v1", "Oar", "oars");
oarlock_sdk::resource!(New<Lenient>, "example.com/v2", "Oar", "oars");

#[test]
fn what_an_apply_leaves_of_an_object_is_converted_if_the_spec_may_be_empty() {
    let expected = json!({"metadata": {}, "spec": {}, "status": "7"});
    let parts = [
        json!({"metadata": {}, "status": 7}),
        json!({"metadata": {}, "spec": null, "status": 7}),
        json!({"metadata": {"labels": null}, "spec": {"sizes": null}, "status": 7}),
    ];
    for part in parts {
        assert_eq!(upgraded!(Lenient, part).unwrap(), expected);
    }
}

#[test]
fn nothing_that_may_differ_between_the_versions_passes_unconverted() {
    let bare = upgraded!(Strict, json!({"metadata": {"name": "a"}, "spec": null}));
    assert_eq!(bare.unwrap()["metadata"]["name"], "a");

    let objects = [
        json!({"metadata": {}, "data": {"a": "b"}}),
        json!({"metadata": {}, "spec": {}}),
        json!({"metadata": {}, "status": 7}),
        json!({"metadata": {}, "status": "7"}),
    ];
    for object in objects {
        let failure = upgraded!(Strict, object).unwrap_err();
        assert!(failure.contains("cannot read the object"), "{failure}");
    }
}

#[test]
fn the_fake_host_refuses_metadata_that_is_not_the_originals() {
    /// Returns the metadata that the spec holds.
    fn describe(_: &Config) -> Module<Config> {
        let up = |old: V1, _: &Config| {
            let metadata = serde_json::from_str(&old.spec[0])?;
            let spec = old.spec;
            Ok(V2 { metadata, spec })
        };
        Module::new().conversion(up, step)
    }
    let is_accepted = |returned: Value| {
        let metadata = ObjectMeta::named("skiff");
        let spec = vec![returned.to_string()];
        let old = V1 { metadata, spec };
        let converted: Result<V2> = FakeHost::new().convert(describe, Config {}, &old);
        converted.is_ok()
    };
    assert!(is_accepted(json!({"name": "skiff"})));
    assert!(!is_accepted(json!({})));
    assert!(!is_accepted(json!({"name": "yawl"})));
    assert!(!is_accepted(json!({"name": "skiff", "namespace": "bay"})));
}

#[test]
fn describe_refuses_versions_that_do_not_lead_to_each_other() {
    let refusal = |describe: fn(&Config) -> Module<Config>| {
        export::module::describe("a", "1", describe, "{}").unwrap_err()
    };
    let islands = refusal(|_| {
        let module = Module::new().conversion::<V1, V2>(step, step);
        module.conversion::<V3, V4>(step, step)
    });
    assert_eq!(
        islands,
        "no conversion of boats leads from example.com/v1 to example.com/v3"
    );

    let two_kinds = refusal(|_| Module::new().conversion::<V1, Ferry>(step, step));
    assert!(
        two_kinds.contains("two versions of one kind"),
        "{two_kinds}"
    );
    let one_version = refusal(|_| Module::new().conversion::<V1, V1>(step, step));
    assert!(
        one_version.contains("two versions of one kind"),
        "{one_version}"
    );
}
