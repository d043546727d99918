//! What the functions of the `kube` interface do once they are allowed.

use crate::support::kind::{CONFIG_MAPS, DEPLOYMENTS, EVENTS};
use crate::support::probe::{Calls, DRIVER, OK, Rig, WithOptions, record_event};
use crate::support::*;

const WRITE: &[&str] = &["create", "patch", "delete"];
const FINALIZER: &str = "example.com/cleanup";

async fn writer_of_config_maps() -> Rig {
    Rig::start(|probe| {
        probe
            .watch(CONFIG_MAPS, json!({"indexes": ["/data/value"]}))
            .allow(CONFIG_MAPS.rule(WRITE))
            .allow(merge(
                CONFIG_MAPS.rule(&["finalize"]),
                json!({"finalizers": [FINALIZER]}),
            ))
    })
    .await
}

#[tokio::test]
async fn a_plugin_reads_its_own_writes() {
    let rig = writer_of_config_maps().await;
    let maps = rig.calls(CONFIG_MAPS);
    let indexed = |value| {
        maps.list()
            .options(json!({"index": {"path": "/data/value", "value": value}}))
    };
    // The cache often catches up in time by luck, so one round would show little.
    for _ in 0..10 {
        let [
            _,
            created,
            _,
            listed,
            _,
            new_index,
            old_index,
            _,
            _,
            emptied,
        ] = rig
            .expect([
                (maps.create("a", data("value", "1")), OK),
                (maps.get("a"), OK),
                (maps.patch("a", data("value", "2")), OK),
                (maps.list(), OK),
                (
                    maps.apply("a", data("value", "3"))
                        .options(json!({"force": true})),
                    OK,
                ),
                (indexed("3"), OK),
                (indexed("2"), OK),
                (maps.delete("a"), OK),
                (maps.get("a"), "NotFound"),
                (maps.list(), OK),
            ])
            .await
            .map(|mut reply| reply["ok"].take());
        assert_eq!(
            [&created, &listed[0], &new_index[0]].map(|map| &map["data"]["value"]),
            ["1", "2", "3"]
        );
        assert_eq!([old_index, emptied], [json!([]), json!([])]);
    }
}

#[tokio::test]
async fn a_missing_subresource_is_no_missing_object_and_a_faulty_write_is_no_outage() {
    const GADGETS: kind::Kind = kind::Kind::new("plain.example.com/v1", "Gadget", "gadgets");
    let schema = json!({
        "type": "object",
        "properties": {"spec": {"type": "string"}, "copy": {"type": "string"}},
    });
    let mut crd = GADGETS.crd("Namespaced");
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    Cluster::shared().await.install_crd(&crd).await;
    let rule = merge(
        GADGETS.rule(&["get", "create", "patch"]),
        json!({"resources": ["gadgets", "gadgets/status"]}),
    );
    let rig = Rig::start(|probe| probe.allow(rule)).await;
    let stored = rig.api(GADGETS);
    let gadgets = rig.calls(GADGETS);
    // Doubled, one is too large for etcd, and the other even for the API server's client of it.
    for (name, size) in [("present", 900_000), ("larger", 1_200_000)] {
        stored.create(name, json!({"spec": "x".repeat(size)})).await;
    }
    let status = |call: Value| call.options(json!({"subresource": "status"}));
    let double = |name| {
        gadgets.json_patch(
            name,
            json!({"op": "copy", "from": "/spec", "path": "/copy"}),
        )
    };
    rig.expect([
        (
            status(gadgets.patch("present", json!({"status": {}}))),
            "UnknownKind",
        ),
        (status(gadgets.get("present")), "UnknownKind"),
        (
            status(gadgets.patch("absent", json!({"status": {}}))),
            "NotFound",
        ),
        (gadgets.apply("misfit", json!({"spec": 1})), "Invalid"),
        (double("present"), "TooLarge"),
        (double("larger"), "TooLarge"),
    ])
    .await;
}

