//! Converting custom resources between their versions.

use super::rig::*;
use crate::resources::installation::{message, reason};
use crate::support::kind::{CONFIG_MAPS, CRDS};
use crate::support::*;
use futures::future::join_all;

const FLEET: usize = 200;

fn sized(size: usize) -> Value {
    json!({"spec": {"size": size}})
}

#[tokio::test]
async fn objects_are_converted_both_ways_in_every_namespace_once_grant_and_crd_are_there() {
    let fixture = Fixture::private().await;
    let _host = fixture.serve(&[]);
    let doorman = fixture
        .doorman("1")
        .converts(BOATS)
        .allow(CONFIG_MAPS.rule(&["get"]));
    let ungranted = doorman.clone().spec(json!({"grants": {"conversion": []}}));
    fixture.apply(&ungranted).await;
    assert_contains(
        message(&fixture.becomes("MissingGrants").await),
        &[BOATS_CRD],
    );
    fixture.apply(&doorman).await;
    assert_contains(message(&fixture.becomes("MissingCRD").await), &[BOATS_CRD]);
    fixture.cluster.install_crd(&two_versions(BOATS)).await;
    let status = fixture.becomes("Running").await;
    assert_eq!(status["webhooks"]["converting"], json!([BOATS_CRD]));
    assert_eq!(fixture.configuration(VALIDATING).await, None);

    // No admission hook would be asked in this namespace.
    let v1 = fixture.cluster.api(BOATS, &fixture.name);
    let v2 = fixture.cluster.api(BOATS_V2, &fixture.name);
    let names = Vec::from_iter((0..FLEET).map(|size| format!("boat-{size:03}")));
    let fleet = names.iter().enumerate();
    join_all(fleet.map(|(size, name)| v1.create(name, sized(size)))).await;
    wait_until_converted(&v2, "boat-007", 7).await;
    eventually(async || {
        let listed = v2.attempt(http::Method::GET, "", None).await;
        let items = listed.body["items"].as_array().into_iter().flatten();
        let specs = items.map(|boat| boat["spec"].clone());
        let expected = (0..FLEET).map(|length| json!({"length": length}));
        ensure(specs.eq(expected), format!("{listed:?}"))
    })
    .await;

    let yacht = merge(labelled("rig", "sloop"), json!({"spec": {"length": 12}}));
    v2.create("yacht", yacht).await;
    let stored = v1.get("yacht").await.unwrap();
    assert_eq!(stored["spec"], json!({"size": 12}));
    assert_eq!(stored["metadata"]["labels"], json!({"rig": "sloop"}));

    // A conversion may not read, whatever the plugin is granted.
    for (action, cause) in [("error", "told to fail"), ("read", "Denied")] {
        let wreck = v2
            .try_create("wreck", merge(told(action), json!({"spec": {"length": 1}})))
            .await;
        assert_contains(wreck.refusal(), &["conversion webhook", cause]);
    }
    assert_eq!(v1.get("wreck").await, None);
}

#[tokio::test]
async fn a_controller_of_the_converted_kind_waits_for_conversion_and_comes_back_from_a_cold_start()
{
    let mut fixture = Fixture::private().await;
    fixture.cluster.install_crd(&two_versions(BOATS)).await;
    let v1 = fixture.api(BOATS);
    // The controller writes in v2, so a write that came too early would drop the size.
    let wait_until_reconciled = async |name: &str, size: usize| {
        let is_reconciled =
            |boat: &Value| boat["metadata"]["annotations"]["doorman/reconciled"] == "1";
        let boat = v1.wait_for(name, is_reconciled).await;
        assert_eq!(boat["spec"], json!({"size": size}));
    };
    for size in 0..10 {
        v1.create(&format!("boat-{size}"), sized(size)).await;
    }
    let balancer = Balancer::start().await;
    let url = balancer.flag();
    let flags = [url.as_str(), "--webhook-drain-delay=0s"];
    let mut host = fixture.serve(&flags);
    balancer.route_to(&[&host]).await;
    let doorman = fixture.checker("1").converts(BOATS).reconciles(BOATS_V2);
    fixture.establish(&doorman).await;
    for size in 0..10 {
        wait_until_reconciled(&format!("boat-{size}"), size).await;
    }

    host.terminate();
    assert!(host.exit_status().await.success());
    balancer.route_to(&[]).await;
    v1.create("meanwhile", sized(20)).await;
    // The new server has no converted object in its cache.
    fixture.installation.cluster.restart().await;
    let host = fixture.serve(&flags);
    // A Service leads only to a host that is ready.
    wait_for_ready(&host, true).await;
    balancer.route_to(&[&host]).await;
    wait_until_reconciled("meanwhile", 20).await;
    wait_until_asked(&fixture.maps, json!({})).await;
}

