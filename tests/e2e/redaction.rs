//! A Secret's values reach a plugin only where `reveal` says so.

use crate::support::kind::SECRETS;
use crate::support::probe::{DENIED, OK, Probe, Rig, WithOptions, reports, watch};
use crate::support::*;

const PASSWORD: &str = "correct-horse-battery";
const PASSWORD_BASE64: &str = "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5";
const USER_BASE64: &str = "YWRtaW4=";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

const OWN_COPY: &str = "example.com/copy";

/// With copies of the values in annotations, as kubectl and other tools leave them.
fn secret() -> Value {
    let applied = json!({"stringData": {"user": "admin", "password": PASSWORD}});
    let annotations =
        json!({LAST_APPLIED: applied.to_string(), OWN_COPY: PASSWORD, "note": "harmless"});
    merge(json!({"metadata": {"annotations": annotations}}), applied)
}

/// The probe logs all that it gets, so the log shows whether a value reached it.
#[track_caller]
fn assert_password_stayed_in_the_host(rig: &Rig) {
    assert!(!rig.host.log.mentions(PASSWORD) && !rig.host.log.mentions(PASSWORD_BASE64));
}

#[track_caller]
fn assert_shows_only_the_user(secret: &Value) {
    assert_eq!(
        [&secret["data"], &secret["hiddenKeys"]],
        [&json!({"user": USER_BASE64}), &json!(["password"])]
    );
    assert_eq!(secret["metadata"]["annotations"], json!({}));
    assert_eq!(
        secret["hiddenAnnotations"],
        json!([OWN_COPY, LAST_APPLIED, "note"])
    );
}

#[track_caller]
fn assert_shows_only_the_note(secret: &Value) {
    assert_eq!(
        secret["metadata"]["annotations"],
        json!({"note": "harmless"})
    );
    assert_eq!(secret["hiddenAnnotations"], json!([OWN_COPY, LAST_APPLIED]));
}

fn reveals_the_user(probe: Probe) -> Probe {
    let rule = SECRETS.rule(&["get", "list", "watch", "patch"]);
    probe
        .need(merge(rule.clone(), json!({"reveal": true})))
        .grant(merge(rule, json!({"reveal": ["user"]})))
}

#[tokio::test]
async fn reveal_is_none_some_keys_or_all() {
    let rule = |name: &str, reveal: Value| {
        merge(
            SECRETS.rule(&["get"]),
            json!({"names": [name], "reveal": reveal}),
        )
    };
    let rig = Rig::start(|probe| {
        probe
            .allow(rule("closed", json!(false)))
            .allow(rule("partly", json!(["user"])))
            .allow(rule("open", json!(true)))
            .need(rule("unasked", json!(false)))
            .grant(rule("unasked", json!(true)))
    })
    .await;
    let stored = rig.api(SECRETS);
    let secrets = rig.calls(SECRETS);
    for name in ["closed", "partly", "open", "unasked"] {
        stored.create(name, secret()).await;
    }

    let [closed, unasked, partly] = rig
        .values(["closed", "unasked", "partly"].map(|name| secrets.get(name)))
        .await;
    for secret in [closed, unasked] {
        assert_eq!(secret["hiddenKeys"], json!(["password", "user"]));
        assert_eq!(secret["data"]["user"], Value::Null);
    }
    assert_shows_only_the_user(&partly);
    assert_password_stayed_in_the_host(&rig);

    let [open] = rig.values([secrets.get("open")]).await;
    assert_eq!(
        open["data"],
        json!({"user": USER_BASE64, "password": PASSWORD_BASE64})
    );
    assert_eq!(
        open["metadata"]["annotations"],
        secret()["metadata"]["annotations"]
    );
}

