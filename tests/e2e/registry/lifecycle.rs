//! Upgrades through a registry, as an administrator sees them on the Plugin resource.

use super::fixture::{Fixture, PANIC, TRAPPING_BUILD, compiled, digests, polled};
use super::server::Registry;
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::module;
use crate::support::*;

const PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "Plugin", "plugins");
const NAME: &str = "probe";

/// Waits until the artifact has passed its probation and is the one that runs. Gives the status.
async fn proven(plugins: &Api, reference: &str) -> Value {
    let is_proven = |plugin: &Value| {
        let status = &plugin["status"];
        status["lastGood"]["module"]["oci"]["ref"] == reference
            && status["running"]["revision"] == status["lastGood"]["revision"]
            && condition(&plugin["status"], "Ready")["status"] == "True"
    };
    plugins.wait_for(NAME, is_proven).await["status"].take()
}

async fn not_ready(plugins: &Api, reason: &str, serving: &str) -> Value {
    let fits = |plugin: &Value| {
        let ready = condition(&plugin["status"], "Ready");
        ready["status"] == "False"
            && ready["reason"] == reason
            && condition(&plugin["status"], "Serving")["status"] == serving
    };
    plugins.wait_for(NAME, fits).await
}

/// One story, since it needs a control plane of its own.
#[tokio::test]
async fn a_followed_tag_swaps_rolls_back_and_outlasts_restarts_and_registry_outages() {
    let fixture = Fixture::new(Cluster::private().await).await;
    let mut registry = Registry::open().await;
    fixture.cluster.install_plugin_crd().await;
    let plugins = fixture.cluster.global(PLUGINS);
    let host = fixture.host();

    let first = registry.push(&module('1'), "probe:stable");
    plugins
        .apply(
            NAME,
            fixture.plugin(NAME, polled(&registry.reference("probe:stable"))),
        )
        .await;
    fixture.expect_build(NAME, '1').await;
    proven(&plugins, &first).await;

    let second = registry.push(&module('2'), "probe:stable");
    fixture.expect_build(NAME, '2').await;
    let good = proven(&plugins, &second).await;

    registry.push(&module(TRAPPING_BUILD), "probe:stable");
    let rolled_back = not_ready(&plugins, "RolledBack", "True").await;
    let status = &rolled_back["status"];
    assert_contains(text(&status["rejected"]["reason"]), &[PANIC]);
    assert_contains(
        text(&condition(&rolled_back["status"], "Ready")["message"]),
        &[PANIC],
    );
    assert_eq!(
        [&status["running"], &status["lastGood"]],
        [&good["running"], &good["lastGood"]]
    );
    fixture.expect_build(NAME, '2').await;
    assert_eq!(compiled(&host), digests(&format!("12{TRAPPING_BUILD}")));

    // The tag still leads to the broken build, so only the status can lead back to the second.
    drop(host);
    let host = fixture.host();
    fixture.expect_build(NAME, '2').await;
    let started = host.log.wait_for(&line("revision is running")).await;
    assert_eq!(started["revision"], good["running"]["revision"]);
    assert_eq!(
        not_ready(&plugins, "RolledBack", "True").await["status"]["rejected"],
        status["rejected"]
    );

    // During an outage, neither a poll nor a new spec stops the plugin.
    let log = host.log.after_now();
    registry.stop();
    log.wait_for(&line("cannot poll the tag")).await;
    fixture.expect_build(NAME, '2').await;
    let fixed = polled(&registry.reference("probe:fixed"));
    plugins
        .patch(NAME, json!({"spec": {"module": fixed}}))
        .await;
    not_ready(&plugins, "FetchFailed", "True").await;
    fixture.expect_build(NAME, '2').await;

    // With no cache and no registry, the cluster's copy runs.
    drop(host);
    let host = fixture.host();
    fixture.expect_build(NAME, '2').await;

    // Without that there is nothing to run, until the registry returns.
    drop(host);
    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.namespace);
    for map in maps.list().await {
        maps.delete(name_of(&map)).await;
    }
    let _host = fixture.host();
    let is_explained = |plugin: &Value| {
        let ready = condition(&plugin["status"], "Ready");
        text(&ready["message"]).contains("the last good revision cannot run either")
    };
    plugins.wait_for(NAME, is_explained).await;
    not_ready(&plugins, "FetchFailed", "False").await;
    registry.start().await;
    fixture.expect_build(NAME, '2').await;
    let third = registry.push(&module('3'), "probe:fixed");
    fixture.expect_build(NAME, '3').await;
    proven(&plugins, &third).await;
}
