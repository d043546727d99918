//! Making, storing and reading the etcd CA.

use super::*;
use oarlock_sdk::reason;

#[test]
fn init_makes_a_ca_that_the_cluster_owns() {
    let world = World::new();
    let cluster = world.cluster(json!({}));
    world.member("a", builtin());
    let input = world.rendered("a");
    assert_eq!(
        input["ca"],
        json!({"certificate": world.value(CA, "tls.crt"), "key": world.value(CA, "tls.key")})
    );
    let secret = world.object::<Secret>(CA).unwrap();
    let uid = &cluster["metadata"]["uid"];
    let owner = json!({
        "apiVersion": "cluster.x-k8s.io/v1beta1",
        "kind": "Cluster",
        "name": "main",
        "uid": uid,
    });
    assert_eq!(secret["metadata"]["ownerReferences"], json!([owner]));
    assert_eq!(
        secret["metadata"]["labels"],
        json!({"cluster.x-k8s.io/cluster-name": "main"})
    );
    assert_eq!(secret["type"], "cluster.x-k8s.io/secret");
}

#[test]
fn a_stored_ca_is_used_and_left_untouched() {
    let world = World::new();
    world.put_secret(
        CA,
        &[("tls.crt", "stored certificate"), ("tls.key", "stored key")],
    );
    let before = world.object::<Secret>(CA);
    world.member("a", builtin());
    assert_eq!(world.rendered("a")["ca"]["key"], "stored key");
    assert_eq!(world.object::<Secret>(CA), before);
}

#[test]
fn a_ca_that_a_ready_config_owns_passes_to_the_cluster() {
    let world = World::new();
    world.member("a", builtin());
    world.rendered("a");
    let owners = || world.object::<Secret>(CA).unwrap()["metadata"]["ownerReferences"].take();
    let by_cluster = owners();
    let uid = world.object::<EtcdadmConfig>("a").unwrap()["metadata"]["uid"].take();
    let by_config = json!([
        {"apiVersion": EtcdadmConfig::API_VERSION, "kind": "EtcdadmConfig", "name": "a", "uid": uid},
    ]);
    world.edit::<Secret>(CA, |ca| {
        ca["metadata"]["ownerReferences"] = by_config.clone()
    });
    let key = world.value(CA, "tls.key");

    world.fail_next("patch", "secrets");
    assert_eq!(world.reconcile("a"), after(60));
    assert_eq!(owners(), by_config);
    assert_eq!(world.reconcile("a"), Ok(Action::await_change()));
    assert_eq!(owners(), by_cluster);
    assert_eq!(world.value(CA, "tls.key"), key);
}

#[test]
fn a_ca_that_another_config_owns_passes_to_the_cluster_once_it_is_in_use() {
    let world = World::initialized();
    let owner = json!({
        "apiVersion": EtcdadmConfig::API_VERSION, "kind": "EtcdadmConfig", "name": "broken", "uid": "1",
    });
    world.edit::<Secret>(CA, |ca| ca["metadata"]["ownerReferences"] = json!([owner]));
    world.member("a", builtin());
    world.rendered("a");
    let owners = world.object::<Secret>(CA).unwrap()["metadata"]["ownerReferences"].take();
    assert_eq!(
        [&owners[0]["kind"], &owners[1]],
        [&json!("Cluster"), &Value::Null]
    );
}

#[test]
fn a_ca_that_cannot_be_read_or_stored_fails_the_init_and_is_retried() {
    for verb in ["get", "create"] {
        let world = World::new();
        world.member("a", builtin());
        world.skip_join_secret();
        world.fail_next(verb, "secrets");
        assert!(!world.reconcile("a").unwrap_err().is_permanent());
        assert!(!world.held_up("a", "RequestFailed").contains("own words"));
        assert_eq!(world.object::<Secret>(CA), None);
        assert_eq!(world.lock_information(), None);
        assert_eq!(
            world.rendered("a")["ca"]["key"],
            world.value(CA, "tls.key").unwrap()
        );
    }
}

#[test]
fn a_ca_that_another_stored_first_is_the_one_used() {
    let world = World::new();
    world.member("a", builtin());
    world.put_secret(
        CA,
        &[("tls.crt", "stored certificate"), ("tls.key", "stored key")],
    );
    world.skip_join_secret();
    world.host.fail_next(
        "get",
        "secrets",
        Failure::new(reason::NOT_FOUND, "not there yet"),
    );
    assert_eq!(
        world.rendered("a")["ca"],
        json!({"certificate": "stored certificate", "key": "stored key"})
    );
}

#[test]
fn join_waits_for_both_keys_and_never_makes_a_ca() {
    let world = World::initialized();
    world.member("a", builtin());
    world.host.remove(&Kind::of::<Secret>(), &key(CA));
    assert_eq!(world.reconcile("a"), after(5));
    world.held_up("a", "WaitingForCertificateAuthority");
    assert_eq!(world.object::<Secret>(CA), None);

    for values in [
        &[("tls.crt", "certificate")][..],
        &[("tls.crt", "certificate"), ("tls.key", "")],
    ] {
        world.put_secret(CA, values);
        assert_eq!(world.reconcile("a"), after(5));
        assert!(
            world
                .held_up("a", "WaitingForCertificateAuthority")
                .contains("no tls.key")
        );
    }
}
