//! Calls to a real etcd with mutual TLS.

use super::*;
use crate::support::etcd::Etcd;
use crate::support::https::{HttpsServer, respond};
use crate::support::pki::Ca;

/// Each script gets the CA, and a fresh client certificate.
async fn start(rules: Value, names: &[&str]) -> (Fixture, Etcd) {
    let ca = Ca::new("etcd");
    let (mut fixture, etcd) = tokio::join!(
        Fixture::granted(rules),
        Etcd::start(&ca, names, &["inner.name"])
    );
    fixture
        .provide(
            "ca",
            &[("ca.crt", &ca.certificate()), ("ca.key", &ca.key())],
        )
        .await;
    fixture.setup.extend([
        generate("ecdsa-p256").keep("key"),
        issue("key", "ca.crt", "ca.key", json!({})).keep("crt"),
    ]);
    (fixture, etcd)
}

fn connection(etcd: &Etcd, member: usize) -> Value {
    let tls = json!({
        "roots": kept("ca.crt"),
        "identity": {"certificate": kept("crt"), "key": kept("key")},
    });
    json!({"endpoint": format!("https://{}", etcd.members[member].address()), "tls": tls})
}

fn operation(name: &str, fields: Value) -> Value {
    merge(json!({"operation": name}), fields)
}

fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| text(&item[field]))
        .collect()
}

#[tokio::test]
async fn keys_are_written_read_swapped_and_deleted_within_their_prefix() {
    let mut rules = everything();
    rules["etcd"][0]["keyPrefixes"] = json!(["/{namespace}/"]);
    let (fixture, etcd) = start(rules, &["only"]).await;
    let key = |name: &str| format!("/{}/{name}", fixture.rig.namespace);
    let call = |name, fields| etcd_call(&connection(&etcd, 0), operation(name, fields));
    let swap = |name, at: Value| {
        call(
            "compare-and-swap",
            json!({"key": key(name), "modRevision": at, "value": "dHdv"}),
        )
    };
    // The first key past the end of the prefix.
    etcd.ctl(&["put", &format!("/{}0", fixture.rig.namespace), "foreign"])
        .await;

    let [
        _,
        got,
        swapped,
        stale,
        created,
        taken,
        all,
        first,
        deleted,
        absent,
        gone,
    ] = fixture
        .values([
            call("put", json!({"key": key("a"), "value": "b25l"})),
            call("get", json!({"key": key("a")})).keep("got"),
            swap("a", json!(kept("got/entries/0/modRevision"))),
            swap("a", json!(kept("got/entries/0/modRevision"))),
            swap("b", json!(0)),
            swap("b", json!(0)),
            call("range", json!({"prefix": key("")})),
            call("range", json!({"prefix": key(""), "limit": 1})),
            call("delete", json!({"key": key("b")})),
            call("delete", json!({"key": key("b")})),
            call("get", json!({"key": key("b")})),
        ])
        .await;
    assert_eq!(column(&got["entries"], "value"), ["b25l"]);
    let changed =
        [swapped, stale, created, taken, deleted, absent].map(|reply| reply["changed"].clone());
    assert_eq!(changed, [true, false, true, false, true, false]);
    assert_eq!(column(&all["entries"], "key"), [key("a"), key("b")]);
    assert_eq!(column(&first["entries"], "key"), [key("a")]);
    assert_eq!(
        (&all["more"], &first["more"], &gone["entries"]),
        (&json!(false), &json!(true), &json!([]))
    );
    assert_eq!(
        etcd.ctl(&["get", "--print-value-only", &key("a")]).await,
        "two\n"
    );
    fixture
        .expect([(
            call("put", json!({"key": key("a"), "value": "not base64"})),
            INVALID,
        )])
        .await;
}

#[tokio::test]
async fn history_is_dropped_once_and_its_space_given_back() {
    let (fixture, etcd) = start(everything(), &["only"]).await;
    let call = |name, fields| etcd_call(&connection(&etcd, 0), operation(name, fields));
    for _ in 0..5 {
        etcd.ctl(&["put", "large", &"x".repeat(100_000)]).await;
    }
    let compact = || {
        call(
            "compact",
            json!({"revision": kept("before/status/revision")}),
        )
    };
    let [before, first, second, _, after, disarmed] = fixture
        .values([
            call("status", json!({})).keep("before"),
            compact(),
            compact(),
            call("defragment", json!({})),
            call("status", json!({})),
            call("alarm-disarm", json!({"alarm": "NOSPACE"})),
        ])
        .await;
    let changed = [first, second, disarmed].map(|reply| reply["changed"].clone());
    assert_eq!(changed, [true, false, false]);
    let bytes = |reply: &Value, field| reply["status"][field].as_i64().unwrap();
    assert!(
        bytes(&after, "dbSize") < bytes(&before, "dbSize") / 2,
        "{before} {after}"
    );
    assert!(bytes(&after, "dbSizeInUse") > 100_000, "{after}");
    fixture
        .expect([(call("compact", json!({"revision": 1000})), INVALID)])
        .await;
}

