//! The same cluster with given certificates and with generated ones.

use super::CURRENT;
use super::client::Credentials;
use super::fixture::{Fixture, NAME, etcdctl, members};
use crate::support::kind::{CLAIMS, EVENTS, SECRETS};
use crate::support::pki::Ca;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fs;
use std::path::PathBuf;

fn decode(value: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text(value)).unwrap()).unwrap()
}

/// Gives the settled status.
async fn assert_serves_only_with_tls(fixture: &Fixture, client_secret: &str) -> Value {
    let status = fixture.settled(3, CURRENT).await;
    let client = Credentials::copy(fixture, client_secret).await;
    let ctl = async |arguments: &[&str]| client.ctl(fixture, arguments).await;
    ctl(&["put", "sent", "over TLS"]).await;
    assert_eq!(
        ctl(&["get", "sent", "--print-value-only"]).await,
        "over TLS\n"
    );
    let list = ctl(&["member", "list"]).await;
    assert_eq!(
        list.matches("https://").count(),
        6,
        "each member has a peer and a client URL: {list}"
    );

    let plain = fixture.address();
    let url = format!("https://{plain}");
    let [ca, ..] = client.flags();
    let read = ["get", "sent", &ca];
    let (anonymous, unencrypted) = tokio::join!(etcdctl(&url, &read), etcdctl(&plain, &read[..2]));
    assert!(
        anonymous.is_err() && unencrypted.is_err(),
        "{anonymous:?} {unencrypted:?}"
    );
    status
}

/// Of every host that the release has had, killed ones too.
pub fn host_logs(fixture: &Fixture) -> String {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let pods = entries("/var/log/pods".into())
        .filter(|pod| pod.to_string_lossy().contains(&fixture.release.name));
    pods.flat_map(entries)
        .flat_map(entries)
        .filter_map(|file| fs::read_to_string(file).ok())
        .collect()
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_cluster_waits_for_its_static_certificates_and_then_comes_up() {
    let fixture = Fixture::new().await;
    let given = json!({
        "member": {"peerSecret": "peer", "serverSecret": "server"},
        "operatorSecret": "etcd-client",
    });
    fixture
        .create(json!({"size": 3, "TLS": {"static": given}}))
        .await;
    fixture
        .status(|status| condition(status, "Blocked")["reason"] == "CertificatesFailed")
        .await;
    assert_eq!(fixture.pod_names().await, [""; 0]);

    let peers = Ca::new("peers");
    let clients = Ca::new("clients");
    let members = format!("*.{NAME}.{}.svc", fixture.namespace);
    let service = format!("{NAME}-client.{}.svc.cluster.local", fixture.namespace);
    for (name, ca, leaf) in [
        (
            "peer",
            &peers,
            peers.issue(&[&members, &format!("{members}.cluster.local")]),
        ),
        (
            "server",
            &clients,
            clients.issue(&[&members, &service, "localhost"]),
        ),
        ("etcd-client", &clients, clients.issue(&[])),
    ] {
        let data = json!({
            format!("{name}.crt"): leaf.certificate,
            format!("{name}.key"): leaf.key,
            format!("{name}-ca.crt"): ca.certificate(),
        });
        fixture
            .api(SECRETS)
            .create(name, json!({"stringData": data}))
            .await;
    }
    assert_serves_only_with_tls(&fixture, "etcd-client").await;

    let change = fixture
        .kubectl()
        .args([
            "patch",
            "etcd",
            NAME,
            "--type=merge",
            r#"-p={"spec":{"TLS":null}}"#,
        ])
        .output();
    assert_contains(
        &String::from_utf8_lossy(&change.unwrap().stderr),
        &["spec.TLS cannot change"],
    );
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn generated_certificates_need_no_preparation_and_their_keys_stay_in_secrets() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 3, "TLS": {"generated": true}}))
        .await;
    let status = assert_serves_only_with_tls(&fixture, &format!("{NAME}-client-tls")).await;

    let logs = host_logs(&fixture);
    assert!(
        logs.contains(&fixture.namespace),
        "the hosts' logs never mention this cluster"
    );
    let public = format!(
        "{logs}{}",
        json!([
            status,
            fixture.api(EVENTS).list().await,
            fixture.pods.list().await
        ])
    );
    let secrets = fixture.api(SECRETS).list().await;
    let entries = secrets
        .iter()
        .flat_map(|secret| secret["data"].as_object().unwrap());
    let keys = Vec::from_iter(entries.filter(|(name, _)| name.ends_with(".key")));
    assert_eq!(keys.len(), 4, "the CA's, and one for each role");
    for (name, key) in keys {
        let pem = decode(key);
        let mut forms = pem
            .lines()
            .filter(|line| line.len() == 64)
            .chain([text(key), "PRIVATE KEY"]);
        assert!(
            !forms.any(|form| public.contains(form)),
            "{name} has leaked"
        );
    }
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_cluster_deleted_in_the_foreground_returns_to_its_clients_until_the_policy_is_delete() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 3, "TLS": {"generated": true}}))
        .await;
    let before = fixture.settled(3, CURRENT).await;
    let client = Credentials::generated(&fixture).await;
    let ctl = async |arguments: &[&str]| client.ctl(&fixture, arguments).await;
    ctl(&["put", "written", "before"]).await;

    fixture.delete("foreground").await;
    fixture.create(json!({"size": 2})).await;
    fixture
        .status(|status| text(&status["reason"]).contains("it had generated TLS"))
        .await;
    assert_eq!(fixture.pod_names().await, [""; 0]);

    fixture
        .edit(json!({"TLS": {"generated": true}, "deletionPolicy": "Delete"}))
        .await;
    let after = fixture.settled(2, CURRENT).await;
    assert_eq!(after["clusterID"], before["clusterID"]);
    assert_eq!(
        ctl(&["get", "written", "--print-value-only"]).await,
        "before\n"
    );

    fixture.delete("background").await;
    fixture
        .api(SECRETS)
        .wait_until_gone(&format!("{NAME}-etcd-ca"))
        .await;
    for member in members(&before) {
        fixture.api(CLAIMS).wait_until_gone(member).await;
    }
}
