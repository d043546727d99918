//! Scaling, repair and upgrades, under a client that writes.

use super::fixture::{Fixture, NAME, PLUGIN, kill, members};
use super::writer::Writer;
use super::{CURRENT, PREVIOUS};
use crate::support::kind::{BUDGETS, CLAIMS};
use crate::support::*;

/// A change of config makes a new revision.
async fn swap_plugin(fixture: &Fixture) {
    let before = fixture.release.running(PLUGIN).await;
    let plugin = fixture.release.plugins.get(PLUGIN).await.unwrap();
    let seconds = plugin["spec"]["config"]["replaceAfterSeconds"]
        .as_u64()
        .unwrap_or(300)
        + 1;
    fixture
        .release
        .plugins
        .patch(
            PLUGIN,
            json!({"spec": {"config": {"replaceAfterSeconds": seconds}}}),
        )
        .await;
    assert_ne!(
        fixture.release.running(PLUGIN).await["revision"],
        before["revision"]
    );
}

async fn kill_host(fixture: &Fixture) {
    let hosts = fixture.release.hosts(2).await;
    let leader = fixture.release.leader().await;
    kill(hosts.iter().find(|host| name_of(host) == leader).unwrap());
}

async fn wait_for_budget(fixture: &Fixture, needed: u32, spare: u32) {
    let fits = |budget: &Value| {
        budget["spec"]["minAvailable"] == needed && budget["status"]["disruptionsAllowed"] == spare
    };
    fixture.api(BUDGETS).wait_for(NAME, fits).await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn no_acknowledged_write_is_lost_to_scaling_repair_an_upgrade_swaps_or_killed_hosts() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 3, "version": PREVIOUS, "pod": {"ephemeral": true}}))
        .await;
    fixture
        .status(|status| condition(status, "Available")["status"] == "True")
        .await;
    let writer = Writer::start(&fixture).await;
    let created = writer
        .during("creation", fixture.settled(3, PREVIOUS))
        .await;
    assert_eq!(created["storage"], "Ephemeral");
    wait_for_budget(&fixture, 2, 1).await;

    let grow = async {
        fixture.edit(json!({"size": 5})).await;
        fixture.status(|status| members(status).len() > 3).await;
        kill_host(&fixture).await;
        fixture.settled(5, PREVIOUS).await;
    };
    writer.during("growth", grow).await;
    wait_for_budget(&fixture, 3, 2).await;

    let shrink = async {
        fixture.edit(json!({"size": 3})).await;
        swap_plugin(&fixture).await;
        fixture.settled(3, PREVIOUS).await
    };
    let shrunk = writer.during("shrinking", shrink).await;

    let victim = members(&shrunk)[0];
    let repair = async {
        fixture.pods.delete(victim).await;
        fixture
            .status(|status| !members(status).contains(&victim))
            .await;
        swap_plugin(&fixture).await;
        fixture.settled(3, PREVIOUS).await
    };
    let repaired = writer.during("repair", repair).await;

    let upgrade = async {
        fixture.edit(json!({"version": CURRENT})).await;
        let begun = fixture
            .status(|status| !condition(status, "Upgrading").is_null())
            .await;
        assert_eq!(begun["targetVersion"], CURRENT);
        fixture.wait_for_events(&["Member Upgraded"]).await;
        tokio::join!(swap_plugin(&fixture), kill_host(&fixture));
        fixture.settled(3, CURRENT).await
    };
    let upgraded = writer.during("the upgrade", upgrade).await;

    assert_eq!(
        members(&upgraded),
        members(&repaired),
        "three members are upgraded in place"
    );
    assert_eq!(upgraded["clusterID"], created["clusterID"]);
    assert_eq!(fixture.pod_names().await, members(&upgraded));
    writer
        .assert_nothing_lost(&fixture, &members(&upgraded))
        .await;
    fixture
        .wait_for_events(&[
            "New Member Added",
            "Member Promoted",
            "Member Removed",
            "Replacing Dead Member",
        ])
        .await;

    fixture.edit(json!({"version": PREVIOUS})).await;
    let refused = fixture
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
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 1, "version": PREVIOUS, "pod": fixture.volumes(2).await}))
        .await;
    let before = fixture.settled(1, PREVIOUS).await;
    let writer = Writer::start(&fixture).await;

    // Each edit is one more reconcile.
    for size in [3, 2, 1] {
        fixture
            .edit(json!({"paused": true, "version": CURRENT, "size": size}))
            .await;
        assert_eq!(fixture.status(|_| true).await["controlPaused"], true);
    }
    assert_eq!(fixture.ctl(&["member", "list"]).await.lines().count(), 1);
    assert_eq!(fixture.pod_names().await, members(&before));

    fixture.edit(json!({"paused": false})).await;
    let after = writer
        .during("the upgrade", fixture.settled(1, CURRENT))
        .await;
    assert_ne!(members(&after), members(&before));
    fixture
        .api(CLAIMS)
        .wait_until_gone(members(&before)[0])
        .await;
    assert_eq!(after["clusterID"], before["clusterID"]);
    writer.assert_nothing_lost(&fixture, &members(&after)).await;
}
