//! A Secret's values reach a plugin only where `reveal` says so.

use crate::support::kind::SECRETS;
use crate::support::probe::{DENIED, OK, Probe, Rig, WithOptions, reports, watch};
use crate::support::*;

const PASSWORD: &str = "correct-horse-battery";
const PASSWORD_BASE64: &str = "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5";
const USER_BASE64: &str = "YWRtaW4=";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// As `kubectl apply` leaves it, with a copy of the values in an annotation.
fn secret() -> Value {
    let applied = json!({"stringData": {"user": "admin", "password": PASSWORD}});
    merge(json!({"metadata": {"annotations": {LAST_APPLIED: applied.to_string()}}}), applied)
}

/// The probe logs all that it gets, so the log shows whether a value reached it.
#[track_caller]
fn assert_password_stayed_in_the_host(rig: &Rig) {
    assert!(!rig.host.log.mentions(PASSWORD) && !rig.host.log.mentions(PASSWORD_BASE64));
}

#[track_caller]
fn assert_shows_only_the_user(secret: &Value) {
    assert_eq!([&secret["data"], &secret["hiddenKeys"]], [&json!({"user": USER_BASE64}), &json!(["password"])]);
    assert_eq!(secret["metadata"]["annotations"][LAST_APPLIED], Value::Null);
}

fn reveals_the_user(probe: Probe) -> Probe {
    let rule = SECRETS.rule(&["get", "list", "watch", "patch"]);
    probe.need(merge(rule.clone(), json!({"reveal": true}))).grant(merge(rule, json!({"reveal": ["user"]})))
}

#[tokio::test]
async fn reveal_is_none_some_keys_or_all() {
    let rule = |name: &str, reveal: Value| merge(SECRETS.rule(&["get"]), json!({"names": [name], "reveal": reveal}));
    let rig = Rig::start(|probe| {
        probe
            .allow(rule("closed", json!(false)))
            .allow(rule("partly", json!(["user"])))
            .allow(rule("open", json!(true)))
            .need(rule("unasked", json!(false)))
            .grant(rule("unasked", json!(true)))
    })
    .await;
    let (stored, secrets) = rig.kind(SECRETS);
    for name in ["closed", "partly", "open", "unasked"] {
        stored.create(name, secret()).await;
    }

    let [closed, unasked, partly] = rig.values(["closed", "unasked", "partly"].map(|name| secrets.get(name))).await;
    for secret in [closed, unasked] {
        assert_eq!(secret["hiddenKeys"], json!(["password", "user"]));
        assert_eq!(secret["data"]["user"], Value::Null);
    }
    assert_shows_only_the_user(&partly);
    assert_password_stayed_in_the_host(&rig);

    let [open] = rig.values([secrets.get("open")]).await;
    assert_eq!(open["data"], json!({"user": USER_BASE64, "password": PASSWORD_BASE64}));
}

#[tokio::test]
async fn hidden_values_are_in_no_read_write_reply_or_error() {
    let rig =
        Rig::start(|probe| reveals_the_user(probe).describe(json!({"watches": [watch(SECRETS, json!({}))]}))).await;
    let (stored, secrets) = rig.kind(SECRETS);
    stored.create("login", secret()).await;
    let label = |value: &str| json!({"metadata": {"labels": {"touched": value}}});

    let [live, patched, applied, read_back, list, _metadata] = rig
        .values([
            secrets.get("login").options(json!({"live": true})),
            secrets.patch("login", label("yes")),
            secrets.apply("login", label("yes")),
            secrets.get("login"),
            secrets.list(),
            secrets.get("login").options(json!({"metadataOnly": true})),
        ])
        .await;
    for secret in [&live, &patched, &applied, &read_back, &list[0]] {
        assert_shows_only_the_user(secret);
    }

    let last_applied = format!("/metadata/annotations/{}", LAST_APPLIED.replace('/', "~1"));
    let exposing = |op, from: &str| secrets.json_patch("login", json!({"op": op, "from": from, "path": "/data/user"}));
    rig.expect([
        (exposing("copy", "/data/password"), DENIED),
        (exposing("move", "/data/password"), DENIED),
        (exposing("copy", &last_applied), DENIED),
        (secrets.json_patch("login", json!({"op": "test", "path": "/data/password", "value": "Z3Vlc3M="})), DENIED),
        // The API server's refusal of these quotes the whole Secret.
        (secrets.patch("login", json!({"type": 7})), "Invalid"),
        (secrets.patch("login", json!({"data": {"user": "not base64"}})), "Invalid"),
        (secrets.json_patch("login", json!({"op": "add", "path": "/data/extra", "value": USER_BASE64})), OK),
    ])
    .await;
    assert_password_stayed_in_the_host(&rig);
    assert_eq!(stored.get("login").await.unwrap()["data"]["password"], PASSWORD_BASE64);
}

#[tokio::test]
async fn a_watched_secret_arrives_with_no_values_and_a_change_of_one_still_triggers() {
    let rig = Rig::start(|probe| reveals_the_user(probe).describe(json!({"primary": watch(SECRETS, json!({}))}))).await;
    let (stored, _) = rig.kind(SECRETS);
    let finished = rig.line("reconcile finished", "login");
    // After this, the revision's full pass cannot add a reconcile of its own.
    stored.create("earlier", json!({})).await;
    rig.host.log.wait_for(&rig.line("reconcile finished", "earlier")).await;
    stored.create("login", secret()).await;
    rig.host.log.wait_for(&finished).await;
    stored.patch("login", json!({"stringData": {"password": format!("{PASSWORD}-staple")}})).await;
    rig.host.log.wait_for_many(2, &finished).await;

    let seen = reports(&rig.host.log, &Line::default().object(&rig.namespace, "login"));
    assert_eq!(seen.len(), 2);
    for report in seen {
        assert_eq!(report["saw"]["hiddenKeys"], json!(["password", "user"]));
    }
    assert_password_stayed_in_the_host(&rig);
}

#[tokio::test]
async fn labels_cannot_reveal_a_secret_to_the_reconcile_of_another_object() {
    let revealing = json!({"names": ["{name}-x"], "selector": "open=true", "reveal": true});
    let rig =
        Rig::start(|probe| probe.allow(SECRETS.rule(&["patch"])).allow(merge(SECRETS.rule(&["get"]), revealing))).await;
    let (stored, secrets) = rig.kind(SECRETS);
    stored.create("other-x", json!({"stringData": {"key": "value"}})).await;
    rig.expect([(secrets.patch("other-x", json!({"metadata": {"labels": {"open": "true"}}})), "Denied")]).await;
}
