//! Watches that end, expire or fall silent.

use super::*;
use crate::support::kind::CRDS;
use crate::support::probe::{reports, watch};

const GADGETS: Kind = Kind::new("recreated.example.com/v1", "Gadget", "gadgets");

async fn populate(rig: &Rig) {
    for name in ["changed", "deleted", "kept", "replaced"] {
        rig.api(CONFIG_MAPS).create(name, json!({})).await;
    }
    rig.primaries.create("doomed", json!({})).await;
    wait_until_cache_is_current(rig).await;
}

async fn change_everything(rig: &Rig) {
    let maps = rig.api(CONFIG_MAPS);
    maps.patch("changed", json!({"data": {"a": "b"}})).await;
    for name in ["deleted", "replaced"] {
        maps.delete(name).await;
    }
    for name in ["new", "replaced"] {
        maps.create(name, json!({})).await;
    }
    rig.primaries.delete("doomed").await;
}

async fn wait_until_caught_up(rig: &Rig) {
    let heard_of_deletion = Line::default()
        .object(&rig.namespace, "doomed")
        .with("message", r#"{"saw":null}"#);
    rig.host.log.wait_for(&heard_of_deletion).await;
    wait_until_cache_is_current(rig).await;
}

#[tokio::test]
async fn hosts_catch_up_after_the_api_server_restarts() {
    let cluster = Cluster::private().await;
    let proxy = Proxy::to(&cluster).await;
    let direct = read_yaml(cluster.kubeconfig());
    // The second host is cut off until after the restart, so the server no longer has the events
    // that it missed.
    let cut_off = Rig::start_on(
        cluster.another_client().await,
        &proxy.kubeconfig,
        &[],
        watcher,
    )
    .await;
    let mut connected = Rig::start_on(cluster, &direct, &[], watcher).await;
    populate(&connected).await;
    populate(&cut_off).await;
    proxy.shut();
    change_everything(&cut_off).await;

    connected.cluster.restart().await;
    proxy.reopen();
    change_everything(&connected).await;
    wait_until_caught_up(&connected).await;
    wait_until_caught_up(&cut_off).await;
    connected.host.log.wait_for(&line("watch failed")).await;
}

#[tokio::test]
async fn after_410_gone_a_new_list_finds_what_was_deleted_meanwhile() {
    for gone in [Fault::Status(410), Fault::ErrorEvent(410)] {
        let (rig, proxy) = proxied(&[], |probe| probe).await;
        populate(&rig).await;
        proxy.shut();
        change_everything(&rig).await;
        proxy.inject(1, WATCH, gone);
        proxy.inject(1, &["/serviceaccounts?", "watch=true"], gone);
        proxy.reopen();
        wait_until_caught_up(&rig).await;
        assert_eq!(proxy.count(LIST), 2, "{gone:?}");
    }
}

#[tokio::test]
async fn a_list_whose_continue_token_expires_begins_again() {
    let (rig, proxy) = proxied(&[], |probe| probe).await;
    populate(&rig).await;
    proxy.shut();
    change_everything(&rig).await;
    proxy.inject(1, WATCH, Fault::ErrorEvent(410));
    proxy.inject(1, &["/configmaps?", "continue="], Fault::Status(410));
    // One page of the list that expires, and both of the next.
    proxy.inject(3, LIST, Fault::ShortPages);
    proxy.reopen();
    proxy.wait_until_all_have_hit().await;
    wait_until_caught_up(&rig).await;
    assert_eq!(proxy.count(&["/configmaps?", "continue="]), 2);
}

/// The plugin ignores its own writes. While its watch hears nothing, someone edits a ConfigMap that
/// wakes `sleeper`, and then the plugin sets a key of it that is 1 to this value.
async fn edit_and_write_unheard(value: &str) -> (Rig, Proxy) {
    let trigger = json!({"trigger": {"by": "label", "key": "wakes"}, "ignoreOwnWrites": true});
    let deaf = |probe: Probe| {
        let writer = probe.allow(CONFIG_MAPS.rule(&["patch"]));
        writer.watch(CONFIG_MAPS, trigger)
    };
    let (rig, proxy) = Rig::proxied(&[], deaf).await;
    let maps = rig.api(CONFIG_MAPS);
    let bell = merge(labelled("wakes", "sleeper"), data("ours", "1"));
    maps.create("bell", bell).await;
    rig.primaries.create("sleeper", json!({})).await;
    wait_until_cache_is_current(&rig).await;
    rig.settle().await;

    proxy.mute_watches("configmaps");
    maps.patch("bell", data("theirs", "1")).await;
    let own = rig.calls(CONFIG_MAPS).patch("bell", data("ours", value));
    rig.values([own]).await;
    (rig, proxy)
}

#[tokio::test]
async fn a_relist_reports_an_edit_that_an_own_write_has_followed() {
    let (rig, proxy) = edit_and_write_unheard("2").await;
    let log = rig.host.log.after_now();
    proxy.inject(1, WATCH, Fault::ErrorEvent(410));
    proxy.reopen();
    log.wait_for(&rig.line("reconcile started", "sleeper"))
        .await;
}

#[tokio::test]
async fn an_own_write_that_changes_nothing_does_not_hide_the_edit_that_it_found() {
    let (rig, proxy) = edit_and_write_unheard("1").await;
    let log = rig.host.log.after_now();
    let lists = proxy.count(LIST);
    proxy.reopen();
    log.wait_for(&rig.line("reconcile started", "sleeper"))
        .await;
    assert_eq!(proxy.count(LIST), lists);
}

#[tokio::test]
async fn a_silent_watch_reconnects_and_goes_on_where_it_was() {
    let (rig, proxy) = proxied(&["--watch-idle-timeout=2s"], |probe| probe).await;
    populate(&rig).await;
    proxy.mute_watches("configmaps");
    proxy.mute_watches("serviceaccounts");
    change_everything(&rig).await;
    wait_until_caught_up(&rig).await;
    assert_eq!(proxy.count(LIST), 1);
}

#[tokio::test]
async fn a_plugin_outlasts_its_crd_and_a_swap_follows_it_to_another_scope() {
    let cluster = Cluster::shared().await;
    let crd = GADGETS.crd("Namespaced");
    cluster.install_crd(&crd).await;
    let namespace = cluster.namespace().await;
    let probe = Probe::new("probe", &namespace).allow(GADGETS.rule(&["watch"]));
    let probe = probe.describe(json!({"primary": watch(GADGETS, json!({})), "deletions": true}));
    let host = Host::start(&cluster, &[&probe]).await;
    let wait_until_seen = async |gadget: &Value| {
        eventually(async || {
            let seen = reports(&host.log, &Line::default());
            let is_it =
                |report: &Value| report["saw"]["metadata"]["uid"] == gadget["metadata"]["uid"];
            ensure(seen.iter().any(is_it), format!("the probe saw {seen:?}"))
        })
        .await;
    };
    let recreate = async |scope| {
        let log = host.log.after_now();
        cluster.global(CRDS).delete(name_of(&crd)).await;
        cluster.global(CRDS).wait_until_gone(name_of(&crd)).await;
        log.wait_for(&line("watch failed").containing("watch", "gadgets"))
            .await;
        cluster.install_crd(&GADGETS.crd(scope)).await;
    };

    let gadgets = cluster.api(GADGETS, &namespace);
    wait_until_seen(&gadgets.create("first", json!({})).await).await;
    recreate("Namespaced").await;
    wait_until_seen(&gadgets.create("second", json!({})).await).await;
    host.log
        .wait_for(&line(r#"{"saw":null}"#).object(&namespace, "first"))
        .await;
    host.log
        .wait_for(&line("watch resumed").containing("watch", "gadgets"))
        .await;

    recreate("Cluster").await;
    host.swap(
        &probe
            .spec(json!({"namespaces": []}))
            .describe(json!({"version": "2"})),
    )
    .await;
    wait_until_seen(&cluster.global(GADGETS).create("third", json!({})).await).await;
}
