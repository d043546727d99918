//! The pod-secret controller, under the grants and roles that `oarlock inspect` and `rbac` print.
//!
//! It polls every five minutes, far beyond any wait here, so each repair shows that a watch
//! works.

mod crashes;
mod upkeep;
mod warnings;

use crate::support::kind::{DEPLOYMENTS, EVENTS, PODS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};

const NODES: Kind = Kind::new("v1", "Node", "nodes");
const REPLICA_SETS: Kind = Kind::new("apps/v1", "ReplicaSet", "replicasets");
const USERS: Kind = Kind::new(
    "datasync.oarlock.dev/v1alpha1",
    "CouchDBUser",
    "couchdbusers",
);
const NODE_SECRET: &str = "injector.oarlock.dev/node-secret";
const COUCHDB_SECRET: &str = "injector.oarlock.dev/couchdb-secret";
const ROLE: &str = "injector.oarlock.dev/couchdb-role";

/// A namespace with Deployment `web` and its ReplicaSet, and a host that serves it.
struct Fixture<H = Host> {
    cluster: Cluster,
    namespace: String,
    deployment: Value,
    replica_set: Value,
    host: H,
}

impl Fixture<()> {
    async fn without_host() -> Self {
        let cluster = Cluster::shared().await;
        cluster
            .install_crd(&read_yaml(&dist("plugins/pod-secret.crds.yaml")))
            .await;
        let namespace = cluster.namespace().await;
        cluster
            .api(SERVICE_ACCOUNTS, &namespace)
            .create("default", json!({}))
            .await;

        let labels = json!({"app": "web"});
        let template =
            json!({"metadata": {"labels": labels}, "spec": {"containers": containers()}});
        let spec = json!({"selector": {"matchLabels": labels}, "template": template});
        let deployment = cluster
            .api(DEPLOYMENTS, &namespace)
            .create("web", json!({"spec": spec}))
            .await;
        let replica_set =
            json!({"metadata": {"ownerReferences": controlled_by(&deployment)}, "spec": spec});
        let replica_set = cluster
            .api(REPLICA_SETS, &namespace)
            .create("web-1", replica_set)
            .await;

        Self {
            cluster,
            namespace,
            deployment,
            replica_set,
            host: (),
        }
    }
}

impl<H> Fixture<H> {
    fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    async fn node(&self, labels: Value) -> String {
        let node = json!({"metadata": {"generateName": "till-", "labels": labels}});
        name_of(&self.cluster.global(NODES).create("", node).await).to_owned()
    }

    async fn pod(&self, name: &str, node: &str, labels: Value) -> Value {
        let metadata =
            json!({"labels": labels, "ownerReferences": controlled_by(&self.replica_set)});
        let spec = json!({"nodeName": node, "containers": containers()});
        self.api(PODS)
            .create(name, json!({"metadata": metadata, "spec": spec}))
            .await
    }

    async fn only_user(&self) -> Value {
        eventually(async || match self.api(USERS).list().await.as_slice() {
            [user] => Ok(user.clone()),
            users => Err(format!("the users are {users:?}")),
        })
        .await
    }

    /// The text of a Warning on a pod.
    async fn warning(&self, pod: &str, reason: &str) -> String {
        eventually(async || {
            let events = self.api(EVENTS).list().await;
            let is_wanted = |event: &&Value| {
                event["type"] == "Warning"
                    && event["reason"] == reason
                    && event["regarding"]["name"] == pod
            };
            let note = events
                .iter()
                .find(is_wanted)
                .map(|event| text(&event["note"]).to_owned());
            note.ok_or_else(|| format!("no {reason} on {pod} among {events:?}"))
        })
        .await
    }
}

impl Fixture {
    async fn open() -> Self {
        let Fixture {
            cluster,
            namespace,
            deployment,
            replica_set,
            ..
        } = Fixture::without_host().await;
        let host = Host::start_with_roles(&cluster, &[&controller(&namespace)]).await;
        Self {
            cluster,
            namespace,
            deployment,
            replica_set,
            host,
        }
    }
}

fn controller(namespace: &str) -> Value {
    merge(
        printed_plugin(&dist("plugins/pod-secret.wasm"), json!({})),
        json!({"spec": {"namespaces": [namespace]}}),
    )
}

fn containers() -> Value {
    json!([{"name": "web", "image": "web"}])
}

fn owner_names(object: &Value) -> Vec<&str> {
    let owners = object["metadata"]["ownerReferences"].as_array();
    owners
        .into_iter()
        .flatten()
        .map(|owner| text(&owner["name"]))
        .collect()
}

fn values(secret: &Value) -> Value {
    let decode = |value| String::from_utf8(BASE64_STANDARD.decode(text(value)).unwrap()).unwrap();
    secret["data"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), decode(value)))
        .collect()
}
