//! Who holds the init lock, and when it is given up.

use super::*;
use oarlock_sdk::reason;

fn held_by(machine: &str) -> Option<Value> {
    Some(json!(format!(r#"{{"machineName":"{machine}"}}"#)))
}

/// `a` has its init data, and `b` has not been reconciled.
fn contested() -> World {
    let world = World::new();
    world.member("a", builtin());
    world.member("b", builtin());
    assert_eq!(world.rendered("a")["role"], "init");
    world
}

#[test]
fn the_first_machine_keeps_the_lock_and_the_others_wait_without_writing() {
    let world = contested();
    assert_eq!(world.reconcile("b"), after(30));
    assert!(
        world
            .held_up("b", "WaitingForInitLock")
            .contains("Machine a-machine")
    );
    assert_eq!(world.lock_information(), held_by("a-machine"));

    world.host.take_writes();
    world.host.advance(Duration::from_hours(24));
    assert_eq!(world.reconcile("b"), after(30));
    assert_eq!(world.host.take_writes(), [""; 0]);
}

#[test]
fn the_lock_passes_on_when_its_holder_and_that_ones_config_are_gone() {
    let world = contested();
    world
        .host
        .remove(&world.settings.machines(), &key("a-machine"));
    assert_eq!(world.reconcile("b"), after(5));
    assert!(
        world
            .held_up("b", "WaitingForJoinAddress")
            .contains("delete EtcdadmConfig a")
    );
    assert_eq!(world.lock_information(), held_by("a-machine"));

    world.host.remove(&Kind::of::<EtcdadmConfig>(), &key("a"));
    assert_eq!(world.rendered("b")["role"], "init");
    assert_eq!(world.lock_information(), held_by("b-machine"));
}

#[test]
fn losing_the_race_for_an_abandoned_lock_means_waiting() {
    let world = contested();
    world.remove_member("a");
    world.host.fail_next(
        "delete",
        "configmaps",
        Failure::new(reason::CONFLICT, "another lock has that name now"),
    );
    assert_eq!(world.reconcile("b"), after(30));
    world.held_up("b", "WaitingForInitLock");
    assert_eq!(world.lock_information(), held_by("a-machine"));
}

#[test]
fn an_error_or_a_broken_lock_acquires_nothing() {
    let world = contested();
    world.fail_next("get", "configmaps");
    assert!(world.reconcile("b").is_err());
    world.held_up("b", "RequestFailed");
    assert_eq!(world.lock_information(), held_by("a-machine"));

    world.edit::<ConfigMap>(LOCK, |lock| lock["data"]["lock-information"] = "{".into());
    assert_eq!(world.reconcile("b"), after(30));
    world.held_up("b", "InvalidInitLock");
}

#[test]
fn the_lock_stays_when_only_the_status_could_not_be_written() {
    let world = World::new();
    world.member("a", builtin());
    world.fail_next("patch", "etcdadmconfigs");
    assert!(world.reconcile("a").is_err());
    assert_eq!(world.lock_information(), held_by("a-machine"));
    assert_eq!(world.rendered("a")["role"], "init");
}

#[test]
fn a_join_discards_the_lock() {
    let world = contested();
    world.cluster(
        json!({"status": {"conditions": [{"type": "ManagedEtcdInitialized", "status": "True"}]}}),
    );
    world.put_secret(INIT, &[("address", "10.0.0.1")]);
    assert_eq!(world.rendered("b")["role"], "join");
    assert_eq!(world.lock_information(), None);
}

#[test]
fn the_lock_stays_with_a_machine_whose_data_is_stored_though_its_status_is_lost() {
    let world = contested();
    world.edit::<EtcdadmConfig>("a", |config| config["status"] = json!({}));
    world.host.on_render(|_, _| Ok(vec![]));
    assert_eq!(world.reconcile("a"), after(120));
    assert_eq!(world.lock_information(), held_by("a-machine"));
}
