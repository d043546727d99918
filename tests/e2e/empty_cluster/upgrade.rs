//! The last release, with its Plugins and etcd clusters, is upgraded as the changelog says.

use crate::node::etcd::CURRENT;
use crate::node::etcd::client::Credentials;
use crate::node::etcd::fixture::{self, Fixture, NAME, members};
use crate::node::etcd::writer::Writer;
use crate::node::release::Release;
use crate::support::kind::{CONFIG_MAPS, CRDS, SECRETS};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::PathBuf;

const RELEASE: &str = "upgrade";
const SHIPPED: [&str; 2] = ["etcd-cluster", "pod-secret"];
const OWN: &str = "greeter";

fn values(tag: &str) -> Value {
    let etcd = json!({"enabled": true, "config": fixture::config()});
    json!({
        "image": {"tag": tag},
        "plugins": {"etcd-cluster": etcd, "pod-secret": {"enabled": true}},
    })
}

/// A module of the last release in a ConfigMap, with the roles that its `oarlock` prints.
async fn add_own_plugin(release: &Release, served: &str) {
    let built = release.checkout.join("dist/plugins");
    let module = std::fs::read(built.join("configmap-publisher.wasm")).unwrap();
    let holding = json!({"binaryData": {"wasm": BASE64_STANDARD.encode(module)}});
    let maps = release.cluster.api(CONFIG_MAPS, &release.name);
    maps.create(OWN, holding).await;
    let mut plugin = read_yaml(&built.join("configmap-publisher.yaml"));
    plugin["metadata"] = json!({"name": OWN, "labels": {"release": release.name}});
    plugin["spec"]["namespaces"] = json!([served]);
    plugin["spec"]["module"] = json!({"configMap": {"name": OWN, "key": "wasm"}});
    release.apply_with_roles(&plugin);
}

/// Gives the names of its members.
async fn start_etcd(fixture: &Fixture, spec: Value) -> Vec<String> {
    fixture.create(merge(json!({"size": 3}), spec)).await;
    let status = fixture.settled(3, CURRENT).await;
    members(&status).into_iter().map(str::to_owned).collect()
}

/// All that must be the very same objects afterwards.
async fn identities(release: &Release, etcds: [&Fixture; 2]) -> Vec<Value> {
    let mut objects = release.plugins.list().await;
    for name in [
        "etcdclusters.etcd.database.coreos.com",
        "couchdbusers.datasync.oarlock.dev",
    ] {
        objects.extend(release.cluster.global(CRDS).get(name).await);
    }
    for etcd in etcds {
        objects.extend(etcd.pods.list().await);
        objects.extend(etcd.api(SECRETS).list().await);
    }
    let identity = |object: Value| {
        let restarts = &object["status"]["containerStatuses"][0]["restartCount"];
        let data = sha256(object["data"].to_string());
        json!([name_of(&object), object["metadata"]["uid"], restarts, data])
    };
    objects.into_iter().map(identity).collect()
}

async fn upgrade_as_documented(release: &Release) {
    let chart = release.checkout.join("deploy/oarlock");
    let mut apply = release.cluster.kubectl();
    apply.args(["apply", "--server-side", "--force-conflicts"]);
    apply.arg("-f").arg(chart.join("crds"));
    for plugin in SHIPPED {
        apply
            .arg("-f")
            .arg(chart.join("charts").join(plugin).join("crds"));
    }
    stdout_of(&mut apply);

    release.upgrade(values("test"));
    let deployment = format!("deployment/{}", release.name);
    stdout_of(
        release
            .kubectl()
            .args(["rollout", "status", "--timeout=5m", &deployment]),
    );
    release.hosts(2).await;
    release.upgrade(values("test"));
}

async fn wait_until_settled(release: &Release, name: &str) -> Value {
    patiently(async || {
        let plugin = release.plugins.get(name).await.unwrap();
        let status = &plugin["status"];
        let is_current = status["observedGeneration"] == plugin["metadata"]["generation"];
        let is_settled = is_current && condition(status, "Settled")["status"] == "True";
        ensure(is_settled, format!("{status:#}")).map(|()| plugin.clone())
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs make test-upgrade"]
async fn nothing_is_lost() {
    let earlier = PathBuf::from(std::env::var_os("OARLOCK_LAST_RELEASE").unwrap());
    let mut release = Release::prepare(RELEASE).await;
    let present = std::mem::replace(&mut release.checkout, earlier);
    release.upgrade(values("last"));
    let served = release.cluster.namespace().await;
    add_own_plugin(&release, &served).await;
    for name in SHIPPED.into_iter().chain([OWN]) {
        wait_until_settled(&release, name).await;
    }

    let durable = Fixture::under(Release::prepare(RELEASE).await).await;
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}});
    let spec = json!({"TLS": {"generated": true}, "pod": {"persistentVolumeClaimSpec": claim}});
    let durable_members = start_etcd(&durable, spec).await;
    let credentials = Credentials::generated(&durable).await;
    let durable_writer = Writer::start_as(&durable, Some(credentials.into())).await;
    // With no claims, which 0.1.0 gives only on request, the data would go with the pods.
    let ephemeral = Fixture::under(Release::prepare(RELEASE).await).await;
    let ephemeral_members = start_etcd(&ephemeral, json!({})).await;
    let ephemeral_writer = Writer::start(&ephemeral).await;
    let before = identities(&release, [&durable, &ephemeral]).await;

    release.checkout = present;
    let upgrading = ephemeral_writer.during("the upgrade", upgrade_as_documented(&release));
    durable_writer.during("the upgrade", upgrading).await;
    for name in SHIPPED {
        let plugin = wait_until_settled(&release, name).await;
        assert_eq!(
            plugin["status"]["lastGood"]["version"],
            env!("CARGO_PKG_VERSION")
        );
        let account = format!("{}-shipped-{name}", release.name);
        assert_eq!(plugin["spec"]["serviceAccount"]["name"], account);
    }
    wait_until_settled(&release, OWN).await;
    assert_eq!(identities(&release, [&durable, &ephemeral]).await, before);

    // Old and new code go on working.
    let maps = release.cluster.api(CONFIG_MAPS, &served);
    maps.patch("greeting", json!({"data": {"message": "edited"}}))
        .await;
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello")
        .await;
    for (etcd, writer, old_members) in [
        (&durable, durable_writer, durable_members),
        (&ephemeral, ephemeral_writer, ephemeral_members),
    ] {
        stdout_of(etcd.kubectl().args(["scale", "etcd", NAME, "--replicas=4"]));
        let status = etcd.settled(4, CURRENT).await;
        let members = members(&status);
        assert!(
            old_members
                .iter()
                .all(|old| members.contains(&old.as_str()))
        );
        writer.assert_nothing_lost(etcd, &members).await;
    }
}
