//! The CA changes, and no write fails.

use super::rig::*;
use crate::support::kind::SECRETS;
use crate::support::pki::Ca;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;

const EXPIRY: &str = "oarlock_webhook_certificate_expiry_timestamp_seconds";

fn own_secret(fixture: &Fixture) -> (Api, String) {
    let secrets = fixture.cluster.api(SECRETS, &fixture.name);
    (secrets, format!("oarlock-webhook-ca-{}", fixture.name))
}

async fn own_ca(fixture: &Fixture) -> Vec<CertificateDer<'static>> {
    let (secrets, name) = own_secret(fixture);
    let secret = secrets.get(&name).await.unwrap();
    let pem = BASE64_STANDARD.decode(text(&secret["data"]["tls.crt"]));
    certificates(&pem.unwrap())
}

/// Waits until the old CA has left the bundle, and gives the new bundle.
///
/// The API server keeps its connections, so writes alone might not notice a certificate that comes
/// before its CA. A new connection does.
async fn rotation(
    fixture: &Fixture,
    hosts: &[&Host],
    old: &[CertificateDer<'static>],
) -> Vec<CertificateDer<'static>> {
    patiently(async || {
        let bundle = fixture.bundle().await;
        for host in hosts {
            let connection = Connection::open(host, &bundle).await;
            connection.expect("the bundle vouches for every replica");
        }
        ensure(!bundle.contains(&old[0]), "the old CA is in the bundle")?;
        Ok(bundle)
    })
    .await
}

#[tokio::test]
async fn deleting_the_secret_rotates_the_ca_of_both_replicas() {
    let fixture = Fixture::shared().await;
    let pair = fixture.pair().await;
    let (secrets, name) = own_secret(&fixture);
    fixture.establish(&fixture.checker("1")).await;
    fixture.wait_for_replicas(&["leader", "standby"]).await;
    let old = fixture.bundle().await;
    assert_eq!(old, own_ca(&fixture).await);
    let stream = Stream::start(&fixture.maps).await;

    secrets.delete(&name).await;
    let new = rotation(&fixture, &[&pair.leader, &pair.standby], &old).await;
    assert_eq!(new, own_ca(&fixture).await);
    stream.flows_through("1").await;
    stream.finish(&["1"]);
}

#[tokio::test]
async fn the_ca_is_replaced_before_it_expires() {
    let fixture = Fixture::shared().await;
    // The last third has to be enough for the change, also on a loaded machine.
    let host = fixture.serve(&["--webhook-ca-validity=90s"]);
    fixture.establish(&fixture.checker("1")).await;
    let old = fixture.bundle().await;
    let expiry = metric(&host, EXPIRY, &[]).await.unwrap();
    let stream = Stream::start(&fixture.maps).await;

    let new = rotation(&fixture, &[&host], &old).await;
    assert_eq!(new, own_ca(&fixture).await);
    assert!(metric(&host, EXPIRY, &[]).await.unwrap() > expiry);
    stream.flows_through("1").await;
    stream.finish(&["1"]);
}

#[tokio::test]
async fn a_given_secret_is_used_and_may_change_its_ca() {
    let fixture = Fixture::shared().await;
    let (secrets, own_name) = own_secret(&fixture);
    let give = async |ca: Ca| {
        let leaf = ca.issue(&["127.0.0.1"]);
        let data = json!({
            "tls.crt": BASE64_STANDARD.encode(leaf.certificate),
            "tls.key": BASE64_STANDARD.encode(leaf.key),
            "ca.crt": BASE64_STANDARD.encode(ca.certificate()),
        });
        secrets.apply("given", json!({"data": data})).await;
        certificates(ca.certificate().as_bytes())
    };
    let old = give(Ca::new("old")).await;
    let host = fixture.serve(&["--webhook-secret=given"]);
    fixture.establish(&fixture.checker("1")).await;
    assert_eq!(fixture.bundle().await, old);
    let stream = Stream::start(&fixture.maps).await;

    let new = give(Ca::new("new")).await;
    assert_eq!(rotation(&fixture, &[&host], &old).await, new);
    stream.flows_through("1").await;
    stream.finish(&["1"]);
    assert_eq!(secrets.get(&own_name).await, None);
}