#[tokio::test]
async fn deleting_the_plugin_resets_a_crd_only_where_no_field_can_be_lost() {
    const RAFTS: Kind = Kind::new("example.com/v1", "Raft", "rafts");
    const PUNTS: Kind = Kind::new("example.com/v1", "Punt", "punts");
    let fixture = Fixture::private().await;
    let host = fixture.serve(&[]);
    let mut doorman = fixture.checker("1");
    for kind in [BOATS, RAFTS, PUNTS] {
        fixture.cluster.install_crd(&two_versions(kind)).await;
        doorman = doorman.converts(kind);
    }
    fixture.establish(&doorman).await;
    wait_until_asked(&fixture.maps, json!({})).await;
    // There are no rafts yet, and punts are left with one version.
    for kind in [BOATS, PUNTS] {
        fixture.api(kind).create("one", sized(3)).await;
        wait_until_converted(&fixture.api(in_v2(kind)), "one", 3).await;
    }
    let crds = fixture.cluster.global(CRDS);
    let only_v1 = json!({"spec": {"versions": [two_versions(PUNTS)["spec"]["versions"][0]]}});
    crds.patch("punts.example.com", only_v1).await;

    fixture.plugins.delete(&fixture.name).await;
    fixture.wait_until_unregistered().await;
    wait_until_unasked(&fixture.maps).await;
    let is_reset = |crd: &Value| crd["spec"]["conversion"] == json!({"strategy": "None"});
    crds.wait_for("punts.example.com", is_reset).await;
    let warning = fixture.event("ConversionRemains").await;
    assert_eq!(warning["type"], "Warning");
    assert_contains(
        text(&warning["note"]),
        &["kubectl patch crd", "s.example.com"],
    );
    let remains = line("conversion remains").plugin(&fixture.name);
    let said = json!(host.log.wait_for_many(2, &remains).await).to_string();
    assert_eq!(host.log.count(&remains), 2);
    for name in [BOATS_CRD, "rafts.example.com"] {
        assert_contains(&said, &[name]);
        let crd = crds.get(name).await.unwrap();
        assert_eq!(crd["spec"]["conversion"]["strategy"], "Webhook");
    }
}

#[tokio::test]
async fn a_candidate_that_is_rolled_back_goes_on_converting_also_after_a_restart() {
    let fixture = Fixture::private().await;
    let crds = fixture.cluster.global(CRDS);
    let injected = json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "a/b"}}});
    let crd = merge(two_versions(BOATS), injected);
    fixture.cluster.install_crd(&crd).await;
    let mut host = fixture.serve(&["--webhook-drain-delay=0s"]);
    let good = fixture.establish(&fixture.checker("1")).await;
    wait_until_asked(&fixture.maps, json!({})).await;
    fixture.api(BOATS).create("one", sized(3)).await;

    let candidate = fixture.checker("2").converts(BOATS).on_probation();
    fixture.apply(&candidate).await;
    let names_annotation = |status: &Value| message(status).contains("inject-ca-from");
    fixture.status(names_annotation).await;
    // A revision that never converted leaves nothing behind when it is taken back.
    fixture
        .establish(
            &fixture
                .checker("1")
                .grant("conversion", json!({"crds": [BOATS_CRD]})),
        )
        .await;
    assert_eq!(fixture.becomes("Running").await["converters"], Value::Null);
    fixture.apply(&candidate).await;
    let removal = json!({"metadata": {"annotations": null}});
    crds.patch(BOATS_CRD, removal).await;
    let v2 = fixture.api(BOATS_V2);
    wait_until_converted(&v2, "one", 3).await;
    // The API server converts the fields of each manager to that one's version.
    fixture.api(BOATS).apply("both", sized(1)).await;
    v2.apply("both", json!({"spec": {"length": 2}})).await;
    let applied = fixture.api(BOATS).get("both").await.unwrap();
    assert_eq!(applied["spec"], json!({"size": 2}));

    eventually(async || {
        fixture.maps.dry_run("knock", told("fail-2")).await;
        let plugin = fixture.plugins.get(&fixture.name).await.unwrap();
        ensure(reason(&plugin["status"]) == "RolledBack", "it is on trial")
    })
    .await;
    let status = fixture.becomes("RolledBack").await;
    assert_eq!(status["running"], good["running"]);
    assert_eq!(
        status["converters"][0]["revision"],
        status["rejected"]["revision"]
    );

    let successor = fixture
        .checker("3")
        .grant("conversion", json!({"crds": [BOATS_CRD]}));
    fixture.establish(&successor).await;

    host.terminate();
    assert!(host.exit_status().await.success());
    let _host = fixture.serve(&[]);
    fixture.api(BOATS).create("later", sized(5)).await;
    wait_until_converted(&v2, "later", 5).await;
}

#[tokio::test]
async fn a_converter_whose_module_is_gone_holds_up_no_trial_and_goes_with_its_grant() {
    let fixture = Fixture::private().await;
    fixture.cluster.install_crd(&two_versions(BOATS)).await;
    let mut host = fixture.serve(&["--webhook-drain-delay=0s"]);
    let granted = |tag| {
        let conversion = json!({"crds": [BOATS_CRD]});
        fixture.checker(tag).grant("conversion", conversion)
    };
    fixture.establish(&granted("1")).await;
    host.terminate();
    assert!(host.exit_status().await.success());

    let converters = json!([{
        "revision": "gone",
        "version": "1",
        "module": {"file": "gone.wasm", "sha256": "0".repeat(64)},
        "converts": [format!("{BOATS_CRD}/v1"), format!("{BOATS_CRD}/v2")],
    }]);
    let status_of = format!("{}/status", fixture.name);
    let patch = json!({"status": {"converters": converters}});
    fixture.plugins.patch(&status_of, patch).await;
    let _host = fixture.serve(&[]);
    // The candidate is rehearsed on this request.
    wait_until_asked(&fixture.maps, json!({})).await;
    let status = fixture.establish(&granted("2")).await;
    assert_eq!(status["converters"][0]["revision"], "gone");

    fixture.apply(&fixture.checker("2")).await;
    fixture
        .status(|status| status["converters"].is_null())
        .await;
}
