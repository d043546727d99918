//! The choice between init and join.

use super::*;
use crate::capi::{CLUSTER_LABEL, Cluster};
use crate::lock::Lock;
use crate::problem::Problem;
use crate::role::{self, Role};
use oarlock_sdk::reason;

fn conditions(kind: &str, status: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status}]})
}

/// Checks that `new` waits, with this in its message and no lock or CA made, and that it joins once
/// it can.
#[track_caller]
fn assert_must_join(world: &World, part: &str) {
    assert_eq!(world.reconcile("new"), after(5), "{part}");
    let message = world.held_up("new", "WaitingForJoinAddress");
    assert!(
        message.contains(part) && message.contains("put a member's URL in clientUrls"),
        "{message}"
    );
    assert_eq!(world.host.take_writes(), ["patch etcdadmconfigs team/new"]);

    world.put_secret(INIT, &[("address", "10.0.0.1")]);
    assert_eq!(world.reconcile("new"), after(5));
    assert!(
        world
            .held_up("new", "WaitingForCertificateAuthority")
            .contains("restore it")
    );
    assert_eq!(world.object::<Secret>(CA), None);

    world.put_secret(CA, &[("tls.crt", "certificate"), ("tls.key", "key")]);
    assert_eq!(world.rendered("new")["role"], "join");
}

fn with_new_member() -> World {
    let world = World::new();
    world.member("new", builtin());
    world
}

#[test]
fn each_sign_in_the_clusters_status_rules_out_init() {
    let initialized = conditions("ManagedEtcdInitialized", "True");
    let mut contradictory = conditions("ManagedEtcdInitialized", "False");
    contradictory["v1beta2"] = initialized.clone();
    for (status, part) in [
        (initialized.clone(), "ManagedEtcdInitialized"),
        (json!({"v1beta2": initialized}), "ManagedEtcdInitialized"),
        (
            json!({"deprecated": {"v1beta1": initialized}}),
            "ManagedEtcdInitialized",
        ),
        (contradictory, "ManagedEtcdInitialized"),
        (
            conditions("ManagedEtcdInitialized", "Unknown"),
            "ManagedEtcdInitialized",
        ),
        (conditions("ManagedEtcdReady", "True"), "ManagedEtcdReady"),
        (
            conditions("ControlPlaneInitialized", "True"),
            "ControlPlaneInitialized",
        ),
        (
            json!({"managedExternalEtcdInitialized": true}),
            "managedExternalEtcdInitialized",
        ),
        (
            json!({"managedExternalEtcdReady": true}),
            "managedExternalEtcdReady",
        ),
    ] {
        let world = with_new_member();
        world.cluster(json!({"status": status}));
        assert_must_join(&world, part);
    }
}

#[test]
fn a_join_secret_rules_out_init_even_if_it_is_empty() {
    let world = with_new_member();
    world.put_secret(INIT, &[]);
    assert_must_join(&world, "delete that Secret");
}

#[test]
fn another_config_with_data_rules_out_init_with_or_without_its_machine() {
    for status in [
        json!({"ready": true}),
        json!({"dataSecretName": "old"}),
        json!({"initialization": {"dataSecretCreated": true}}),
    ] {
        for has_machine in [true, false] {
            let world = with_new_member();
            world.member("old", builtin());
            world.edit::<EtcdadmConfig>("old", |config| config["status"] = status.clone());
            if !has_machine {
                world
                    .host
                    .remove(&world.settings.machines(), &key("old-machine"));
            }
            assert_must_join(&world, "delete EtcdadmConfig old");
        }
    }
}

