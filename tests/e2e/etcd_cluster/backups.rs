//! What EtcdBackups and EtcdRestores are accepted and refused, and `kubectl scale`.

use super::Fixture;
use crate::support::kind::{ETCD_BACKUPS, ETCD_RESTORES, PODS, SECRETS};
use crate::support::*;

async fn reason_of(api: &Api, name: &str, words: &str) -> Value {
    let has_words = |object: &Value| {
        let status = &object["status"];
        let reason = status["Reason"].as_str().or(status["reason"].as_str());
        reason.is_some_and(|reason| reason.contains(words))
    };
    api.wait_for(name, has_words).await["status"].take()
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn the_upstream_backups_and_restore_get_their_pods() {
    let fixture = Fixture::open().await;
    let secret = json!({"stringData": {"credentials": ""}});
    fixture.api(SECRETS).create("aws", secret).await;
    let folder = Folder::with(&[]);
    for name in [
        "backup_cr.yaml",
        "periodic_backup_cr.yaml",
        "restore_cr.yaml",
    ] {
        let manifest = std::fs::read_to_string(upstream_path("etcd-operator").join(name)).unwrap();
        let filled = manifest
            .replace(
                "<etcd-cluster-endpoints>",
                "\"http://example-etcd-cluster-client:2379\"",
            )
            .replace("<full-s3-path>", "mybucket/etcd.backup")
            .replace("<aws-secret>", "aws");
        let mut apply = fixture.cluster.kubectl();
        apply.args(["apply", "--validate=strict", "-n", &fixture.namespace, "-f"]);
        stdout_of(apply.arg(folder.write(name, filled)));
    }
    let cluster = json!({"spec": {"size": 3}});
    fixture
        .clusters
        .create("example-etcd-cluster", cluster)
        .await;

    let commands = eventually(async || {
        let pods = fixture.api(PODS).list().await;
        ensure(
            pods.len() == 3,
            format!("the pods are {:?}", names(&json!(pods))),
        )?;
        Ok(json!(pods).to_string())
    })
    .await;
    assert_contains(
        &commands,
        &[
            "--bucket=mybucket",
            "--path=etcd.backup",
            "--keep=4",
            "\"fetch\"",
        ],
    );
    fixture.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn what_cannot_be_backed_up_or_restored_is_named_and_a_cluster_scales() {
    let fixture = Fixture::open().await;
    let backups = fixture.api(ETCD_BACKUPS);
    let restores = fixture.api(ETCD_RESTORES);
    let on_claim = json!({
        "etcdEndpoints": ["http://store-client:2379"],
        "storageType": "PersistentVolumeClaim",
        "persistentVolumeClaim": {"claimName": "backups", "path": "db"},
    });
    let in_bucket = |path| json!({"storageType": "S3", "s3": {"path": path, "awsSecret": "aws"}});
    let faults = [
        (
            json!({"storageType": "GCS", "gcs": {"path": "a/b"}}),
            "\"GCS\", which is not supported",
        ),
        (in_bucket("bucket"), "BUCKET/FILE"),
        (
            in_bucket("bucket/db"),
            "the Secret aws must exist and have the key credentials",
        ),
        (
            json!({"backupPolicy": {"schedule": "0 0 30 2 *"}}),
            "a cron line",
        ),
        (json!({"etcdCluster": {"name": "store"}}), "set one of"),
    ];
    for (index, (spec, words)) in faults.into_iter().enumerate() {
        let name = format!("faulty-{index}");
        backups
            .create(&name, json!({"spec": merge(on_claim.clone(), spec)}))
            .await;
        assert_eq!(reason_of(&backups, &name, words).await["succeeded"], false);
    }
    assert_eq!(fixture.api(PODS).list().await, [Value::Null; 0]);

    // No kubelet starts its pod.
    let hurried = merge(on_claim, json!({"backupPolicy": {"timeoutInSecond": 1}}));
    backups.create("late", json!({"spec": hurried})).await;
    let late = reason_of(&backups, "late", "did not end in 1 s").await;
    assert_eq!(condition(&late, "Overdue")["status"], "True");

    let of_store = |spec| json!({"spec": merge(json!({"etcdCluster": {"name": "store"}}), spec)});
    restores
        .create("azure", of_store(json!({"backupStorageType": "ABS"})))
        .await;
    assert_eq!(
        reason_of(&restores, "azure", "\"ABS\", which is not").await["phase"],
        "Failed"
    );
    let edit = restores
        .try_patch("azure", json!({"spec": {"backupStorageType": "S3"}}))
        .await;
    assert_contains(edit.refusal(), &["cannot change"]);
    let forgotten = json!({"backupStorageType": "Member", "timeoutInSecond": 1});
    restores.create("forgotten", of_store(forgotten)).await;
    reason_of(
        &restores,
        "forgotten",
        "did not begin in time: there is no EtcdCluster",
    )
    .await;

    let backup = json!({"storageType": "S3"});
    fixture
        .clusters
        .create("store", json!({"spec": {"size": 1, "backup": backup}}))
        .await;
    assert_eq!(fixture.blocked("store").await["reason"], "RestoreFailed");
    restores.delete("azure").await;
    restores.delete("forgotten").await;
    fixture.seed_of("store").await;

    let mut scale = fixture.cluster.kubectl();
    stdout_of(scale.args([
        "scale",
        "-n",
        &fixture.namespace,
        "etcd/store",
        "--replicas=3",
    ]));
    assert_eq!(
        fixture.clusters.get("store").await.unwrap()["spec"]["size"],
        3
    );
    fixture
        .host
        .log
        .wait_for(&line("naming the first member"))
        .await;
    fixture.host.assert_nothing_was_forbidden();
}
