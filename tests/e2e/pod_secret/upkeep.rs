//! Making, sharing and repairing Secrets and users.

use super::*;

#[tokio::test]
async fn the_node_secret_follows_the_nodes_labels_and_is_repaired() {
    let fixture = Fixture::open().await;
    let node = fixture
        .node(
            json!({"node.oarlock.dev/lane": "lane-0042", "custom.node.oarlock.dev/has-scale": ""}),
        )
        .await;
    let pod = fixture.pod("a", &node, json!({NODE_SECRET: "node"})).await;
    let secrets = fixture.api(SECRETS);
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
    fixture
        .cluster
        .global(NODES)
        .patch(&node, json!({"metadata": {"labels": labels}}))
        .await;
    let secret = secrets
        .wait_for("node", |secret| values(secret)["NODE_CLASS"] == "kiosk")
        .await;
    assert_eq!(values(&secret).get("NODE_LANE"), None);
    fixture.host.assert_no_failures();
    assert!(
        !fixture.host.log.mentions("lane-0042")
            && !fixture
                .host
                .log
                .mentions(&BASE64_STANDARD.encode("lane-0042"))
    );
}

#[tokio::test]
async fn the_user_belongs_to_the_deployment_and_is_repaired() {
    let fixture = Fixture::open().await;
    let node = fixture.node(json!({})).await;
    fixture.api(SECRETS).create("db", json!({})).await;
    fixture
        .pod("a", &node, json!({COUCHDB_SECRET: "db", ROLE: "writer"}))
        .await;
    let user = fixture.only_user().await;
    let name = name_of(&user);
    assert!(
        name.starts_with(&format!(
            "couchdb-{node}-{}-deployment-web-",
            fixture.namespace
        )),
        "{name}"
    );
    let spec = json!({
        "type": "UserCredentials",
        "serverRef": {"name": format!("couchdb-{node}")},
        "user": {
            "name": name,
            "roles": ["writer"],
            "secret": {"name": "db", "namespace": fixture.namespace},
        },
    });
    assert_eq!(user["spec"], spec);
    assert_eq!(
        user["metadata"]["ownerReferences"],
        owned_by(&fixture.deployment)
    );

    let users = fixture.api(USERS);
    users
        .patch(
            name,
            json!({"spec": {"user": {"roles": ["admin"], "secret": {"name": "other"}}}}),
        )
        .await;
    users.wait_for(name, |user| user["spec"] == spec).await;
    users.delete(name).await;
    users.wait_for(name, |user| user["spec"] == spec).await;
    fixture.host.assert_no_failures();
}

#[tokio::test]
async fn an_orphaned_user_gets_no_owner_that_is_being_deleted() {
    let fixture = Fixture::open().await;
    let node = fixture.node(json!({})).await;
    fixture.pod("a", &node, json!({COUCHDB_SECRET: "db"})).await;
    let user = fixture.only_user().await;
    let users = fixture.api(USERS);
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

    fixture
        .api(DEPLOYMENTS)
        .patch(
            "web",
            json!({"metadata": {"finalizers": ["example.com/hold"]}}),
        )
        .await;
    fixture.api(DEPLOYMENTS).delete("web").await;
    assert_eq!(owner_names(&orphan().await), [""; 0]);
    fixture.host.assert_no_failures();
}

#[tokio::test]
async fn replicas_on_one_node_share_a_secret_and_a_user() {
    let fixture = Fixture::open().await;
    let node = fixture
        .node(json!({"node-role.kubernetes.io/control-plane": ""}))
        .await;
    let labels = json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"});
    futures::future::join_all(
        ["a", "b", "c", "d", "e"].map(|name| fixture.pod(name, &node, labels.clone())),
    )
    .await;
    let secret = fixture
        .api(SECRETS)
        .wait_for("node", |secret| owner_names(secret).len() == 5)
        .await;
    assert_eq!(values(&secret)["NODE_ROLE"], "controlplane");
    assert_eq!(
        fixture.only_user().await["spec"]["serverRef"]["name"],
        "couchdb"
    );
    fixture.host.assert_no_failures();
}

#[tokio::test]
async fn what_is_already_right_is_not_written_again() {
    let mut fixture = Fixture::open().await;
    let node = fixture
        .node(json!({"custom.node.oarlock.dev/empty": ""}))
        .await;
    fixture
        .pod(
            "a",
            &node,
            json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"}),
        )
        .await;
    fixture.api(SECRETS).wait_for("node", |_| true).await;
    fixture.only_user().await;
    fixture.host.log.wait_for_many(2, &line("write sent")).await;

    fixture.host =
        Host::start_with_roles(&fixture.cluster, &[&controller(&fixture.namespace)]).await;
    fixture
        .host
        .log
        .wait_for(&line("reconcile finished").object(&fixture.namespace, "a"))
        .await;
    assert_eq!(fixture.host.log.all(&line("write sent")), [Value::Null; 0]);
    fixture.host.assert_no_failures();
}