#[tokio::test]
async fn hidden_values_are_in_no_read_write_reply_or_error() {
    let rig = Rig::start(|probe| {
        reveals_the_user(probe).describe(json!({"watches": [watch(SECRETS, json!({}))]}))
    })
    .await;
    let stored = rig.api(SECRETS);
    let secrets = rig.calls(SECRETS);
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
    let exposing = |op, from: &str| {
        secrets.json_patch(
            "login",
            json!({"op": op, "from": from, "path": "/data/user"}),
        )
    };
    rig.expect([
        (exposing("copy", "/data/password"), DENIED),
        (exposing("move", "/data/password"), DENIED),
        (exposing("copy", &last_applied), DENIED),
        (
            secrets.json_patch(
                "login",
                json!({"op": "test", "path": "/data/password", "value": "Z3Vlc3M="}),
            ),
            DENIED,
        ),
        // The API server's refusal of these quotes the whole Secret.
        (secrets.patch("login", json!({"type": 7})), "Invalid"),
        (
            secrets.patch("login", json!({"data": {"user": "not base64"}})),
            "Invalid",
        ),
        (
            secrets.json_patch(
                "login",
                json!({"op": "add", "path": "/data/extra", "value": USER_BASE64}),
            ),
            OK,
        ),
    ])
    .await;
    assert_password_stayed_in_the_host(&rig);
    assert_eq!(
        stored.get("login").await.unwrap()["data"]["password"],
        PASSWORD_BASE64
    );
}

#[tokio::test]
async fn a_watched_secret_arrives_with_no_values_and_a_change_of_one_still_triggers() {
    let rig = Rig::start(|probe| {
        reveals_the_user(probe).describe(json!({"primary": watch(SECRETS, json!({}))}))
    })
    .await;
    let stored = rig.api(SECRETS);
    let finished = rig.line("reconcile finished", "login");
    // After this, the revision's full pass cannot add a reconcile of its own.
    stored.create("earlier", json!({})).await;
    rig.host
        .log
        .wait_for(&rig.line("reconcile finished", "earlier"))
        .await;
    stored.create("login", secret()).await;
    rig.host.log.wait_for(&finished).await;
    stored
        .patch(
            "login",
            json!({"stringData": {"password": format!("{PASSWORD}-staple")}}),
        )
        .await;
    rig.host.log.wait_for_many(2, &finished).await;

    let seen = reports(
        &rig.host.log,
        &Line::default().object(&rig.namespace, "login"),
    );
    assert_eq!(seen.len(), 2);
    for report in seen {
        assert_eq!(report["saw"]["hiddenKeys"], json!(["password", "user"]));
    }
    assert_password_stayed_in_the_host(&rig);
}

#[tokio::test]
async fn labels_cannot_reveal_a_secret_to_the_reconcile_of_another_object() {
    let revealing = json!({"names": ["{name}-x"], "selector": "open=true", "reveal": true});
    let rig = Rig::start(|probe| {
        probe
            .allow(SECRETS.rule(&["patch"]))
            .allow(merge(SECRETS.rule(&["get"]), revealing))
    })
    .await;
    let stored = rig.api(SECRETS);
    let secrets = rig.calls(SECRETS);
    stored
        .create("other-x", json!({"stringData": {"key": "value"}}))
        .await;
    rig.expect([(
        secrets.patch("other-x", json!({"metadata": {"labels": {"open": "true"}}})),
        "Denied",
    )])
    .await;
}

#[tokio::test]
async fn an_annotation_that_both_need_and_grant_name_shows_in_reads_and_replies() {
    let rule = |names: Value| {
        merge(
            SECRETS.rule(&["get", "list", "watch", "patch"]),
            json!({"revealAnnotations": names}),
        )
    };
    let [note, copy] =
        ["note", OWN_COPY].map(|name| format!("/metadata/annotations/{}", name.replace('/', "~1")));
    let indexed = watch(SECRETS, json!({"indexes": [note, copy]}));
    let rig = Rig::start(|probe| {
        probe
            .need(rule(json!(["note"])))
            .grant(rule(json!(["note", OWN_COPY])))
            .describe(json!({"watches": [indexed]}))
    })
    .await;
    let stored = rig.api(SECRETS);
    let secrets = rig.calls(SECRETS);
    stored.create("login", secret()).await;
    let by_index = |path: &str, value: &str, live| {
        secrets
            .list()
            .options(json!({"index": {"path": path, "value": value}, "live": live}))
    };
    eventually(
        async || match rig.values([by_index(&note, "harmless", false)]).await {
            [found] if names(&found) == ["login"] => Ok(()),
            [found] => Err(format!("the cache has {found}")),
        },
    )
    .await;

    let [cached, list, live, metadata, patched] = rig
        .values([
            secrets.get("login"),
            secrets.list(),
            secrets.get("login").options(json!({"live": true})),
            secrets.get("login").options(json!({"metadataOnly": true})),
            secrets.patch("login", labelled("touched", "yes")),
        ])
        .await;
    for secret in [&cached, &list[0], &live, &metadata, &patched] {
        assert_shows_only_the_note(secret);
    }
    assert_password_stayed_in_the_host(&rig);

    let guesses = rig
        .values([
            by_index(&copy, PASSWORD, false),
            by_index(&copy, PASSWORD, true),
        ])
        .await;
    assert_eq!(
        guesses,
        [json!([]), json!([])],
        "an index must not confirm a guess"
    );
}