#[tokio::test]
async fn cached_and_live_lists_filter_alike() {
    let rig = writer_of_config_maps().await;
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    for (name, tier, value) in [("c", "web", "x"), ("a", "web", "y"), ("b", "db", "x")] {
        stored
            .create(
                name,
                merge(
                    data("value", value),
                    json!({"metadata": {"labels": {"tier": tier}}}),
                ),
            )
            .await;
    }
    rig.values([maps.wait_for("b")]).await;
    for live in [false, true] {
        let list = |options| maps.list().options(merge(options, json!({"live": live})));
        let [all, labelled, named, indexed, metadata] = rig
            .values([
                list(json!({})),
                list(json!({"labelSelector": "tier in (web)"})),
                list(json!({"fieldSelector": "metadata.name=b"})),
                list(json!({"index": {"path": "/data/value", "value": "x"}})),
                list(json!({"metadataOnly": true})),
            ])
            .await;
        assert_eq!(
            [names(&all), names(&metadata)],
            [["a", "b", "c"]; 2],
            "live: {live}"
        );
        assert_eq!(
            [names(&labelled), names(&indexed)],
            [["a", "c"], ["b", "c"]],
            "live: {live}"
        );
        assert_eq!(names(&named), ["b"], "live: {live}");
        assert_eq!(
            [&all[0]["apiVersion"], &all[0]["kind"]],
            ["v1", "ConfigMap"],
            "live: {live}"
        );
        assert_eq!(
            all[0]["metadata"]["managedFields"],
            Value::Null,
            "live: {live}"
        );
    }
}

