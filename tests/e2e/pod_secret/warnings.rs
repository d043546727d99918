//! Requests that cannot be served, or not yet.

use super::*;

#[tokio::test]
async fn the_first_live_claim_holds_until_its_pod_terminates() {
    let fixture = Fixture::open().await;
    let first = fixture.node(json!({})).await;
    let second = fixture.node(json!({})).await;
    fixture
        .pod(
            "a",
            &first,
            json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"}),
        )
        .await;
    let secret = fixture.api(SECRETS).wait_for("node", |_| true).await;
    let user = fixture.only_user().await;

    fixture
        .pod("b", &second, json!({NODE_SECRET: "node"}))
        .await;
    fixture
        .pod("c", &first, json!({COUCHDB_SECRET: "other"}))
        .await;
    assert!(
        fixture
            .warning("b", "SecretConflict")
            .await
            .contains("pod a")
    );
    assert!(fixture.warning("c", "UserConflict").await.contains("Pod a"));
    assert_eq!(
        (
            fixture.api(SECRETS).get("node").await,
            &fixture.only_user().await
        ),
        (Some(secret), &user)
    );

    // With no kubelet, the pod stays, terminating.
    fixture.api(PODS).delete("a").await;
    let secret = fixture
        .api(SECRETS)
        .wait_for("node", |secret| values(secret)["NODE_NAME"] == second)
        .await;
    assert_eq!(owner_names(&secret), ["b"]);
    fixture
        .api(USERS)
        .wait_for(name_of(&user), |user| {
            user["spec"]["user"]["secret"]["name"] == "other"
        })
        .await;
    fixture.host.assert_no_failures();
}

#[tokio::test]
async fn an_unmanaged_secret_is_untouched_until_it_is_handed_over() {
    let fixture = Fixture::open().await;
    let secrets = fixture.api(SECRETS);
    let original = secrets
        .create("tls", json!({"stringData": {"key": "not-for-plugins"}}))
        .await;
    let node = fixture.node(json!({})).await;
    fixture.pod("a", &node, json!({NODE_SECRET: "tls"})).await;
    fixture.warning("a", "SecretNotManaged").await;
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
    let fixture = Fixture::open().await;
    let node = fixture
        .node(json!({"custom.node.oarlock.dev/a-b": "1", "custom.node.oarlock.dev/a.b": "2"}))
        .await;
    fixture
        .pod("name", &node, json!({NODE_SECRET: "Not_A_Name"}))
        .await;
    fixture
        .pod("data", &node, json!({NODE_SECRET: "node"}))
        .await;
    fixture
        .pod("role", &node, json!({COUCHDB_SECRET: "db", ROLE: "admin"}))
        .await;
    let spec = json!({"nodeName": node, "containers": containers()});
    fixture
        .api(PODS)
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
        assert!(
            fixture.warning(pod, reason).await.contains(cause),
            "{reason}"
        );
    }
    assert_eq!(
        (
            fixture.api(SECRETS).list().await,
            fixture.api(USERS).list().await
        ),
        (vec![], vec![])
    );
    fixture.host.assert_no_failures();
}

#[tokio::test]
async fn a_pod_is_served_once_its_node_appears() {
    let fixture = Fixture::open().await;
    let node = format!("late-{}", fixture.namespace);
    fixture.pod("a", &node, json!({NODE_SECRET: "node"})).await;
    fixture.warning("a", "NodeUnreadable").await;
    fixture.cluster.global(NODES).create(&node, json!({})).await;
    fixture
        .api(SECRETS)
        .wait_for("node", |secret| values(secret)["NODE_NAME"] == node)
        .await;
}

#[tokio::test]
async fn a_rejected_write_is_reported_without_the_secrets_values() {
    let fixture = Fixture::open().await;
    let node = fixture
        .node(json!({"node.oarlock.dev/lane": "lane-0042"}))
        .await;
    let metadata = json!({"labels": {"injector.oarlock.dev/managed": "true"}});
    fixture
        .api(SECRETS)
        .create("node", json!({"metadata": metadata, "immutable": true}))
        .await;
    fixture
        .pod(
            "a",
            &node,
            json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"}),
        )
        .await;
    assert!(
        fixture
            .warning("a", "SecretFailed")
            .await
            .contains("Invalid")
    );
    fixture
        .host
        .log
        .wait_for(&line("reconcile failed").containing("error", "cannot write Secret node"))
        .await;
    assert!(
        !fixture.host.log.mentions("lane-0042")
            && !fixture
                .host
                .log
                .mentions(&BASE64_STANDARD.encode("lane-0042"))
    );
    fixture.only_user().await;
}
