//! The verb `update`.

use super::*;
use crate::capabilities::steps::{Keep, fill, kept, read};
use crate::support::probe::DRIVER;
use base64::prelude::{BASE64_STANDARD, Engine};

const DOCKS: Kind = Kind::new("updates.example.com/v1", "Dock", "docks");
const OURS: &str = "example.com/ours";
const THEIRS: &str = "example.com/theirs";

fn with_metadata(metadata: Value) -> Value {
    json!({"metadata": metadata})
}

#[tokio::test]
async fn it_passes_the_checks_of_a_patch_and_never_creates() {
    let cluster = Cluster::shared().await;
    cluster.install_crd(&DOCKS.crd("Namespaced")).await;
    let leases = Kind::new("coordination.k8s.io/v1", "Lease", "leases");
    let rig = start(&[], |probe| {
        let selected = json!({"selector": "ours=yes", "finalizers": [OURS]});
        let owned = json!({"names": ["owned-*"], "owned": true});
        probe
            .watch(CONFIG_MAPS, json!({}))
            .allow(core_rule("configmaps", &["update", "finalize"], selected))
            .allow(core_rule("configmaps", &["update"], owned))
            .allow(core_rule("configmaps", &["patch"], json!({})))
            .allow(DOCKS.rule(&["get", "update"]))
            .allow(leases.rule(&["update"]))
    })
    .await;
    let stored = rig.api(CONFIG_MAPS);
    let ours = |finalizers: &[&str]| {
        with_metadata(json!({"labels": {"ours": "yes"}, "finalizers": finalizers}))
    };
    let first = merge(ours(&[THEIRS]), data("old", "1"));
    stored.create("ours", first).await;
    stored.create("theirs", json!({})).await;
    let driver = rig.primaries.create(DRIVER, json!({})).await;
    let owned = with_metadata(json!({"ownerReferences": owned_by(&driver)}));
    stored.create("owned-1", owned.clone()).await;
    stored.create("owned-not", json!({})).await;
    rig.api(DOCKS).create("dock", json!({})).await;

    let maps = rig.calls(CONFIG_MAPS);
    let docks = rig.calls(DOCKS);
    let managed = merge(ours(&[THEIRS]), with_metadata(json!({"managedFields": []})));
    let replaced = merge(ours(&[THEIRS, OURS]), data("new", "2"));
    rig.run([maps.wait_for("ours")]).await;
    let [_, _, _, read_back, ..] = rig
        .expect([
            (maps.get("ours").keep("before"), OK),
            (maps.update("ours", json!(kept("before"))), OK),
            (maps.update("ours", replaced), OK),
            (maps.get("ours"), OK),
            (maps.update("ours", json!(kept("before"))), CONFLICT),
            (maps.update("ours", ours(&[OURS])), DENIED),
            (maps.update("ours", ours(&[THEIRS, "a.test/new"])), DENIED),
            (
                maps.update("ours", with_metadata(json!({"finalizers": [THEIRS, OURS]}))),
                DENIED,
            ),
            (maps.update("ours", managed), DENIED),
            (maps.update("ours", json!(kept("object"))), INVALID),
            (maps.update("theirs", ours(&[])), DENIED),
            (maps.update("owned-not", owned.clone()), DENIED),
            (maps.update("owned-1", json!({})), DENIED),
            (maps.update("owned-1", owned), OK),
            // The API server would create this one.
            (rig.calls(leases).update("absent", json!({})), NOT_FOUND),
            // A custom resource takes no update without a resource version.
            (docks.update("dock", json!({"size": 1})), INVALID),
            (docks.get("dock").keep("dock"), OK),
            (docks.update("dock", json!(kept("dock"))), OK),
        ])
        .await;
    assert_eq!(read_back["ok"]["data"], json!({"new": "2"}));
    let after = stored.get("ours").await.unwrap();
    assert_eq!(after["data"], json!({"new": "2"}));
    assert_eq!(after["metadata"]["finalizers"], json!([THEIRS, OURS]));
    assert_contains(
        &after["metadata"]["managedFields"].to_string(),
        &["oarlock/probe"],
    );
    rig.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn of_a_subresource_leaves_the_metadata_and_an_own_update_triggers_nothing() {
    let rig = start(&[], |probe| {
        let by_label = json!({"trigger": {"by": "label", "key": "wakes"}, "ignoreOwnWrites": true});
        let scale = json!({"resources": ["deployments/scale"]});
        probe
            .watch(PODS, by_label)
            .allow(core_rule("pods/status", &["update"], json!({})))
            .allow(merge(DEPLOYMENTS.rule(&["update"]), scale))
    })
    .await;
    let pods = rig.api(PODS);
    let metadata = json!({
        "labels": {"wakes": "sleeper"},
        "annotations": {"a": "1"},
        "finalizers": [THEIRS],
    });
    let pod = json!({"metadata": metadata, "spec": pod_spec()});
    let pod = pods.create("web", pod).await;
    let template = merge(labelled("app", "web"), json!({"spec": pod_spec()}));
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    let deployments = rig.api(DEPLOYMENTS);
    deployments.create("web", json!({"spec": spec})).await;
    // Once this one has been woken, the watch has brought all that came before.
    let catch_up = async |name: &str| {
        let woken = rig.line("reconcile finished", name);
        rig.primaries.create(name, json!({})).await;
        rig.host.log.wait_for(&woken).await;
        let waker = merge(labelled("wakes", name), json!({"spec": pod_spec()}));
        pods.create(name, waker).await;
        rig.host.log.wait_for_many(2, &woken).await;
        rig.settle().await;
    };
    catch_up("first").await;
    rig.primaries.create("sleeper", json!({})).await;

    let calls = rig.calls(PODS);
    let body = json!({
        "metadata": {"labels": {"other": "1"}},
        "spec": pod["spec"],
        "status": {"message": "updated"},
    });
    let three = json!({"spec": {"replicas": 3}});
    rig.expect([
        (calls.update("web", body.clone()), DENIED),
        (calls.update("web", body).options(through("status")), OK),
        (
            (rig.calls(DEPLOYMENTS).update("web", three)).options(through("scale")),
            OK,
        ),
    ])
    .await;
    let after = pods.get("web").await.unwrap();
    assert_eq!(after["status"]["message"], "updated");
    for field in ["labels", "annotations", "finalizers"] {
        assert_eq!(after["metadata"][field], metadata[field]);
    }
    assert_eq!(deployments.get("web").await.unwrap()["spec"]["replicas"], 3);

    catch_up("second").await;
    let reconciles = rig.line("reconcile started", "sleeper");
    assert_eq!(rig.host.log.count(&reconciles), 1);
    rig.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn of_a_secret_keeps_what_is_hidden_and_shows_none_of_it() {
    const HIDDEN: &str = "the-hidden-text";
    let rig = start(&[], |probe| {
        let shown = json!({"reveal": ["shown"], "revealAnnotations": ["note"]});
        let open = json!({"selector": "open=yes", "reveal": true});
        probe
            .watch(SECRETS, json!({}))
            .allow(core_rule("secrets", &["get", "update"], shown))
            .allow(core_rule("secrets", &["get"], open))
    })
    .await;
    let stored = rig.api(SECRETS);
    let secret = json!({
        "metadata": {"annotations": {"copy": HIDDEN, "note": "n"}},
        "stringData": {"a": HIDDEN, "b": HIDDEN, "shown": "s"},
    });
    let mut original = Value::Null;
    for name in ["whole", "listed", "typed", "trimmed", "refused"] {
        original = stored.create(name, secret.clone()).await;
    }

    let secrets = rig.calls(SECRETS);
    rig.run([secrets.wait_for("refused")]).await;
    let only_a = json!({"hiddenKeys": ["a"], "hiddenAnnotations": []});
    let refused = |body| secrets.update("refused", body);
    let only_listed = json!({"index": {"path": "/metadata/name", "value": "listed"}});
    rig.expect([
        (secrets.get("whole").keep("whole"), OK),
        (secrets.update("whole", json!(kept("whole"))), OK),
        // A list shows less than a get does.
        (secrets.list().options(only_listed).keep("list"), OK),
        (secrets.update("listed", json!(kept("list/0"))), OK),
        // A typed client drops the lists, and here the plugin has removed what it saw.
        (secrets.update("typed", data("b", "bmV3")), OK),
        (secrets.update("trimmed", only_a), OK),
        (refused(json!({"hiddenKeys": ["renamed"]})), INVALID),
        (refused(json!({"hiddenAnnotations": ["a"]})), INVALID),
        (refused(labelled("open", "yes")), DENIED),
        (refused(json!({"type": "kubernetes.io/tls"})), INVALID),
        (read("whole", "a"), OK),
        (refused(json!({})).options(fill(&[("shown", "a")])), DENIED),
    ])
    .await;

    let contents = async |name: &str| {
        let secret = stored.get(name).await.unwrap();
        json!([secret["data"], secret["metadata"]["annotations"]])
    };
    let unchanged = json!([original["data"], original["metadata"]["annotations"]]);
    for name in ["whole", "listed", "refused"] {
        assert_eq!(contents(name).await, unchanged, "{name}");
    }
    let encoded = BASE64_STANDARD.encode(HIDDEN);
    let typed = json!([{"a": encoded, "b": "bmV3"}, {"copy": HIDDEN}]);
    assert_eq!(contents("typed").await, typed);
    assert_eq!(contents("trimmed").await, json!([{"a": encoded}, null]));
    // The probe logs every reply.
    assert!(!rig.host.log.mentions(HIDDEN) && !rig.host.log.mentions(&encoded));
    rig.host.assert_nothing_was_forbidden();
}
