//! Calls to k3s: the CA from its bootstrap endpoint, and the question about its datastore.

use super::fixture::{CURRENT, FINALIZER, Fixture};
use super::k3s::PASSWORD;
use crate::support::kind::{PODS, SECRETS};
use crate::support::pki::Ca;
use crate::support::*;

const BOOTSTRAP: &str = "/v1-k3s/server-bootstrap";

fn from_endpoint(trust: Value) -> Value {
    json!({"caSources": ["endpoint"], "k3s": {"trust": trust}})
}

async fn put_k10_token(fixture: &Fixture, ca: &Ca) {
    let hash = sha256(ca.certificate());
    fixture
        .put_secret(
            "k3k-my-demo-token",
            "token",
            &format!("K10{hash}::server:{PASSWORD}"),
        )
        .await;
}

#[tokio::test]
async fn the_token_is_sent_only_once_the_server_matches_the_known_ca() {
    let fixture = Fixture::shared(CURRENT).await;
    fixture.api(SECRETS).delete("k3k-my-demo-bootstrap").await;
    fixture
        .put_secret("my-demo-ca", "ca.crt", &Ca::new("another").certificate())
        .await;
    let mut etcd = fixture.start_servers(&[0, 1, 2]).await;
    let trust = json!({"secret": {"name": "{cluster}-ca", "key": "ca.crt"}});
    let host = fixture
        .run(&fixture.plugin(from_endpoint(trust)), Some(&etcd))
        .await;

    etcd.members[1].stop();
    fixture.delete(1).await;
    fixture.event("RemovalBlocked", "certificate").await;
    assert_eq!(fixture.k3s.paths(), [""; 0]);

    fixture
        .put_secret("my-demo-ca", "ca.crt", &fixture.k3s.server_ca.certificate())
        .await;
    fixture.wait_until_gone(1).await;
    fixture.assert_members(&etcd, &[0, 2]).await;
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn a_k10_token_pins_the_server_and_only_its_password_is_sent() {
    let fixture = Fixture::shared(CURRENT).await;
    put_k10_token(&fixture, &Ca::new("another")).await;
    let mut etcd = fixture.start_servers(&[0, 1, 2]).await;
    let host = fixture
        .run(
            &fixture.plugin(from_endpoint(json!("tokenHash"))),
            Some(&etcd),
        )
        .await;

    etcd.members[1].stop();
    fixture.delete(1).await;
    fixture
        .event("RemovalBlocked", "does not match the hash")
        .await;
    assert!(
        fixture
            .k3s
            .server
            .requests()
            .iter()
            .all(|request| !request.headers().contains_key("authorization"))
    );

    put_k10_token(&fixture, &fixture.k3s.server_ca).await;
    fixture.wait_until_gone(1).await;
    fixture.assert_members(&etcd, &[0, 2]).await;
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn unverified_tls_needs_its_own_grant_and_an_error_reply_is_reported() {
    let fixture = Fixture::shared(CURRENT).await;
    fixture
        .put_secret("k3k-my-demo-token", "token", "wrong")
        .await;
    fixture.create_pods(&[0, 1]).await;
    let granted = fixture
        .plugin(json!({"caSources": ["secret", "endpoint"], "k3s": {"trust": "unverified"}}));
    fixture.api(SECRETS).delete("k3k-my-demo-bootstrap").await;
    let mut narrowed = granted.clone();
    narrowed["spec"]["grants"]["http"][0]["unverifiedTls"] = json!(false);
    let host = fixture.run(&narrowed, None).await;

    fixture.delete(1).await;
    fixture.event("RemovalBlocked", "unverifiedTls").await;
    assert_eq!(fixture.k3s.server.connections(), 0);

    host.folder.put(&granted);
    fixture.event("RemovalBlocked", "answered 401").await;
    assert_eq!(fixture.k3s.paths()[0], BOOTSTRAP);
}

#[tokio::test]
async fn with_an_external_datastore_no_pod_is_held() {
    let fixture = Fixture::shared(CURRENT).await;
    fixture.create_pods(&[0, 1]).await;
    fixture
        .api(PODS)
        .patch(
            &fixture.pod(1),
            json!({"metadata": {"finalizers": [FINALIZER]}}),
        )
        .await;
    fixture.delete(1).await;
    let host = fixture
        .run(
            &fixture.plugin(json!({"k3s": {"askAboutDatastore": true}})),
            None,
        )
        .await;

    fixture.wait_until_gone(1).await;
    assert_eq!(
        fixture.api(PODS).get(&fixture.pod(0)).await.unwrap()["metadata"]["finalizers"],
        Value::Null
    );
    assert_eq!(fixture.k3s.paths()[0], "/v1-k3s/config");
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn without_the_optional_http_grants_pods_are_still_held_and_released() {
    let fixture = Fixture::shared(CURRENT).await;
    fixture.create_pods(&[0]).await;
    let mut plugin = fixture
        .plugin(json!({"caSources": ["secret", "endpoint"], "k3s": {"askAboutDatastore": true}}));
    plugin["spec"]["grants"]["http"] = json!([]);
    let host = fixture.run(&plugin, None).await;

    fixture.delete_and_wait(0).await;
    host.log.wait_for(&line("call denied")).await;
    assert_eq!(fixture.k3s.server.connections(), 0);
}
