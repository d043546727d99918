//! When backups are taken, and the one before an upgrade.

use super::{Fixture, config, key, touches_pods};
use crate::backup::resource::{EtcdBackup, REQUEST};
use oarlock_sdk::Timestamp;
use oarlock_sdk::prelude::*;
use serde_json::{Value, json};
use std::time::Duration;

const NAME: &str = "db-scheduled";
const POD: &str = "db-scheduled-backup";

fn scheduled(policy: Value) -> Fixture {
    let location = json!({"claimName": "backups", "path": "db"});
    let backup = json!({"storageType": "PersistentVolumeClaim", "persistentVolumeClaim": location, "backupPolicy": policy});
    let fixture = Fixture::running(json!({"backup": backup}), "3.6.11", None);
    fixture.reconcile(2);
    fixture
}

impl Fixture {
    fn backup(&self) -> Value {
        self.host
            .object(&Kind::of::<EtcdBackup>(), &key(NAME))
            .unwrap_or_default()
    }

    /// Reconciles the EtcdBackup, and says whether an attempt is under way then.
    fn attempts(&self) -> bool {
        self.host
            .reconcile(crate::backup::reconcile, config(), &key(NAME))
            .unwrap();
        self.get("pods", POD).is_object()
    }

    fn end_attempt(&self, error: Option<&str>) {
        assert!(self.attempts());
        let saved = json!({
            "path": "db_v7", "takenAt": self.host.now(), "clusterID": "c1", "etcdVersion": "3.6.11",
            "revision": 7, "size": 4128,
        });
        let ended = match error {
            None => json!({"exitCode": 0, "message": saved.to_string()}),
            Some(error) => json!({"exitCode": 1, "message": format!("error: {error}\n")}),
        };
        let container = json!({"name": "backup", "state": {"terminated": ended}});
        self.change("pods", POD, |pod| {
            pod["status"] = json!({"phase": "Running", "containerStatuses": [container]})
        });
        assert!(
            self.attempts() && !self.attempts(),
            "the pod goes once its outcome is stored"
        );
    }

    fn wait(&self, seconds: u64) {
        self.host.advance(Duration::from_secs(seconds));
    }
}

#[test]
fn a_series_runs_at_once_then_on_time_backs_off_and_becomes_overdue() {
    let fixture = scheduled(json!({"backupIntervalInSecond": 600, "timeoutInSecond": 100}));
    fixture.end_attempt(None);
    fixture.wait(599);
    assert!(!fixture.attempts());
    let gauge = |name: &str| fixture.host.metric(&format!("etcd_backup_{name}"));
    assert_eq!(
        ["age_seconds", "revision", "size_bytes"].map(gauge),
        [599.0, 7.0, 4128.0].map(Some)
    );

    fixture.wait(1);
    for pause in [10, 20, 40, 80] {
        assert_eq!(gauge("overdue"), Some(0.0));
        fixture.end_attempt(Some("the bucket is full"));
        fixture.wait(pause - 1);
        assert!(!fixture.attempts());
        fixture.wait(1);
    }
    assert_eq!(["overdue", "failing"].map(gauge), [Some(1.0); 2]);
    let status = &fixture.backup()["status"];
    assert_eq!(
        [&status["Reason"], &status["path"]],
        ["the bucket is full", "db_v7"]
    );
    fixture.reconcile(1);
    assert_eq!(
        fixture.condition("BackupFailing")["message"],
        "the EtcdBackup db-scheduled fails: the bucket is full"
    );

    fixture.end_attempt(None);
    assert_eq!(["overdue", "failing"].map(gauge), [Some(0.0); 2]);
    fixture.edit(|cluster| cluster["spec"]["backup"] = Value::Null);
    fixture.reconcile(1);
    assert_eq!(fixture.backup(), Value::Null);
}

#[test]
fn a_schedule_is_a_cron_line_in_utc_and_daily_if_there_is_none() {
    let next = |policy| {
        let fixture = scheduled(policy);
        fixture.end_attempt(None);
        let next: Timestamp =
            serde_json::from_value(fixture.backup()["status"]["nextAttemptDate"].take()).unwrap();
        (
            next.duration_since(fixture.host.now()).as_hours(),
            next.strftime("%a %H:%M").to_string(),
        )
    };
    assert_eq!(next(json!({})).0, 24);
    assert_eq!(next(json!({"schedule": " 30 2 * * 1 "})).1, "Mon 02:30");
    assert!(next(json!({"schedule": "@daily"})).1.ends_with("00:00"));
}

#[test]
fn an_upgrade_waits_for_a_backup_that_began_after_it_was_asked_for() {
    let fixture = scheduled(json!({}));
    assert!(fixture.attempts());
    fixture.edit(|cluster| cluster["spec"]["version"] = "3.7.0".into());
    fixture.reconcile(1);
    assert!(fixture.backup()["metadata"]["annotations"][REQUEST].is_string());
    for error in [None, Some("wrong credentials")] {
        fixture.end_attempt(error);
        fixture.host.take_writes();
        assert!(!touches_pods(&fixture.reconcile(2)));
    }
    fixture.assert_blocked("AwaitingBackup", "wrong credentials");

    fixture.wait(10);
    fixture.end_attempt(None);
    assert_eq!(fixture.step(), "setting db-b to etcd 3.7.0");
}

#[test]
fn what_the_original_operator_has_done_once_is_not_done_again() {
    let fixture = scheduled(json!({}));
    let mut backup = fixture.backup();
    backup["spec"]["backupPolicy"] = json!({});
    backup["status"] = json!({"succeeded": true, "etcdRevision": 3, "lastSuccessDate": null});
    fixture.host.insert::<EtcdBackup>(backup);
    assert!(!fixture.attempts());
    assert_eq!(fixture.backup()["status"]["etcdRevision"], 3);
}
