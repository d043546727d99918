//! A cluster that is made again under the name of an earlier one.

use super::{CLAIMS, Fixture, MEMBERS, is_owned, key};
use crate::record::RECORD;
use crate::resource::EtcdCluster;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::testing::Failure;
use serde_json::{Value, json};

fn has_run(spec: Value) -> Fixture {
    let fixture = Fixture::running(spec, "3.6.11-1", Some(json!({"volumeName": "disk"})));
    fixture.reconcile(1);
    fixture
}

/// Its CA is made while it counts as new.
fn has_run_with_tls() -> Fixture {
    let spec = json!({"TLS": {"generated": true}});
    let first = Fixture::new(spec.clone(), json!({}));
    first.reconcile(1);
    let ca = first.get("secrets", "db-etcd-ca");
    drop(first);
    let fixture = Fixture::running(spec, "3.6.11-1", Some(json!({"volumeName": "disk"})));
    fixture.put("secrets", ca);
    fixture.reconcile(1);
    fixture
}

fn assert_returns(fixture: &Fixture, members: &[&str]) {
    fixture.reconcile(5);
    assert_eq!(fixture.names("pods"), members);
    assert_eq!(fixture.status()["clusterID"], "c1");
    for pod in fixture.all("pods") {
        assert_eq!(
            pod["metadata"]["annotations"]["etcd.database.coreos.com/initial-cluster-state"],
            "existing"
        );
        assert_eq!(
            pod["spec"]["containers"][0]["image"],
            "quay.io/coreos/etcd:v3.6.11-1"
        );
        assert_eq!(
            pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"],
            pod["metadata"]["name"]
        );
    }
}

#[track_caller]
fn assert_held_up(fixture: &Fixture, cause: &str) {
    fixture.host.take_writes();
    let writes = fixture.reconcile(4);
    assert!(
        writes.iter().all(|write| write.contains("etcdclusters")),
        "{writes:?}"
    );
    fixture.assert_blocked("LeftoverObjects", cause);
}

#[test]
fn it_returns_on_all_its_claims_and_their_version_whatever_size_and_version_it_asks_for() {
    for (spec, refusal) in [
        (json!({}), None),
        (json!({"size": 1}), None),
        (json!({"size": 5, "version": "3.7.4"}), None),
        (json!({"version": "3.5.32"}), Some("downgrade")),
        (json!({"version": "3.9.0"}), Some("skips a minor release")),
    ] {
        let fixture = has_run(json!({}));
        fixture.recreate(spec);
        assert_returns(&fixture, &MEMBERS);
        assert_eq!(fixture.names(CLAIMS), MEMBERS);
        match refusal {
            Some(words) => fixture.assert_blocked("VersionRefused", words),
            None => assert_eq!(fixture.condition("Blocked"), Value::Null),
        }
    }
}

#[test]
fn a_spec_that_does_not_suit_the_data_is_named_and_may_be_mended() {
    for (spec, cause) in [
        (json!({"TLS": {"generated": true}}), "it had no TLS"),
        (
            json!({"TLS": {"static": {"member": {"peerSecret": "p"}}}}),
            "it had no TLS",
        ),
        (
            json!({"pod": {"ephemeral": true}, "deletionPolicy": "Delete"}),
            "asks for no claims",
        ),
        (
            json!({"restore": {"url": "http://store/a"}}),
            "spec.restore asks for other data",
        ),
    ] {
        let fixture = has_run(json!({}));
        fixture.recreate(spec);
        assert_held_up(&fixture, cause);
        fixture.edit(|cluster| cluster["spec"] = json!({"size": 3}));
        assert_returns(&fixture, &MEMBERS);
    }
}

#[test]
fn the_manifest_that_restored_a_cluster_brings_it_back_on_its_later_data() {
    let spec = json!({"restore": {"url": "http://store/a?token=hunter2"}});
    let fixture = has_run(spec.clone());
    assert!(!json!(fixture.all(CLAIMS)).to_string().contains("hunter2"));
    fixture.recreate(spec);
    assert_returns(&fixture, &MEMBERS);
}

