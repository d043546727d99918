//! Replacing, adding and removing plugins while the host runs.

use crate::support::kind::{CONFIG_MAPS, SECRETS};
use crate::support::probe::{self, Calls, DENIED, OK, Probe, Rig, reports};
use crate::support::*;
use std::cell::Cell;
use std::collections::BTreeSet;

const OBJECTS: usize = 12;

/// Copies each object's `value` to a ConfigMap, with the module's build and the configured version.
/// Meanwhile it holds a lock in the API server, which a second reconcile of that object would find
/// taken.
fn copier(probe: Probe, version: &str) -> Probe {
    let locks = Calls::new(SECRETS, Some("$/namespace"));
    let copies = Calls::new(CONFIG_MAPS, Some("$/namespace"));
    let data = json!({
        "value": "$/object/metadata/annotations/value",
        "build": "$/build",
        "version": version,
    });
    let steps = [
        locks.create("$/name", json!({})),
        copies.apply("$/name", json!({"data": data})),
        locks.delete("$/name"),
    ];
    probe
        .describe(json!({"version": version}))
        .config(json!({"onReconcile": steps}))
}

#[tokio::test]
async fn a_swap_during_a_stream_of_changes_converges_without_overlap_or_new_watches() {
    let rig = Rig::start(|probe| {
        let probe = probe
            .watch(CONFIG_MAPS, json!({}))
            .allow(CONFIG_MAPS.rule(&["create", "patch"]));
        copier(probe.allow(SECRETS.rule(&["create", "delete"])), "1")
            .spec(json!({"limits": {"concurrency": 4}}))
    })
    .await;
    let host = &rig.host;
    let copies = rig.api(CONFIG_MAPS);
    let annotated =
        |value: usize| json!({"metadata": {"annotations": {"value": value.to_string()}}});
    rig.primaries.create("idle", annotated(0)).await;
    copies
        .wait_for("idle", |copy| copy["data"]["version"] == "1")
        .await;

    let swapped = Cell::new(false);
    let stream = async {
        let mut round = 0;
        while !swapped.get() {
            round += 1;
            for index in 0..OBJECTS {
                rig.primaries
                    .apply(&format!("busy-{index}"), annotated(round))
                    .await;
            }
        }
        round
    };
    let swaps = async {
        let keeps_working = async || {
            host.log
                .after_now()
                .wait_for_many(OBJECTS, &line("reconcile finished"))
                .await
        };
        keeps_working().await;
        host.folder.write("probe.wasm", probe::module('1'));
        let local = rig
            .probe
            .clone()
            .spec(json!({"module": {"file": "probe.wasm"}}));
        assert_eq!(host.swap(&copier(local, "2")).await["version"], "2");
        keeps_working().await;
        let log = host.log.after_now();
        host.folder.write("probe.wasm", probe::module('2'));
        log.wait_for(&line("revision is running")).await;
        keeps_working().await;
        swapped.set(true);
    };
    let (last_round, ()) = tokio::join!(stream, swaps);

    let newest = |value: usize| {
        json!({
            "value": value.to_string(),
            "build": "probe-build-2",
            "version": "2",
        })
    };
    copies
        .wait_for("idle", |copy| copy["data"] == newest(0))
        .await;
    for index in 0..OBJECTS {
        copies
            .wait_for(&format!("busy-{index}"), |copy| {
                copy["data"] == newest(last_round)
            })
            .await;
    }
    let failures = reports(
        &host.log,
        &Line::default().containing("message", r#""reason""#),
    );
    assert_eq!(
        failures,
        [] as [Value; 0],
        "a lock was taken, or another call failed"
    );
    let revisions = host.log.all(&line("reconcile finished"));
    assert_eq!(
        revisions
            .iter()
            .map(|line| text(&line["revision"]))
            .collect::<BTreeSet<_>>()
            .len(),
        3
    );
    assert_eq!(
        (
            host.log.count(&line("watch started")),
            host.log.count(&line("watch stopped"))
        ),
        (2, 0)
    );
}

#[tokio::test]
async fn a_reconcile_in_flight_finishes_on_the_old_revision_before_the_new_one_gets_the_object() {
    let rig = Rig::start(|probe| {
        probe
            .watch(CONFIG_MAPS, json!({}))
            .spec(json!({"limits": {"concurrency": 4}}))
    })
    .await;
    let gates = rig.api(CONFIG_MAPS);
    let gate = rig.calls(CONFIG_MAPS);
    let replies = rig.set_script("slow", &[gate.wait_for("open")]).await;
    let started = rig.line("reconcile started", "slow");
    let old = rig.host.log.wait_for(&started).await;

    let new = rig
        .host
        .swap(&rig.probe.clone().describe(json!({"version": "2"})))
        .await;
    rig.settle().await;
    assert_eq!(rig.host.log.count(&started), 1);

    gates.create("open", json!({})).await;
    let replies = rig.host.log.wait_for_many(2, &replies).await;
    assert_ne!(old["revision"], new["revision"]);
    assert_eq!(
        [&replies[0]["revision"], &replies[1]["revision"]],
        [&old["revision"], &new["revision"]]
    );
}

#[tokio::test]
async fn a_bad_revision_is_refused_with_its_cause_and_the_old_one_keeps_running() {
    let rig = Rig::start(|probe| probe).await;
    let host = &rig.host;
    let good = probe::module('1');
    host.folder.write("probe.wasm", &good);
    let local = rig
        .probe
        .clone()
        .spec(json!({"module": {"file": "probe.wasm"}}))
        .describe(json!({"version": "2"}));
    let running = host.swap(&local).await;
    let is_refused = async |cause: &str, change: &dyn Fn()| {
        let log = host.log.after_now();
        change();
        log.wait_for(
            &line("cannot run the revision")
                .plugin("probe")
                .containing("error", cause),
        )
        .await;
        let barrier = rig.settle().await;
        let reconciled = log
            .wait_for(&rig.line("reconcile finished", name_of(&barrier)))
            .await;
        assert_eq!(reconciled["revision"], running["revision"], "{cause}");
    };

    let command = std::fs::read(dist("test-guests/wasi-command.wasm")).unwrap();
    let modules: [(&str, &[u8]); 5] = [
        ("truncated", &good[..good.len() / 2]),
        ("empty", b""),
        ("not WebAssembly", b"<html>404 Not Found</html>"),
        ("not a component", b"\0asm\x01\0\0\0"),
        ("oarlock:plugin/reconciler", &command),
    ];
    for (cause, module) in modules {
        let replace_module = || {
            host.folder.write("probe.wasm", module);
        };
        is_refused(cause, &replace_module).await;
    }

    let documents = [
        (
            "missing.wasm",
            local
                .clone()
                .spec(json!({"module": {"file": "missing.wasm"}})),
        ),
        (
            "sha256",
            rig.probe
                .clone()
                .spec(json!({"module": {"sha256": "0".repeat(64)}})),
        ),
        ("secrets", rig.probe.clone().need(SECRETS.rule(&["delete"]))),
        (
            "onReconsile",
            rig.probe.clone().config(json!({"onReconsile": []})),
        ),
        (
            "resyncMillis",
            rig.probe.clone().describe(json!({"resyncMillis": 5000})),
        ),
    ];
    for (cause, document) in documents {
        is_refused(cause, &|| host.folder.put(&document)).await;
    }

    assert_eq!(host.log.count(&line("watch stopped")), 0);
    assert_eq!(
        host.swap(&rig.probe.clone().describe(json!({"version": "3"})))
            .await["version"],
        "3"
    );
}

#[tokio::test]
async fn changed_grants_apply_at_once_even_to_a_reconcile_in_flight() {
    for suspend in [false, true] {
        let optional = merge(SECRETS.rule(&["list"]), json!({"optional": true}));
        let rig =
            Rig::start(|probe| probe.need(optional.clone()).grant(SECRETS.rule(&["list"]))).await;
        let list = rig.calls(SECRETS).list();
        let until_it_fails = json!({"while": [null, list["kube"]]});
        let revoke = async {
            rig.host
                .log
                .wait_for(&Line::default().containing("message", r#""ok""#))
                .await;
            rig.host.folder.put(
                &Probe::new("probe", &rig.namespace)
                    .need(optional)
                    .spec(json!({"suspend": suspend})),
            );
        };
        tokio::join!(rig.expect([(list, OK), (until_it_fails, DENIED)]), revoke);
    }
}

#[tokio::test]
async fn a_revision_that_no_longer_fits_its_grants_is_suspended_until_it_does() {
    let rule = CONFIG_MAPS.rule(&["create"]);
    let rig = Rig::start(|probe| probe.allow(rule.clone())).await;
    rig.host
        .folder
        .put(&Probe::new("probe", &rig.namespace).need(rule));
    let suspended = rig
        .host
        .log
        .wait_for(&line("plugin suspended").plugin("probe"))
        .await;
    assert_contains(&suspended.to_string(), &["create", "configmaps"]);

    rig.primaries.create("meanwhile", json!({})).await;
    rig.host.swap(&Probe::new("witness", &rig.namespace)).await;
    let reconciled = rig.line("reconcile finished", "meanwhile");
    rig.host
        .log
        .wait_for(&reconciled.clone().plugin("witness"))
        .await;
    assert_eq!(rig.host.log.count(&reconciled.clone().plugin("probe")), 0);

    rig.host.folder.put(&rig.probe);
    rig.host.log.wait_for(&reconciled.plugin("probe")).await;
}
