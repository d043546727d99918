//! Which pods are held, and which are released without a word to etcd.

use super::*;

#[test]
fn only_live_pods_get_the_finalizer_and_a_second_pass_writes_nothing() {
    let world = World::new();
    world.set_pod(0, "metadata.finalizers", json!([]));
    world.set_pod(
        1,
        "metadata.finalizers",
        json!([FINALIZER, "example.com/other"]),
    );
    world.delete_pod(1);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), [0, 2]);
    assert_eq!(world.host.take_writes().len(), 2);
    world.etcd_calls();

    assert_eq!(world.reconcile(), done());
    assert_eq!(world.host.take_writes(), [""; 0]);
    assert_eq!(world.etcd_calls(), [""; 0]);
}

#[test]
fn server_pods_of_another_workload_or_cluster_are_not_touched() {
    let world = World::new();
    world.set_pod(
        0,
        "metadata.ownerReferences",
        controller("apps/v1", "StatefulSet", "k3k-other-server"),
    );
    world.set_pod(
        1,
        "metadata.ownerReferences",
        controller("apps/v1", "ReplicaSet", SET),
    );
    world.set_pod(2, "metadata.ownerReferences", json!([]));
    for ordinal in 0..3 {
        world.set_pod(ordinal, "metadata.finalizers", json!([]));
    }
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.host.take_writes(), [""; 0]);
}

#[test]
fn a_stateful_set_that_something_else_controls_is_not_touched() {
    let world = World::new();
    let owners = controller("cluster.x-k8s.io/v1beta1", "Cluster", "my-demo");
    world.set(
        &Kind::of::<StatefulSet>(),
        SET,
        "metadata.ownerReferences",
        owners,
    );
    world.set_pod(0, "metadata.finalizers", json!([]));
    world.delete_pod(1);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.host.take_writes(), [""; 0]);
}

#[test]
fn without_an_owner_reference_the_cluster_label_finds_the_cluster() {
    let world = World::new();
    world.set(
        &Kind::of::<StatefulSet>(),
        SET,
        "metadata.ownerReferences",
        json!([]),
    );
    world.delete_pod(1);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.etcd_calls(), ["list", "remove 1"]);
}

#[test]
fn a_terminating_missing_or_replaced_cluster_releases_pods_then_the_stateful_set_without_etcd() {
    let endings: [fn(&World); 4] = [
        |world| world.terminate(&clusters(), "my-demo"),
        |world| world.host.remove(&clusters(), &key("my-demo")),
        |world| world.set(&clusters(), "my-demo", "metadata.uid", json!("another")),
        |world| world.terminate(&Kind::of::<StatefulSet>(), SET),
    ];
    for end in endings {
        let world = World::new();
        world.delete_pod(1);
        end(&world);
        assert_eq!(world.reconcile(), done());
        assert_eq!(world.held(), Vec::<u8>::new());
        assert_eq!(world.etcd_calls(), [""; 0]);
        assert_eq!(
            world.host.take_writes().last(),
            Some(&format!("finalize statefulsets team/{SET}"))
        );
    }
}

#[test]
fn a_failed_read_or_a_late_cache_does_not_count_as_a_deleted_cluster() {
    let world = World::new();
    world
        .host
        .fail_next("get", "clusters", Failure::unavailable("no answer"));
    assert!(world.reconcile().is_err());
    world.host.fail_next(
        "get",
        "clusters",
        Failure::new(reason::NOT_FOUND, "not cached yet"),
    );
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.host.take_writes(), [""; 0]);
}

#[test]
fn one_pods_error_skips_no_other_pod_and_keeps_the_stateful_set() {
    let world = World::new();
    world.terminate(&clusters(), "my-demo");
    world
        .host
        .fail_next("finalize", "pods", Failure::unavailable("no answer"));
    assert!(
        world
            .reconcile()
            .unwrap_err()
            .to_string()
            .starts_with(&pod(0))
    );
    assert_eq!(
        world.host.take_writes(),
        [1, 2].map(|ordinal| format!("finalize pods team/{}", pod(ordinal)))
    );
}

#[test]
fn with_no_other_ready_server_a_pod_is_released_without_etcd() {
    let world = World::new();
    world.set_pod(
        0,
        "status.conditions",
        json!([{"type": "Ready", "status": "False"}]),
    );
    world.delete_pod(1);
    world.delete_pod(2);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), [0]);
    assert_eq!(world.etcd_calls(), [""; 0]);
}

#[test]
fn a_cache_that_lacks_the_ready_servers_does_not_skip_the_removal() {
    let world = World::new();
    world.delete_pod(1);
    let with_a_late_cache = |set: StatefulSet, cx: &Context<Config>| {
        let crate::owner::Owner::Live(cluster) = crate::owner::find(&set, cx)? else {
            panic!("the Cluster is live")
        };
        let mut cached = crate::servers::cached(cx)?;
        cached.retain(|pod| !pod.is_serving());
        crate::servers::reconcile(&cluster, cached, cx)
    };
    assert_eq!(
        world
            .host
            .reconcile(with_a_late_cache, Config::default(), &key(SET)),
        done()
    );
    assert_eq!(world.etcd_calls(), ["list", "remove 1"]);
}
