//! Handles: what they show, and where they may be stored.

use super::*;
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::WithOptions;

const DOCUMENT: &str = r#"{"Files": [{"content": "aGlkZGVuIHRleHQ="}], "count": 1}"#;

fn rule(verbs: &[&str], limits: Value) -> Value {
    merge(SECRETS.rule(verbs), limits)
}

#[tokio::test]
async fn a_handle_can_be_measured_taken_apart_and_decoded() {
    let mut fixture = Fixture::granted(everything()).await;
    fixture.provide("files", &[("document", DOCUMENT)]).await;
    let [size, _, _, content, _, own, ..] = fixture
        .expect([
            (length("document"), OK),
            (
                json_field_ignoring_case("document", "/files/0/Content").keep("field"),
                OK,
            ),
            (base64_decode("field").keep("decoded"), OK),
            (reveal("decoded"), OK),
            (from_bytes("my own").keep("own"), OK),
            (reveal("own"), OK),
            (json_field("document", "/Files/0/content"), OK),
            (json_field("document", "/files/0/content"), NOT_FOUND),
            (json_field("document", "/count"), NOT_FOUND),
            (json_field("decoded", "/a"), INVALID),
            (base64_decode("document"), INVALID),
            (read("files", "absent"), NOT_FOUND),
            (read("absent", "absent"), NOT_FOUND),
        ])
        .await;
    assert_eq!(
        [size, content, own],
        [json!(DOCUMENT.len()), json!("hidden text"), json!("my own")]
    );
}

#[tokio::test]
async fn a_field_of_yaml_is_found_within_limits_and_no_error_quotes_it() {
    let mut fixture = Fixture::granted(everything()).await;
    let swelling = format!(
        "a: &a {}\nb: [{}]",
        "x".repeat(100_000),
        ["*a"; 20].join(", ")
    );
    let files = [
        ("good", "# Login\nuser: {name: old, name: ann}"),
        ("bad", "a: [hunter2"),
        ("swelling", &swelling),
    ];
    fixture.provide("files", &files).await;
    let [_, name, _, _, refusal, _] = fixture
        .expect([
            (yaml_field("good", "/user/name").keep("name"), OK),
            (reveal("name"), OK),
            (yaml_field("good", "/absent"), NOT_FOUND),
            (json_field("good", "/user/name"), INVALID),
            (yaml_field("bad", "/a"), INVALID),
            (yaml_field("swelling", "/a"), INVALID),
        ])
        .await;
    assert_eq!(name, "ann");
    assert!(!refusal.to_string().contains("hunter2"), "{refusal}");
}

#[tokio::test]
async fn a_handle_ends_with_its_reconcile() {
    let fixture = Fixture::granted(everything()).await;
    let [handle] = fixture.values([from_bytes("brief")]).await;
    fixture
        .expect([
            (json!({"echo": handle}).keep("old"), OK),
            (reveal("old"), INVALID),
        ])
        .await;
}

#[tokio::test]
async fn only_granted_secrets_are_read_and_only_granted_keys_revealed() {
    let rules = json!({"kube": [rule(&["get"], json!({"names": ["mine"], "reveal": ["shown"]}))]});
    for mut fixture in Fixture::on_both_sides(rules).await {
        fixture
            .provide("mine", &[("shown", "plain"), ("document", DOCUMENT)])
            .await;
        fixture.secret("theirs", &[("shown", "plain")]).await;
        let elsewhere = fixture.rig.cluster.namespace().await;
        let [shown, ..] = fixture
            .expect([
                (reveal("shown"), OK),
                (reveal("document"), DENIED),
                (json_field("document", "/Files/0/content").keep("field"), OK),
                (reveal("field"), DENIED),
                (base64_decode("field").keep("decoded"), OK),
                (reveal("decoded"), DENIED),
                (read("theirs", "shown"), DENIED),
                (read_in(&elsewhere, "mine", "shown"), DENIED),
            ])
            .await;
        assert_eq!(shown, "plain");
    }
}

#[tokio::test]
async fn a_hidden_value_is_stored_only_where_it_gains_nothing() {
    let mut fixture = Fixture::granted(json!({
        "kube": [
            rule(&["get", "create", "patch"], json!({})),
            rule(&["get"], json!({"names": ["open"], "reveal": ["shown"]})),
            CONFIG_MAPS.rule(&["create"]),
        ],
        "http": [{
            "urls": ["https://a.{namespace}.svc"],
            "methods": ["GET"],
            "secrets": ["{namespace}/sent"],
        }],
        "pki": [{"operations": ["issue"], "issuers": ["{namespace}/signer"]}],
    }))
    .await;
    fixture.provide("source", &[("value", "hidden text")]).await;
    let secrets = fixture.rig.calls(SECRETS);
    let config_maps = fixture.rig.calls(CONFIG_MAPS);
    let store = |name, key, handle| {
        secrets
            .create(name, json!({}))
            .options(fill(&[(key, handle)]))
    };
    let [copy, ..] = fixture
        .expect([
            (store("copy", "value", "value"), OK),
            (read("copy", "value").keep("copied"), OK),
            (reveal("copied"), DENIED),
            (store("open", "shown", "value"), DENIED),
            (store("open", "other", "value"), OK),
            (
                secrets
                    .patch("open", json!({}))
                    .options(fill(&[("shown", "value")])),
                DENIED,
            ),
            (store("sent", "value", "value"), DENIED),
            (store("signer", "value", "value"), DENIED),
            (
                config_maps
                    .create("plain", json!({}))
                    .options(fill(&[("value", "value")])),
                DENIED,
            ),
            (from_bytes("my own").keep("own"), OK),
            (
                secrets
                    .patch("open", json!({}))
                    .options(fill(&[("shown", "own")])),
                OK,
            ),
        ])
        .await;
    assert_eq!(
        (&copy["hiddenKeys"], &copy["data"]),
        (&json!(["value"]), &Value::Null)
    );
    assert_eq!(fixture.stored("copy", "value").await, "hidden text");
    assert_eq!(fixture.stored("open", "shown").await, "my own");
}
