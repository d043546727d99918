//! Gauges that belong to the object being reconciled.

use crate::support::probe::{Probe, Rig};
use crate::support::*;

async fn start() -> Rig {
    let cluster = Cluster::shared().await;
    let kubeconfig = read_yaml(cluster.kubeconfig());
    let flags = ["--metrics-bind-address=127.0.0.1:0"];
    Rig::start_on(cluster, &kubeconfig, &flags, |probe| probe).await
}

fn gauge(name: &str) -> Value {
    json!({"gauge": [name, [["__scope__", "object"]], 1.0]})
}

/// Waits until these are all of the probe's own series, each as a metric and an object.
async fn expect(rig: &Rig, wanted: &[(&str, &str)]) {
    let namespace = &rig.namespace;
    let wanted = Vec::from_iter(wanted.iter().map(|(metric, object)| {
        let labels = format!(r#"object_name="{object}",object_namespace="{namespace}""#);
        format!(r#"oarlock_plugin_{metric}{{controller="probe",{labels}}} 1"#)
    }));
    eventually(async || {
        let (_, body) = rig.host.get("metrics", "/metrics").await;
        let lines = body.lines();
        let own = Vec::from_iter(lines.filter(|line| line.starts_with("oarlock_plugin_")));
        ensure(own == wanted, format!("{own:#?} is not {wanted:#?}"))
    })
    .await;
}

#[tokio::test]
async fn each_reconcile_replaces_them_and_they_outlast_a_failure_but_not_their_object() {
    let rig = start().await;
    rig.set_script("a", &[gauge("depth"), gauge("pace")]).await;
    rig.set_script("b", &[gauge("depth")]).await;
    expect(&rig, &[("depth", "a"), ("depth", "b"), ("pace", "a")]).await;

    rig.set_script("b", &[json!({"fail": "no oars"})]).await;
    let failure = rig.line("reconcile failed", "b");
    rig.host.log.wait_for(&failure).await;
    rig.set_script("a", &[gauge("pace")]).await;
    expect(&rig, &[("depth", "b"), ("pace", "a")]).await;

    rig.primaries.delete("b").await;
    expect(&rig, &[("pace", "a")]).await;
}

#[tokio::test]
async fn they_go_while_the_plugin_is_suspended_or_serves_another_namespace() {
    let rig = start().await;
    rig.set_script("a", &[gauge("depth")]).await;
    expect(&rig, &[("depth", "a")]).await;

    let elsewhere = json!({"namespaces": [rig.cluster.namespace().await]});
    for change in [json!({"suspend": true}), elsewhere] {
        rig.host.folder.put(&Probe::clone(&rig.probe).spec(change));
        expect(&rig, &[]).await;
        rig.host.folder.put(&rig.probe);
        expect(&rig, &[("depth", "a")]).await;
    }
}

#[tokio::test]
async fn those_beyond_a_bound_are_counted() {
    let rig = start().await;
    let forty = json!({"repeat": [40, gauge("depth_#")]});
    rig.set_script("a", &[forty]).await;
    let dropped = r#"oarlock_metrics_dropped_total{controller="probe"} 8"#;
    rig.host.metrics_with(&[dropped]).await;
    let warning = line("metric dropped").containing("error", "up to 32 series");
    rig.host.log.wait_for(&warning).await;
}
