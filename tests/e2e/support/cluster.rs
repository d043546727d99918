//! A real API server, with an administrator's client.

use super::control_plane::ControlPlane;
use super::kind::{CRDS, NAMESPACES};
use super::{Api, Kind, Value, json, name_of};
use kube::config::{KubeConfigOptions, Kubeconfig};
use std::path::Path;
use std::sync::{Arc, LazyLock};

/// It has no controller manager and no nodes: nothing collects garbage, and pods never run.
pub struct Cluster {
    plane: Arc<ControlPlane>,
    client: kube::Client,
}

impl Cluster {
    /// The one that all tests share.
    pub async fn shared() -> Self {
        static SHARED: LazyLock<Arc<ControlPlane>> = LazyLock::new(|| Arc::new(ControlPlane::start()));
        Self::connect(SHARED.clone()).await
    }

    /// One for this test alone. It costs several seconds.
    pub async fn private() -> Self {
        Self::connect(Arc::new(ControlPlane::start())).await
    }

    /// A client belongs to the runtime that made it, so each test has its own.
    async fn connect(plane: Arc<ControlPlane>) -> Self {
        let _already_installed = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let kubeconfig = Kubeconfig::read_from(&plane.kubeconfig).unwrap();
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        config.proxy_url = None;
        Self { plane, client: config.try_into().unwrap() }
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.plane.kubeconfig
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
        let namespace = self.global(NAMESPACES).create("", json!({"metadata": {"generateName": "test-"}})).await;
        name_of(&namespace).to_owned()
    }

    /// Applies a CRD and waits until it is served.
    pub async fn install_crd(&self, crd: &Value) {
        let crds = self.global(CRDS);
        crds.apply(name_of(crd), crd.clone()).await;
        let established = |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
        crds.wait_for(name_of(crd), |crd| {
            crd["status"]["conditions"].as_array().is_some_and(|conditions| conditions.iter().any(established))
        })
        .await;
    }
}
