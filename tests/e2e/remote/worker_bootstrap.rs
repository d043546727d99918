//! The example `worker-bootstrap`, between two control planes, under the grants and roles that
//! `oarlock inspect` and `rbac` print.
//!
//! Cluster API's own controllers do not run, and no machine boots: the test does their part.

use super::*;
use crate::support::crash::assert_every_crash_ends_alike;
use std::path::Path;

const CONFIGS: Kind = Kind::new(
    "bootstrap.cluster.x-k8s.io/v1alpha1",
    "WorkerConfig",
    "workerconfigs",
);
const CLUSTERS: Kind = Kind::new("cluster.x-k8s.io/v1beta2", "Cluster", "clusters");
const MACHINES: Kind = Kind::new("cluster.x-k8s.io/v1beta2", "Machine", "machines");
const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
const MODULE: &str = "plugins/worker-bootstrap.wasm";

/// A namespace of the management cluster, with the Cluster `edge` and its worker `a`.
struct Fixture<'a> {
    management: &'a Cluster,
    workload: &'a Cluster,
    namespace: String,
    config_uid: Value,
}

impl<'a> Fixture<'a> {
    async fn open(management: &'a Cluster, workload: &'a Cluster, is_initialized: bool) -> Self {
        let namespace = management.namespace().await;
        let api = |kind| management.api(kind, &namespace);
        let kubeconfig = flattened_kubeconfig(workload);
        store(&api(SECRETS), "edge-kubeconfig", "value", &kubeconfig).await;
        let server = text(&kubeconfig["clusters"][0]["cluster"]["server"]);
        let port: u16 = server.rsplit(':').next().unwrap().parse().unwrap();
        let cluster = json!({
            "spec": {"controlPlaneEndpoint": {"host": "127.0.0.1", "port": port}},
            "status": {"initialization": {"controlPlaneInitialized": is_initialized}},
        });
        api(CLUSTERS).create("edge", cluster).await;
        let machine = json!({"spec": {"clusterName": "edge", "version": "v1.34.0"}});
        let machine = api(MACHINES).create("machine-a", machine).await;
        let config = json!({
            "metadata": {"labels": {CLUSTER_LABEL: "edge"}, "ownerReferences": controlled_by(&machine)},
            "spec": {"renderer": "worker-kubeadm", "variables": {"beforeJoin": "echo 'a: b' # c"}},
        });
        let config = api(CONFIGS).create("a", config).await;
        Self {
            management,
            workload,
            namespace,
            config_uid: config["metadata"]["uid"].clone(),
        }
    }

    fn api(&self, kind: Kind) -> Api {
        self.management.api(kind, &self.namespace)
    }

    fn controller(&self, printed: &Value, token_seconds: u32) -> Value {
        let config = json!({"tokenSeconds": token_seconds});
        let spec = json!({"namespaces": [self.namespace], "config": config});
        merge(printed.clone(), json!({"spec": spec}))
    }

    /// The config's status, once its Ready condition has this reason.
    async fn becomes(&self, reason: &str) -> Value {
        let has_it = |config: &Value| condition(&config["status"], "Ready")["reason"] == reason;
        self.api(CONFIGS).wait_for("a", has_it).await["status"].take()
    }

    fn all_tokens(&self) -> Api {
        self.workload.api(SECRETS, "kube-system")
    }

    async fn tokens(&self) -> Vec<Value> {
        let mut tokens = self.all_tokens().list().await;
        let owner =
            |token: &Value| token["metadata"]["labels"]["oarlock.dev/worker-config"].clone();
        tokens.retain(|token| owner(token) == self.config_uid);
        tokens
    }

    async fn cloud_config(&self) -> Value {
        let data = self.api(SECRETS).get("a").await.unwrap();
        serde_saphyr::from_str(&decoded(&data, "value")).unwrap()
    }

    /// Waits until the workload cluster takes the kubeconfig in the data for this token's user.
    async fn assert_data_logs_in_with(&self, token: &Value) {
        let expected = format!("system:bootstrap:{}", decoded(token, "token-id"));
        eventually(async || {
            let user = self.who_logs_in().await?;
            ensure(user["username"] == expected, user.to_string())?;
            let group = "system:bootstrappers:kubeadm:default-node-token";
            assert_contains(&user["groups"].to_string(), &[group]);
            Ok(())
        })
        .await;
    }

    async fn who_logs_in(&self) -> Result<Value, String> {
        let data = self.cloud_config().await;
        let folder = Folder::with(&[]);
        let file = folder.write("discovery.conf", text(&data["write_files"][0]["content"]));
        let mut kubectl = tokio::process::Command::new("kubectl");
        kubectl.arg("--kubeconfig").arg(file);
        kubectl.arg("--cache-dir").arg(folder.path());
        kubectl.args(["auth", "whoami", "-o", "json"]);
        let output = kubectl.output().await.unwrap();
        let review: Value = serde_json::from_slice(&output.stdout)
            .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
        Ok(review["status"]["userInfo"].clone())
    }
}

