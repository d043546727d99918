//! Hooks do not wait for reconciles.

use super::rig::*;
use crate::capabilities::steps::send;
use crate::on_call::{silent_server, url_of};
use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::Probe;
use crate::support::*;
use futures::future::join_all;

const HOARDS: usize = 8;

#[tokio::test]
async fn a_plugins_own_write_passes_its_own_hook_while_the_host_is_full() {
    let fixture = Fixture::shared().await;
    let maps = &fixture.maps;
    let host = fixture.serve(&["--guest-memory=128Mi"]);
    // Each reconcile holds one of these slots while its write waits for the hook.
    let doorman = fixture
        .doorman("1")
        .hook(mutating("change", CONFIG_MAPS, &["update"]))
        .reconciles(CONFIG_MAPS)
        .spec(json!({"limits": {"concurrency": 2}}));
    fixture.add(&doorman).await;
    maps.create("first", json!({})).await;
    eventually(async || {
        let update = maps.try_patch("first?dryRun=All", data("a", "b")).await;
        ensure(tag_of(&update).is_some(), format!("{update:#?}"))
    })
    .await;

    let hoarder = Probe::new(&format!("{}-hoarder", fixture.name), &fixture.namespace);
    let (server, hoarder) = silent_server(hoarder);
    let url = format!("{}/never", url_of(&server));
    let hang = send(&url, json!({"timeoutMs": 100_000}), "");
    let hoarder = hoarder
        .config(json!({"onReconcile": [{"allocate": 24}, hang]}))
        .spec(json!({
            "module": {"file": format!("{}.wasm", fixture.name)},
            "limits": {"concurrency": HOARDS},
        }));
    fixture.add(&hoarder).await;
    let accounts = fixture.api(SERVICE_ACCOUNTS);
    for number in 0..HOARDS {
        accounts.create(&format!("hoard-{number}"), json!({})).await;
    }
    let stopped = line("reconcile failed").containing("error", "--guest-memory is used up");
    host.log.wait_for(&stopped).await;

    let names = Vec::from_iter((0..30).map(|number| format!("map-{number}")));
    join_all(names.iter().map(|name| maps.create(name, json!({})))).await;
    let is_reconciled = |map: &Value| map["metadata"]["annotations"]["doorman/reconciled"] == "1";
    for name in &names {
        let map = maps.wait_for(name, is_reconciled).await;
        assert_eq!(map["metadata"]["labels"]["doorman"], "1");
    }
    let failed_at_hook = line("reconcile failed").containing("error", "webhook");
    assert_eq!(host.log.all(&failed_at_hook), [Value::Null; 0]);
}
