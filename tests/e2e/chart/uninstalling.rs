//! The aggregated role, beside the real controller that fills it in.
//!
//! That controller writes by server-side apply, which makes the role anew if it has just been
//! deleted.

use super::aggregator::{CONTROLLER, Fixture, reader_of};
use super::*;

const AGGREGATE: &str = "oarlock-plugins";
const AGGREGATE_TO: &str = "oarlock.dev/aggregate-to";
/// With the chart's own roles aggregated, about one round in three would lose the race.
const ROUNDS: usize = 4;

impl Fixture {
    async fn assert_no_role_is_left(&self) {
        self.settle().await;
        let all = json!(self.roles.list().await);
        let mut left = names(&all);
        left.retain(|name| name.starts_with("oarlock"));
        assert_eq!(left, [""; 0]);
    }

    fn uninstall_without_hooks(&self) {
        let arguments = ["uninstall", "oarlock", "-n", "oarlock", "--no-hooks"];
        helm(&arguments, &Value::Null, Some(self.cluster.kubeconfig())).unwrap();
    }

    /// Sends what the controller sends when it is too late.
    fn apply_as_the_controller(&self) {
        let head = json!({
            "apiVersion": CLUSTER_ROLES.api_version,
            "kind": CLUSTER_ROLES.name,
            "metadata": {"name": AGGREGATE},
        });
        let folder = Folder::with(&[&merge(head, reader_of("stale"))]);
        let mut kubectl = self.cluster.kubectl();
        kubectl.args(["apply", "--server-side", "--field-manager", CONTROLLER]);
        stdout_of(kubectl.arg("-f").arg(folder.path()));
    }

    fn host_may_list(&self, resource: &str) -> bool {
        let mut kubectl = self.cluster.kubectl();
        kubectl.args(["auth", "can-i", "list", resource, "--all-namespaces"]);
        kubectl.arg("--as=system:serviceaccount:oarlock:oarlock");
        kubectl.output().unwrap().status.success()
    }

    async fn wait_until_host_may_list(&self, resource: &str) {
        eventually(async || ensure(self.host_may_list(resource), "it is forbidden")).await;
    }
}

/// Argo CD and kubectl run no hook of Helm's either.
#[tokio::test]
async fn no_role_is_left_even_without_hooks_and_after_an_upgrade_from_aggregated_roles() {
    let fixture = Fixture::start().await;
    let cluster = &fixture.cluster;
    for _ in 0..ROUNDS {
        install(cluster, "oarlock", switch_on(&shipped()));
        fixture.settle().await;
        fixture.uninstall_without_hooks();
        fixture.assert_no_role_is_left().await;
    }

    let earlier = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/chart/aggregating");
    install_chart(cluster, "oarlock", earlier, Value::Null).unwrap();
    fixture.wait_until_host_may_list("configmaps").await;
    install(cluster, "oarlock", switch_on(&["configmap-publisher"]));
    fixture.settle().await;
    let aggregate = fixture.roles.get(AGGREGATE).await.unwrap();
    assert_eq!(aggregate["rules"], Value::Null);
    assert!(fixture.host_may_list("configmaps"));
    fixture.uninstall_without_hooks();
    fixture.assert_no_role_is_left().await;
}

#[tokio::test]
async fn an_install_replaces_what_the_controller_left_but_not_a_strangers_role() {
    let fixture = Fixture::start().await;
    let cluster = &fixture.cluster;
    fixture.roles.create(AGGREGATE, reader_of("pods")).await;
    let refusal = install_chart(cluster, "oarlock", CHART, Value::Null).unwrap_err();
    assert_contains(&refusal, &[AGGREGATE, "exists and cannot be imported"]);
    fixture.roles.delete(AGGREGATE).await;

    let own = merge(labelled(AGGREGATE_TO, "oarlock"), reader_of("nodes"));
    fixture.roles.create("own", own).await;
    for upgrades in [true, false] {
        fixture.apply_as_the_controller();
        install(cluster, "oarlock", Value::Null);
        fixture.wait_until_host_may_list("nodes").await;
        if upgrades {
            install(cluster, "oarlock", Value::Null);
            assert!(fixture.host_may_list("nodes"));
        }
        // Unless an upgrade has adopted the role, only the last hook deletes it.
        uninstall(cluster, "oarlock");
        fixture.assert_no_role_is_left().await;
    }
}