/// The example's own template.
fn renderer() -> Value {
    let example = "../plugins/examples/worker-bootstrap/renderer.yaml";
    let plugin = read_yaml(&Path::new(env!("CARGO_MANIFEST_DIR")).join(example));
    let module = json!({"file": dist("plugins/template.wasm")});
    merge(plugin, json!({"spec": {"module": module}}))
}

async fn install_crds(management: &Cluster) {
    let carried = stdout_of(oarlock("inspect").arg(dist(MODULE)).args(["-o", "crds"]));
    let carried: Vec<Value> = serde_saphyr::from_multiple(&carried).unwrap();
    assert_eq!(carried.len(), 2);
    for crd in carried {
        let contract = &crd["metadata"]["labels"]["cluster.x-k8s.io/v1beta2"];
        assert_eq!(contract, "v1alpha1");
        management.install_crd(&crd).await;
    }
    for kind in [CLUSTERS, MACHINES] {
        management.install_crd(&kind.crd("Namespaced")).await;
    }
}

#[tokio::test]
async fn a_worker_gets_data_whose_token_logs_in_to_the_workload_cluster() {
    // Other tests install other CRDs for Cluster API's kinds.
    let management = Cluster::private().await;
    let workload = Cluster::shared().await;
    install_crds(&management).await;
    let printed = printed_plugin(&dist(MODULE), json!({"servers": ["https://127.0.0.1:*"]}));
    assert!(!printed.to_string().contains("reveal"));

    let fixture = Fixture::open(&management, &workload, false).await;
    the_token_lives_until_the_node_has_joined(&fixture, &printed).await;

    assert_every_crash_ends_alike(3, async |run| {
        let fixture = Fixture::open(&management, &workload, true).await;
        let plugins = [&renderer(), &fixture.controller(&printed, 900)];
        let flow = fixture.becomes("WaitingForNode");
        run.during(&management, &plugins, &[], flow).await;
        let tokens = fixture.tokens().await;
        assert_eq!(tokens.len(), 1);
        fixture.assert_data_logs_in_with(&tokens[0]).await;
        fixture.becomes("WaitingForNode").await["initialization"].take()
    })
    .await;
}

async fn the_token_lives_until_the_node_has_joined(fixture: &Fixture<'_>, printed: &Value) {
    let plugins = [&renderer(), &fixture.controller(printed, 6)];
    let host = Host::start_with_roles(fixture.management, &plugins).await;
    let waiting = fixture.becomes("WaitingForControlPlane").await;
    assert!(waiting["initialization"].is_null() && fixture.tokens().await.is_empty());

    let clusters = fixture.api(CLUSTERS);
    let status = json!({"initialization": {"controlPlaneInitialized": true}});
    let paused = json!({"spec": {"paused": true}, "status": status});
    clusters.patch("edge", paused).await;
    let is_paused = |config: &Value| condition(&config["status"], "Paused")["status"] == "True";
    fixture.api(CONFIGS).wait_for("a", is_paused).await;
    assert!(fixture.tokens().await.is_empty());

    clusters
        .patch("edge", json!({"spec": {"paused": false}}))
        .await;
    let status = fixture.becomes("WaitingForNode").await;
    assert_eq!(status["dataSecretName"], "a");
    assert_eq!(status["initialization"]["dataSecretCreated"], true);
    let data = fixture.api(SECRETS).get("a").await.unwrap();
    assert_eq!(data["metadata"]["labels"][CLUSTER_LABEL], "edge");
    let owner = &data["metadata"]["ownerReferences"][0];
    assert!(owner["uid"] == fixture.config_uid && owner["controller"] == true);
    assert_eq!(fixture.cloud_config().await["runcmd"][0], "echo 'a: b' # c");
    let first = fixture.tokens().await.remove(0);
    fixture.assert_data_logs_in_with(&first).await;

    let tokens = fixture.all_tokens();
    let is_refreshed = |token: &Value| decoded(token, "expiration") > decoded(&first, "expiration");
    tokens.wait_for(name_of(&first), is_refreshed).await;
    assert_eq!(fixture.api(SECRETS).get("a").await.unwrap(), data);

    // As the token cleaner does, if the host was down for too long.
    tokens.delete(name_of(&first)).await;
    let is_new = |now: &Value| now["data"] != data["data"];
    fixture.api(SECRETS).wait_for("a", is_new).await;
    let second = fixture.tokens().await.remove(0);
    fixture.assert_data_logs_in_with(&second).await;

    let joined = json!({"status": {"nodeRef": {"name": "node-a"}}});
    fixture.api(MACHINES).patch("machine-a", joined).await;
    fixture.becomes("NodeJoined").await;
    eventually(async || match fixture.who_logs_in().await {
        Ok(user) => Err(format!("{user} still logs in")),
        Err(refusal) => ensure(refusal.contains("Unauthorized"), refusal),
    })
    .await;
    assert!(!host.log.mentions(&decoded(&second, "token-secret")));
    host.assert_nothing_was_forbidden();
    assert_eq!(host.log.count(&line("call denied")), 0);
}
