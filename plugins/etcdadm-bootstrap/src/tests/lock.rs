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
    assert!(world.held_up("b", "WaitingForInitLock").contains("Machine a-machine"));
    assert_eq!(world.lock_information(), held_by("a-machine"));

    world.host.take_writes();
    world.host.advance(Duration::from_hours(24));
    assert_eq!(world.reconcile("b"), after(30));
    assert_eq!(world.host.take_writes(), [""; 0]);
}

#[test]
fn the_lock_passes_on_when_its_holder_is_deleted() {
    let world = contested();
    world.host.remove(&world.settings.machines(), &key("a-machine"));
    assert_eq!(world.rendered("b")["role"], "init");
    assert_eq!(world.lock_information(), held_by("b-machine"));
}

#[test]
fn losing_the_race_for_an_abandoned_lock_means_waiting() {
    let world = contested();
    world.host.remove(&world.settings.machines(), &key("a-machine"));
    world.host.fail_next("delete", "configmaps", Failure::new(reason::CONFLICT, "another lock has that name now"));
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
    world.cluster(json!({"status": {"conditions": [{"type": "ManagedEtcdInitialized", "status": "True"}]}}));
    world.put_secret(INIT, &[("address", "10.0.0.1")]);
    assert_eq!(world.rendered("b")["role"], "join");
    assert_eq!(world.lock_information(), None);
}

#[test]
fn a_free_lock_and_an_outdated_cluster_do_not_make_a_second_init() {
    fn with_outdated_cluster(config: EtcdadmConfig, cx: &Context<Config>) -> Result<Action> {
        let (machine, _) = crate::capi::owners(&config, cx)?.unwrap();
        let outdated = serde_json::from_value(named("main", json!({"apiVersion": "cluster.x-k8s.io/v1beta1"})))?;
        let lock = crate::Lock::of(&outdated, cx);
        assert_eq!(crate::is_first_member(&machine, &outdated, &lock, cx), Ok(false));
        Ok(Action::await_change())
    }
    let world = World::initialized();
    world.member("a", builtin());
    world.host.reconcile(with_outdated_cluster, Config::default(), &key("a")).unwrap();
}
