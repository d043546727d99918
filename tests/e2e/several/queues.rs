//! What keeps the controllers of one module apart.

use super::{saw, selecting};
use crate::resources::installation::{Installation, event};
use crate::support::kind::{CONFIG_MAPS, EVENTS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Rig};
use crate::support::*;

#[tokio::test]
async fn a_controller_that_is_stuck_or_fails_holds_up_no_other_and_is_named() {
    let fixture = Installation::new().await;
    let name = &fixture.name;
    let host = fixture.host();
    let hang = Calls::new(CONFIG_MAPS, Some(name)).wait_for("go");
    let gauge = |value| json!({"gauge": ["size", [["__scope__", "object"]], value]});
    let probe = (fixture.probe("1").allow(CONFIG_MAPS.rule(&["get"])))
        .spec(json!({"limits": {"concurrency": 2}}))
        .config(json!({"onReconcile": [gauge(1)]}))
        .controller("stuck", json!({"concurrency": 1}), json!([hang]))
        .controller(
            "broken",
            json!({}),
            json!([gauge(2), {"failPermanently": "no"}]),
        );
    for object in ["a", "b", "c"] {
        fixture.primaries.create(object, json!({})).await;
    }
    fixture.apply(&probe).await;

    let status = fixture
        .status(|status| status["failingObjects"] == 3 && status["inFlight"].is_array())
        .await;
    assert_eq!(status["failures"][0]["controller"], "broken");
    assert_eq!(status["inFlight"][0]["controller"], "stuck");
    assert_eq!(host.log.count(&saw().with("controller", "stuck")), 1);
    let labels = format!(r#"controller="{name}""#);
    let of_a = format!(r#"object_name="a",object_namespace="{name}""#);
    host.metrics_with(&[
        &format!(r#"workqueue_depth{{{labels},name="{name}",queue="stuck"}} 2"#),
        &format!(r#"controller_runtime_reconcile_errors_total{{{labels},queue="broken"}} 3"#),
        &format!(r#"controller_runtime_reconcile_total{{{labels},result="success"}} 3"#),
        &format!(r#"controller_runtime_max_concurrent_reconciles{{{labels},queue="broken"}} 2"#),
        &format!("oarlock_plugin_size{{{labels},{of_a}}} 1"),
        &format!(r#"oarlock_plugin_size{{{labels},object_controller="broken",{of_a}}} 2"#),
    ])
    .await;
    let warning = event(&fixture.cluster.api(EVENTS, name), "a", "ReconcileFailed").await;
    assert_eq!(warning["note"], "the controller broken: no");
    assert_eq!(warning["action"], "controller/broken");
    let mut command = std::process::Command::new(dist("oarlock"));
    command.args(["status", name, "--kubeconfig"]);
    let printed = stdout_of(command.arg(fixture.cluster.kubeconfig()));
    assert_contains(
        &printed,
        &["/a (controller broken): no", "(controller stuck): began"],
    );

    let maps = fixture.cluster.api(CONFIG_MAPS, name);
    maps.create("go", json!({})).await;
    let resumed = saw().with("controller", "stuck");
    host.log.wait_for_many(3, &resumed).await;
}

#[tokio::test]
async fn controllers_of_one_kind_hear_of_each_other_s_writes_and_keep_to_their_own_finalizers() {
    const FINALIZER: &str = "example.com/clean";
    let accounts = Calls::new(SERVICE_ACCOUNTS, Some("$/namespace"));
    let stamp = accounts.patch(
        "$/name",
        json!({"metadata": {"annotations": {"by": "writer"}}}),
    );
    let cleaning = |selector| merge(selecting(selector), json!({"finalizers": [FINALIZER]}));
    let deaf = json!({"primary": {"ignoreOwnWrites": true, "labelSelector": "stamp"}});
    let finalize = json!({"finalizers": [FINALIZER]});
    let rig = Rig::start(|probe| {
        probe
            .allow(merge(
                SERVICE_ACCOUNTS.rule(&["patch", "finalize"]),
                finalize,
            ))
            .controller("writer", deaf.clone(), json!([stamp]))
            .controller("reader", deaf, json!([]))
            .controller("left", cleaning("side=left"), json!([]))
            .controller("right", cleaning("side=right"), json!([]))
    })
    .await;
    rig.settle().await;
    let log = &rig.host.log;
    let by = |controller, name| (saw().with("controller", controller)).object(&rig.namespace, name);

    rig.primaries.create("stamped", labelled("stamp", "")).await;
    let echo = by("reader", "stamped").containing("message", r#""by":"writer""#);
    log.wait_for(&echo).await;

    let held = |side| {
        merge(
            labelled("side", side),
            json!({"metadata": {"finalizers": [FINALIZER]}}),
        )
    };
    for (name, side) in [("of-left", "left"), ("of-neither", "none")] {
        rig.primaries.create(name, held(side)).await;
        rig.primaries.delete(name).await;
    }
    let deleting =
        |controller, name| by(controller, name).containing("message", "deletionTimestamp");
    log.wait_for(&deleting("left", "of-left")).await;
    // It comes after the other in the same watch.
    log.wait_for(&deleting("right", "of-neither")).await;
    assert_eq!(log.count(&by("right", "of-left")), 0);

    rig.primaries.create("barrier", labelled("stamp", "")).await;
    log.wait_for(&by("writer", "barrier")).await;
    assert_eq!(log.count(&by("writer", "stamped")), 1);
    assert_eq!(log.count(&by("writer", "of-neither")), 0);
}
