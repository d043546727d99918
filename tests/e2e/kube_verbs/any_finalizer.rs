//! Rules that allow any finalizer.

use super::*;
use crate::support::kind::SERVICE_ACCOUNTS;

const OWN: &str = "example.com/own";
const OTHER: &str = "example.com/other";

fn finalizing(kind: Kind, finalizer: &str) -> Value {
    merge(kind.rule(&["finalize"]), json!({"finalizers": [finalizer]}))
}

fn held_by(finalizer: &str) -> Value {
    json!({"metadata": {"finalizers": [finalizer]}})
}

#[tokio::test]
async fn any_finalizer_may_be_changed_but_only_those_that_the_plugin_added_are_released() {
    let rig = start(&[], |probe| probe.allow(finalizing(CONFIG_MAPS, "*"))).await;
    let maps = rig.api(CONFIG_MAPS);
    maps.create("a", held_by(OTHER)).await;
    maps.create("b", held_by(OTHER)).await;
    let calls = rig.calls(CONFIG_MAPS);
    rig.values([
        calls.add_finalizer("a", OWN),
        calls.remove_finalizer("b", OTHER),
    ])
    .await;

    let mut command = oarlock("finalizers");
    command
        .arg("-f")
        .arg(rig.host.folder.path())
        .arg("--remove");
    let printed = stdout_of(command.arg("--kubeconfig").arg(rig.cluster.kubeconfig()));
    assert_eq!(
        printed,
        format!("released configmaps {}/a ({OWN})\n", rig.namespace)
    );
    let finalizers = async |name| maps.get(name).await.unwrap()["metadata"]["finalizers"].clone();
    assert_eq!(finalizers("a").await, json!([OTHER]));
    assert_eq!(finalizers("b").await, Value::Null);

    let mut inspect = oarlock("inspect");
    inspect.arg(dist("test-guests/probe.wasm")).arg("--config");
    let scratch = Folder::with(&[]);
    let config = scratch.write("config", rig.probe["spec"]["config"].to_string());
    assert_contains(
        &stdout_of(inspect.arg(config)),
        &["Warning: A plugin with the finalizer `*`"],
    );
}

#[tokio::test]
async fn a_grant_may_narrow_it_and_only_a_finalizer_with_a_name_gets_past_a_filter() {
    let rig = start(&[], |probe| {
        probe
            .describe(json!({"primary": {"filter": true}}))
            .allow(finalizing(SERVICE_ACCOUNTS, "*"))
            .grant(finalizing(SERVICE_ACCOUNTS, OWN))
            .need(finalizing(CONFIG_MAPS, "*"))
            .grant(finalizing(CONFIG_MAPS, OWN))
    })
    .await;
    let ignored = json!({"metadata": {"annotations": {"value": "ignored"}}});
    for (name, finalizer) in [("theirs", OTHER), ("ours", OWN)] {
        rig.primaries
            .create(name, merge(ignored.clone(), held_by(finalizer)))
            .await;
        rig.primaries.delete(name).await;
    }
    rig.settle().await;
    let log = &rig.host.log;
    log.wait_for(&rig.line("reconcile finished", "ours")).await;
    assert_eq!(log.count(&rig.line("reconcile finished", "theirs")), 0);

    rig.api(CONFIG_MAPS).create("a", json!({})).await;
    let calls = rig.calls(CONFIG_MAPS);
    let steps = [
        calls.add_finalizer("a", OWN),
        calls.add_finalizer("a", OTHER),
    ];
    let replies = rig.set_script("driver", &steps).await;
    let lines = log.wait_for_many(2, &replies).await;
    assert_contains(text(&lines[0]["message"]), &[r#""ok":"#]);
    assert_contains(text(&lines[1]["message"]), &[DENIED]);
}
