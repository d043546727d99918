//! What a restore refuses, and what it makes. The simulation has the order of its steps.

use super::{CLAIMS, Fixture, MEMBERS, config, key};
use crate::restore::resource::EtcdRestore;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::testing::Failure;
use serde_json::{Value, json};
use std::time::Duration;

impl Fixture {
    fn ask_for_restore(&self, status: Value) {
        let spec = json!({
            "etcdCluster": {"name": "db"},
            "backupStorageType": "PersistentVolumeClaim",
            "persistentVolumeClaim": {"claimName": "backups", "path": "db"},
        });
        let metadata =
            json!({"name": "back", "namespace": "team", "creationTimestamp": self.host.now()});
        self.host
            .insert::<EtcdRestore>(json!({"metadata": metadata, "spec": spec, "status": status}));
    }

    fn restore_status(&self) -> Value {
        self.host
            .reconcile(crate::restore::reconcile, config(), &key("back"))
            .unwrap();
        self.host
            .object(&Kind::of::<EtcdRestore>(), &key("back"))
            .unwrap()["status"]
            .take()
    }

    fn seed(&self) -> String {
        self.status()["restore"]["seed"].as_str().unwrap().into()
    }

    /// Stages a seed, and has its pod report a snapshot with these fields.
    fn fetch(&self, fields: &Value) {
        self.ask_for_restore(json!({}));
        self.reconcile(3);
        let mut snapshot = json!({"revision": 50, "lastEntryRevision": 40, "clusterVersion": "3.6.0", "sizeInUse": 1});
        snapshot
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        let ended = json!({"terminated": {"exitCode": 0, "message": snapshot.to_string()}});
        self.change("pods", &self.seed(), |pod| {
            pod["status"] =
                json!({"initContainerStatuses": [{"name": "fetch-backup", "state": ended}]});
        });
        self.reconcile(1);
    }
}

fn running(release: &'static str) -> Fixture {
    Fixture::running(json!({}), release, Some(json!({"storageClassName": "c"})))
}

#[test]
fn none_begins_until_a_faulty_spec_is_mended() {
    let fixture = running("3.6.4");
    fixture.reconcile(3);
    fixture.edit(|cluster| cluster["spec"]["version"] = "3.5".into());
    fixture.ask_for_restore(json!({}));
    fixture.reconcile(3);
    assert_eq!(fixture.status()["restore"], Value::Null);

    fixture.edit(|cluster| cluster["spec"]["version"] = "3.5.26".into());
    fixture.reconcile(1);
    assert_eq!(fixture.status()["restore"]["version"], "3.5.26");
}

#[test]
fn one_that_the_original_has_ended_or_that_has_waited_too_long_never_begins() {
    for (status, hours) in [
        (json!({"succeeded": true}), 0),
        (json!({"succeeded": false, "reason": "failed"}), 0),
        (json!({}), 1),
    ] {
        let fixture = running("3.6.4");
        fixture.ask_for_restore(status.clone());
        fixture.host.advance(Duration::from_hours(hours));
        fixture.reconcile(3);
        assert_eq!(fixture.status()["restore"], Value::Null, "{status}");
    }
}

#[test]
fn a_snapshot_that_the_cluster_cannot_run_is_refused_with_the_fix() {
    for (fields, words) in [
        (
            json!({"clusterVersion": "3.7.0"}),
            "spec.version to a release of 3.7",
        ),
        (
            json!({"clusterVersion": "3.4.0"}),
            "spec.version to a release of 3.4",
        ),
        (json!({"clusterVersion": "3.3.0"}), "a release of 3.4"),
        (json!({"clusterVersion": "3.2.0"}), "run it on 3.3"),
        (
            json!({"sizeInUse": 3_000_000_000_i64}),
            "quota is 2147483648",
        ),
    ] {
        let fixture = running("3.6.4");
        fixture.fetch(&fields);
        let status = fixture.restore_status();
        assert!(
            status["phase"] == "Failed" && status["reason"].to_string().contains(words),
            "{status}"
        );
        fixture.reconcile(4);
        assert_eq!([fixture.names("pods"), fixture.names(CLAIMS)], [MEMBERS; 2]);
    }

    let fixture = running("3.4.16");
    fixture.ask_for_restore(json!({}));
    fixture.reconcile(2);
    assert!(
        fixture.restore_status()["reason"]
            .to_string()
            .contains("3.4.27, 3.5.10 or later")
    );
}

