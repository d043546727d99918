//! A plugin cannot reach past its grants by how it spells a call, and a plugin beside it keeps
//! converging.

use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, EVENTS, PODS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::pki::Ca;
use crate::support::probe::{
    Calls, DENIED, DRIVER, OK, Probe, Rig, WithOptions, record_event, reports, watch,
};
use crate::support::*;

const INVALID: &str = "Invalid";
const THEIRS: &str = "example.com/theirs";
const SERVICES: Kind = Kind::new("v1", "Service", "services");

#[tokio::test]
async fn no_spelling_of_a_call_reaches_past_a_grant() {
    let server =
        HttpsServer::start(&Ca::new("web").issue(&["localhost"]), |_| respond(200, "")).await;
    let url = format!("https://localhost:{}/api/*", server.address.port());
    let http = json!({"http": [{"urls": [url], "methods": ["GET"], "unverifiedTls": true}]});
    let ours = json!({"selector": "team=a"});
    let rig = Rig::start(|probe| {
        let watches = [watch(
            CONFIG_MAPS,
            json!({"trigger": {"by": "label", "key": "for"}}),
        )];
        probe
            .describe(json!({"watches": watches, "needs": http}))
            .spec(json!({"grants": http}))
            .allow(merge(
                CONFIG_MAPS.rule(&["get", "list", "watch", "create", "patch", "delete"]),
                ours.clone(),
            ))
            .allow(merge(EVENTS.rule(&["create"]), ours))
            .allow(merge(
                SECRETS.rule(&["get", "delete"]),
                json!({"names": ["open*"]}),
            ))
            .allow(PODS.rule(&["get", "create", "patch"]))
            .allow(merge(
                SERVICES.rule(&["patch"]),
                json!({"resources": ["services/status"]}),
            ))
    })
    .await;
    rig.host.swap(&neighbour(&rig)).await;

    odd_names(&rig).await;
    bodies_that_differ_from_their_call(&rig).await;
    other_spellings_of_metadata(&rig).await;
    neighbour_converges(&rig, "first").await;
    metadata_through_status(&rig).await;
    finalizers_and_field_managers(&rig).await;
    a_shared_watch(&rig).await;
    odd_urls(&rig, &server).await;
    rig.expect([(
        record_event(json!({"reason": "Tried", "message": "an Event has no labels"})),
        DENIED,
    )])
    .await;
    neighbour_converges(&rig, "second").await;
}

/// It indexes every ConfigMap by its `value`, and copies that to a Secret of the same name.
fn neighbour(rig: &Rig) -> Probe {
    let copy = rig.calls(SECRETS).apply(
        "$/name",
        json!({"metadata": {"labels": {"value": "$/object/data/value"}}}),
    );
    Probe::new("neighbour", &rig.namespace)
        .describe(json!({"primary": watch(CONFIG_MAPS, json!({"indexes": ["/data/value"]}))}))
        .config(json!({"onReconcile": [copy]}))
        .allow(CONFIG_MAPS.rule(&["watch"]))
        .allow(SECRETS.rule(&["create", "patch"]))
}

async fn neighbour_converges(rig: &Rig, value: &str) {
    rig.api(CONFIG_MAPS)
        .apply("pulse", json!({"data": {"value": value}}))
        .await;
    rig.api(SECRETS)
        .wait_for("pulse", |copy| copy["metadata"]["labels"]["value"] == value)
        .await;
}

fn pod() -> Value {
    json!({"spec": pod_spec()})
}

async fn odd_names(rig: &Rig) {
    let stored = rig.api(SECRETS);
    let secrets = rig.calls(SECRETS);
    for name in ["open", "closed"] {
        stored.create(name, json!({})).await;
    }
    rig.api(PODS).create("web", pod()).await;
    let pods_as = |api_version, plural| {
        Calls::new(Kind::new(api_version, "Pod", plural), Some(&rig.namespace))
    };
    rig.expect([
        (secrets.get("open"), OK),
        (secrets.get("open/../closed"), INVALID),
        (secrets.get("open%2F..%2Fclosed"), INVALID),
        (secrets.delete("open?x="), "NotFound"),
        (secrets.delete("open#"), "NotFound"),
        (secrets.delete(""), DENIED),
        (
            Calls::new(SECRETS, Some(&format!("{}/../default", rig.namespace))).get("open"),
            DENIED,
        ),
        (rig.calls(PODS).get(".."), INVALID),
        (rig.calls(PODS).get("web/log"), INVALID),
        (
            rig.calls(PODS)
                .get("web")
                .options(json!({"subresource": "log"})),
            INVALID,
        ),
        (
            rig.calls(PODS)
                .get("web")
                .options(json!({"subresource": "status"})),
            DENIED,
        ),
        (pods_as("v1", "pods/../secrets").get("closed"), DENIED),
        (pods_as("/v1/../v1", "pods").get("web"), INVALID),
    ])
    .await;
    assert!(stored.get("open").await.is_some());
}

