//! The forks' fields, and those that have no effect.

use super::{CLAIMS, Fixture, MEMBERS};
use serde_json::{Value, json};

#[test]
fn the_forks_service_and_budget_are_honoured() {
    let service = json!({"name": "store", "annotations": {"team": "a"}});
    let fixture = Fixture::new(
        json!({"service": service, "podDisruptionBudget": true}),
        json!({}),
    );
    fixture.reconcile(1);
    assert_eq!(fixture.names("services"), ["db", "store"]);
    let annotations = || fixture.get("services", "store")["metadata"]["annotations"].clone();
    let names = annotations().as_object().unwrap().len();
    assert_eq!(names, 2, "the user's, and the controller's list of those");
    let team = || annotations()["team"].clone();
    assert_eq!(team(), "a");
    fixture.edit(|cluster| cluster["spec"]["service"] = json!({"name": "store"}));
    fixture.reconcile(1);
    assert_eq!(team(), Value::Null);
    assert_eq!(fixture.status()["serviceName"], "store");
    assert_eq!(fixture.condition("Blocked"), Value::Null);
}

#[test]
fn unknown_fields_are_named_by_their_paths_and_stop_no_repair() {
    let spec = json!({
        "selfHosted": {"secret": "hunter2"},
        "podDisruptionBudget": false,
        "service": {"selector": {"a": "b"}},
        "pod": {"hostNetwork": true},
        "restore": {"from": "s3"},
        "TLS": {"static": {"member": {"caSecret": "ca"}}},
    });
    let fixture = Fixture::running(spec, "3.6.4", Some(json!({"volumeName": "disk"})));
    fixture.remove("pods", "db-c");
    fixture.reconcile(1);
    assert_eq!(fixture.names("pods"), MEMBERS);
    let paths = "spec.TLS.static.member.caSecret, spec.pod.hostNetwork, \
                 spec.podDisruptionBudget: false, spec.restore.from, spec.selfHosted, \
                 spec.service.selector.";
    fixture.assert_blocked("UnsupportedFields", paths);
    assert!(!fixture.status().to_string().contains("hunter2"));
}

#[test]
fn the_spec_of_an_earlier_cluster_is_not_compared_with_this_ones() {
    let fixture = Fixture::running(json!({}), "3.6.4", Some(json!({"volumeName": "disk"})));
    fixture.reconcile(1);
    fixture.recreate(json!({"pod": {"persistentVolumeClaimSpec": {"storageClassName": "other"}}}));
    fixture.reconcile(4);
    assert_eq!(fixture.names("pods"), fixture.names(CLAIMS));
    assert_eq!(fixture.condition("Blocked"), Value::Null);
}