#[test]
fn after_an_upgrade_the_old_version_and_an_old_backup_take_the_cluster_back() {
    let fixture = running("3.6.4");
    fixture.edit(|cluster| {
        cluster["spec"]["pod"] = json!({"labels": {"team": "a"}});
        cluster["spec"]["version"] = "3.5.32".into();
        cluster["status"]["passedRevision"] = 3_000_000_000_i64.into();
    });
    fixture.fetch(&json!({"clusterVersion": "3.5.0"}));
    let pod = fixture.get("pods", &fixture.seed());
    assert_eq!(
        pod["spec"]["containers"][0]["image"],
        "quay.io/coreos/etcd:v3.5.32"
    );
    assert_eq!(
        pod["metadata"]["annotations"][crate::pod::BUMP],
        "3999999960"
    );
    assert_eq!(
        pod["metadata"]["labels"],
        json!({"app": "etcd-agent", "etcd_node": fixture.seed()})
    );
}

#[test]
fn one_whose_cluster_goes_while_it_switches_is_not_begun_again() {
    let fixture = running("3.6.4");
    fixture.ask_for_restore(json!({"phase": "Switching"}));
    fixture.reconcile(3);
    assert_eq!(fixture.status()["restore"], Value::Null);
    assert_eq!(fixture.restore_status()["phase"], "Failed");
}

#[test]
fn no_member_is_stopped_unless_the_whole_switch_is_allowed() {
    for plural in [CLAIMS, "pods"] {
        let fixture = running("3.6.4");
        fixture.fetch(&json!({}));
        fixture.set_ready(&fixture.seed(), "True");
        fixture
            .host
            .fail_next("patch", plural, Failure::new(reason::DENIED, "no rule"));
        fixture.reconcile(1);
        let status = fixture.restore_status();
        assert!(
            status["phase"] == "Failed" && status["reason"].to_string().contains("no rule"),
            "{status}"
        );

        // The fixture refuses the step that this asks for, again and again.
        fixture.edit(|cluster| cluster["spec"]["size"] = 4.into());
        fixture.reconcile(4);
        assert_eq!([fixture.names("pods"), fixture.names(CLAIMS)], [MEMBERS; 2]);
    }
}

#[test]
fn one_that_is_made_again_does_not_run_again_even_for_a_cluster_that_is_made_again() {
    let fixture = running("3.6.4");
    fixture.fetch(&json!({}));
    let seed = fixture.seed();
    fixture.set_ready(&seed, "True");
    fixture.reconcile(10);
    // However long the seed takes, it may yet serve.
    fixture.host.advance(Duration::from_hours(2));
    fixture.reconcile(1);
    assert_eq!(fixture.restore_status()["phase"], "Starting");
    fixture.change("pods", &seed, |pod| {
        pod["status"] = json!({"phase": "Running"})
    });
    fixture.serve(&[&seed], "3.6.4");
    fixture.reconcile(2);
    assert_eq!(fixture.restore_status()["phase"], "Succeeded");

    fixture
        .host
        .remove(&Kind::of::<EtcdRestore>(), &key("back"));
    fixture.recreate(json!({}));
    fixture.ask_for_restore(json!({}));
    fixture.reconcile(2);
    assert!(
        fixture.restore_status()["reason"]
            .to_string()
            .contains("another name")
    );
}
