//! Scaling, repair and upgrades, under a client that writes.

use super::site::{NAME, PLUGIN, Site, kill, members};
use super::writer::Writer;
use super::{CURRENT, PREVIOUS};
use crate::support::kind::{BUDGETS, CLAIMS};
use crate::support::*;

/// A change of config makes a new revision.
async fn swap_plugin(site: &Site) {
    let before = site.release.running(PLUGIN).await;
    let plugin = site.release.plugins.get(PLUGIN).await.unwrap();
    let seconds = plugin["spec"]["config"]["replaceAfterSeconds"]
        .as_u64()
        .unwrap_or(300)
        + 1;
    site.release
        .plugins
        .patch(
            PLUGIN,
            json!({"spec": {"config": {"replaceAfterSeconds": seconds}}}),
        )
        .await;
    assert_ne!(
        site.release.running(PLUGIN).await["revision"],
        before["revision"]
    );
}

async fn kill_host(site: &Site) {
    let hosts = site.release.hosts(2).await;
    let leader = site.release.leader().await;
    kill(hosts.iter().find(|host| name_of(host) == leader).unwrap());
}

async fn wait_for_budget(site: &Site, needed: u32, spare: u32) {
    let fits = |it: &Value| {
        it["spec"]["minAvailable"] == needed && it["status"]["disruptionsAllowed"] == spare
    };
    site.api(BUDGETS).wait_for(NAME, fits).await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn no_acknowledged_write_is_lost_to_scaling_repair_an_upgrade_swaps_or_killed_hosts() {
    let site = Site::new().await;
    site.create(json!({"size": 3, "version": PREVIOUS, "pod": {"ephemeral": true}}))
        .await;
    site.status(|status| condition(status, "Available")["status"] == "True")
        .await;
    let writer = Writer::start(&site).await;
    let created = writer.during("creation", site.settled(3, PREVIOUS)).await;
    assert_eq!(created["storage"], "Ephemeral");
    wait_for_budget(&site, 2, 1).await;

    let grow = async {
        site.edit(json!({"size": 5})).await;
        site.status(|status| members(status).len() > 3).await;
        kill_host(&site).await;
        site.settled(5, PREVIOUS).await;
    };
    writer.during("growth", grow).await;
    wait_for_budget(&site, 3, 2).await;

    let shrink = async {
        site.edit(json!({"size": 3})).await;
        swap_plugin(&site).await;
        site.settled(3, PREVIOUS).await
    };
    let shrunk = writer.during("shrinking", shrink).await;

    let victim = members(&shrunk)[0];
    let repair = async {
        site.pods.delete(victim).await;
        site.status(|status| !members(status).contains(&victim))
            .await;
        swap_plugin(&site).await;
        site.settled(3, PREVIOUS).await
    };
    let repaired = writer.during("repair", repair).await;

    let upgrade = async {
        site.edit(json!({"version": CURRENT})).await;
        let begun = site
            .status(|status| !condition(status, "Upgrading").is_null())
            .await;
        assert_eq!(begun["targetVersion"], CURRENT);
        site.wait_for_events(&["Member Upgraded"]).await;
        tokio::join!(swap_plugin(&site), kill_host(&site));
        site.settled(3, CURRENT).await
    };
    let upgraded = writer.during("the upgrade", upgrade).await;

    assert_eq!(
        members(&upgraded),
        members(&repaired),
        "three members are upgraded in place"
    );
    assert_eq!(upgraded["clusterID"], created["clusterID"]);
    assert_eq!(site.pod_names().await, members(&upgraded));
    writer.assert_nothing_lost(&site, &members(&upgraded)).await;
    site.wait_for_events(&[
        "New Member Added",
        "Member Promoted",
        "Member Removed",
        "Replacing Dead Member",
    ])
    .await;

    site.edit(json!({"version": PREVIOUS})).await;
    let refused = site
        .status(|status| condition(status, "Blocked")["reason"] == "VersionRefused")
        .await;
    assert_contains(text(&refused["reason"]), &["too late to go back"]);
    assert_eq!(
        [&refused["currentVersion"], &refused["targetVersion"]],
        [CURRENT, ""]
    );
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_lone_member_is_upgraded_by_replacement_but_not_while_paused() {
    let site = Site::new().await;
    site.create(json!({"size": 1, "version": PREVIOUS, "pod": site.volumes(2).await}))
        .await;
    let before = site.settled(1, PREVIOUS).await;
    let writer = Writer::start(&site).await;

    // Each edit is one more reconcile.
    for size in [3, 2, 1] {
        site.edit(json!({"paused": true, "version": CURRENT, "size": size}))
            .await;
        assert_eq!(site.status(|_| true).await["controlPaused"], true);
    }
    assert_eq!(site.ctl(&["member", "list"]).await.lines().count(), 1);
    assert_eq!(site.pod_names().await, members(&before));

    site.edit(json!({"paused": false})).await;
    let after = writer.during("the upgrade", site.settled(1, CURRENT)).await;
    assert_ne!(members(&after), members(&before));
    site.api(CLAIMS).wait_until_gone(members(&before)[0]).await;
    assert_eq!(after["clusterID"], before["clusterID"]);
    writer.assert_nothing_lost(&site, &members(&after)).await;
}
