//! Generated and given certificates.

use super::{Fixture, key};
use crate::observe::Etcd;
use crate::resource::EtcdCluster;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::{Failure, certificate};
use serde_json::{Value, json};
use std::time::Duration;

const YEAR_LESS_A_MONTH: Duration = Duration::from_hours(335 * 24);

fn generated() -> Fixture {
    let fixture = Fixture::new(json!({"TLS": {"generated": true}}), json!({}));
    fixture.reconcile(2);
    fixture
}

fn contents(fixture: &Fixture) -> [Value; 4] {
    [
        "db-etcd-ca",
        "db-peer-tls",
        "db-server-tls",
        "db-client-tls",
    ]
    .map(|name| fixture.get("secrets", name)["data"].take())
}

#[test]
fn certificates_are_renewed_under_the_same_ca_before_they_expire() {
    let fixture = generated();
    let old = contents(&fixture);
    assert!(old.iter().all(Value::is_object));
    fixture.host.advance(Duration::from_hours(100 * 24));
    fixture.reconcile(1);
    assert_eq!(contents(&fixture), old);
    fixture
        .host
        .advance(YEAR_LESS_A_MONTH - Duration::from_hours(100 * 24));
    fixture.reconcile(1);
    let new = contents(&fixture);
    assert_eq!(
        [0, 1, 2, 3].map(|index| new[index] == old[index]),
        [true, false, false, false]
    );
}

#[test]
fn the_lost_ca_of_a_cluster_that_has_run_is_reported_and_not_replaced() {
    let fixture = generated();
    let mut cluster = fixture
        .host
        .object(&Kind::of::<EtcdCluster>(), &key("db"))
        .unwrap();
    cluster["status"]["clusterID"] = "c1".into();
    fixture.host.insert::<EtcdCluster>(cluster);
    fixture
        .host
        .remove(&Kind::new("v1", "secrets"), &key("db-etcd-ca"));
    let old = contents(&fixture);
    fixture.host.advance(YEAR_LESS_A_MONTH);
    fixture.reconcile(1);
    assert_eq!(contents(&fixture), old);
    assert_eq!(fixture.condition("Blocked")["reason"], "CertificatesFailed");
    assert!(
        fixture.status()["reason"]
            .as_str()
            .unwrap()
            .contains("db-etcd-ca is gone")
    );
}

#[test]
fn no_pod_is_made_while_a_given_secret_is_missing() {
    let fixture = Fixture::new(
        json!({"TLS": {"static": {"member": {"peerSecret": "peers"}}}}),
        json!({}),
    );
    fixture.reconcile(3);
    assert!(fixture.all("pods").is_empty());
    assert!(
        fixture.status()["reason"]
            .as_str()
            .unwrap()
            .contains("peers must exist and have the key peer.crt")
    );
}

#[test]
fn the_servers_certificate_follows_the_name_of_the_clients_service() {
    let fixture = generated();
    let old = contents(&fixture);
    fixture.edit(|cluster| cluster["spec"]["service"] = json!({"name": "store"}));
    fixture.reconcile(1);
    let new = contents(&fixture);
    assert_eq!(
        [0, 1, 2, 3].map(|index| new[index] == old[index]),
        [true, true, false, true]
    );
    fixture.reconcile(1);
    assert_eq!(contents(&fixture), new);
}

#[test]
fn the_servers_certificate_keeps_the_names_of_the_default_service() {
    let fixture = generated();
    fixture.edit(|cluster| cluster["spec"]["service"] = json!({"name": "store"}));
    fixture.reconcile(1);
    let file = oarlock_sdk::secrets::read("team", "db-server-tls", "server.crt").unwrap();
    let names = file.certificates().unwrap().remove(0).alternative_names;
    for service in ["db-client", "store"] {
        for domain in ["", ".cluster.local"] {
            let name = format!("{service}.team.svc{domain}");
            assert!(names.contains(&name), "{name} is not in {names:?}");
        }
    }
}

#[test]
fn a_member_is_verified_under_the_name_that_its_given_certificate_has() {
    let given = json!({"operatorSecret": "client", "member": {"serverSecret": "server"}});
    let spec = json!({"TLS": {"static": given}, "pod": {"ClusterDomain": ".corp"}});
    for (wildcard, expected) in [
        ("*.db.team.svc.corp", "db-a.db.team.svc.corp"),
        ("*.db.team.svc", "its host"),
    ] {
        let fixture = Fixture::new(spec.clone(), json!({}));
        let facts = oarlock_sdk::pki::Certificate {
            alternative_names: vec![wildcard.into()],
            ..Default::default()
        };
        for (name, stem) in [("server", "server"), ("client", "etcd-client")] {
            let mut secret = Secret::default();
            secret.metadata.name = name.into();
            secret.metadata.namespace = Some("team".into());
            for ending in [".crt", ".key", "-ca.crt"] {
                secret.set_value(format!("{stem}{ending}"), certificate(&facts));
            }
            fixture.host.insert::<Secret>(secret);
        }
        fixture.host.on_etcd(|connection, _| {
            let name = connection.tls.server_name.as_deref().unwrap_or("its host");
            let endpoint = &connection.endpoint;
            Err(Failure::invalid(format!("{endpoint} as {name}")))
        });
        let cluster = super::cluster(spec.clone());
        let error = Etcd::of(&cluster)
            .unwrap()
            .member("db-a")
            .status()
            .unwrap_err();
        let expected = format!("https://db-a.db.team.svc:2379 as {expected}");
        assert!(error.to_string().ends_with(&expected), "{error}");
    }
}
