//! Which configs a change reconciles, and what stops a reconcile.

use super::*;

const PAUSED: &str = "cluster.x-k8s.io/paused";

fn affected_configs(world: &World, kind: &Kind, state: Value) -> Vec<String> {
    let keys = world
        .host
        .map(
            crate::triggers::affected_configs,
            world.settings.clone(),
            kind,
            &[state],
        )
        .unwrap();
    keys.into_iter().map(|key| key.name).collect()
}

#[test]
fn a_cluster_or_an_etcd_machine_concerns_all_the_clusters_configs() {
    let world = World::new();
    let clusters = world.settings.clusters();
    let machines = world.settings.machines();
    let mut machine = world.member("a", builtin());
    world.member("b", builtin());
    let mut stranger = world.member("c", builtin());
    stranger["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"] = "other".into();
    world.host.insert_of(&machines, stranger);
    assert_eq!(
        affected_configs(&world, &clusters, world.cluster(json!({}))),
        ["a", "b"]
    );
    assert_eq!(
        affected_configs(&world, &machines, machine.clone()),
        ["a", "b"]
    );

    for (group, kind, expected) in [
        (
            "bootstrap.cluster.x-k8s.io",
            "EtcdadmConfig",
            &["a", "b"][..],
        ),
        ("bootstrap.cluster.x-k8s.io", "KubeadmConfig", &[]),
        ("", "EtcdadmConfig", &["a", "b"]),
        ("example.com", "EtcdadmConfig", &[]),
    ] {
        machine["spec"]["bootstrap"]["configRef"] =
            json!({"apiGroup": group, "kind": kind, "name": "a"});
        assert_eq!(
            affected_configs(&world, &machines, machine.clone()),
            expected
        );
    }
    let paused = world.cluster(json!({"metadata": {"annotations": {PAUSED: ""}}}));
    assert_eq!(affected_configs(&world, &clusters, paused), [""; 0]);
}

#[test]
fn a_cluster_whose_name_no_label_can_hold_concerns_nothing() {
    let world = World::new();
    assert_eq!(
        affected_configs(
            &world,
            &world.settings.clusters(),
            named(&"a".repeat(64), json!({}))
        ),
        [""; 0]
    );
}

#[test]
fn nothing_is_written_during_a_pause_or_a_deletion_or_while_a_link_is_missing() {
    let obstacles: [fn(&World); 8] = [
        |world| {
            world.cluster(json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}));
        },
        |world| {
            let mut machine = world.member("a", builtin());
            machine["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
            world.host.insert_of(&world.settings.machines(), machine);
        },
        |world| world.annotate("a", PAUSED, ""),
        |world| {
            world.cluster(json!({"spec": {"paused": true}}));
        },
        |world| {
            world.edit::<EtcdadmConfig>("a", |config| {
                config["metadata"]["ownerReferences"] = json!([])
            })
        },
        |world| {
            world
                .host
                .remove(&world.settings.machines(), &key("a-machine"))
        },
        |world| {
            let unlabelled = named("a-machine", json!({}));
            world.host.insert_of(&world.settings.machines(), unlabelled);
        },
        |world| world.host.remove(&world.settings.clusters(), &key("main")),
    ];
    for obstacle in obstacles {
        let world = World::new();
        world.member("a", builtin());
        obstacle(&world);
        assert_eq!(world.reconcile("a"), Ok(Action::await_change()));
        assert_eq!(world.host.take_writes(), [""; 0]);
    }
}
