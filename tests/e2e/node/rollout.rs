//! A shipped plugin's rollouts, as an administrator drives them with Helm.

use super::release::{PUBLISHER, Release};
use super::{VOLUMES, volume_folder};
use crate::resources::installation::{progress, reason};
use crate::support::kind::{CLAIMS, CONFIG_MAPS};
use crate::support::*;

const PLUGIN: &str = "configmap-publisher";

async fn status(release: &Release, check: impl Fn(&Value) -> bool) -> Value {
    let is_wanted = |plugin: &Value| {
        plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"]
            && check(&plugin["status"])
    };
    release.plugins.wait_for(PLUGIN, is_wanted).await["status"].take()
}

fn assert_upgrades(release: &Release, values: Value) {
    let output = release.upgrade_and_wait(values, "3m");
    assert!(output.status.success(), "{output:?}");
}

async fn greeting(maps: &Api) -> Value {
    maps.get("greeting").await.unwrap()
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_canary_a_bad_one_and_a_bad_image_each_end_with_a_good_revision_serving() {
    let _alone = PUBLISHER.lock().await;
    let release = Release::install("rollout", json!({"replicas": 1})).await;
    let cluster = &release.cluster;
    let namespaces = [cluster.namespace().await, cluster.namespace().await];
    let [canary, live] = namespaces
        .each_ref()
        .map(|name| cluster.api(CONFIG_MAPS, name));
    let values = |data: Value| {
        let plugin = json!({
            "enabled": true,
            "namespaces": namespaces,
            "config": {"name": "greeting", "data": data},
            "rollout": {"probation": "1s", "steps": [{"namespaces": [namespaces[0]]}]},
        });
        json!({"replicas": 1, "plugins": {PLUGIN: plugin}})
    };
    assert_upgrades(&release, values(json!({"message": "one"})));
    assert_eq!(greeting(&live).await["data"]["message"], "one");

    let second = values(json!({"message": "two"}));
    release.upgrade(second.clone());
    status(&release, |status| {
        condition(status, "Reconciling")["reason"] == "AwaitingPromotion"
    })
    .await;
    assert_eq!(greeting(&canary).await["data"]["message"], "two");
    assert_eq!(greeting(&live).await["data"]["message"], "one");
    stdout_of(
        release
            .kubectl()
            .args(["annotate", "plugin", PLUGIN, "oarlock.dev/promote=1"]),
    );
    let good = status(&release, |status| progress(status) == ["Settled"]).await["running"].take();
    let untouched = greeting(&live).await;
    assert_eq!(untouched["data"]["message"], "two");

    // The API server refuses such a key.
    let output = release.upgrade_and_wait(values(json!({"no key": "three"})), "15s");
    assert!(!output.status.success(), "{output:?}");
    assert_contains(&String::from_utf8_lossy(&output.stderr), &[PLUGIN]);
    let rolled_back = status(&release, |status| reason(status) == "RolledBack").await;
    assert_eq!(rolled_back["running"], good);
    assert_eq!(greeting(&live).await, untouched);

    let suspended = json!({"plugins": {PLUGIN: {"suspend": true}}});
    assert_upgrades(&release, merge(second.clone(), suspended));

    let old_pod = release.leader().await;
    assert_upgrades(&release, second.clone());
    release.upgrade(merge(second, json!({"image": {"tag": "bad"}})));
    release.pods.wait_until_gone(&old_pod).await;
    let is_refused =
        |status: &Value| reason(status) == "InvalidModule" && status["running"] == good;
    assert_eq!(progress(&status(&release, is_refused).await), ["Stalled"]);
    live.delete("greeting").await;
    live.wait_for("greeting", |map| map["data"]["message"] == "two")
        .await;
}

/// Its folder belongs to root, as a new disk's does. Gives the value for `cacheVolume`.
async fn claim_a_volume(release: &Release) -> Value {
    let name = &release.name;
    let folder = volume_folder().join(name);
    std::fs::create_dir_all(&folder).unwrap();
    let any_node = json!({"key": "kubernetes.io/hostname", "operator": "Exists"});
    let shared = json!({"storageClassName": name, "accessModes": ["ReadWriteOnce"]});
    let volume = json!({
        "capacity": {"storage": "2Gi"},
        "local": {"path": folder},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [any_node]}]}},
    });
    let claim = json!({"resources": {"requests": {"storage": "2Gi"}}});
    let volumes = release.cluster.global(VOLUMES);
    volumes
        .create(name, json!({"spec": merge(shared.clone(), volume)}))
        .await;
    let claims = release.cluster.api(CLAIMS, name);
    claims
        .create("cache", json!({"spec": merge(shared, claim)}))
        .await;
    json!({"persistentVolumeClaim": {"claimName": "cache"}})
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_cache_on_a_volume_gives_a_new_pod_the_module_that_has_no_copy() {
    let _alone = PUBLISHER.lock().await;
    let release = Release::prepare("cache").await;
    let namespace = release.cluster.namespace().await;
    let plugin = json!({
        "enabled": true,
        "namespaces": [namespace],
        "config": {"name": "greeting", "data": {"message": "one"}},
        "rollout": {"probation": "0s"},
    });
    let values = json!({
        "replicas": 1,
        "cacheVolume": claim_a_volume(&release).await,
        "plugins": {PLUGIN: plugin},
    });
    release.upgrade(values.clone());
    let is_kept = |status: &Value| {
        progress(status) == ["Settled"] && condition(status, "ModuleKept")["status"] == "True"
    };
    let good = status(&release, is_kept).await["running"].take();

    release.upgrade(merge(values.clone(), json!({"replicas": 0})));
    release.hosts(0).await;
    let delete_copies = ["delete", "configmaps", "--selector=oarlock.dev/module-of"];
    assert_contains(
        &stdout_of(release.kubectl().args(delete_copies)),
        &["oarlock-module-"],
    );
    let maps = release.cluster.api(CONFIG_MAPS, &namespace);
    maps.delete("greeting").await;

    release.upgrade(merge(values, json!({"image": {"tag": "bad"}})));
    maps.wait_for("greeting", |_| true).await;
    let is_refused =
        |status: &Value| reason(status) == "InvalidModule" && status["running"] == good;
    status(&release, is_refused).await;
}