#[tokio::test]
async fn a_reply_of_over_eight_mebibytes_is_refused() {
    let (fixture, etcd) = start(everything(), &["only"]).await;
    let filler = json!({"metadata": {"annotations": {"filler": "AAAA".repeat(50_000)}}});
    fixture.rig.primaries.create(fixture.driver, filler).await;
    let to = connection(&etcd, 0);
    let value = kept("object/metadata/annotations/filler");
    let put = |index: usize| {
        etcd_call(
            &to,
            operation(
                "put",
                json!({"key": format!("big/{index}"), "value": value}),
            ),
        )
    };
    fixture.values::<57>(std::array::from_fn(put)).await;
    fixture
        .expect([(
            etcd_call(&to, operation("range", json!({"prefix": "big/"}))),
            TOO_LARGE,
        )])
        .await;
}

#[tokio::test]
async fn a_member_hands_over_leaves_returns_as_a_learner_and_is_promoted() {
    let (fixture, mut etcd) = start(everything(), &["stays", "leaves"]).await;
    let connections = [connection(&etcd, 0), connection(&etcd, 1)];
    let call =
        |member: usize, name, fields| etcd_call(&connections[member], operation(name, fields));
    let listed = async |name: &str| {
        let list = fixture.insist(call(0, "member-list", json!({}))).await;
        list["members"]
            .as_array()
            .unwrap()
            .iter()
            .find(|member| member["name"] == name)
            .cloned()
            .unwrap()
    };
    let stays = listed("stays").await;
    let leaves = listed("leaves").await;
    assert_eq!(stays["clientUrls"], json!([connections[0]["endpoint"]]));
    assert_contains(
        &etcd.ctl(&["member", "list"]).await,
        &[&format!("{}, started, stays", text(&stays["id"]))],
    );

    // Only the leader accepts this, so both are asked. In one of the rounds the leadership must
    // move.
    for target in [&leaves["id"], &stays["id"]] {
        eventually(async || {
            let hand_over = |member| call(member, "move-leader", json!({"id": target}));
            let replies = fixture
                .run(&[hand_over(0), hand_over(1), call(0, "status", json!({}))])
                .await;
            let status = &replies[2]["ok"]["status"];
            let has_moved = status["leaderId"] == *target && status["memberId"] == stays["id"];
            ensure(has_moved, format!("{replies:?}"))
        })
        .await;
    }

    // etcd refuses changes of membership for its first seconds.
    fixture
        .insist(call(0, "member-remove", json!({"id": leaves["id"]})))
        .await;
    etcd.members[1].stop();
    assert_eq!(etcd.member_names().await, ["stays"]);
    let learner = fixture
        .insist(call(
            0,
            "member-add",
            json!({"peerUrls": leaves["peerUrls"]}),
        ))
        .await["member"]
        .take();
    assert_eq!(
        (&learner["isLearner"], &learner["peerUrls"]),
        (&json!(true), &leaves["peerUrls"])
    );
    let promote = call(0, "member-promote", json!({"id": learner["id"]}));
    fixture
        .expect([
            (promote.clone(), "FailedPrecondition"),
            (
                call(0, "member-remove", json!({"id": leaves["id"]})),
                NOT_FOUND,
            ),
            (call(0, "member-remove", json!({"id": "stays"})), INVALID),
        ])
        .await;

    etcd.rejoin(1);
    fixture.insist(promote).await;
    let list = etcd.ctl(&["member", "list"]).await;
    assert!(
        list.contains(text(&learner["id"])) && !list.contains("true"),
        "{list}"
    );
}

#[tokio::test]
async fn a_member_that_is_cut_off_from_the_quorum_gives_no_list() {
    let (fixture, mut etcd) = start(everything(), &["stays", "dies"]).await;
    let hurried = merge(connection(&etcd, 0), json!({"timeoutMs": 1000}));
    let call = |name| etcd_call(&hurried, operation(name, json!({})));
    fixture.insist(call("member-list")).await;
    etcd.members[1].stop();
    fixture.insist(call("status")).await;
    fixture.expect([(call("member-list"), UNAVAILABLE)]).await;
}

#[tokio::test]
async fn a_user_who_may_read_no_key_can_list_the_members() {
    let (fixture, etcd) = start(everything(), &["only"]).await;
    etcd.ctl(&["user", "add", "root", "--no-password"]).await;
    etcd.ctl(&["auth", "enable"]).await;
    let call = |name, fields| etcd_call(&connection(&etcd, 0), operation(name, fields));
    fixture
        .expect([
            (call("get", json!({"key": "health"})), "Forbidden"),
            (call("member-list", json!({})), OK),
        ])
        .await;
}

