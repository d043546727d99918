//! A k3k Cluster with the objects that k3k would make for it, and its servers.

use super::k3s::{K3s, PASSWORD};
use crate::support::etcd::Etcd;
use crate::support::kind::{EVENTS, NAMESPACES, PODS, SECRETS};
use crate::support::*;

pub const FINALIZER: &str = "etcdpod.k3k.io/finalizer";
pub const STATEFUL_SETS: Kind = Kind::new("apps/v1", "StatefulSet", "statefulsets");
pub const SERVICES: Kind = Kind::new("v1", "Service", "services");

/// The names of the Cluster `my-demo` in one generation of k3k.
pub struct Layout {
    setting: &'static str,
    clusters: Kind,
    pub scope: &'static str,
    pub set: &'static str,
    service: &'static str,
    k3s_port: u16,
    bootstrap_secret: &'static str,
    files: [&'static str; 3],
}

pub const CURRENT: Layout = Layout {
    setting: "v1beta1",
    clusters: Kind::new("k3k.io/v1beta1", "Cluster", "clusters"),
    scope: "Namespaced",
    set: "k3k-my-demo-server",
    service: "k3k-my-demo-service",
    k3s_port: 443,
    bootstrap_secret: "k3k-my-demo-bootstrap",
    files: ["serverCA", "etcdServerCA", "etcdServerCAKey"],
};
pub const NAMESPACED: Layout = Layout {
    setting: "v1alpha1-namespaced",
    clusters: Kind::new("k3k.io/v1alpha1", "Cluster", "clusters"),
    set: "my-demo-k3k-server",
    k3s_port: 6443,
    bootstrap_secret: "my-demo-bootstrap",
    files: ["ServerCA", "ETCDServerCA", "ETCDServerCAKey"],
    ..CURRENT
};
pub const CLUSTER_SCOPED: Layout = Layout {
    setting: "v1alpha1-cluster-scoped",
    scope: "Cluster",
    service: "k3k-server-service",
    ..NAMESPACED
};

pub fn crd(scope: &str) -> Value {
    let schema = json!({
        "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let version = |name| {
        json!({
            "name": name,
            "served": true,
            "storage": name == "v1beta1",
            "schema": schema,
        })
    };
    json!({
        "metadata": {"name": "clusters.k3k.io"},
        "spec": {
            "group": "k3k.io",
            "scope": scope,
            "names": {"kind": "Cluster", "plural": "clusters"},
            "versions": [version("v1alpha1"), version("v1beta1")],
        },
    })
}

pub struct Fixture {
    pub cluster: Cluster,
    layout: Layout,
    pub namespace: String,
    pub set: Value,
    pub k3s: K3s,
}

impl Fixture {
    /// On the shared API server.
    pub async fn shared(layout: Layout) -> Self {
        let cluster = Cluster::shared().await;
        cluster.install_crd(&crd(layout.scope)).await;
        Self::create(cluster, layout, json!({})).await
    }

    pub async fn create(cluster: Cluster, layout: Layout, mut spec: Value) -> Self {
        let namespace = match layout.scope {
            "Cluster" => name_of(
                &cluster
                    .global(NAMESPACES)
                    .create("k3k-my-demo", json!({}))
                    .await,
            )
            .to_owned(),
            _ => cluster.namespace().await,
        };
        let k3s = K3s::start(&format!("{}.{namespace}", layout.service)).await;
        let mut fixture = Self {
            cluster,
            layout,
            namespace,
            set: Value::Null,
            k3s,
        };
        let Layout {
            setting,
            set,
            service,
            k3s_port,
            bootstrap_secret,
            files,
            ..
        } = fixture.layout;

        let mut metadata = json!({});
        if setting == CURRENT.setting {
            metadata["finalizers"] = json!([FINALIZER]);
            fixture
                .put_secret("k3k-my-demo-token", "token", PASSWORD)
                .await;
        } else {
            spec["token"] = json!(PASSWORD);
        }
        let owner = json!({"metadata": {"finalizers": ["cluster.k3k.io/finalizer"]}, "spec": spec});
        let owner = fixture.clusters().create("my-demo", owner).await;
        metadata["ownerReferences"] = controlled_by(&owner);
        fixture.set = fixture.create_set(set, metadata).await;
        let ports = json!([
            {"name": "k3s-server-port", "port": k3s_port, "targetPort": 6443},
            {"name": "k3s-etcd-port", "port": 2379},
        ]);
        fixture
            .api(SERVICES)
            .create(
                service,
                json!({"spec": {"selector": labels(), "ports": ports}}),
            )
            .await;
        let headless = json!({"spec": {"clusterIP": "None", "selector": labels(), "ports": ports}});
        fixture
            .api(SERVICES)
            .create(&format!("{service}-headless"), headless)
            .await;
        fixture
            .put_secret(
                bootstrap_secret,
                "bootstrap",
                &fixture.k3s.stored_files(files),
            )
            .await;
        fixture
    }

    pub fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    pub fn clusters(&self) -> Api {
        if self.layout.scope == "Cluster" {
            self.cluster.global(self.layout.clusters)
        } else {
            self.api(self.layout.clusters)
        }
    }

    pub async fn put_secret(&self, name: &str, key: &str, value: &str) {
        self.api(SECRETS)
            .apply(name, json!({"stringData": {key: value}}))
            .await;
    }

    pub async fn create_set(&self, name: &str, metadata: Value) -> Value {
        let template = json!({"metadata": {"labels": labels()}, "spec": pod_spec()});
        let spec = json!({"selector": {"matchLabels": labels()}, "template": template});
        self.api(STATEFUL_SETS)
            .create(name, json!({"metadata": metadata, "spec": spec}))
            .await
    }

    /// A Ready pod with no IP.
    pub async fn create_pod(&self, set: &Value, ordinal: u8) -> Value {
        let name = format!("{}-{ordinal}", name_of(set));
        let metadata = json!({"labels": labels(), "ownerReferences": controlled_by(set)});
        self.api(PODS)
            .create(&name, json!({"metadata": metadata, "spec": pod_spec()}))
            .await;
        let status = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
        self.api(PODS)
            .patch(&format!("{name}/status"), status)
            .await
    }

    pub fn pod(&self, ordinal: u8) -> String {
        format!("{}-{ordinal}", self.layout.set)
    }

    pub async fn set_status(&self, ordinal: u8, status: Value) {
        self.api(PODS)
            .patch(
                &format!("{}/status", self.pod(ordinal)),
                json!({"status": status}),
            )
            .await;
    }

    /// Pods with no etcd behind them.
    pub async fn create_pods(&self, ordinals: &[u8]) {
        for ordinal in ordinals {
            self.create_pod(&self.set, *ordinal).await;
        }
    }

    /// Pods, and an etcd member for each.
    pub async fn start_servers(&self, ordinals: &[u8]) -> Etcd {
        let names = self.members(ordinals);
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let etcd = Etcd::start(
            &self.k3s.etcd_ca,
            &names,
            &[&format!("{}.{}", self.layout.service, self.namespace)],
        )
        .await;
        self.create_pods(ordinals).await;
        for (ordinal, member) in ordinals.iter().zip(&etcd.members) {
            self.set_status(*ordinal, json!({"podIP": member.ip})).await;
        }
        etcd
    }

    /// The names that k3s gives these servers' members.
    fn members(&self, ordinals: &[u8]) -> Vec<String> {
        ordinals
            .iter()
            .map(|ordinal| format!("{}-773673f4", self.pod(*ordinal)))
            .collect()
    }

    /// It waits, since the member that answers may lag behind a removal.
    pub async fn assert_members(&self, etcd: &Etcd, ordinals: &[u8]) {
        eventually(async || {
            let names = etcd.member_names().await;
            ensure(
                names == self.members(ordinals),
                format!("the members are {names:?}"),
            )
        })
        .await;
    }

    /// The Plugin that `inspect` prints for these settings.
    pub fn plugin(&self, settings: Value) -> Value {
        let mut config = merge(json!({"retrySeconds": 1}), settings);
        if self.layout.setting != CURRENT.setting {
            config["layout"] = json!(self.layout.setting);
        }
        let printed = printed_plugin(&dist("plugins/k3k-etcd-member.wasm"), config);
        merge(printed, json!({"spec": {"namespaces": [self.namespace]}}))
    }

    /// The Services' etcd port leads to the first member. Every other name and port leads to k3s.
    pub fn redirects(&self, etcd: Option<&Etcd>) -> Vec<String> {
        let service = self.layout.service;
        let namespace = &self.namespace;
        let mut flags = Vec::new();
        if let Some(etcd) = etcd {
            let member = etcd.members[0].address();
            flags.push(format!(
                "--resolve={service}*.{namespace}.svc:2379={member}"
            ));
        }
        flags.push(format!("--resolve=*.*.svc={}", self.k3s.server.address));
        flags
    }

    pub async fn run(&self, plugin: &Value, etcd: Option<&Etcd>) -> Host {
        Host::start_with_roles_and_flags(&self.cluster, &[plugin], &self.redirects(etcd)).await
    }

    pub async fn wait_until_held(&self, ordinals: &[u8]) {
        for ordinal in ordinals {
            self.api(PODS).wait_for(&self.pod(*ordinal), is_held).await;
        }
    }

    /// Deletes a pod once it has the finalizer.
    pub async fn delete(&self, ordinal: u8) {
        self.wait_until_held(&[ordinal]).await;
        self.api(PODS).delete(&self.pod(ordinal)).await;
    }

    pub async fn wait_until_gone(&self, ordinal: u8) {
        self.api(PODS).wait_until_gone(&self.pod(ordinal)).await;
    }

    pub async fn delete_and_wait(&self, ordinal: u8) {
        self.delete(ordinal).await;
        self.wait_until_gone(ordinal).await;
    }

    /// Waits for an Event on the StatefulSet whose text has this part.
    pub async fn event(&self, reason: &str, part: &str) -> Value {
        eventually(async || {
            let events = self.api(EVENTS).list().await;
            let is_wanted = |event: &&Value| {
                event["reason"] == reason
                    && event["regarding"]["name"] == self.layout.set
                    && text(&event["note"]).contains(part)
            };
            let notes: Vec<_> = events.iter().map(|event| text(&event["note"])).collect();
            events
                .iter()
                .find(is_wanted)
                .cloned()
                .ok_or_else(|| format!("no {reason} with {part:?} among {notes:#?}"))
        })
        .await
    }

    /// Nothing was denied, and neither the CA's key nor the token is in the log or an Event.
    pub async fn assert_clean(&self, host: &Host) {
        assert_eq!(host.log.all(&line("call denied")), [Value::Null; 0]);
        host.assert_nothing_was_forbidden();
        let key = self.k3s.etcd_ca.key();
        let events = json!(self.api(EVENTS).list().await).to_string();
        for secret in [key.lines().nth(1).unwrap(), PASSWORD] {
            assert!(
                !host.log.mentions(secret) && !events.contains(secret),
                "a secret has leaked"
            );
        }
    }
}

pub fn is_held(pod: &Value) -> bool {
    pod["metadata"]["finalizers"]
        .as_array()
        .is_some_and(|finalizers| finalizers.contains(&json!(FINALIZER)))
}

fn labels() -> Value {
    json!({"cluster": "my-demo", "role": "server"})
}
