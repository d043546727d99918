//! An installation that runs TenantPlugins, and the tenants on it.

use super::*;
use crate::resources::installation::Installation;
use crate::support::kind::{CONFIG_MAPS, NAMESPACES, SERVICE_ACCOUNTS};
use crate::support::probe::Probe;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

const TENANT_PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "TenantPlugin", "tenantplugins");
pub const POLICIES: Kind = Kind::new("oarlock.dev/v1alpha1", "TenantPolicy", "tenantpolicies");
/// The account of every TenantPlugin here.
pub const ACCOUNT: &str = "runner";
const PROBE_FILE: &str = "probe.wasm";

/// Its policy has the installation's name. It dereferences to the installation.
pub struct Estate {
    installation: Installation,
    pub host: Host,
}

pub struct Tenant {
    pub namespace: String,
    pub plugins: Api,
    pub maps: Api,
    /// What a probe reconciles.
    pub primaries: Api,
}

impl Estate {
    /// The fields are merged into a policy that allows ten probes from a file.
    pub async fn start(policy: Value, flags: &[&str]) -> Self {
        let installation = Installation::new().await;
        installation.cluster.install_tenant_crds().await;
        installation.modules.write(PROBE_FILE, probe::module('1'));
        let host = start_host(&installation, flags);
        let estate = Self { installation, host };
        estate.set_policy(policy).await;
        estate
    }

    pub async fn set_policy(&self, fields: Value) {
        let usual = json!({
            "namespaceSelector": format!("estate={}", self.name),
            "maxPlugins": 10,
            "modules": {"files": [PROBE_FILE], "compileTime": "5m"},
            "limits": {"cpuTime": "60s", "timeout": "120s"},
        });
        let policy = self.labelled(&json!({"spec": merge(usual, fields)}));
        self.cluster
            .global(POLICIES)
            .apply(&self.name, policy)
            .await;
    }

    /// Its account may do anything anywhere, so that only the host confines it.
    pub async fn tenant(&self) -> Tenant {
        let namespace = self.cluster.namespace().await;
        self.select(&namespace, true).await;
        let account = Account::create(&self.cluster, &namespace, ACCOUNT).await;
        account.allow_everything().await;
        Tenant {
            plugins: self.cluster.api(TENANT_PLUGINS, &namespace),
            maps: self.cluster.api(CONFIG_MAPS, &namespace),
            primaries: self.cluster.api(SERVICE_ACCOUNTS, &namespace),
            namespace,
        }
    }

    pub async fn select(&self, namespace: &str, is_selected: bool) {
        let labels = json!({"estate": is_selected.then_some(&self.name)});
        let patch = json!({"metadata": {"labels": labels}});
        self.cluster
            .global(NAMESPACES)
            .patch(namespace, patch)
            .await;
    }

    pub async fn stop_host(&mut self) {
        self.host.terminate();
        assert!(self.host.exit_status().await.success());
    }

    /// With the cache that all tests share, which has every module that the last one ran.
    pub fn start_host(&mut self, flags: &[&str]) {
        self.host = start_host(&self.installation, flags);
    }

    /// Has one reconcile of a tenant's only probe run some steps, and gives their replies.
    pub async fn run<const N: usize>(&self, tenant: &Tenant, steps: [Value; N]) -> [Value; N] {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        let name = format!("run-{}", RUNS.fetch_add(1, Ordering::Relaxed));
        let annotations = json!({"run": name, "script": json!(&steps[..]).to_string()});
        let driver = json!({"metadata": {"annotations": annotations}});
        tenant.primaries.create(&name, driver).await;
        let replies = Line::default().containing("message", &format!(r#""run":"{name}""#));
        let lines = self.host.log.wait_for_many(N, &replies).await;
        tenant.primaries.delete(&name).await;
        std::array::from_fn(|step| serde_json::from_str(text(&lines[step]["message"])).unwrap())
    }

    /// A message by which the policy refuses this, for that reason.
    pub fn assert_refuses(&self, message: &str, what: &str, rule: &str) {
        let start = format!("the TenantPolicy {} does not allow {what}", self.name);
        assert_contains(message, &[&start, rule]);
    }
}

fn start_host(installation: &Installation, flags: &[&str]) -> Host {
    let mut command = oarlock("run");
    command.arg("--tenants");
    command.arg("--plugin-dir").arg(installation.modules.path());
    installation.host_from(command.args(flags), installation.cluster.kubeconfig())
}

impl Deref for Estate {
    type Target = Installation;

    fn deref(&self) -> &Installation {
        &self.installation
    }
}

impl Tenant {
    /// Its probation ends with its first full pass.
    pub fn probe(&self, name: &str) -> Probe {
        let spec = json!({"module": {"file": PROBE_FILE}, "rollout": {"probation": "0s"}});
        Probe::new(name, &self.namespace).spec(spec)
    }

    /// The same, with its module from elsewhere.
    pub fn probe_from(&self, name: &str, module: Value) -> Value {
        let mut plugin = (*self.probe(name)).clone();
        plugin["spec"]["module"] = module;
        plugin
    }

    /// Stores a module in a ConfigMap, and gives the source.
    pub async fn store(&self, name: &str, module: &[u8]) -> Value {
        let stored = json!({"binaryData": {"module": BASE64_STANDARD.encode(module)}});
        self.maps.apply(name, stored).await;
        json!({"configMap": {"name": name, "key": "module"}})
    }

    /// Applies a Plugin's document as a TenantPlugin.
    pub async fn apply(&self, plugin: &Value) {
        let usual = json!({"spec": {"serviceAccount": {"name": ACCOUNT}}});
        self.plugins
            .apply(name_of(plugin), merge(usual, plugin.clone()))
            .await;
    }

    /// Waits for a status that is about the present spec and passes the check.
    pub async fn status(&self, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        let passes = |plugin: &Value| {
            let is_current =
                plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"];
            is_current && check(&plugin["status"])
        };
        self.plugins.wait_for(name, passes).await["status"].take()
    }

    /// Applies it, and waits until its revision is good.
    pub async fn establish(&self, plugin: &Value) -> Value {
        self.apply(plugin).await;
        self.settled(name_of(plugin)).await
    }

    pub async fn settled(&self, name: &str) -> Value {
        let is_settled = |status: &Value| condition(status, "Settled")["status"] == "True";
        self.status(name, is_settled).await
    }

    /// Applies it, and gives the message with which it is not ready for this reason.
    pub async fn failure(&self, plugin: &Value, wanted: &str) -> String {
        self.apply(plugin).await;
        let status = self.status(name_of(plugin), |status| reason(status) == wanted);
        message(&status.await).to_owned()
    }

    /// Waits until nothing runs for this reason.
    pub async fn stopped(&self, name: &str, wanted: &str) -> Value {
        let has_stopped = |status: &Value| {
            reason(status) == wanted && condition(status, "Serving")["status"] == "False"
        };
        self.status(name, has_stopped).await
    }
}
