//! Arguments, results and lists that are huge, and JSON that is deep or ambiguous.

use super::*;
use crate::support::probe::watch;

const REVISIONS: Kind = Kind::new("apps/v1", "ControllerRevision", "controllerrevisions");

fn nested(start: &str, depth: usize, end: &str) -> Value {
    json!([[start, 1], ["[", depth], ["]", depth], [end, 1]])
}

#[tokio::test]
async fn huge_deep_or_ambiguous_arguments_and_results_are_refused() {
    let renderers = json!({"render": [{"renderers": ["any"]}]});
    let fixture = Fixture::start(|probe| {
        probe
            .allow_outside(renderers)
            .allow(CONFIG_MAPS.rule(&["create"]))
    })
    .await;
    let create = |body, options| bulk("create", json!([fixture.namespace, body, options]));
    let with_body = |body| create(body, short("{}"));
    // Parsed, each MB of this takes about 90.
    let swelling =
        |start, megabytes: usize, end| long(start, r#"{"":0},"#, megabytes * 1_000_000 / 7, end);
    let replies = fixture
        .expect([
            (
                with_body(long(r#"{"data":{"a":""#, "x", 3 * MIB, r#""}}"#)),
                TOO_LARGE,
            ),
            (with_body(swelling(r#"{"a":["#, 3, "0]}")), TOO_LARGE),
            (
                create(short("{}"), swelling(r#"{"fill":["#, 8, "0]}")),
                TOO_LARGE,
            ),
            (
                bulk("render", json!(["any", swelling("[", 8, "0]")])),
                TOO_LARGE,
            ),
            (bulk("fromBytes", swelling("[", 8, "0]")), OK),
            (json!({"outside": {"jsonField": [1, "/0", {}]}}), TOO_LARGE),
            (with_body(nested(r#"{"a":"#, 100_000, "}")), INVALID),
            (
                bulk("render", json!(["any", nested("", 100_000, "")])),
                INVALID,
            ),
            (
                create(short("{}"), short(r#"{"force":false,"force":true}"#)),
                INVALID,
            ),
            (
                with_body(short(r#"{"metadata":{"name":"first","name":"last"}}"#)),
                OK,
            ),
            (bulk("fromBytes", long("", "x", 8 * MIB, "")), OK),
        ])
        .await;
    for (index, cause) in [
        (0, "3 MiB"),
        (1, "25000"),
        (6, "recursion limit"),
        (8, "duplicate field"),
    ] {
        assert_contains(text(&replies[index]["message"]), &[cause]);
    }
    assert_eq!(
        names(&json!(fixture.api(CONFIG_MAPS).list().await)),
        ["last"]
    );

    let returning = |result| bulk("return", result);
    for (name, step, cause) in [
        (
            "argument",
            bulk("fromBytes", long("", "x", 8 * MIB + 1, "")),
            "larger than 8 MiB",
        ),
        (
            "result",
            returning(long("", " ", 8 * MIB + 1, "")),
            "larger than 8 MiB",
        ),
        (
            "swelling",
            returning(swelling(r#"{"a":["#, 8, r#"0],"result":"done"}"#)),
            "its result is too large",
        ),
        (
            "deep",
            returning(nested(r#"{"a":"#, 100_000, r#","result":"done"}"#)),
            "recursion limit",
        ),
        (
            "twice",
            returning(short(r#"{"result":"done","result":"requeue"}"#)),
            "duplicate field",
        ),
        (
            "error",
            returning(long(r#"{"result":"error","message":""#, "x", MIB, r#""}"#)),
            "xxx",
        ),
    ] {
        let error = fixture.failure(name, &[step]).await;
        assert_contains(&error, &[cause]);
        assert!(error.len() <= 4096);
    }
    fixture.assert_unharmed(192).await;
}

#[tokio::test]
async fn a_list_of_over_64_mebibytes_is_refused_and_a_narrower_one_is_not() {
    let fixture = Fixture::start(|probe| probe.allow(CONFIG_MAPS.rule(&["list"]))).await;
    // JSON spells each of these with six bytes, so the server has little to store.
    let maps = fixture.api(CONFIG_MAPS);
    let data = "<".repeat(1_000_000);
    for index in 0..12 {
        let name = format!("map-{index}");
        let labels = json!({"name": name});
        let object = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "labels": labels},
        });
        post(
            &fixture,
            CONFIG_MAPS,
            &merge(object, json!({"data": {"a": data}})).to_string(),
        );
    }
    let list = |selector| bulk("list", json!([fixture.namespace, selector]));
    let [refusal, one] = fixture
        .expect([(list(""), TOO_LARGE), (list("name=map-0"), OK)])
        .await;
    assert_contains(text(&refusal["message"]), &["64 MiB", "selector"]);
    assert_eq!(one["ok"], 1);
    fixture.assert_unharmed(384).await;
    for index in 0..12 {
        maps.delete(&format!("map-{index}")).await;
    }
}

/// Creates an object from its exact text, and does not parse the reply.
fn post(fixture: &Fixture, kind: Kind, body: &str) {
    let root = if kind.group().is_empty() {
        "api"
    } else {
        "apis"
    };
    let path = format!(
        "/{root}/{}/namespaces/{}/{}",
        kind.api_version, fixture.namespace, kind.plural
    );
    let file = fixture.host.folder.write("body.txt", body);
    let mut kubectl = fixture.cluster.kubectl();
    stdout_of(
        kubectl
            .args(["create", "--raw", &path, "-f"])
            .arg(file)
            .stdout(std::process::Stdio::null()),
    );
}

#[tokio::test]
async fn a_deep_or_ambiguous_object_in_a_watch_fails_at_most_its_own_reconcile() {
    let primary = watch(
        REVISIONS,
        json!({"onChangeOf": ["/data/a"], "indexes": ["/data/a"]}),
    );
    let fixture = Fixture::start(|probe| {
        probe
            .describe(json!({"primary": primary}))
            .allow(REVISIONS.rule(&["watch"]))
    })
    .await;
    // The API server stores this kind's data as it is sent.
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    for (name, data) in [
        ("deep", &*deep),
        ("twice", r#""first","a":"last""#),
        ("plain", "1"),
    ] {
        let head = format!(
            r#""apiVersion":"apps/v1","kind":"ControllerRevision","metadata":{{"name":"{name}"}}"#
        );
        post(
            &fixture,
            REVISIONS,
            &format!(r#"{{{head},"revision":1,"data":{{"a":{data}}}}}"#),
        );
    }
    let failed = fixture
        .host
        .log
        .wait_for(&fixture.line("reconcile failed", "deep"))
        .await;
    assert_contains(text(&failed["error"]), &["recursion limit"]);
    for (name, data) in [
        ("twice", r#""data":{"a":"last"}"#),
        ("plain", r#""data":{"a":1}"#),
    ] {
        fixture
            .host
            .log
            .wait_for(
                &Line::default()
                    .object(&fixture.namespace, name)
                    .containing("message", data),
            )
            .await;
    }
    fixture.assert_unharmed(128).await;
}
