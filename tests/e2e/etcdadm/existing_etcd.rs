//! A cluster whose etcd runs never gets a second `etcdadm init`.

use super::bootstrap::start;
use super::*;

/// Conversion between Cluster API's versions moves the conditions. These are the places that it
/// leaves them in.
#[tokio::test]
async fn a_new_machine_joins_wherever_the_clusters_status_tells_of_etcd() {
    let initialized = json!({"conditions": [{"type": "ManagedEtcdInitialized", "status": "True"}]});
    let check = async |api_version, status: Value, sign| {
        let fixture = Fixture::open(api_version).await;
        fixture
            .api(clusters(api_version))
            .patch("main/status", json!({"status": status}))
            .await;
        fixture
            .api(SECRETS)
            .create(
                CA,
                json!({"stringData": {"tls.crt": "certificate", "tls.key": "key"}}),
            )
            .await;
        fixture.member("new", builtin()).await;
        let host = start(&fixture, json!({})).await;
        fixture
            .has_no_data("new", "WaitingForJoinAddress", sign)
            .await;

        fixture.initialize().await;
        assert_contains(
            &fixture.data("new").await,
            &[&format!("etcdadm join {JOIN_ADDRESS}")],
        );
        host.assert_no_failures();
    };
    tokio::join!(
        check(
            V1BETA1,
            json!({"v1beta2": initialized}),
            "ManagedEtcdInitialized"
        ),
        check(
            V1BETA2,
            json!({"deprecated": {"v1beta1": initialized}}),
            "ManagedEtcdInitialized"
        ),
    );
}

/// `clusterctl move` and a restore make each object anew, with its spec and no status.
#[tokio::test]
async fn after_a_restore_no_machine_inits_and_no_ca_is_made() {
    let fixture = Fixture::open(V1BETA1).await;
    fixture.member("old", builtin()).await;
    let booted = json!({"spec": {"bootstrap": {"dataSecretName": "old"}}});
    fixture
        .api(machines(V1BETA1))
        .patch("old-machine", booted)
        .await;
    fixture.member("new", builtin()).await;
    let stale = json!({"data": {"lock-information": r#"{"machineName":"replaced-long-ago"}"#}});
    fixture.api(CONFIG_MAPS).create(LOCK, stale).await;
    let host = start(&fixture, json!({})).await;
    for name in ["old", "new"] {
        fixture
            .has_no_data(
                name,
                "WaitingForJoinAddress",
                "Machine old-machine has had bootstrap data",
            )
            .await;
    }

    fixture.publish_address().await;
    fixture
        .has_no_data("new", "WaitingForCertificateAuthority", "restore it")
        .await;
    assert_eq!(fixture.api(SECRETS).get(CA).await, None);

    fixture
        .api(SECRETS)
        .create(
            CA,
            json!({"stringData": {"tls.crt": "certificate", "tls.key": "key"}}),
        )
        .await;
    for name in ["old", "new"] {
        assert_contains(
            &fixture.data(name).await,
            &[&format!("etcdadm join {JOIN_ADDRESS}")],
        );
    }
    host.assert_no_failures();
}

#[tokio::test]
async fn a_join_secret_that_the_grants_hide_does_not_look_absent() {
    let fixture = Fixture::open(V1BETA1).await;
    fixture.publish_address().await;
    fixture.member("new", builtin()).await;
    let mut controller = fixture.controller(json!({}));
    for rule in controller["spec"]["grants"]["kube"].as_array_mut().unwrap() {
        let covers_it = rule["names"].is_null() || rule["names"] == json!(["*-etcd-init"]);
        if rule["resources"] == json!(["secrets"]) && covers_it {
            rule["names"] = json!(["other-etcd-init"]);
        }
    }
    let _host = Host::start_with_roles(
        &fixture.cluster,
        &[&shipped("cloud-config", json!({})), &controller],
    )
    .await;
    fixture.has_no_data("new", "RequestFailed", "Denied").await;
}
