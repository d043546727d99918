//! An installation whose hosts serve webhooks on loopback.

use super::{Balancer, Doorman, certificates, validating};
use crate::resources::installation::{Installation, reason};
use crate::support::kind::CONFIG_MAPS;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use std::ops::Deref;
use std::path::Path;

pub const VALIDATING: Kind = Kind::new(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
pub const MUTATING: Kind = Kind::new(
    "admissionregistration.k8s.io/v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
);

/// It dereferences to the installation.
pub struct Fixture {
    pub installation: Installation,
    /// The one that the hooks serve. The host's own is exempt.
    pub namespace: String,
    /// The ConfigMaps there.
    pub maps: Api,
}

/// Two replicas, called `leader` and `standby`.
pub struct Pair {
    pub leader: Host,
    pub standby: Host,
    /// It leads to both.
    pub balancer: Balancer,
}

impl Fixture {
    /// For hooks that are confined to the test's namespaces.
    pub async fn shared() -> Self {
        Self::on(Cluster::shared().await).await
    }

    /// For what would reach other tests: conversion, and hooks on the whole cluster.
    pub async fn private() -> Self {
        Self::on(Cluster::private().await).await
    }

    async fn on(cluster: Cluster) -> Self {
        let namespace = cluster.namespace().await;
        let maps = cluster.api(CONFIG_MAPS, &namespace);
        let installation = Installation::on(cluster).await;
        let module = std::fs::read(dist("test-guests/doorman.wasm")).unwrap();
        installation.modules.write(Doorman::MODULE, module);
        Self {
            installation,
            namespace,
            maps,
        }
    }

    /// The objects of a kind in the namespace that the hooks serve.
    pub fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    /// Starts a host that serves webhooks.
    pub fn serve(&self, flags: &[&str]) -> Host {
        self.replica("only", self.cluster.kubeconfig(), flags)
    }

    pub fn replica(&self, name: &str, kubeconfig: &Path, flags: &[&str]) -> Host {
        let mut run = oarlock("run");
        run.env("HOSTNAME", name);
        run.arg("--plugin-dir").arg(self.modules.path());
        run.arg("--webhook-bind-address=127.0.0.1:0");
        run.arg("--health-probe-bind-address=127.0.0.1:0");
        self.host_from(run.args(flags), kubeconfig)
    }

    pub async fn pair(&self) -> Pair {
        let balancer = Balancer::start().await;
        let url = balancer.flag();
        let leader = self.replica("leader", self.cluster.kubeconfig(), &[&url]);
        leader.log.wait_for(&line("leading")).await;
        let standby = self.replica("standby", self.cluster.kubeconfig(), &[&url]);
        wait_for_ready(&standby, true).await;
        balancer.route_to(&[&leader, &standby]).await;
        Pair {
            leader,
            standby,
            balancer,
        }
    }

    /// The installation's Plugin, with no hooks yet.
    pub fn doorman(&self, tag: &str) -> Doorman {
        Doorman::new(&self.name, &self.namespace, tag)
    }

    /// The same, with the validating hook `check` on writes of ConfigMaps.
    pub fn checker(&self, tag: &str) -> Doorman {
        let hook = validating("check", CONFIG_MAPS, &["create", "update"]);
        self.doorman(tag).hook(hook)
    }

    /// A further Plugin, with no hooks yet, whose tag ends its name.
    pub fn another(&self, tag: &str) -> Doorman {
        Doorman::new(&format!("{}-{tag}", self.name), &self.namespace, tag)
    }

    /// Applies a Plugin of any name, and waits for a status about it that passes the check.
    pub async fn add_until(&self, plugin: &Value, check: impl Fn(&Value) -> bool) -> Value {
        let name = name_of(plugin);
        let applied = self.plugins.apply(name, self.labelled(plugin)).await;
        let generation = &applied["metadata"]["generation"];
        let passes = |plugin: &Value| {
            plugin["status"]["observedGeneration"] == *generation && check(&plugin["status"])
        };
        self.plugins.wait_for(name, passes).await["status"].take()
    }

    /// The same, until it is ready.
    pub async fn add(&self, plugin: &Value) -> Value {
        self.add_until(plugin, |status| reason(status) == "Running")
            .await
    }

    /// Waits until status lists just these replicas. They are in order.
    pub async fn wait_for_replicas(&self, names: &[&str]) {
        self.status(|status| {
            let replicas = status["webhooks"]["replicas"].as_array();
            let mut listed = Vec::from_iter(replicas.into_iter().flatten().map(text));
            listed.sort_unstable();
            listed == names
        })
        .await;
    }

    /// Of both configurations of the installation's Plugin.
    pub fn configuration_name(&self) -> String {
        format!("{}.plugins.oarlock.dev", self.name)
    }

    pub async fn configuration(&self, kind: Kind) -> Option<Value> {
        let name = self.configuration_name();
        self.cluster.global(kind).get(&name).await
    }

    pub async fn wait_until_unregistered(&self) {
        let name = self.configuration_name();
        for kind in [VALIDATING, MUTATING] {
            self.cluster.global(kind).wait_until_gone(&name).await;
        }
    }

    /// The path at which the API server asks the first validating hook.
    pub async fn hook_path(&self) -> String {
        let configuration = self.configuration(VALIDATING).await.unwrap();
        let url = text(&configuration["webhooks"][0]["clientConfig"]["url"]);
        url.parse::<http::Uri>().unwrap().path().to_owned()
    }

    /// The CAs that the API server trusts for the first validating hook.
    pub async fn bundle(&self) -> Vec<CertificateDer<'static>> {
        let configuration = self.configuration(VALIDATING).await.unwrap();
        let encoded = text(&configuration["webhooks"][0]["clientConfig"]["caBundle"]);
        certificates(&BASE64_STANDARD.decode(encoded).unwrap())
    }
}

impl Deref for Fixture {
    type Target = Installation;

    fn deref(&self) -> &Installation {
        &self.installation
    }
}

/// Waits until `/readyz` says so.
pub async fn wait_for_ready(host: &Host, is_ready: bool) {
    eventually(async || {
        let (status, body) = host.get("probes", "/readyz").await;
        ensure(
            (status == 200) == is_ready,
            format!("/readyz: {status} {body}"),
        )
    })
    .await;
}
