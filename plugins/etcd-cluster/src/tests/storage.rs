//! Which storage a member gets, and what outlives the cluster.

use super::{CLAIMS, Fixture, MEMBERS, is_owned, owned, touches_pods};
use crate::storage::StorageClass;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::testing::Failure;
use serde_json::{Value, json};

fn bound() -> Option<Value> {
    Some(json!({
        "storageClassName": "fast",
        "volumeName": "disk",
        "resources": {"requests": {"storage": "50Gi"}},
    }))
}

#[test]
fn a_new_cluster_gets_a_claim_whose_spec_is_completed() {
    let default =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}});
    let mut fast = default.clone();
    fast["storageClassName"] = "fast".into();
    let given = json!({"persistentVolumeClaimSpec": {"storageClassName": "fast"}, "tmpfs": true});
    for (pod, expected) in [(json!({}), default), (given, fast)] {
        let fixture = Fixture::new(json!({"pod": pod}), json!({}));
        fixture.reconcile(3);
        let claim = fixture.all(CLAIMS).remove(0);
        assert_eq!(claim["spec"], expected);
        assert!(!is_owned(&claim));
        assert_eq!(fixture.status()["storage"], "Persistent");
    }
}

#[test]
fn only_a_spec_that_asks_for_it_gets_no_claim() {
    for (field, empty_dir) in [
        ("ephemeral", json!({})),
        ("tmpfs", json!({"medium": "Memory"})),
    ] {
        let fixture = Fixture::new(json!({"pod": {field: true}}), json!({}));
        fixture
            .host
            .remove(&Kind::of::<StorageClass>(), &Key::new(None, "standard"));
        fixture.reconcile(3);
        assert_eq!(
            fixture.all("pods")[0]["spec"]["volumes"][0]["emptyDir"],
            empty_dir
        );
        assert!(fixture.all(CLAIMS).is_empty());
        assert_eq!(fixture.status()["storage"], "Ephemeral");
    }
}

#[test]
fn a_running_cluster_keeps_its_storage_for_a_new_member_unless_the_spec_says_otherwise() {
    for (pod, has, gets) in [
        (json!({}), None, Value::Null),
        (json!({}), bound(), json!("50Gi")),
        (json!({"ephemeral": false}), None, json!("8Gi")),
        (json!({"ephemeral": true}), bound(), Value::Null),
    ] {
        let fixture = Fixture::running(json!({"size": 4, "pod": pod}), "3.6.4", has);
        fixture.serve_with_learner("3.6.4");
        fixture.reconcile(1);
        let claim = fixture.get(CLAIMS, "db-d");
        assert_eq!(
            claim["spec"]["resources"]["requests"]["storage"], gets,
            "{pod}"
        );
        assert_eq!(claim["spec"]["volumeName"], Value::Null);
        assert_eq!(
            fixture.get("pods", "db-d")["spec"]["volumes"][0]["emptyDir"].is_object(),
            gets.is_null(),
            "{pod}"
        );
    }
}

#[test]
fn a_running_cluster_without_claims_is_left_as_it_is_and_told_of_its_risks() {
    let fixture = Fixture::running(json!({}), "3.6.4", None);
    assert!(!touches_pods(&fixture.reconcile(3)));
    assert_eq!(fixture.status()["storage"], "Ephemeral");
    let message = fixture.condition("Available")["message"].to_string();
    assert!(
        message.contains("ephemeral for 3 of 3") && message.contains("do not compact"),
        "{message}"
    );
}

fn with_owned_ca(mut spec: Value) -> Fixture {
    spec["TLS"] = json!({"generated": true});
    let fixture = Fixture::running(spec, "3.6.4", bound());
    fixture.put("secrets", json!({"metadata": owned("db-etcd-ca")}));
    fixture
}

fn owners(fixture: &Fixture) -> Vec<bool> {
    fixture
        .all(CLAIMS)
        .iter()
        .chain([&fixture.get("secrets", "db-etcd-ca")])
        .map(is_owned)
        .collect()
}

#[test]
fn claims_and_the_ca_have_an_owner_only_while_the_policy_is_delete() {
    for spec in [json!({}), json!({"paused": true}), json!({"size": 9})] {
        let fixture = with_owned_ca(spec);
        for (policy, is_owned) in [("Retain", false), ("Delete", true), ("Retain", false)] {
            fixture.edit(|cluster| cluster["spec"]["deletionPolicy"] = policy.into());
            assert!(!touches_pods(&fixture.reconcile(1)));
            assert_eq!(owners(&fixture), [is_owned; 4]);
            assert!(
                fixture
                    .reconcile(2)
                    .iter()
                    .all(|write| !write.contains(CLAIMS) && !write.contains("secrets"))
            );
        }
    }
}

#[test]
fn a_cluster_that_is_being_deleted_still_frees_its_claims_and_takes_none() {
    let fixture = with_owned_ca(json!({}));
    fixture
        .edit(|cluster| cluster["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into());
    for policy in ["Retain", "Delete"] {
        fixture.edit(|cluster| cluster["spec"]["deletionPolicy"] = policy.into());
        fixture.reconcile(1);
        assert_eq!(owners(&fixture), [false; 4]);
    }
}

#[test]
fn a_ca_that_a_user_brought_never_gets_an_owner() {
    let fixture = with_owned_ca(json!({"deletionPolicy": "Delete"}));
    fixture.put(
        "secrets",
        json!({"metadata": {"name": "db-etcd-ca", "namespace": "team"}}),
    );
    fixture.reconcile(2);
    assert_eq!(owners(&fixture), [true, true, true, false]);
}

#[test]
fn a_claim_that_cannot_be_freed_is_reported_and_holds_up_neither_the_others_nor_a_repair() {
    let fixture = Fixture::running(json!({}), "3.6.4", bound());
    fixture.remove("pods", "db-c");
    fixture
        .host
        .fail_next("patch", CLAIMS, Failure::new(reason::FORBIDDEN, "no"));
    fixture.reconcile(1);
    fixture.assert_blocked("RetentionFailed", "db-a would be deleted with the cluster");
    assert_eq!(
        Vec::from_iter(fixture.all(CLAIMS).iter().map(is_owned)),
        [true, false, false]
    );
    assert_eq!(fixture.names("pods"), MEMBERS);
}

#[test]
fn a_copy_of_a_claim_is_not_tidied_away() {
    let fixture = Fixture::running(json!({}), "3.6.4", bound());
    fixture.reconcile(1);
    let mut copy = fixture.get(CLAIMS, "db-a");
    copy["metadata"]["name"] = "db-backup".into();
    fixture.put(CLAIMS, copy);
    let copy = fixture.get(CLAIMS, "db-backup");
    fixture.reconcile(3);
    assert_eq!(fixture.get(CLAIMS, "db-backup"), copy);
}