#[test]
fn it_returns_under_its_ca_and_waits_for_one_that_is_lost() {
    let fixture = has_run_with_tls();
    let ca = fixture.get("secrets", "db-etcd-ca");
    fixture.recreate(json!({}));
    assert_held_up(&fixture, "it had generated TLS");

    fixture.recreate(json!({"TLS": {"generated": true}}));
    fixture.remove("secrets", "db-etcd-ca");
    assert_held_up(&fixture, "its CA is gone");

    fixture.put("secrets", ca.clone());
    assert_returns(&fixture, &MEMBERS);
    assert_eq!(
        fixture.get("secrets", "db-client-tls")["data"]["etcd-client-ca.crt"],
        ca["data"]["tls.crt"]
    );
}

#[test]
fn it_needs_the_claims_of_a_majority_and_starts_anew_only_once_all_are_gone() {
    let fixture = has_run(json!({}));
    fixture.recreate(json!({}));
    fixture.remove(CLAIMS, "db-a");
    assert_returns(&fixture, &MEMBERS[1..]);

    fixture.recreate(json!({}));
    fixture.remove(CLAIMS, "db-b");
    assert_held_up(
        &fixture,
        "only 1 of its 3 voters have one, too few for a quorum: put back those of db-a, db-b",
    );

    fixture.remove(CLAIMS, "db-c");
    fixture.reconcile(2);
    assert_eq!(
        fixture.names("pods"),
        [fixture.status()["seed"].as_str().unwrap()]
    );
}

#[test]
fn the_claim_of_a_removed_member_neither_starts_nor_counts() {
    let fixture = has_run(json!({}));
    fixture.edit(|cluster| cluster["spec"]["size"] = 2.into());
    fixture.serve(&MEMBERS[..2], "3.6.11");
    fixture.remove("pods", "db-c");
    fixture.host.fail_next(
        "delete",
        CLAIMS,
        Failure::new(reason::UNAVAILABLE, "the host stops"),
    );
    fixture.reconcile(1);
    assert_eq!(fixture.names(CLAIMS), MEMBERS);
    fixture.recreate(json!({}));
    assert_returns(&fixture, &MEMBERS[..2]);

    fixture.recreate(json!({}));
    fixture.remove(CLAIMS, "db-b");
    assert_held_up(&fixture, "only 1 of its 2 voters");
}

#[test]
fn claims_of_two_clusters_or_of_none_that_is_known_are_reported() {
    let fixture = has_run(json!({}));
    fixture.recreate(json!({}));
    let record = fixture.get(CLAIMS, "db-a")["metadata"]["annotations"][RECORD]
        .as_str()
        .unwrap()
        .replace("c1", "c2");
    fixture.change(CLAIMS, "db-a", |claim| {
        claim["metadata"]["annotations"][RECORD] = record.into()
    });
    assert_held_up(&fixture, "more than one cluster");

    for name in MEMBERS {
        fixture.change(CLAIMS, name, |claim| {
            claim["metadata"]["annotations"][RECORD] = "{".into()
        });
    }
    assert_held_up(&fixture, "db-a does not say what it holds");
}

#[test]
fn the_claims_stand_in_for_a_status_that_was_lost() {
    let fixture = has_run(json!({}));
    for name in MEMBERS {
        fixture.remove("pods", name);
    }
    let mut cluster = fixture
        .host
        .object(&Kind::of::<EtcdCluster>(), &key("db"))
        .unwrap();
    cluster["status"] = json!({});
    fixture.host.insert::<EtcdCluster>(cluster);
    assert_returns(&fixture, &MEMBERS);
}

#[test]
fn a_seed_that_was_never_seen_to_serve_starts_again_on_its_claim() {
    let fixture = Fixture::new(json!({}), json!({}));
    fixture.reconcile(2);
    let claims = fixture.all(CLAIMS);
    fixture.recreate(json!({"pod": {"persistentVolumeClaimSpec": {"storageClassName": "other"}}}));
    assert_held_up(
        &fixture,
        "made for another spec.pod.persistentVolumeClaimSpec",
    );

    fixture.edit(|cluster| cluster["spec"] = json!({"size": 3, "deletionPolicy": "Delete"}));
    fixture.reconcile(4);
    assert_eq!(fixture.names("pods"), fixture.names(CLAIMS));
    assert_eq!(fixture.all(CLAIMS), claims);
    assert!(!is_owned(&claims[0]));
}