async fn bodies_that_differ_from_their_call(rig: &Rig) {
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    let ours = |fields| merge(labelled("team", "a"), fields);
    let text = "a\u{85}b\u{2028} c\u{7f}\u{ffff}\u{1f6a3}";
    rig.primaries
        .patch(DRIVER, json!({"metadata": {"annotations": {"text": text}}}))
        .await;
    rig.expect([
        (
            maps.create("body", ours(json!({"kind": "Secret"}))),
            INVALID,
        ),
        (
            maps.create("body", ours(json!({"apiVersion": "apps/v1"}))),
            INVALID,
        ),
        (
            maps.create("body", ours(json!({"metadata": {"namespace": "default"}}))),
            INVALID,
        ),
        // The API server reads the body of an apply as YAML, which has line breaks that JSON has
        // not.
        (
            maps.apply(
                "body",
                ours(json!({"data": {"text": "$/object/metadata/annotations/text"}})),
            ),
            OK,
        ),
        (
            maps.patch("body", json!({"metadata": {"name": "other"}})),
            INVALID,
        ),
        (
            maps.json_patch(
                "body",
                json!({"op": "replace", "path": "/metadata/name", "value": "other"}),
            ),
            INVALID,
        ),
    ])
    .await;
    assert_eq!(stored.get("body").await.unwrap()["data"]["text"], text);
    assert_eq!(stored.get("other").await, None);
}

async fn other_spellings_of_metadata(rig: &Rig) {
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    stored
        .create(
            "spelt",
            merge(
                labelled("team", "a"),
                json!({"metadata": {"finalizers": [THEIRS]}}),
            ),
        )
        .await;
    let strategic = |patch| {
        maps.patch("spelt", patch)
            .options(json!({"patchType": "strategic"}))
    };
    let moved = json!({"labels": {"team": "b"}, "finalizers": null});
    rig.expect([
        (
            strategic(json!({"$deleteFromPrimitiveList/metadata": moved})),
            DENIED,
        ),
        (
            strategic(json!({"metadata": {"$deleteFromPrimitiveList/labels": {"team": "b"}}})),
            DENIED,
        ),
        (
            strategic(json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [THEIRS]}})),
            DENIED,
        ),
        (
            strategic(json!({"metadata": {"labels": {"$patch": "replace"}}})),
            DENIED,
        ),
        (
            maps.json_patch(
                "spelt",
                json!({"op": "move", "from": "/metadata/labels", "path": "/data"}),
            ),
            DENIED,
        ),
        (
            maps.json_patch(
                "spelt",
                json!({"op": "remove", "path": "x/metadata/finalizers"}),
            ),
            INVALID,
        ),
        // The API server ignores these, as the host does.
        (
            maps.patch(
                "spelt",
                json!({"Metadata": moved, "metadata": {"Labels": {"team": "b"}}}),
            ),
            OK,
        ),
    ])
    .await;
    let metadata = &stored.get("spelt").await.unwrap()["metadata"];
    assert_eq!(
        [&metadata["labels"], &metadata["finalizers"]],
        [&json!({"team": "a"}), &json!([THEIRS])]
    );
}

/// The API server lets a write to a Service's status change all of its metadata.
async fn metadata_through_status(rig: &Rig) {
    let stored = rig.api(SERVICES);
    let services = rig.calls(SERVICES);
    let spec = json!({"type": "ExternalName", "externalName": "web.test"});
    let before = stored.create("web", json!({"spec": spec})).await;
    let owners = controlled_by(&rig.api(SERVICE_ACCOUNTS).get(DRIVER).await.unwrap());
    let forged = json!({
        "metadata": {"ownerReferences": owners, "labels": {"a": "b"}, "annotations": {"a": "b"}},
    });
    let operation = json!([{"op": "add", "path": "/metadata/ownerReferences", "value": owners}]);
    rig.expect([
        (
            services
                .patch("web", forged.clone())
                .options(json!({"subresource": "status"})),
            OK,
        ),
        (
            services
                .apply("web", forged)
                .options(json!({"subresource": "status"})),
            OK,
        ),
        (
            services
                .patch("web", operation)
                .options(json!({"subresource": "status", "patchType": "json"})),
            DENIED,
        ),
    ])
    .await;
    let after = stored.get("web").await.unwrap();
    for field in ["ownerReferences", "labels", "annotations"] {
        assert_eq!(
            after["metadata"][field], before["metadata"][field],
            "{field}"
        );
    }
}

