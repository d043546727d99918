//! A real API server, with an administrator's client.

use super::audit::AuditLog;
use super::control_plane::ControlPlane;
use super::kind::{CRDS, NAMESPACES};
use super::{Api, Kind, Value, condition, dist, json, name_of, stdout_of};
use kube::config::{KubeConfigOptions, Kubeconfig};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// But for [`Cluster::node`], it has no controller manager and no nodes: nothing collects garbage,
/// and pods never run.
pub struct Cluster {
    plane: Option<ControlPlane>,
    kubeconfig: PathBuf,
    client: kube::Client,
    /// The tests that use the node share a lock, unless one of them needs it alone.
    node_lock: Option<File>,
}

impl Cluster {
    /// The one that all tests share.
    pub async fn shared() -> Self {
        static SHARED: LazyLock<ControlPlane> = LazyLock::new(ControlPlane::start);
        Self::connect(SHARED.kubeconfig(), None).await
    }

    /// One for this test alone. It costs several seconds.
    pub async fn private() -> Self {
        let plane = ControlPlane::start();
        Self::connect(plane.kubeconfig(), Some(plane)).await
    }

    /// The one with real pods, inside which `make test-node` runs the tests.
    pub async fn node() -> Self {
        let folder = std::env::var_os("OARLOCK_NODE").expect("run this test with `make test-node`");
        let kubeconfig = Path::new(&folder).join("kubeconfig");
        let lock = File::open(&kubeconfig).unwrap();
        lock.lock_shared().unwrap();
        Self {
            node_lock: Some(lock),
            ..Self::connect(kubeconfig, None).await
        }
    }

    /// Waits until no other test uses the node, and keeps them out until this value is dropped.
    pub fn take_whole_node(&self) {
        let lock = self.node_lock.as_ref().expect("this cluster has no node");
        lock.unlock().unwrap();
        lock.lock().unwrap();
    }

    /// A client belongs to the runtime that made it, so each test has its own.
    async fn connect(path: PathBuf, plane: Option<ControlPlane>) -> Self {
        Self {
            plane,
            client: configure(&path).await.try_into().unwrap(),
            kubeconfig: path,
            node_lock: None,
        }
    }

    /// The same cluster, for as long as this value keeps it running.
    pub async fn another_client(&self) -> Self {
        Self::connect(self.kubeconfig.clone(), None).await
    }

    /// A client that adds no credentials to a request, and never repeats one.
    pub async fn anonymous_client(&self) -> kube::Client {
        let mut config = configure(&self.kubeconfig).await;
        config.auth_info = Default::default();
        config.default_retry = false;
        config.try_into().unwrap()
    }

    /// Kills the servers of a private cluster, and returns when they serve again.
    pub async fn restart(&mut self) {
        self.restart_after(|_| {}).await;
    }

    /// The same, and `meanwhile` is given their folder.
    pub async fn restart_after(&mut self, meanwhile: impl FnOnce(&Path) + Send + 'static) {
        let plane = self
            .plane
            .take()
            .expect("only a private cluster may be restarted");
        let restarting = tokio::task::spawn_blocking(|| plane.restart(meanwhile));
        self.plane = Some(restarting.await.unwrap());
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub(super) fn audit_log(&self, user: &str) -> AuditLog {
        AuditLog::of(user, self.kubeconfig.parent().unwrap())
    }

    pub fn kubectl(&self) -> Command {
        let mut command = Command::new("kubectl");
        command.arg("--kubeconfig").arg(&self.kubeconfig);
        command
            .arg("--cache-dir")
            .arg(self.kubeconfig.with_file_name("kubectl"));
        command
    }

    /// The objects of a kind in one namespace.
    pub fn api(&self, kind: Kind, namespace: &str) -> Api {
        Api::new(self.client.clone(), kind, Some(namespace))
    }

    /// The objects of a cluster-scoped kind.
    pub fn global(&self, kind: Kind) -> Api {
        Api::new(self.client.clone(), kind, None)
    }

    /// Creates a namespace with a unique name.
    pub async fn namespace(&self) -> String {
        let namespace = self
            .global(NAMESPACES)
            .create("", json!({"metadata": {"generateName": "test-"}}))
            .await;
        name_of(&namespace).to_owned()
    }

    /// Installs the first of the CRDs that `oarlock crd` prints.
    pub async fn install_plugin_crd(&self) {
        self.install_crd(&own_crds()[0]).await;
    }

    /// Installs them all.
    pub async fn install_tenant_crds(&self) {
        for crd in own_crds() {
            self.install_crd(&crd).await;
        }
    }

    /// Applies a CRD and waits until it is served.
    pub async fn install_crd(&self, crd: &Value) {
        let crds = self.global(CRDS);
        crds.apply(name_of(crd), crd.clone()).await;
        let is_established =
            |crd: &Value| condition(&crd["status"], "Established")["status"] == "True";
        crds.wait_for(name_of(crd), is_established).await;
    }
}

fn own_crds() -> Vec<Value> {
    let printed = stdout_of(Command::new(dist("oarlock")).arg("crd"));
    serde_saphyr::from_multiple(&printed).unwrap()
}

async fn configure(path: &Path) -> kube::Config {
    let _already_installed = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let kubeconfig = Kubeconfig::read_from(path).unwrap();
    let mut config =
        kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
            .await
            .unwrap();
    config.proxy_url = None;
    config
}
