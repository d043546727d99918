//! Which member is removed, and what happens when etcd will not.

use super::*;
use oarlock_sdk::SignedDuration;

/// Deletes server 1, which must be released.
#[track_caller]
fn assert_calls(world: &World, calls: &[&str]) {
    world.delete_pod(1);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.etcd_calls(), calls);
    assert!(!world.held().contains(&1));
}

#[test]
fn server_1_does_not_match_server_10_even_at_the_same_ip() {
    let world = World::new();
    world.add_server(10);
    world.set_pod(1, "status.podIP", json!("10.0.0.10"));
    assert_calls(&world, &["list", "remove 1"]);
}

#[test]
fn a_pod_with_no_ip_is_matched_by_name() {
    let world = World::new();
    world.set_pod(1, "status", json!({}));
    assert_calls(&world, &["list", "remove 1"]);
}

#[test]
fn a_nameless_member_is_matched_by_its_parsed_address() {
    let world = World::new();
    world.edit_member("1", |member| {
        member.name = "".into();
        member.peer_urls = vec!["https://[fd00::1]:2380".into()];
    });
    world.edit_member("2", |member| {
        member.name = "".into();
        member.peer_urls = vec!["https://10.0.0.11:2380".into()];
    });
    world.set_pod(
        1,
        "status.podIPs",
        json!([{"ip": "10.0.0.1"}, {"ip": "fd00:0:0::1"}]),
    );
    assert_calls(&world, &["list", "remove 1"]);
}

#[test]
fn a_named_member_is_never_matched_by_ip_alone() {
    let world = World::new();
    world.edit_member("1", |member| {
        member.name = "k3k-my-demo-server-7-773673f4".into()
    });
    assert_calls(&world, &["list"]);
}

#[test]
fn a_nameless_member_at_an_address_that_a_joining_server_now_has_stays() {
    let world = World::new();
    world
        .etcd
        .borrow_mut()
        .members
        .retain(|member| member.id != "2");
    world.edit_member("1", |member| member.name.clear());
    world.set_pod(2, "status.podIP", json!("10.0.0.1"));
    assert_calls(&world, &["list"]);
}

#[test]
fn the_member_stays_if_the_pod_went_meanwhile_since_it_may_be_the_replacements() {
    let world = World::new();
    world
        .host
        .fail_next("get", "pods", Failure::new(reason::NOT_FOUND, "gone"));
    assert_calls(&world, &["list"]);
}

#[test]
fn the_only_voter_is_not_removed() {
    let world = World::new();
    for id in ["0", "2"] {
        world.edit_member(id, |member| member.is_learner = true);
    }
    assert_calls(&world, &["list"]);
}

#[test]
fn a_learner_beside_the_only_voter_is_removed() {
    let world = World::new();
    for id in ["1", "2"] {
        world.edit_member(id, |member| member.is_learner = true);
    }
    assert_calls(&world, &["list", "remove 1"]);
}

#[test]
fn member_not_found_counts_as_removed() {
    let world = World::new();
    world.etcd.borrow_mut().refusal = Some(Failure::new(reason::NOT_FOUND, "member not found"));
    assert_calls(&world, &["list", "remove 1"]);
}

#[test]
fn members_go_one_at_a_time_and_one_refusal_skips_no_other() {
    let world = World::new();
    world.etcd.borrow_mut().refusal = Some(Failure::new(
        reason::FAILED_PRECONDITION,
        "not enough started members",
    ));
    world.delete_pod(1);
    world.delete_pod(2);
    assert_eq!(world.reconcile(), retry(10));
    assert_eq!(world.held(), [0, 1]);
    assert_eq!(world.etcd_calls(), ["list", "remove 1", "list", "remove 2"]);
    world.assert_warning("RemovalBlocked", "not enough started members");
}

#[test]
fn without_quorum_a_pod_is_held_until_the_deadline_and_then_released_with_a_warning() {
    let world = World::new();
    world
        .host
        .on_etcd(|_, _| Err(Failure::unavailable("no leader")));
    world.set_pod(1, "metadata.deletionGracePeriodSeconds", json!(30));
    world.set_pod(
        1,
        "metadata.deletionTimestamp",
        json!(world.host.now() + SignedDuration::from_secs(30)),
    );
    world.host.advance(Duration::from_secs(597));
    assert_eq!(world.reconcile(), retry(3));
    assert_eq!(world.held(), [0, 1, 2]);
    world.host.advance(Duration::from_secs(3));
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), [0, 2]);
    world.assert_warning("MemberLeftBehind", "no leader");
}

#[test]
fn with_no_deadline_a_pod_stays_held() {
    let world = World {
        config: json!({"releaseAfterSeconds": null}),
        ..World::new()
    };
    world
        .host
        .on_etcd(|_, _| Err(Failure::unavailable("no leader")));
    world.delete_pod(1);
    world.host.advance(Duration::from_hours(1000));
    assert_eq!(world.reconcile(), retry(10));
    assert_eq!(world.held(), [0, 1, 2]);
}

#[test]
fn etcd_is_dialled_at_the_services_port_and_only_the_first_ca_is_trusted() {
    let world = World::new();
    let ports = json!([{"name": "k3s-etcd-port", "port": 12379, "targetPort": 2379}]);
    world.set(
        &Kind::of::<Service>(),
        "k3k-my-demo-service",
        "spec.ports",
        ports,
    );
    assert_calls(&world, &["list", "remove 1"]);
    let EtcdConnection { endpoint, tls, .. } = world.etcd.borrow().connection.clone();
    assert_eq!(endpoint, "https://k3k-my-demo-service.team.svc:12379");
    assert_eq!(tls.server_name.as_deref(), Some("k3k-my-demo-service.team"));
    assert_eq!(text(tls.roots.unwrap()), "etcd PEM");
}

#[test]
fn a_missing_port_or_ca_is_named_in_a_warning() {
    let world = World::new();
    world.delete_pod(1);
    world
        .host
        .remove(&Kind::of::<Secret>(), &key("k3k-my-demo-bootstrap"));
    assert_eq!(world.reconcile(), retry(10));
    world.assert_warning("RemovalBlocked", "the Secret k3k-my-demo-bootstrap");
    world.set(
        &Kind::of::<Service>(),
        "k3k-my-demo-service",
        "spec.ports",
        json!([]),
    );
    assert_eq!(world.reconcile(), retry(10));
    world.assert_warning("RemovalBlocked", "no port k3s-etcd-port");
}