#[tokio::test]
async fn plugins_that_share_a_watch_each_see_their_own_annotations_and_hear_of_a_change() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let watcher = |name, revealed: Value| {
        let primary = watch(
            SECRETS,
            json!({"onChangeOf": ["/metadata/annotations/note"]}),
        );
        let rule = merge(
            SECRETS.rule(&["watch"]),
            json!({"revealAnnotations": revealed}),
        );
        Probe::new(name, &namespace)
            .describe(json!({"primary": primary}))
            .allow(rule)
    };
    let host = Host::start(
        &cluster,
        &[
            &watcher("noting", json!(["note"])),
            &watcher("blind", json!([])),
        ],
    )
    .await;
    let stored = cluster.api(SECRETS, &namespace);
    stored.create("login", secret()).await;
    let first_seen_by = async |plugin| {
        host.log
            .wait_for(&line("reconcile finished").plugin(plugin))
            .await;
        reports(&host.log, &Line::default().plugin(plugin))[0]["saw"].take()
    };
    assert_shows_only_the_note(&first_seen_by("noting").await);
    assert_eq!(
        first_seen_by("blind").await["metadata"]["annotations"],
        json!({})
    );

    stored
        .patch(
            "login",
            json!({"metadata": {"annotations": {"note": "edited"}}}),
        )
        .await;
    host.log
        .wait_for(
            &Line::default()
                .plugin("noting")
                .containing("message", "edited"),
        )
        .await;
    assert!(!host.log.mentions(PASSWORD));
}

#[tokio::test]
async fn map_sees_no_annotation_through_a_rule_with_a_placeholder() {
    let own = merge(
        SECRETS.rule(&["get"]),
        json!({"names": ["{name}"], "reveal": true}),
    );
    let noted = merge(
        SECRETS.rule(&["watch"]),
        json!({"revealAnnotations": ["note"]}),
    );
    let rig = Rig::start(|probe| {
        let probe = probe
            .watch(SECRETS, json!({"trigger": {"by": "map"}}))
            .allow(own)
            .allow(noted);
        probe.config(json!({"onMap": [{"echo": "$/object"}]}))
    })
    .await;
    rig.api(SECRETS).create("login", secret()).await;
    let echo = Line::default().containing("message", "hiddenAnnotations");
    rig.host.log.wait_for(&echo).await;
    assert_shows_only_the_note(&reports(&rig.host.log, &echo)[0]["ok"]);
}

#[tokio::test]
async fn labels_cannot_reveal_an_annotation_and_an_ungranted_one_is_named() {
    let revealing = merge(
        SECRETS.rule(&["watch"]),
        json!({"selector": "open=true", "revealAnnotations": [OWN_COPY]}),
    );
    let rig = Rig::start(|probe| {
        probe
            .allow(SECRETS.rule(&["patch"]))
            .allow(revealing.clone())
    })
    .await;
    let stored = rig.api(SECRETS);
    let secrets = rig.calls(SECRETS);
    stored.create("login", secret()).await;
    stored.create("bare", json!({})).await;
    let open = |name| secrets.patch(name, labelled("open", "true"));
    rig.expect([(open("login"), DENIED), (open("bare"), OK)])
        .await;

    rig.host.folder.put(
        &Probe::new("ungranted", &rig.namespace)
            .need(revealing)
            .grant(SECRETS.rule(&["watch"])),
    );
    rig.host
        .log
        .wait_for(
            &Line::default()
                .plugin("ungranted")
                .containing("error", "revealAnnotations"),
        )
        .await;
}
