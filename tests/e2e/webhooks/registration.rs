//! The host keeps what the API server knows of the hooks in step with the Plugin.

use super::rig::*;
use crate::resources::installation::message;
use crate::support::kind::{CONFIG_MAPS, CRDS, SECRETS};
use crate::support::*;

#[tokio::test]
async fn drift_is_repaired_and_suspending_takes_away_admission_but_not_conversion() {
    let fixture = Fixture::private().await;
    fixture.cluster.install_crd(&two_versions(BOATS)).await;
    let host = fixture.serve(&[]);
    let doorman = fixture
        .checker("1")
        .hook(mutating("change", SECRETS, &["create"]))
        .converts(BOATS);
    fixture.establish(&doorman).await;
    let plugin = fixture.plugins.get(&fixture.name).await.unwrap();
    let base = format!("https://{}", webhook_address(&host).await);
    let name = fixture.configuration_name();
    let password = &sha256(text(&plugin["metadata"]["uid"]))[..32];

    for (kind, action, hook) in [
        (VALIDATING, "validate", "check"),
        (MUTATING, "mutate", "change"),
    ] {
        let original = fixture.configuration(kind).await.unwrap();
        let metadata = &original["metadata"];
        assert_eq!(
            metadata["ownerReferences"][0]["uid"],
            plugin["metadata"]["uid"]
        );
        assert_eq!(metadata["managedFields"][0]["manager"], "oarlock");
        assert_eq!(metadata["managedFields"][0]["operation"], "Apply");
        let entry = &original["webhooks"][0];
        assert_eq!(entry["sideEffects"], "None");
        assert_eq!(
            entry["clientConfig"]["url"],
            format!("{base}/{password}/{action}/{}/{hook}", fixture.name)
        );

        let configurations = fixture.cluster.global(kind);
        let is_repaired = |found: &Value| found["webhooks"] == original["webhooks"];
        // Each would let writes past the hook.
        for drift in [
            json!({"failurePolicy": "Ignore", "rules": []}),
            json!({"objectSelector": {"matchLabels": {"never": "true"}}}),
            json!({"matchConditions": [{"name": "never", "expression": "false"}]}),
        ] {
            let entries = json!({"webhooks": [merge(entry.clone(), drift)]});
            configurations.patch(&name, entries).await;
            configurations.wait_for(&name, is_repaired).await;
        }
        configurations.delete(&name).await;
        configurations.wait_for(&name, is_repaired).await;
    }

    let crds = fixture.cluster.global(CRDS);
    let conversion = crds.get(BOATS_CRD).await.unwrap()["spec"]["conversion"].take();
    let url = format!("{base}/convert/{}/{BOATS_CRD}", fixture.name);
    assert_eq!(conversion["webhook"]["clientConfig"]["url"], url);
    let reset = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
    crds.patch(BOATS_CRD, reset).await;
    crds.wait_for(BOATS_CRD, |crd| crd["spec"]["conversion"] == conversion)
        .await;

    fixture
        .apply(&doorman.clone().spec(json!({"suspend": true})))
        .await;
    fixture.becomes("Suspended").await;
    fixture.wait_until_unregistered().await;
    wait_until_unasked(&fixture.maps).await;
    fixture
        .api(BOATS)
        .create("skiff", json!({"spec": {"size": 4}}))
        .await;
    wait_until_converted(&fixture.api(BOATS_V2), "skiff", 4).await;

    fixture.establish(&doorman).await;
    wait_until_asked(&fixture.maps, json!({})).await;
    wait_until_asked(&fixture.api(SECRETS), json!({})).await;
}

#[tokio::test]
async fn the_hooks_of_a_file_come_change_and_go_with_it() {
    let fixture = Fixture::shared().await;
    let from_file = |doorman: Doorman| {
        doorman.spec(json!({"module": {"file": dist("test-guests/doorman.wasm")}}))
    };
    let first = from_file(fixture.checker("1"));
    let flags = ["-n", &fixture.name, "--webhook-bind-address=127.0.0.1:0"];
    let host = Host::spawn_with(fixture.cluster.kubeconfig(), Folder::with(&[&first]), flags);
    wait_until_asked(&fixture.maps, json!({})).await;
    assert_eq!(fixture.configuration(MUTATING).await, None);

    let hook = mutating("change", CONFIG_MAPS, &["create"]);
    host.swap(&from_file(fixture.checker("2").hook(hook))).await;
    eventually(async || {
        let attempt = fixture.maps.dry_run("knock", json!({})).await;
        let is_changed = attempt.object()["metadata"]["labels"]["doorman"] == "2";
        ensure(
            is_changed && attempt.warnings == ["tag 2"],
            format!("{attempt:#?}"),
        )
    })
    .await;

    host.folder.remove(&format!("{}.json", fixture.name));
    fixture.wait_until_unregistered().await;
    wait_until_unasked(&fixture.maps).await;

    // Replicas follow a Plugin's status, and a file has none.
    let flags = flags.into_iter().chain(["--leader-elect"]);
    let mut replica =
        Host::spawn_with(fixture.cluster.kubeconfig(), Folder::with(&[&first]), flags);
    assert!(!replica.exit_status().await.success());
    assert!(replica.log.mentions("--leader-elect"));
}

#[tokio::test]
async fn a_host_with_webhooks_off_says_so_and_registers_nothing() {
    let fixture = Fixture::shared().await;
    let mut host = fixture.host();
    fixture.apply(&fixture.checker("1")).await;
    let status = fixture.becomes("WebhooksOff").await;
    assert_eq!(condition(&status, "Ready")["status"], "False");
    assert_contains(message(&status), &["--webhook-"]);
    assert_eq!(fixture.configuration(VALIDATING).await, None);
    assert_eq!(host.log.count(&line("serving webhooks")), 0);

    host.terminate();
    assert!(host.exit_status().await.success());
    let _host = fixture.serve(&[]);
    fixture.becomes("Running").await;
    wait_until_asked(&fixture.maps, json!({})).await;
}
