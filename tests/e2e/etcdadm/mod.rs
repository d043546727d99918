//! The etcdadm-bootstrap controller, under the grants and roles that `oarlock inspect` and `rbac`
//! print.
//!
//! Cluster API's own controllers do not run: the tests set what they would.

mod bootstrap;
mod crashes;
mod existing_etcd;
mod renderers;
mod upstream;
mod versions;

use crate::support::kind::{CONFIG_MAPS, EVENTS, SECRETS};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};

const CONFIGS: Kind = Kind::new(
    "bootstrap.cluster.x-k8s.io/v1beta1",
    "EtcdadmConfig",
    "etcdadmconfigs",
);
const V1BETA1: &str = "cluster.x-k8s.io/v1beta1";
const V1BETA2: &str = "cluster.x-k8s.io/v1beta2";
const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
const CA: &str = "main-managed-etcd";
const LOCK: &str = "main-etcd-lock";
const JOIN_ADDRESS: &str = "https://10.0.0.1:2379";

/// A namespace with the Cluster `main`. Config `a` belongs to Machine `a-machine`, and so on.
struct Fixture {
    cluster: Cluster,
    namespace: String,
    api_version: &'static str,
}

impl Fixture {
    /// On the shared API server, with CRDs that accept anything.
    async fn open(api_version: &'static str) -> Self {
        let cluster = Cluster::shared().await;
        cluster.install_crd(&crd(CONFIGS, &["v1beta1"])).await;
        for kind in [clusters(api_version), machines(api_version)] {
            cluster
                .install_crd(&crd(kind, &["v1beta1", "v1beta2"]))
                .await;
        }
        Self::on(cluster, api_version).await
    }

    async fn on(cluster: Cluster, api_version: &'static str) -> Self {
        let fixture = Self {
            namespace: cluster.namespace().await,
            cluster,
            api_version,
        };
        fixture
            .api(clusters(api_version))
            .create("main", json!({"spec": {"paused": false}}))
            .await;
        fixture
    }

    fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    fn controller(&self, mut config: Value) -> Value {
        if self.api_version == V1BETA1 {
            config["clusterApiVersion"] = json!("v1beta1");
        }
        merge(
            shipped("etcdadm-bootstrap", config),
            json!({"spec": {"namespaces": [self.namespace]}}),
        )
    }

    /// Adds a Machine, and then its config.
    async fn member(&self, name: &str, config: Value) {
        let reference = |group: &str, kind: &str| match self.api_version {
            V1BETA1 => {
                json!({"apiVersion": format!("{group}/v1beta1"), "kind": kind, "name": name})
            }
            _ => json!({"apiGroup": group, "kind": kind, "name": name}),
        };
        let spec = json!({
            "clusterName": "main",
            "bootstrap": {"configRef": reference(CONFIGS.group(), CONFIGS.name)},
            "infrastructureRef": reference("infrastructure.cluster.x-k8s.io", "TestMachine"),
        });
        let machine = json!({"metadata": {"labels": {CLUSTER_LABEL: "main"}}, "spec": spec});
        let machine = self
            .api(machines(self.api_version))
            .create(&format!("{name}-machine"), machine)
            .await;
        let owned = json!({"metadata": {"ownerReferences": controlled_by(&machine)}});
        self.api(CONFIGS).create(name, merge(config, owned)).await;
    }

    /// Does what Cluster API does when the first member is up.
    async fn initialize(&self) {
        self.publish_address().await;
        self.set_initialized_condition().await;
    }

    async fn publish_address(&self) {
        self.api(SECRETS)
            .create(
                "main-etcd-init",
                json!({"stringData": {"clientUrls": JOIN_ADDRESS}}),
            )
            .await;
    }

    async fn set_initialized_condition(&self) {
        let condition = json!({
            "type": "ManagedEtcdInitialized",
            "status": "True",
            "reason": "Initialized",
            "message": "",
            "lastTransitionTime": "2030-01-01T00:00:00Z",
        });
        self.api(clusters(self.api_version))
            .patch(
                "main/status",
                json!({"status": {"conditions": [condition]}}),
            )
            .await;
    }

    async fn value(&self, secret: &str, key: &str) -> String {
        let secret = self.api(SECRETS).get(secret).await.unwrap();
        String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap()).unwrap()
    }

    /// Waits until a config is ready, and returns its data.
    async fn data(&self, name: &str) -> String {
        let config = self.api(CONFIGS).wait_for(name, is_ready).await;
        for kind in ["Ready", "DataSecretAvailable"] {
            assert_eq!(condition(&config["status"], kind)["status"], "True");
        }
        self.value(text(&config["status"]["dataSecretName"]), "value")
            .await
    }

    /// Waits until a config is held up for a reason, with some text in its message.
    async fn held_up(&self, name: &str, reason: &str, part: &str) -> Value {
        let says_so = |condition: &Value| {
            condition["status"] == "False"
                && condition["reason"] == reason
                && text(&condition["message"]).contains(part)
        };
        let both = |config: &Value| {
            ["Ready", "DataSecretAvailable"]
                .iter()
                .all(|kind| says_so(condition(&config["status"], kind)))
        };
        self.api(CONFIGS).wait_for(name, both).await
    }

    /// The same, and checks that it has no Secret.
    async fn has_no_data(&self, name: &str, reason: &str, part: &str) {
        let config = self.held_up(name, reason, part).await;
        assert!(!is_ready(&config) && config["status"]["dataSecretName"].is_null());
        assert!(self.api(SECRETS).get(name).await.is_none());
    }

    /// Stops the host, and checks that neither the CA's key nor these texts are in its log, an
    /// Event or a status.
    async fn assert_nothing_leaked(&self, mut host: Host, texts: &[&str]) {
        host.terminate();
        host.exit_status().await;
        let configs = self.api(CONFIGS).list().await;
        let statuses: Vec<_> = configs.iter().map(|config| &config["status"]).collect();
        let public = json!([
            host.log.all(&Line::default()),
            self.api(EVENTS).list().await,
            statuses
        ])
        .to_string();
        let key = self.value(CA, "tls.key").await;
        let encoded = BASE64_STANDARD.encode(&key);
        for secret in key
            .lines()
            .filter(|line| line.len() > 16)
            .chain([&encoded[..128]])
            .chain(texts.iter().copied())
        {
            assert!(!public.contains(secret), "{secret:?} has leaked");
        }
    }
}

fn clusters(api_version: &'static str) -> Kind {
    Kind::new(api_version, "Cluster", "clusters")
}

fn machines(api_version: &'static str) -> Kind {
    Kind::new(api_version, "Machine", "machines")
}

fn crd(kind: Kind, versions: &[&str]) -> Value {
    let schema = json!({
        "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let version = |name: &&str| {
        let storage = *name == versions[0];
        json!({
            "name": name,
            "served": true,
            "storage": storage,
            "schema": schema,
            "subresources": {"status": {}},
        })
    };
    json!({
        "metadata": {"name": format!("{}.{}", kind.plural, kind.group())},
        "spec": {
            "group": kind.group(),
            "scope": "Namespaced",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": Vec::from_iter(versions.iter().map(version)),
        },
    })
}

fn shipped(name: &str, config: Value) -> Value {
    printed_plugin(&dist(&format!("plugins/{name}.wasm")), config)
}

fn builtin() -> Value {
    json!({"spec": {"etcdadmBuiltin": true}})
}

fn is_ready(config: &Value) -> bool {
    config["status"]["ready"] == true
}