#[tokio::test]
async fn apply_uses_the_plugins_field_manager_and_takes_a_field_only_by_force() {
    let rig = writer_of_config_maps().await;
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    stored.apply("shared", data("value", "theirs")).await;
    rig.expect([
        (maps.apply("shared", data("value", "ours")), "Conflict"),
        (
            maps.apply("shared", data("value", "ours"))
                .options(json!({"force": true})),
            OK,
        ),
        (
            maps.apply("shared", json!({"data": {"more": "x"}}))
                .options(json!({"managerSuffix": "extra"})),
            OK,
        ),
    ])
    .await;
    let shared = stored.get("shared").await.unwrap();
    assert_eq!(shared["data"], json!({"value": "ours", "more": "x"}));
    assert_contains(
        &shared["metadata"]["managedFields"].to_string(),
        &[r#""oarlock/probe""#, "oarlock/probe/extra"],
    );
}

#[tokio::test]
async fn a_failed_call_has_a_reason_that_a_plugin_can_act_on() {
    let unknown = Kind::new("absent.example.com/v1", "Ghost", "ghosts");
    let rig = writer_of_config_maps().await;
    rig.host
        .swap(
            &rig.probe
                .clone()
                .allow(merge(unknown.rule(&["get"]), json!({"optional": true}))),
        )
        .await;
    let maps = rig.calls(CONFIG_MAPS);
    let [.., misspelt] = rig
        .expect([
            (maps.create("a", json!({})), OK),
            (maps.create("a", json!({})), "AlreadyExists"),
            (maps.patch("absent", data("value", "1")), "NotFound"),
            (maps.delete("absent"), "NotFound"),
            (
                maps.patch("a", json!({"metadata": {"resourceVersion": "1"}})),
                "Conflict",
            ),
            (maps.create("Not_A_Name", json!({})), "Invalid"),
            (
                maps.list().options(json!({"labelSelector": "a in b"})),
                "Invalid",
            ),
            (
                Calls::new(unknown, Some(&rig.namespace)).get("a"),
                "UnknownKind",
            ),
            (maps.get("a").options(json!({"lvie": true})), "Invalid"),
        ])
        .await;
    assert_contains(text(&misspelt["message"]), &["lvie"]);
}

#[tokio::test]
async fn patches_of_each_type_reach_the_object_its_status_and_its_scale() {
    let resources =
        json!({"resources": ["deployments", "deployments/status", "deployments/scale"]});
    let rig = Rig::start(|probe| {
        probe.allow(merge(
            DEPLOYMENTS.rule(&["get", "create", "patch"]),
            resources,
        ))
    })
    .await;
    let stored = rig.api(DEPLOYMENTS);
    let deployments = rig.calls(DEPLOYMENTS);
    let pods = |container: &str| {
        let containers = json!([{"name": container, "image": "none"}]);
        json!({
            "spec": {
                "template": {
                    "metadata": {"labels": {"app": "web"}},
                    "spec": {"containers": containers},
                },
            },
        })
    };
    let status = json!({"subresource": "status"});
    let scale = json!({"subresource": "scale"});
    let [.., scale_read] = rig
        .values([
            deployments.create(
                "web",
                merge(
                    pods("a"),
                    json!({"spec": {"selector": {"matchLabels": {"app": "web"}}}}),
                ),
            ),
            deployments.patch("web", pods("b")),
            deployments
                .patch("web", pods("c"))
                .options(json!({"patchType": "strategic"})),
            deployments.json_patch(
                "web",
                json!({"op": "add", "path": "/spec/paused", "value": true}),
            ),
            deployments
                .patch("web", json!({"status": {"replicas": 2}}))
                .options(status.clone()),
            deployments
                .apply("web", json!({"status": {"readyReplicas": 1}}))
                .options(status),
            deployments
                .patch("web", json!({"spec": {"replicas": 5}}))
                .options(scale.clone()),
            deployments.get("web").options(scale),
        ])
        .await;
    assert_eq!(scale_read["kind"], "Scale");
    assert_eq!(
        [
            &scale_read["spec"]["replicas"],
            &scale_read["status"]["replicas"]
        ],
        [5, 2]
    );

    let web = stored.get("web").await.unwrap();
    let containers = web["spec"]["template"]["spec"]["containers"]
        .as_array()
        .unwrap();
    assert_eq!(
        containers
            .iter()
            .map(|container| &container["name"])
            .collect::<Vec<_>>(),
        ["c", "b"]
    );
    assert_eq!(web["spec"]["paused"], true);
    assert_eq!(web["status"], json!({"replicas": 2, "readyReplicas": 1}));
}

#[tokio::test]
async fn delete_honours_preconditions_and_propagation() {
    let rig = writer_of_config_maps().await;
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    let old = stored.create("pinned", json!({})).await["metadata"].take();
    let new = stored.patch("pinned", data("value", "changed")).await["metadata"].take();
    stored.create("parent", json!({})).await;
    rig.expect([
        (
            maps.delete("pinned").options(json!({"uid": "another"})),
            "Conflict",
        ),
        (
            maps.delete("pinned")
                .options(json!({"resourceVersion": old["resourceVersion"]})),
            "Conflict",
        ),
        (
            maps.delete("pinned")
                .options(json!({"uid": new["uid"], "resourceVersion": new["resourceVersion"]})),
            OK,
        ),
        (
            maps.delete("parent")
                .options(json!({"propagation": "Foreground"})),
            OK,
        ),
    ])
    .await;
    assert_eq!(stored.get("pinned").await, None);
    assert_eq!(
        stored.get("parent").await.unwrap()["metadata"]["finalizers"],
        json!(["foregroundDeletion"])
    );
}

#[tokio::test]
async fn a_finalizer_holds_an_object_until_the_plugin_removes_it() {
    let rig = writer_of_config_maps().await;
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    stored.create("held", json!({})).await;
    let mut of_a_namesake = maps.remove_finalizer("held", FINALIZER);
    of_a_namesake["kube"]["body"]["uid"] = json!("another");
    let [.., held] = rig
        .values([
            maps.add_finalizer("held", FINALIZER),
            maps.add_finalizer("held", FINALIZER),
            maps.delete("held"),
            of_a_namesake,
            maps.get("held"),
        ])
        .await;
    assert_eq!(held["metadata"]["finalizers"], json!([FINALIZER]));
    assert!(held["metadata"]["deletionTimestamp"].is_string());

    rig.expect([
        (maps.remove_finalizer("held", FINALIZER), OK),
        (maps.get("held"), "NotFound"),
        (maps.remove_finalizer("held", FINALIZER), OK),
        (maps.add_finalizer("held", FINALIZER), "NotFound"),
    ])
    .await;
    stored.wait_until_gone("held").await;
}

#[tokio::test]
async fn events_name_their_object_and_repeats_are_counted() {
    let rig = Rig::start(|probe| probe.allow(EVENTS.rule(&["create"]))).await;
    let repeated = record_event(json!({"reason": "Synced", "message": "all is well"}));

    let long = json!({"warning": true, "reason": "Broken", "message": "€".repeat(400)});
    rig.values([record_event(long)]).await;
    rig.set_script(DRIVER, &[repeated, json!({"requeue": 500})])
        .await;

    let events = rig.api(EVENTS);
    let [synced, broken] = eventually(async || {
        let events = events.list().await;
        let find = |reason: &str| {
            events
                .iter()
                .find(|event| event["reason"] == reason)
                .cloned()
        };
        match (find("Synced"), find("Broken")) {
            (Some(synced), Some(broken)) if synced["series"]["count"].as_u64() > Some(1) => {
                Ok([synced, broken])
            }
            _ => Err(format!("the Events are {events:#?}")),
        }
    })
    .await;
    assert_eq!(events.list().await.len(), 2);
    let driver = rig.primaries.get(DRIVER).await.unwrap();
    assert_eq!(
        [
            &synced["type"],
            &synced["note"],
            &synced["regarding"]["name"]
        ],
        ["Normal", "all is well", DRIVER]
    );
    assert_eq!(synced["regarding"]["uid"], driver["metadata"]["uid"]);
    assert_eq!(
        [&broken["type"], &broken["regarding"]["name"]],
        ["Warning", DRIVER]
    );
    assert!(text(&broken["note"]).starts_with(&"€".repeat(300)));
}