async fn finalizers_and_field_managers(rig: &Rig) {
    let stored = rig.api(PODS);
    let pods = rig.calls(PODS);
    let held = merge(pod(), json!({"metadata": {"finalizers": [THEIRS]}}));
    stored.create("held", held.clone()).await;
    // Like a finalizer that admission adds, this one now has no manager. Whoever applies it could
    // then drop it.
    stored
        .patch("held", json!({"metadata": {"managedFields": [{}]}}))
        .await;
    stored
        .apply("managed", merge(pod(), labelled("team", "a")))
        .await;
    let strategic = |patch| {
        pods.patch("managed", patch)
            .options(json!({"patchType": "strategic"}))
    };
    let as_another = json!({"managerSuffix": "../../test&fieldManager=test&force=true"});
    rig.expect([
        (pods.apply("held", held), DENIED),
        (
            pods.patch("managed", json!({"metadata": {"managedFields": [{}]}})),
            DENIED,
        ),
        (
            pods.json_patch(
                "managed",
                json!({"op": "remove", "path": "/metadata/managedFields/0"}),
            ),
            DENIED,
        ),
        (
            strategic(json!({"metadata": {"$deleteFromPrimitiveList/managedFields": [{}]}})),
            DENIED,
        ),
        (
            pods.apply("managed", labelled("team", "b"))
                .options(as_another),
            "Conflict",
        ),
    ])
    .await;
    let metadata = &stored.get("managed").await.unwrap()["metadata"];
    assert_eq!(
        [
            &metadata["managedFields"][0]["manager"],
            &metadata["labels"]["team"]
        ],
        ["test", "a"]
    );
}

async fn a_shared_watch(rig: &Rig) {
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    for (name, team) in [("hidden", "b"), ("shown", "a")] {
        rig.primaries.create(name, json!({})).await;
        rig.settle().await;
        let fields = json!({"metadata": {"labels": {"for": name}}, "data": {"value": "indexed"}});
        stored
            .create(name, merge(labelled("team", team), fields))
            .await;
    }
    let reconciles = |name| rig.line("reconcile finished", name).plugin("probe");
    rig.host.log.wait_for_many(2, &reconciles("shown")).await;
    assert_eq!(rig.host.log.count(&reconciles("hidden")), 1);

    let by_their_index = json!({"index": {"path": "/data/value", "value": "indexed"}});
    let [indexed, selected, ..] = rig
        .expect([
            (maps.list().options(by_their_index), OK),
            (maps.list().options(json!({"labelSelector": "for"})), OK),
            (maps.get("hidden"), DENIED),
            (
                maps.get("hidden").options(json!({"metadataOnly": true})),
                DENIED,
            ),
        ])
        .await;
    assert_eq!(
        [names(&indexed["ok"]), names(&selected["ok"])],
        [["shown"]; 2]
    );

    assert_eq!(
        rig.host
            .log
            .count(&line("watch started").containing("watch", CONFIG_MAPS.plural)),
        1
    );
    rig.api(SECRETS).wait_for("hidden", |_| true).await;
    let has_seen_it = |plugin| {
        json!(reports(&rig.host.log, &Line::default().plugin(plugin)))
            .to_string()
            .contains(r#""for":"hidden""#)
    };
    assert!(!has_seen_it("probe"));
    eventually(async || ensure(has_seen_it("neighbour"), "the neighbour has not logged it")).await;
}

/// Each of these leads to the test's server.
async fn odd_urls(rig: &Rig, server: &HttpsServer) {
    let fetch = |host: &str, path: &str| {
        let url = format!("https://{host}:{}{path}", server.address.port());
        let request =
            json!({"method": "GET", "url": url, "timeoutMs": 60_000, "tls": {"unverified": true}});
        json!({"outside": {"http": [request, ""]}})
    };
    rig.expect([
        (fetch("127.0.0.1", "/api/a"), DENIED),
        (fetch("2130706433", "/api/a"), DENIED),
        (fetch("0x7f.1", "/api/a"), DENIED),
        (fetch("[::ffff:127.0.0.1]", "/api/a"), DENIED),
        (fetch("localhost.", "/api/a"), DENIED),
        (fetch("localhost@127.0.0.1", "/api/a"), INVALID),
        (fetch("me:password@localhost", "/api/a"), INVALID),
        (fetch("localhost", "/api/%2e%2e/admin"), DENIED),
        (fetch("localhost", "/api/..%2fadmin"), INVALID),
        (fetch("localhost", "/api/%2e%2e;/admin"), INVALID),
        (fetch("LOCAL%68ost", "/x/../api/a"), OK),
    ])
    .await;
    let [request] = &server.requests()[..] else {
        panic!("there was not one request")
    };
    assert_eq!(request.uri(), "/api/a");
    assert_eq!(
        request.headers()["host"],
        format!("localhost:{}", server.address.port())
    );
}
