//! Backups, and restores from them.

use super::client::Credentials;
use super::fixture::{Fixture, NAME, members};
use super::tls::host_logs;
use super::writer::Writer;
use super::{CURRENT, PREVIOUS};
use crate::support::kind::{CLAIMS, ETCD_BACKUPS, EVENTS};
use crate::support::s3;
use crate::support::*;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

const SCHEDULED: &str = "store-scheduled";

/// Asks a series for a backup, and gives its status once that is good.
async fn back_up_now(fixture: &Fixture, name: &str, request: &str) -> Value {
    let annotations = json!({"etcd.database.coreos.com/backup-now": request});
    fixture
        .api(ETCD_BACKUPS)
        .patch(name, json!({"metadata": {"annotations": annotations}}))
        .await;
    fixture
        .backup_status(name, |status| status["request"] == request)
        .await
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_cluster_that_has_lost_every_pod_and_claim_is_restored_for_its_old_clients() {
    let fixture = Fixture::new().await;
    let s3 = fixture.s3().await;
    let backup = json!({"storageType": "S3", "s3": s3.location("backups/store")});
    fixture
        .create(json!({"size": 3, "TLS": {"generated": true}, "backup": backup}))
        .await;
    let before = fixture.settled(3, CURRENT).await;
    let client = Arc::new(Credentials::generated(&fixture).await);
    let writer = Writer::start_as(&fixture, Some(client.clone())).await;
    fixture
        .backup_status(SCHEDULED, |status| status["succeeded"] == true)
        .await;

    writer.wait_for_a_write().await;
    let acknowledged = writer.acknowledged();
    let saved = back_up_now(&fixture, SCHEDULED, "before the loss").await;
    let snapshot = s3.get(text(&saved["path"]));
    assert_eq!(
        (&saved["sizeBytes"], &saved["etcdVersion"]),
        (&json!(snapshot.len()), &json!(CURRENT))
    );
    let labels = format!(
        r#"object_name="{SCHEDULED}",object_namespace="{}"}}"#,
        fixture.namespace
    );
    eventually(async || {
        let metrics = fixture.release.metrics().await;
        let has = |name: &str, value: &str| {
            let start = format!("oarlock_plugin_etcd_backup_{name}{{");
            let end = format!("{labels} {value}");
            metrics
                .lines()
                .any(|line| line.starts_with(&start) && line.contains(&end))
        };
        let is_shown = has("revision", &saved["etcdRevision"].to_string())
            && has("size_bytes", &snapshot.len().to_string())
            && has("age_seconds", "")
            && has("overdue", "0");
        ensure(is_shown, &metrics)
    })
    .await;

    fixture.destroy(&members(&before)).await;
    let spec = json!({"backupStorageType": "S3", "s3": s3.location(text(&saved["path"]))});
    let restored = fixture.restore("after-the-loss", spec).await;
    assert_eq!(
        (&restored["succeeded"], &restored["snapshotRevision"]),
        (&json!(true), &saved["etcdRevision"]),
        "{restored:#}"
    );

    writer.wait_for_a_write().await;
    let after = fixture.settled(3, CURRENT).await;
    assert_eq!(after["storage"], "Persistent");
    writer
        .assert_kept(&fixture, &members(&after), &acknowledged)
        .await;
    let reply = client
        .ctl(&fixture, &["get", "any", "--write-out=json"])
        .await;
    let reply: Value = serde_json::from_str(&reply).unwrap();
    assert!(reply["header"]["revision"].as_i64() > restored["revision"].as_i64());
    assert!(restored["revision"].as_i64() > Some(1_000_000_000));
    // A watcher that resumes is told to list again.
    let old = format!("--rev={}", saved["etcdRevision"]);
    let refusal = client
        .etcdctl(&fixture.address(), &["get", "any", &old])
        .await;
    assert_contains(&refusal.unwrap_err(), &["has been compacted"]);

    let logs = host_logs(&fixture);
    assert_contains(&logs, &["restore: staging the seed"]);
    let public = format!(
        "{logs}{}",
        json!([saved, restored, fixture.api(EVENTS).list().await])
    );
    assert!(!public.contains("s3cr3t"));
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn bad_credentials_a_full_bucket_and_a_truncated_snapshot_show_in_status_and_harm_nothing() {
    let fixture = Fixture::new().await;
    let s3 = fixture.s3().await;
    fixture
        .create(json!({"size": 1, "version": PREVIOUS}))
        .await;
    let before = fixture.settled(1, PREVIOUS).await;
    let writer = Writer::start(&fixture).await;
    let fails_with = async |words: &str| {
        let has_words = |status: &Value| text(&status["Reason"]).contains(words);
        let status = fixture.backup_status("hourly", has_words).await;
        assert_eq!(status["succeeded"], false);
        status
    };

    // As the original operator's users write it.
    fixture.set_aws_key("wrong").await;
    let spec = json!({
        "etcdEndpoints": [format!("http://{NAME}-client:2379")],
        "storageType": "S3",
        "backupPolicy": {"backupIntervalInSecond": 3600, "maxBackups": 1},
        "s3": s3.location("backups/store"),
    });
    fixture
        .api(ETCD_BACKUPS)
        .create("hourly", json!({"spec": spec}))
        .await;
    fails_with("SignatureDoesNotMatch").await;
    fixture.set_aws_key(s3::KEY).await;
    let good = fixture
        .backup_status("hourly", |status| status["succeeded"] == true)
        .await;
    let stored = s3.keys();

    s3.set_quota(10_000);
    fixture.edit(json!({"version": CURRENT})).await;
    assert_eq!(fails_with("quota").await["path"], good["path"]);
    let held = fixture
        .status(|status| text(&status["reason"]).contains("quota"))
        .await;
    assert_eq!(condition(&held, "Blocked")["reason"], "AwaitingBackup");
    assert_eq!((members(&held), s3.keys()), (members(&before), stored));

    s3.set_quota(0);
    let upgraded = fixture.settled(1, CURRENT).await;
    let last = fixture.backup_status("hourly", |_| true).await;
    assert_contains(text(&last["request"]), &["upgrade to", CURRENT]);
    assert_eq!(
        (&last["etcdVersion"], s3.keys().len()),
        (&json!(PREVIOUS), 2)
    );

    let snapshot = s3.get(text(&last["path"]));
    let truncated = fixture
        .release
        .folder
        .write("truncated", &snapshot[..snapshot.len() - 4096]);
    s3.put("backups/truncated", &truncated);
    let spec = json!({"backupStorageType": "S3", "s3": s3.location("backups/truncated")});
    let refused = writer
        .during("the restore", fixture.restore("truncated", spec))
        .await;
    assert_eq!(refused["phase"], "Failed");
    assert_contains(
        text(&refused["reason"]),
        &["backups/truncated is no sound snapshot"],
    );

    patiently(async || {
        let claims = json!(fixture.api(CLAIMS).list().await);
        let is_tidy =
            names(&claims) == members(&upgraded) && fixture.pod_names().await == members(&upgraded);
        ensure(is_tidy, "the restore has left a pod or a claim")
    })
    .await;
    let after = fixture.settled(1, CURRENT).await;
    assert_eq!(after["memberDetails"], upgraded["memberDetails"]);
    writer.assert_nothing_lost(&fixture, &members(&after)).await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_running_cluster_goes_back_to_a_backup_on_a_claim_and_then_to_the_claim_that_it_left() {
    let fixture = Fixture::new().await;
    let storage = fixture.volumes(1).await["persistentVolumeClaimSpec"].take();
    let size =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    fixture
        .api(CLAIMS)
        .create("backups", json!({"spec": merge(storage, size)}))
        .await;
    // A hostPath volume takes no fsGroup.
    let folder = fixture.volume_path(0);
    fs::create_dir_all(&folder).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();

    // The seed must run beside the old member, though there is only one node.
    fixture
        .create(json!({"size": 1, "pod": {"antiAffinity": true}}))
        .await;
    let first = fixture.settled(1, CURRENT).await;
    fixture.ctl(&["put", "key", "backed up"]).await;
    let location = json!({"claimName": "backups", "path": "etcd/$(HOME) db"});
    let spec = json!({
        "etcdCluster": {"name": NAME},
        "storageType": "PersistentVolumeClaim",
        "persistentVolumeClaim": location,
    });
    fixture
        .api(ETCD_BACKUPS)
        .create("once", json!({"spec": spec}))
        .await;
    fixture
        .backup_status("once", |status| status["succeeded"] == true)
        .await;
    assert!(folder.join("etcd/$(HOME) db").exists());
    fixture.ctl(&["put", "key", "written later"]).await;

    let from_backup =
        json!({"backupStorageType": "PersistentVolumeClaim", "persistentVolumeClaim": location});
    let from_old_claim =
        json!({"backupStorageType": "Member", "member": {"name": members(&first)[0]}});
    let mut revision = 0;
    for (name, spec, value) in [
        ("back", from_backup, "backed up\n"),
        ("undo", from_old_claim, "written later\n"),
    ] {
        let restored = fixture.restore(name, spec).await;
        assert_eq!(restored["succeeded"], true, "{restored:#}");
        assert_eq!(
            fixture.ctl(&["get", "key", "--print-value-only"]).await,
            value
        );
        assert!(
            restored["revision"].as_i64().unwrap() >= revision + 1_000_000_000,
            "{restored:#}"
        );
        revision = restored["revision"].as_i64().unwrap();
    }
    fixture.settled(1, CURRENT).await;
    let retired =
        stdout_of(
            fixture
                .kubectl()
                .args(["get", "pvc", "--selector=etcd_retired", "-oname"]),
        );
    assert_eq!(retired.lines().count(), 2, "{retired}");
}
