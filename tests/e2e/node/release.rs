//! The chart, installed with the image that the Dockerfile built.

use crate::resources::installation::{PLUGINS, reason};
use crate::support::kind::{CONFIG_MAPS, LEASES, NAMESPACES, PODS};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::Mutex;

/// Only one release at a time can switch on configmap-publisher.
pub static PUBLISHER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// Dropping it uninstalls it, unless it is shared. If the test is failing, that first prints the
/// hosts' logs.
pub struct Release {
    pub cluster: Cluster,
    /// Of the release and of its namespace. It runs the Plugins with the label `release: NAME`.
    pub name: String,
    pub pods: Api,
    pub plugins: Api,
    pub folder: Folder,
    /// It has the chart, and the `oarlock` that prints roles.
    pub checkout: PathBuf,
    is_shared: bool,
}

impl Release {
    pub async fn install(name: &str, values: Value) -> Self {
        let release = Self::prepare(name).await;
        release.upgrade(values);
        release
    }

    /// The first test to ask installs it, and it lasts as long as the cluster.
    pub async fn shared(name: &str, values: Value) -> Self {
        static INSTALLED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut release = Self::prepare(name).await;
        release.is_shared = true;
        let mut installed = INSTALLED.lock().unwrap();
        if installed.insert(name.into()) {
            release.upgrade(values);
        }
        release
    }

    /// Makes its namespace, and installs nothing yet.
    pub async fn prepare(name: &str) -> Self {
        let cluster = Cluster::node().await;
        let name = format!("oarlock-{name}");
        let restricted = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        cluster
            .global(NAMESPACES)
            .apply(&name, json!({"metadata": {"labels": restricted}}))
            .await;
        let pods = cluster.api(PODS, &name);
        let plugins = cluster.global(PLUGINS);
        Self {
            cluster,
            name,
            pods,
            plugins,
            folder: Folder::with(&[]),
            checkout: concat!(env!("CARGO_MANIFEST_DIR"), "/..").into(),
            is_shared: false,
        }
    }

    pub fn upgrade(&self, values: Value) {
        // Two first installs at once would both create the CRD.
        static HELM: Mutex<()> = Mutex::new(());
        let _alone = HELM.lock();
        stdout_of(&mut self.upgrade_command(values));
    }

    /// Runs `helm upgrade --wait`, which may fail.
    pub fn upgrade_and_wait(&self, values: Value, timeout: &str) -> Output {
        let mut command = self.upgrade_command(values);
        command
            .args(["--wait", "--timeout", timeout])
            .output()
            .unwrap()
    }

    pub fn uninstall(&self) {
        stdout_of(self.helm().args(["uninstall", &self.name]));
    }

    fn upgrade_command(&self, values: Value) -> Command {
        // Several releases share one small node.
        let base = json!({
            "image": {"tag": "test"},
            "selector": format!("release={}", self.name),
            "resources": {"requests": {"cpu": "10m"}},
        });
        let values = self.folder.write("values", merge(base, values).to_string());
        let mut command = self.helm();
        command.args(["upgrade", "--install", &self.name]);
        command.arg(self.checkout.join("deploy/oarlock"));
        command.arg("--values").arg(values);
        command
    }

    fn helm(&self) -> Command {
        let mut command = Command::new("helm");
        command
            .arg("--kubeconfig")
            .arg(self.cluster.kubeconfig())
            .args(["--namespace", &self.name]);
        command
    }

    pub fn kubectl(&self) -> Command {
        let mut command = self.cluster.kubectl();
        command.args(["--namespace", &self.name]);
        command
    }

    /// Waits until exactly this many hosts exist, all ready.
    pub async fn hosts(&self, count: usize) -> Vec<Value> {
        let is_ready = |pod: &Value| {
            pod["status"]["containerStatuses"][0]["ready"] == true
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        eventually(async || match self.pods.list().await {
            pods if pods.len() == count && pods.iter().all(is_ready) => Ok(pods),
            pods => Err(format!("the hosts are {:#}", json!(pods))),
        })
        .await
    }

    /// The name of the pod that holds the Lease.
    pub async fn leader(&self) -> String {
        let leases = self.cluster.api(LEASES, &self.name);
        eventually(async || {
            let lease = leases.get(&self.name).await.unwrap_or_default();
            let holder = lease["spec"]["holderIdentity"].as_str().unwrap_or_default();
            let pods = self.pods.list().await;
            let leader = pods.iter().map(name_of).find(|pod| holder.starts_with(pod));
            leader
                .map(str::to_owned)
                .ok_or_else(|| format!("no pod holds {lease:#}"))
        })
        .await
    }

    /// The leader's `/metrics`.
    pub async fn metrics(&self) -> String {
        self.metrics_of(&self.leader().await)
    }

    pub fn metrics_of(&self, pod: &str) -> String {
        let path = format!(
            "/api/v1/namespaces/{}/pods/{pod}:8080/proxy/metrics",
            self.name
        );
        stdout_of(self.kubectl().args(["get", "--raw", &path]))
    }

    /// Waits until a Plugin's present spec runs, and gives its revision.
    pub async fn running(&self, plugin: &str) -> Value {
        let runs = |plugin: &Value| {
            plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"]
                && reason(&plugin["status"]) == "Running"
        };
        self.plugins.wait_for(plugin, runs).await["status"]["running"].take()
    }

    /// Applies a Plugin of the user's own, with the roles that `oarlock rbac` prints for it.
    pub fn apply_with_roles(&self, plugin: &Value) {
        let name = &self.name;
        let document = self.folder.write("plugin.json", plugin.to_string());
        let mut rbac = Command::new(self.checkout.join("dist/oarlock"));
        rbac.args(["rbac", "--installation", name, "--namespace", name]);
        rbac.arg("-f").arg(&document);
        let roles = self.folder.write("roles.yaml", stdout_of(&mut rbac));
        let mut apply = self.cluster.kubectl();
        apply.args(["apply", "-f"]).arg(roles);
        stdout_of(apply.arg("-f").arg(document));
    }

    /// Stores a module in a ConfigMap, and gives the `spec.module` that names it.
    pub async fn store_module(&self, name: &str, file: &str) -> Value {
        let module = BASE64_STANDARD.encode(std::fs::read(dist(file)).unwrap());
        self.cluster
            .api(CONFIG_MAPS, &self.name)
            .create(name, json!({"binaryData": {"wasm": module}}))
            .await;
        json!({"configMap": {"name": name, "key": "wasm"}})
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = [
                "logs",
                "--selector",
                "app.kubernetes.io/name=oarlock",
                "--prefix",
                "--tail",
                "60",
            ];
            let output = self
                .kubectl()
                .args(logs)
                .output()
                .map(|output| output.stdout);
            eprintln!(
                "The hosts' logs end:\n{}",
                String::from_utf8_lossy(&output.unwrap_or_default())
            );
        }
        if !self.is_shared {
            let _may_be_gone = self.helm().args(["uninstall", &self.name]).output();
        }
    }
}