#[test]
fn after_a_restore_a_machine_that_has_had_data_rules_out_init_for_itself_and_others() {
    let marks: [fn(&mut Value); 3] = [
        |machine| machine["spec"]["bootstrap"]["dataSecretName"] = "data".into(),
        |machine| machine["spec"]["providerID"] = "vsphere://1".into(),
        |machine| machine["metadata"]["labels"]["cluster.x-k8s.io/etcd-ready"] = "true".into(),
    ];
    for mark in marks {
        for name in ["old", "new"] {
            let world = with_new_member();
            let mut machine = world.member(name, builtin());
            mark(&mut machine);
            world.host.insert_of(&world.settings.machines(), machine);
            assert_must_join(&world, &format!("delete Machine {name}-machine"));
        }
    }
}

#[test]
fn a_new_cluster_inits_beside_its_workers_its_ca_and_other_clusters() {
    let world = with_new_member();
    let mut status = conditions("ManagedEtcdReady", "False");
    status["v1beta2"] = conditions("ManagedEtcdInitialized", "False");
    status["managedExternalEtcdInitialized"] = false.into();
    world.cluster(json!({"status": status}));
    world.put_secret(CA, &[("tls.crt", "certificate"), ("tls.key", "key")]);
    let worker = json!({
        "metadata": {"labels": {CLUSTER_LABEL: "main"}},
        "spec": {"bootstrap": {"dataSecretName": "static"}},
    });
    world
        .host
        .insert_of(&world.settings.machines(), named("worker", worker));

    let mut stranger = world.member("stranger", builtin());
    stranger["metadata"]["labels"][CLUSTER_LABEL] = "other".into();
    stranger["spec"]["bootstrap"]["dataSecretName"] = "stranger".into();
    world.host.insert_of(&world.settings.machines(), stranger);
    world.edit::<EtcdadmConfig>("stranger", |config| {
        config["status"] = json!({"ready": true})
    });
    let orphan =
        json!({"metadata": {"labels": {CLUSTER_LABEL: "other"}}, "status": {"ready": true}});
    world.host.insert::<EtcdadmConfig>(named("orphan", orphan));

    assert_eq!(world.rendered("new")["role"], "init");
}

#[test]
fn a_read_that_fails_or_is_denied_is_no_proof() {
    for (verb, plural) in [
        ("get", "secrets"),
        ("get", "configmaps"),
        ("list", "machines"),
        ("list", "etcdadmconfigs"),
    ] {
        for failure in [
            Failure::unavailable("down"),
            Failure::new(reason::DENIED, "not granted"),
        ] {
            let world = with_new_member();
            world.host.fail_next(verb, plural, failure);
            assert!(world.reconcile("new").is_err());
            world.held_up("new", "RequestFailed");
            assert_eq!(world.object::<Secret>(CA), None);
        }
    }
}

/// Chooses with a Cluster that a cache still shows as new and active.
fn choose_from_outdated_cluster(
    config: &EtcdadmConfig,
    cx: &Context<Config>,
) -> Result<Role, Problem> {
    let (machine, _) = crate::capi::owners(config, cx)?.unwrap();
    let outdated = json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "metadata": {"uid": "first"}});
    let outdated: Cluster = serde_json::from_value(named("main", outdated)).unwrap();
    role::choose(config, &machine, &outdated, &Lock::of(&outdated, cx), cx)
}

#[test]
fn an_outdated_cluster_is_no_proof() {
    fn reconcile(config: EtcdadmConfig, cx: &Context<Config>) -> Result<Action> {
        let problem = choose_from_outdated_cluster(&config, cx).unwrap_err();
        Err(Error::new(problem.reason()))
    }
    let same = json!({"uid": "first"});
    for (latest, reason) in [
        (
            json!({"metadata": same, "status": {"managedExternalEtcdInitialized": true}}),
            "WaitingForJoinAddress",
        ),
        (
            json!({"metadata": same, "spec": {"paused": true}}),
            "Outdated",
        ),
        (json!({"metadata": {"uid": "second"}}), "Outdated"),
    ] {
        let world = with_new_member();
        world.cluster(latest);
        assert_eq!(
            world
                .host
                .reconcile(reconcile, Config::default(), &key("new")),
            Err(Error::new(reason))
        );
    }
}
