//! A cluster with the real controller that fills in aggregated ClusterRoles, such as `admin`.

use super::*;

pub const CONTROLLER: &str = "clusterrole-aggregation-controller";

pub struct Fixture {
    _controller: Daemon,
    pub cluster: Cluster,
    pub roles: Api,
}

impl Fixture {
    pub async fn start() -> Self {
        let cluster = Cluster::private().await;
        let mut command = Command::new("kube-controller-manager");
        command.args(["--leader-elect=false", "--secure-port=0"]);
        command.arg(format!("--controllers={CONTROLLER}"));
        command.arg("--kubeconfig").arg(cluster.kubeconfig());
        let fixture = Self {
            _controller: Daemon::spawn(&mut command),
            roles: cluster.global(CLUSTER_ROLES),
            cluster,
        };
        fixture.settle().await;
        fixture
    }

    /// Waits until the controller has seen all earlier changes, by sending it one more.
    pub async fn settle(&self) {
        let resource = self.cluster.namespace().await;
        let to_view = labelled("rbac.authorization.k8s.io/aggregate-to-view", "true");
        let marker = merge(to_view, reader_of(&resource));
        self.roles.apply("marker", marker).await;
        let has_marker = |role: &Value| role["rules"].to_string().contains(&resource);
        // It gets there by way of `view` and `edit`.
        self.roles.wait_for("admin", has_marker).await;
    }
}

pub fn reader_of(resource: &str) -> Value {
    json!({"rules": [{"apiGroups": [""], "resources": [resource], "verbs": ["list"]}]})
}