#[tokio::test]
async fn tls_takes_an_identity_in_every_form_and_checks_both_ends() {
    let (fixture, etcd) = start(everything(), &["only"]).await;
    let status = |over: Value| {
        etcd_call(
            &merge(connection(&etcd, 0), over),
            operation("status", json!({})),
        )
    };
    for key in super::pki::keys_in_every_form() {
        let certify = issue("key", "ca.crt", "ca.key", json!({})).keep("crt");
        let [.., reply] = fixture
            .values([from_bytes(&key).keep("key"), certify, status(json!({}))])
            .await;
        assert!(text(&reply["status"]["version"]).starts_with("3."));
    }
    fixture
        .expect([
            (status(json!({"tls": {"serverName": "inner.name"}})), OK),
            (
                status(json!({"tls": {"serverName": "wrong.name"}})),
                UNAVAILABLE,
            ),
            (status(json!({"tls": {"roots": null}})), UNAVAILABLE),
            (status(json!({"tls": {"identity": null}})), UNAVAILABLE),
            (
                status(json!({"tls": {"identity": {"key": kept("ca.key")}}})),
                INVALID,
            ),
            (status(json!({"tls": {"unverified": true}})), INVALID),
        ])
        .await;
}

#[tokio::test]
async fn a_call_outside_the_rules_opens_no_connection_and_one_inside_has_a_deadline() {
    let operations = [
        "status",
        "get",
        "range",
        "put",
        "delete",
        "compare-and-swap",
    ];
    let rules = json!({"http": everything()["http"], "etcd": [
        {
            "endpoints": ["https://db.{namespace}.svc:*"],
            "operations": operations,
            "keyPrefixes": ["/mine/"],
        },
        {"endpoints": ["https://fixed.{namespace}.svc:1"], "operations": ["status", "member-list"]},
    ]});
    for fixture in Fixture::on_both_sides(rules).await {
        let counter =
            HttpsServer::start(&Ca::new("any").issue(&["any"]), |_| respond(200, "")).await;
        let db = fixture.url("db", counter.address.port(), "");
        let at = |endpoint: &str| {
            (
                etcd_call(
                    &json!({"endpoint": endpoint}),
                    operation("status", json!({})),
                ),
                DENIED,
            )
        };
        let ask = |name, fields| {
            (
                etcd_call(&json!({"endpoint": db}), operation(name, fields)),
                DENIED,
            )
        };
        let [refusal, ..] = fixture
            .expect([
                ask("member-list", json!({})),
                ask("member-add", json!({"peerUrls": ["https://127.0.0.1:1"]})),
                ask("member-promote", json!({"id": "1"})),
                ask("member-remove", json!({"id": "1"})),
                ask("move-leader", json!({"id": "1"})),
                ask("compact", json!({"revision": 1})),
                ask("defragment", json!({})),
                ask("alarm-disarm", json!({"alarm": "NOSPACE"})),
                ask("get", json!({"key": "/theirs/a"})),
                ask("range", json!({"prefix": "/mine"})),
                ask("range", json!({"prefix": ""})),
                ask("put", json!({"key": "/theirs/mine/a", "value": ""})),
                ask("delete", json!({"key": "/mine"})),
                ask(
                    "compare-and-swap",
                    json!({"key": "/theirs/a", "modRevision": 0, "value": ""}),
                ),
                at(&db.replace("//db", "//other")),
                at(&db.replace("//db", "//fixed")),
                at(&db.replace(&fixture.rig.namespace, "elsewhere")),
                at(&db.replace("https", "http")),
                at(&format!("https://{}", counter.address)),
                (
                    fetch(&db, json!({"tls": {"roots": null, "unverified": true}})),
                    OK,
                ),
            ])
            .await;
        // Connections are accepted in order, so any before the HTTP request has been counted.
        assert_eq!(counter.connections(), 1);
        assert_contains(text(&refusal), &["member-list", &db]);
        let (allowed, _) = ask("get", json!({"key": "/mine/a"}));
        fixture.expect([(allowed, UNAVAILABLE)]).await;
        assert!(counter.connections() > 1);

        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let hurried = json!({
            "endpoint": fixture.url("db", silent.local_addr().unwrap().port(), ""),
            "timeoutMs": 200,
        });
        let [late] = fixture
            .expect([(
                etcd_call(&hurried, operation("status", json!({}))),
                UNAVAILABLE,
            )])
            .await;
        assert_contains(text(&late), &["did not answer within 200ms"]);
    }
}
