//! Where etcd and k3s are dialled, under each form of `spec.expose`.

use super::*;

const SERVICE: &str = "k3k-my-demo-service";
const HEADLESS: &str = "k3k-my-demo-service-headless";

fn exposing(ports: Value) -> World {
    let world = World::new();
    world.service(SERVICE, ports);
    world.service(HEADLESS, usual_ports());
    world.delete_pod(1);
    world
}

#[track_caller]
fn assert_removed_at(world: &World, service: &str, port: u16) {
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.etcd_calls(), ["list", "remove 1"]);
    let EtcdConnection { endpoint, tls, .. } = world.etcd.borrow().connection.clone();
    assert_eq!(endpoint, format!("https://{service}.team.svc:{port}"));
    assert_eq!(tls.server_name.as_deref(), Some("k3k-my-demo-service.team"));
}

fn renumbered() -> Value {
    json!([{"name": "k3s-etcd-port", "port": 12379, "targetPort": 12379}])
}

#[test]
fn the_headless_service_is_used_only_when_the_other_does_not_lead_to_etcd() {
    assert_removed_at(&exposing(usual_ports()), SERVICE, 2379);
    assert_removed_at(
        &exposing(json!([{"name": "k3s-server-port", "port": 443}])),
        HEADLESS,
        2379,
    );
    assert_removed_at(&exposing(renumbered()), HEADLESS, 2379);

    let world = exposing(json!([]));
    world.host.remove(&Kind::of::<Service>(), &key(SERVICE));
    assert_removed_at(&world, HEADLESS, 2379);
}

#[test]
fn without_the_headless_service_a_renumbered_port_is_still_tried() {
    let world = exposing(renumbered());
    world.host.remove(&Kind::of::<Service>(), &key(HEADLESS));
    assert_removed_at(&world, SERVICE, 12379);
}

#[test]
fn k3s_is_dialled_at_the_pods_own_port_when_it_is_not_exposed() {
    let world = World {
        config: json!({"caSources": ["endpoint"]}),
        ..exposing(json!([]))
    };
    world.secret("k3k-my-demo-token", "token", "pass");
    world
        .host
        .on_http(|_, _| Err(Failure::unavailable("no answer")));
    assert_eq!(world.reconcile(), retry(10));
    world.assert_warning(
        "RemovalBlocked",
        &format!("https://{HEADLESS}.team.svc:6443/v1-k3s/server-bootstrap"),
    );
}
