//! What starts a re-bootstrap, and what does not.

use super::*;
use crate::support::pki::Ca;
use std::time::{Duration, UNIX_EPOCH};

#[tokio::test]
async fn a_changed_server_proxy_or_authority_starts_one() {
    let (spoke, host) = start(json!({})).await;
    let server = kubeconfig("https://new-hub");
    let proxy = server.replace("    server:", "    proxy-url: http://proxy\n    server:");
    let authority = proxy.replace("Y2E=", "bmV3");
    for (changed, field) in [
        (server, "server"),
        (proxy, "proxy-url"),
        (authority, "certificate-authority-data"),
    ] {
        spoke.set(BOOTSTRAP, "kubeconfig", &changed).await;
        spoke.expect_rebootstrap(field).await;
        spoke.event("Normal", "KlusterletRebootstrap", field).await;
        spoke.register(&changed).await;
        spoke.wait_until_seen(&host).await;
        assert_eq!(spoke.condition().await["status"], "False");
    }
    spoke
        .event("Normal", "KlusterletRebootstrap", "Deleted Secret")
        .await;
    spoke
        .event("Normal", "KlusterletRebootstrap", "completed")
        .await;
    assert_clean(&host);
}

#[tokio::test]
async fn it_starts_when_the_first_certificate_expires() {
    let (spoke, host) = start(json!({})).await;
    let not_after = Duration::from_secs(UNIX_EPOCH.elapsed().unwrap().as_secs() + 3);
    let mut params = rcgen::CertificateParams::default();
    params.not_after = rcgen::date_time_ymd(1970, 1, 1) + not_after;
    let brief = params
        .self_signed(&rcgen::KeyPair::generate().unwrap())
        .unwrap()
        .pem();
    spoke
        .set(HUB, "tls.crt", &(Ca::new("lasting").certificate() + &brief))
        .await;

    spoke.wait_for_condition("True").await;
    assert!(
        UNIX_EPOCH.elapsed().unwrap() > not_after,
        "it started while the certificate was valid"
    );
    spoke.expect_rebootstrap("expired").await;
    assert_clean(&host);
}

#[tokio::test]
async fn a_new_token_or_another_spelling_of_the_same_hub_starts_nothing() {
    let (spoke, host) = start(json!({})).await;
    let yaml = kubeconfig("https://hub");
    let json = format!("{:#}", serde_saphyr::from_str::<Value>(&yaml).unwrap());
    let several = yaml
        .replace(
            "contexts:\n",
            "contexts:\n- {name: other, context: {cluster: other}}\n",
        )
        .replace(
            "clusters:\n",
            "clusters:\n- {name: other, cluster: {server: 'https://other'}}\n",
        );
    for same in [
        yaml.replace(TOKEN, "new"),
        json.clone(),
        yaml.replace('\n', "\r\n"),
        several.clone(),
    ] {
        spoke.set(BOOTSTRAP, "kubeconfig", &same).await;
        spoke.wait_until_seen(&host).await;
        assert_eq!(spoke.condition().await, Value::Null, "{same}");
    }

    // Each spelling was understood, not just refused.
    for other in [
        json.replace("//hub", "//json"),
        kubeconfig("https://crlf").replace('\n', "\r\n"),
        several.replace("current-context: default-context", "current-context: other"),
    ] {
        spoke.set(BOOTSTRAP, "kubeconfig", &other).await;
        spoke.expect_rebootstrap("server").await;
        spoke.register(&other).await;
        spoke.wait_until_seen(&host).await;
    }
    assert_clean(&host);
}

#[tokio::test]
async fn a_broken_secret_gives_a_warning_that_names_it_and_quotes_nothing() {
    let (spoke, host) = start(json!({})).await;
    let good = kubeconfig("https://hub");
    let broken = format!("users: {TOKEN}");
    for (secret, key, reason) in [
        (BOOTSTRAP, "kubeconfig", "BadBootstrapSecret"),
        (HUB, "kubeconfig", "BadHubKubeConfigSecret"),
        (HUB, "tls.crt", "BadHubKubeConfigSecret"),
    ] {
        spoke.set(secret, key, &broken).await;
        let note = spoke
            .event(
                "Warning",
                reason,
                &format!("{key} in Secret {}/{secret} ", spoke.namespace),
            )
            .await;
        assert!(!note.contains(TOKEN), "{note}");
        spoke.set(secret, key, &good).await;
    }
    assert_eq!(spoke.condition().await, Value::Null);
    assert_clean(&host);
}

#[tokio::test]
async fn correcting_a_bad_first_bootstrap_secret_restarts_the_agent() {
    let (spoke, host) = start(json!({})).await;
    spoke
        .set(
            BOOTSTRAP,
            "kubeconfig",
            &kubeconfig("https://hub").replace(TOKEN, "wrong"),
        )
        .await;
    spoke.secrets.delete(HUB).await;
    spoke.wait_until_seen(&host).await;
    assert_eq!(spoke.condition().await, Value::Null);

    spoke
        .set(BOOTSTRAP, "kubeconfig", &kubeconfig("https://hub"))
        .await;
    spoke
        .expect_rebootstrap("before the agent registered")
        .await;
    assert_clean(&host);
}

#[tokio::test]
async fn every_klusterlet_of_a_namespace_hears_of_a_change() {
    let (first, host) = start(json!({})).await;
    let name = format!("{}-b", first.name);
    let spec = json!({"namespace": first.namespace});
    let second = Spoke::create(
        &Cluster::shared().await,
        &name,
        spec,
        &first.namespace,
        &["registration-agent"],
    )
    .await;
    first.wait_until_seen(&host).await;
    second.wait_until_seen(&host).await;

    first.move_hub().await;
    first.wait_for_condition("True").await;
    second.wait_for_condition("True").await;
    assert_clean(&host);
}

#[tokio::test]
async fn a_klusterlet_that_is_being_deleted_or_is_gone_causes_no_work_and_no_error() {
    let (spoke, mut host) = start(json!({})).await;
    spoke
        .klusterlets
        .patch(
            &spoke.name,
            json!({"metadata": {"finalizers": ["example.com/hold"]}}),
        )
        .await;
    spoke.klusterlets.delete(&spoke.name).await;
    spoke.move_hub().await;
    spoke.wait_until_seen(&host).await;
    assert_eq!(spoke.condition().await, Value::Null);

    spoke
        .klusterlets
        .patch(&spoke.name, json!({"metadata": {"finalizers": null}}))
        .await;
    spoke.klusterlets.wait_until_gone(&spoke.name).await;
    host.terminate();
    host.exit_status().await;
    assert!(spoke.is_registered().await);
    assert_clean(&host);
}
