//! Calls to k3s: the CA from its bootstrap endpoint, and the question about its datastore.

use super::k3s::PASSWORD;
use super::site::{CURRENT, FINALIZER, Site};
use crate::support::kind::{PODS, SECRETS};
use crate::support::pki::Ca;
use crate::support::*;

const BOOTSTRAP: &str = "/v1-k3s/server-bootstrap";

fn from_endpoint(trust: Value) -> Value {
    json!({"caSources": ["endpoint"], "k3s": {"trust": trust}})
}

async fn put_k10_token(site: &Site, ca: &Ca) {
    let hash = sha256(ca.certificate());
    site.put_secret(
        "k3k-my-demo-token",
        "token",
        &format!("K10{hash}::server:{PASSWORD}"),
    )
    .await;
}

#[tokio::test]
async fn the_token_is_sent_only_once_the_server_matches_the_known_ca() {
    let site = Site::shared(CURRENT).await;
    site.api(SECRETS).delete("k3k-my-demo-bootstrap").await;
    site.put_secret("my-demo-ca", "ca.crt", &Ca::new("another").certificate())
        .await;
    let mut etcd = site.start_servers(&[0, 1, 2]).await;
    let trust = json!({"secret": {"name": "{cluster}-ca", "key": "ca.crt"}});
    let host = site
        .run(&site.plugin(from_endpoint(trust)), Some(&etcd))
        .await;

    etcd.members[1].stop();
    site.delete(1).await;
    site.event("RemovalBlocked", "certificate").await;
    assert_eq!(site.k3s.paths(), [""; 0]);

    site.put_secret("my-demo-ca", "ca.crt", &site.k3s.server_ca.certificate())
        .await;
    site.wait_until_gone(1).await;
    site.assert_members(&etcd, &[0, 2]).await;
    site.assert_clean(&host).await;
}

#[tokio::test]
async fn a_k10_token_pins_the_server_and_only_its_password_is_sent() {
    let site = Site::shared(CURRENT).await;
    put_k10_token(&site, &Ca::new("another")).await;
    let mut etcd = site.start_servers(&[0, 1, 2]).await;
    let host = site
        .run(&site.plugin(from_endpoint(json!("tokenHash"))), Some(&etcd))
        .await;

    etcd.members[1].stop();
    site.delete(1).await;
    site.event("RemovalBlocked", "does not match the hash")
        .await;
    assert!(
        site.k3s
            .server
            .requests()
            .iter()
            .all(|request| !request.headers().contains_key("authorization"))
    );

    put_k10_token(&site, &site.k3s.server_ca).await;
    site.wait_until_gone(1).await;
    site.assert_members(&etcd, &[0, 2]).await;
    site.assert_clean(&host).await;
}

#[tokio::test]
async fn unverified_tls_needs_its_own_grant_and_an_error_reply_is_reported() {
    let site = Site::shared(CURRENT).await;
    site.put_secret("k3k-my-demo-token", "token", "wrong").await;
    site.create_pods(&[0, 1]).await;
    let granted =
        site.plugin(json!({"caSources": ["secret", "endpoint"], "k3s": {"trust": "unverified"}}));
    site.api(SECRETS).delete("k3k-my-demo-bootstrap").await;
    let mut narrowed = granted.clone();
    narrowed["spec"]["grants"]["http"][0]["unverifiedTls"] = json!(false);
    let host = site.run(&narrowed, None).await;

    site.delete(1).await;
    site.event("RemovalBlocked", "unverifiedTls").await;
    assert_eq!(site.k3s.server.connections(), 0);

    host.folder.put(&granted);
    site.event("RemovalBlocked", "answered 401").await;
    assert_eq!(site.k3s.paths()[0], BOOTSTRAP);
}

#[tokio::test]
async fn with_an_external_datastore_no_pod_is_held() {
    let site = Site::shared(CURRENT).await;
    site.create_pods(&[0, 1]).await;
    site.api(PODS)
        .patch(
            &site.pod(1),
            json!({"metadata": {"finalizers": [FINALIZER]}}),
        )
        .await;
    site.delete(1).await;
    let host = site
        .run(
            &site.plugin(json!({"k3s": {"askAboutDatastore": true}})),
            None,
        )
        .await;

    site.wait_until_gone(1).await;
    assert_eq!(
        site.api(PODS).get(&site.pod(0)).await.unwrap()["metadata"]["finalizers"],
        Value::Null
    );
    assert_eq!(site.k3s.paths()[0], "/v1-k3s/config");
    site.assert_clean(&host).await;
}

#[tokio::test]
async fn without_the_optional_http_grants_pods_are_still_held_and_released() {
    let site = Site::shared(CURRENT).await;
    site.create_pods(&[0]).await;
    let mut plugin = site
        .plugin(json!({"caSources": ["secret", "endpoint"], "k3s": {"askAboutDatastore": true}}));
    plugin["spec"]["grants"]["http"] = json!([]);
    let host = site.run(&plugin, None).await;

    site.delete_and_wait(0).await;
    host.log.wait_for(&line("call denied")).await;
    assert_eq!(site.k3s.server.connections(), 0);
}
