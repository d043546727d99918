//! Rendering the bootstrap data, and storing it in a Secret.

use super::*;
use oarlock_sdk::reason;

#[test]
fn a_ready_config_says_so_and_is_never_rendered_again() {
    let world = World::new();
    world.member("a", builtin());
    let foreign = json!({"type": "Audited", "status": "Unknown"});
    world.edit::<EtcdadmConfig>("a", |config| {
        config["status"] = json!({"conditions": [foreign]})
    });
    world.rendered("a");
    let is_true = |kind| {
        json!({
            "type": kind,
            "status": "True",
            "lastTransitionTime": "2030-01-01T00:00:00Z",
        })
    };
    let status = json!({
        "ready": true, "dataSecretName": "a", "initialization": {"dataSecretCreated": true},
        "conditions": [is_true("Ready"), is_true("DataSecretAvailable"), foreign],
    });
    assert_eq!(world.status("a"), status);
    assert_eq!(world.value("a", "format"), None);

    world.host.take_writes();
    world.edit::<EtcdadmConfig>("a", |config| config["spec"]["cipherSuites"] = "NEW".into());
    assert_eq!(world.rendered("a")["etcd"]["cipherSuites"], "");
    assert_eq!(world.host.take_writes(), [""; 0]);
}

#[test]
fn a_secret_that_another_object_controls_or_that_holds_other_data_is_kept() {
    let world = World::initialized();
    world.member("a", builtin());
    let owner = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "name": "web",
        "uid": "other",
        "controller": true,
    });
    for (secret, cause) in [
        (
            json!({"type": "cluster.x-k8s.io/secret", "metadata": {"ownerReferences": [owner]}}),
            "Pod web",
        ),
        (
            json!({"type": "cluster.x-k8s.io/secret", "data": {"tls.key": "a2V5"}}),
            "other than bootstrap data",
        ),
        (json!({"type": "Opaque"}), "other than bootstrap data"),
    ] {
        let before = world.host.insert::<Secret>(named("a", secret));
        assert_eq!(world.reconcile("a"), after(30));
        assert!(world.held_up("a", "SecretConflict").contains(cause));
        assert_eq!(world.object::<Secret>("a"), Some(before));
    }
}

#[test]
fn leftover_bootstrap_data_is_adopted_and_replaced() {
    let world = World::initialized();
    world.member("a", builtin());
    let leftover =
        json!({"type": "cluster.x-k8s.io/secret", "data": {"value": "b2xk", "format": "b2xk"}});
    world.host.insert::<Secret>(named("a", leftover));
    assert_eq!(world.rendered("a")["role"], "join");
    assert_eq!(world.value("a", "format"), None);
    let owner = &world.object::<Secret>("a").unwrap()["metadata"]["ownerReferences"][0];
    assert_eq!(
        json!([owner["kind"], owner["name"], owner["controller"]]),
        json!(["EtcdadmConfig", "a", true])
    );
}

#[test]
fn the_annotation_picks_among_the_configured_renderers() {
    let world = World {
        settings: settings(json!({"extraRenderers": ["ignition"]})),
        ..World::new()
    };
    world.member("a", json!({}));
    world.annotate("a", "oarlock.dev/renderer", "other");
    assert_eq!(world.reconcile("a"), Ok(Action::await_change()));
    assert!(
        world
            .held_up("a", "RendererNotGranted")
            .ends_with("bottlerocket, cloud-config, ignition")
    );

    world.annotate("a", "oarlock.dev/renderer", "ignition");
    world.rendered("a");
    assert_eq!(world.value("a", "format").unwrap(), "ignition");
}

#[test]
fn a_failed_or_empty_render_frees_the_lock() {
    let failed = Err(Failure::new(reason::RENDER_FAILED, "the renderer trapped"));
    for (answer, cause) in [(failed, "trapped"), (Ok(vec![]), "no output")] {
        let world = World::new();
        world.member("a", builtin());
        world.host.on_render(move |_, _| answer.clone());
        assert_eq!(world.reconcile("a"), after(120));
        assert!(world.held_up("a", "RenderFailed").contains(cause));
        assert_eq!(world.lock_information(), None);
    }
}

#[test]
fn data_may_fill_the_budget_but_not_exceed_it() {
    let world = World {
        settings: settings(json!({"maxDataBytes": 3})),
        ..World::new()
    };
    world.member("a", builtin());
    world.host.on_render(|_, _| Ok(b"1234".into()));
    assert_eq!(world.reconcile("a"), after(120));
    assert!(
        world
            .held_up("a", "DataTooLarge")
            .contains("made 4 bytes, and maxDataBytes is 3")
    );

    world.host.on_render(|_, _| Ok(b"123".into()));
    assert_eq!(world.rendered("a"), 123);
}
