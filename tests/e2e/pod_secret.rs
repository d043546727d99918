//! The pod-secret controller, under the grants and roles that `oarlock inspect` and `rbac` print.
//!
//! It polls every five minutes, far beyond any wait here, so each repair below shows that a watch
//! works.

mod crashes;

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
struct Shop<H = Host> {
    cluster: Cluster,
    namespace: String,
    deployment: Value,
    replica_set: Value,
    host: H,
}

impl Shop<()> {
    /// With no host.
    async fn stock() -> Self {
        let cluster = Cluster::shared().await;
        let crd = std::fs::read_to_string(dist("plugins/pod-secret.crds.yaml")).unwrap();
        cluster
            .install_crd(&serde_saphyr::from_str(&crd).unwrap())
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
            json!({"metadata": {"ownerReferences": [owner(&deployment, true)]}, "spec": spec});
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

impl<H> Shop<H> {
    fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    async fn node(&self, labels: Value) -> String {
        let node = json!({"metadata": {"generateName": "till-", "labels": labels}});
        name_of(&self.cluster.global(NODES).create("", node).await).to_owned()
    }

    async fn pod(&self, name: &str, node: &str, labels: Value) -> Value {
        let metadata =
            json!({"labels": labels, "ownerReferences": [owner(&self.replica_set, true)]});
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

impl Shop {
    async fn open() -> Self {
        let Shop {
            cluster,
            namespace,
            deployment,
            replica_set,
            ..
        } = Shop::stock().await;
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

fn owner(object: &Value, controller: bool) -> Value {
    let api_version = &object["apiVersion"];
    let kind = &object["kind"];
    let uid = &object["metadata"]["uid"];
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "name": name_of(object),
        "uid": uid,
        "controller": controller,
    })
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

#[tokio::test]
async fn the_node_secret_follows_the_nodes_labels_and_is_repaired() {
    let shop = Shop::open().await;
    let node = shop
        .node(
            json!({"node.oarlock.dev/lane": "lane-0042", "custom.node.oarlock.dev/has-scale": ""}),
        )
        .await;
    let pod = shop.pod("a", &node, json!({NODE_SECRET: "node"})).await;
    let secrets = shop.api(SECRETS);
    let secret = secrets.wait_for("node", |_| true).await;
    let expected = json!({
        "NODE_NAME": node,
        "NODE_HOSTNAME": node,
        "NODE_ROLE": "touchpoint",
        "NODE_LANE": "lane-0042",
        "NODE_LABEL_HAS_SCALE": "",
    });
    assert_eq!(values(&secret), expected);
    assert_eq!(secret["type"], "Opaque");
    let owners =
        json!([{"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": pod["metadata"]["uid"]}]);
    assert_eq!(secret["metadata"]["ownerReferences"], owners);

    secrets
        .patch(
            "node",
            json!({"stringData": {"NODE_LANE": "wrong", "STRAY": "x"}}),
        )
        .await;
    secrets
        .wait_for("node", |secret| values(secret) == expected)
        .await;
    secrets.delete("node").await;
    secrets
        .wait_for("node", |secret| values(secret) == expected)
        .await;

    let labels = json!({"node.oarlock.dev/lane": null, "node.oarlock.dev/class": "kiosk"});
    shop.cluster
        .global(NODES)
        .patch(&node, json!({"metadata": {"labels": labels}}))
        .await;
    let secret = secrets
        .wait_for("node", |secret| values(secret)["NODE_CLASS"] == "kiosk")
        .await;
    assert_eq!(values(&secret).get("NODE_LANE"), None);
    shop.host.assert_no_failures();
    assert!(
        !shop.host.log.mentions("lane-0042")
            && !shop.host.log.mentions(&BASE64_STANDARD.encode("lane-0042"))
    );
}

#[tokio::test]
async fn the_user_belongs_to_the_deployment_and_is_repaired() {
    let shop = Shop::open().await;
    let node = shop.node(json!({})).await;
    shop.api(SECRETS).create("db", json!({})).await;
    shop.pod("a", &node, json!({COUCHDB_SECRET: "db", ROLE: "writer"}))
        .await;
    let user = shop.only_user().await;
    let name = name_of(&user);
    assert!(
        name.starts_with(&format!(
            "couchdb-{node}-{}-deployment-web-",
            shop.namespace
        )),
        "{name}"
    );
    let spec = json!({
        "type": "UserCredentials",
        "serverRef": {"name": format!("couchdb-{node}")},
        "user": {
            "name": name,
            "roles": ["writer"],
            "secret": {"name": "db", "namespace": shop.namespace},
        },
    });
    assert_eq!(user["spec"], spec);
    assert_eq!(
        user["metadata"]["ownerReferences"],
        json!([owner(&shop.deployment, false)])
    );

    let users = shop.api(USERS);
    users
        .patch(
            name,
            json!({"spec": {"user": {"roles": ["admin"], "secret": {"name": "other"}}}}),
        )
        .await;
    users.wait_for(name, |user| user["spec"] == spec).await;
    users.delete(name).await;
    users.wait_for(name, |user| user["spec"] == spec).await;
    shop.host.assert_no_failures();
}

#[tokio::test]
async fn an_orphaned_user_gets_no_owner_that_is_being_deleted() {
    let shop = Shop::open().await;
    let node = shop.node(json!({})).await;
    shop.pod("a", &node, json!({COUCHDB_SECRET: "db"})).await;
    let user = shop.only_user().await;
    let users = shop.api(USERS);
    // The wrong role shows when the controller has seen the change.
    let orphan = async || {
        let change =
            json!({"metadata": {"ownerReferences": null}, "spec": {"user": {"roles": ["writer"]}}});
        users.patch(name_of(&user), change).await;
        users
            .wait_for(name_of(&user), |repaired| repaired["spec"] == user["spec"])
            .await
    };
    assert_eq!(owner_names(&orphan().await), ["web"]);

    shop.api(DEPLOYMENTS)
        .patch(
            "web",
            json!({"metadata": {"finalizers": ["example.com/hold"]}}),
        )
        .await;
    shop.api(DEPLOYMENTS).delete("web").await;
    assert_eq!(owner_names(&orphan().await), [""; 0]);
    shop.host.assert_no_failures();
}

#[tokio::test]
async fn replicas_on_one_node_share_a_secret_and_a_user() {
    let shop = Shop::open().await;
    let node = shop
        .node(json!({"node-role.kubernetes.io/control-plane": ""}))
        .await;
    let labels = json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"});
    futures::future::join_all(
        ["a", "b", "c", "d", "e"].map(|name| shop.pod(name, &node, labels.clone())),
    )
    .await;
    let secret = shop
        .api(SECRETS)
        .wait_for("node", |secret| owner_names(secret).len() == 5)
        .await;
    assert_eq!(values(&secret)["NODE_ROLE"], "controlplane");
    assert_eq!(
        shop.only_user().await["spec"]["serverRef"]["name"],
        "couchdb"
    );
    shop.host.assert_no_failures();
}

#[tokio::test]
async fn the_first_live_claim_holds_until_its_pod_terminates() {
    let shop = Shop::open().await;
    let first = shop.node(json!({})).await;
    let second = shop.node(json!({})).await;
    shop.pod(
        "a",
        &first,
        json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"}),
    )
    .await;
    let secret = shop.api(SECRETS).wait_for("node", |_| true).await;
    let user = shop.only_user().await;

    shop.pod("b", &second, json!({NODE_SECRET: "node"})).await;
    shop.pod("c", &first, json!({COUCHDB_SECRET: "other"}))
        .await;
    assert!(shop.warning("b", "SecretConflict").await.contains("pod a"));
    assert!(shop.warning("c", "UserConflict").await.contains("Pod a"));
    assert_eq!(
        (shop.api(SECRETS).get("node").await, &shop.only_user().await),
        (Some(secret), &user)
    );

    // With no kubelet, the pod stays, terminating.
    shop.api(PODS).delete("a").await;
    let secret = shop
        .api(SECRETS)
        .wait_for("node", |secret| values(secret)["NODE_NAME"] == second)
        .await;
    assert_eq!(owner_names(&secret), ["b"]);
    shop.api(USERS)
        .wait_for(name_of(&user), |user| {
            user["spec"]["user"]["secret"]["name"] == "other"
        })
        .await;
    shop.host.assert_no_failures();
}

#[tokio::test]
async fn an_unmanaged_secret_is_untouched_until_it_is_handed_over() {
    let shop = Shop::open().await;
    let secrets = shop.api(SECRETS);
    let original = secrets
        .create("tls", json!({"stringData": {"key": "not-for-plugins"}}))
        .await;
    let node = shop.node(json!({})).await;
    shop.pod("a", &node, json!({NODE_SECRET: "tls"})).await;
    shop.warning("a", "SecretNotManaged").await;
    assert_eq!(secrets.get("tls").await, Some(original));

    secrets
        .patch(
            "tls",
            json!({"metadata": {"labels": {"injector.oarlock.dev/managed": "true"}}}),
        )
        .await;
    let secret = secrets
        .wait_for("tls", |secret| values(secret)["NODE_NAME"] == node)
        .await;
    assert_eq!(values(&secret).get("key"), None);
}

#[tokio::test]
async fn bad_requests_get_warnings_and_nothing_is_written() {
    let shop = Shop::open().await;
    let node = shop
        .node(json!({"custom.node.oarlock.dev/a-b": "1", "custom.node.oarlock.dev/a.b": "2"}))
        .await;
    shop.pod("name", &node, json!({NODE_SECRET: "Not_A_Name"}))
        .await;
    shop.pod("data", &node, json!({NODE_SECRET: "node"})).await;
    shop.pod("role", &node, json!({COUCHDB_SECRET: "db", ROLE: "admin"}))
        .await;
    let spec = json!({"nodeName": node, "containers": containers()});
    shop.api(PODS)
        .create(
            "bare",
            json!({"metadata": {"labels": {COUCHDB_SECRET: "db"}}, "spec": spec}),
        )
        .await;
    for (pod, reason, cause) in [
        ("name", "InvalidSecretName", "Not_A_Name"),
        ("data", "InvalidNodeData", "NODE_LABEL_A_B"),
        ("role", "InvalidRole", "admin"),
        ("bare", "UnsupportedOwner", "no controller"),
    ] {
        assert!(shop.warning(pod, reason).await.contains(cause), "{reason}");
    }
    assert_eq!(
        (shop.api(SECRETS).list().await, shop.api(USERS).list().await),
        (vec![], vec![])
    );
    shop.host.assert_no_failures();
}

#[tokio::test]
async fn a_pod_is_served_once_its_node_appears() {
    let shop = Shop::open().await;
    let node = format!("late-{}", shop.namespace);
    shop.pod("a", &node, json!({NODE_SECRET: "node"})).await;
    shop.warning("a", "NodeUnreadable").await;
    shop.cluster.global(NODES).create(&node, json!({})).await;
    shop.api(SECRETS)
        .wait_for("node", |secret| values(secret)["NODE_NAME"] == node)
        .await;
}

#[tokio::test]
async fn a_rejected_write_is_reported_without_the_secrets_values() {
    let shop = Shop::open().await;
    let node = shop
        .node(json!({"node.oarlock.dev/lane": "lane-0042"}))
        .await;
    let metadata = json!({"labels": {"injector.oarlock.dev/managed": "true"}});
    shop.api(SECRETS)
        .create("node", json!({"metadata": metadata, "immutable": true}))
        .await;
    shop.pod(
        "a",
        &node,
        json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"}),
    )
    .await;
    assert!(shop.warning("a", "SecretFailed").await.contains("Invalid"));
    shop.host
        .log
        .wait_for(&line("reconcile failed").containing("error", "cannot write Secret node"))
        .await;
    assert!(
        !shop.host.log.mentions("lane-0042")
            && !shop.host.log.mentions(&BASE64_STANDARD.encode("lane-0042"))
    );
    shop.only_user().await;
}

#[tokio::test]
async fn what_is_already_right_is_not_written_again() {
    let mut shop = Shop::open().await;
    let node = shop
        .node(json!({"custom.node.oarlock.dev/empty": ""}))
        .await;
    shop.pod(
        "a",
        &node,
        json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"}),
    )
    .await;
    shop.api(SECRETS).wait_for("node", |_| true).await;
    shop.only_user().await;
    shop.host.log.wait_for_many(2, &line("write sent")).await;

    shop.host = Host::start_with_roles(&shop.cluster, &[&controller(&shop.namespace)]).await;
    shop.host
        .log
        .wait_for(&line("reconcile finished").object(&shop.namespace, "a"))
        .await;
    assert_eq!(shop.host.log.all(&line("write sent")), [Value::Null; 0]);
    shop.host.assert_no_failures();
}
