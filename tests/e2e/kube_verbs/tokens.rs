//! Tokens of service accounts, and reviews of tokens and of access.

use super::*;
use crate::capabilities::steps::{Keep, fill, generate, kept, reveal, send};
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::SERVICE_ACCOUNTS;
use crate::support::pki::Ca;
use base64::prelude::{BASE64_STANDARD, Engine};

const ACCESS: &str = "authorization.k8s.io/v1";
const SUBJECT_REVIEWS: Kind = Kind::new(ACCESS, "SubjectAccessReview", "subjectaccessreviews");
const SELF_REVIEWS: Kind = Kind::new(
    ACCESS,
    "SelfSubjectAccessReview",
    "selfsubjectaccessreviews",
);
const LOCAL_REVIEWS: Kind = Kind::new(
    ACCESS,
    "LocalSubjectAccessReview",
    "localsubjectaccessreviews",
);
const TOKEN_REVIEWS: Kind = Kind::new("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
const TOKEN: &str = "token/handle";

fn review_token(spec: Value) -> Value {
    Calls::new(TOKEN_REVIEWS, None).create("", json!({"spec": spec}))
}

fn review_handle(handle: &str, audience: &str) -> Value {
    let fill = json!({"fill": [{"pointer": "/spec/token", "handle": kept(handle)}]});
    review_token(json!({"audiences": [audience]})).options(fill)
}

#[tokio::test]
async fn a_token_goes_only_where_rules_name_it_and_is_in_no_reply_or_recording() {
    let ca = Ca::new("vault");
    let server = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |_| respond(200, "")).await;
    let url = |path: &str| format!("https://{}/{path}", server.address);
    let recordings = Folder::with(&[]);
    let folder = recordings.path().to_str().unwrap();
    let flags = ["--record", folder, "--record-all", "--record-secrets"].map(String::from);
    let rig = start(&flags, |probe| {
        let sends =
            |path, source| json!({"urls": [url(path)], "methods": ["GET"], "secrets": [source]});
        let rules = json!({
            "http": [sends("vault", "serviceaccount:{namespace}/app"), sends("other", "*/sent")],
            "pki": [{"operations": ["generate"]}],
        });
        let open = json!({"names": ["open"], "reveal": true});
        with_account(probe)
            .describe(json!({"needs": rules}))
            .spec(json!({"grants": rules}))
            .allow(core_rule(
                "serviceaccounts/token",
                &["create"],
                json!({"selector": "tokens"}),
            ))
            .allow(SECRETS.rule(&["create"]))
            .allow(core_rule("secrets", &["get"], open))
            .allow(TOKEN_REVIEWS.rule(&["create"]))
    })
    .await;
    for name in ["app", "sent"] {
        rig.primaries.create(name, labelled("tokens", "yes")).await;
    }
    rig.primaries.create("admin", json!({})).await;
    let plain =
        stdout_of((rig.cluster.kubectl()).args(["create", "token", "admin", "-n", &rig.namespace]));
    let plain = plain.trim();

    let accounts = rig.calls(SERVICE_ACCOUNTS);
    let for_vault = json!({"audiences": ["vault"], "expirationSeconds": 700});
    let bound = json!({"boundObjectRef": {"kind": "Secret", "name": "absent"}});
    let store =
        |name| (rig.calls(SECRETS).create(name, json!({}))).options(fill(&[("token", TOKEN)]));
    let bearing = |handle: &str, path| {
        let header = json!({"name": "Authorization", "value": "Bearer ", "handle": kept(handle)});
        send(&url(path), json!({"headers": [header]}), "")
    };
    let roots = crate::capabilities::steps::from_bytes(&ca.certificate());
    let [token, valid, misdirected, by_text, ..] = rig
        .expect([
            (
                accounts
                    .request_token("app")
                    .options(for_vault)
                    .keep("token"),
                OK,
            ),
            (review_handle(TOKEN, "vault"), OK),
            (review_handle(TOKEN, "another"), OK),
            (review_token(json!({"token": plain})), OK),
            (accounts.request_token("admin"), DENIED),
            (accounts.request_token("absent"), NOT_FOUND),
            (accounts.request_token("app").options(bound), NOT_FOUND),
            (reveal(TOKEN), DENIED),
            (store("open"), DENIED),
            (store("sent"), DENIED),
            (store("stored"), OK),
            (roots.keep("ca.crt"), OK),
            (bearing(TOKEN, "vault"), OK),
            // The rule for the Secret `sent` says nothing of the account `sent`.
            (accounts.request_token("sent").keep("namesake"), OK),
            (bearing("namesake/handle", "other"), DENIED),
            (bearing("namesake/handle", "vault"), DENIED),
            (generate("ecdsa-p256").keep("key"), OK),
            (review_handle("key", "vault"), DENIED),
        ])
        .await;
    let user = |name| format!("system:serviceaccount:{}:{name}", rig.namespace);
    assert_eq!(valid["ok"]["status"]["user"]["username"], user("app"));
    assert_eq!(by_text["ok"]["status"]["user"]["username"], user("admin"));
    assert_ne!(misdirected["ok"]["status"]["authenticated"], true);
    assert_contains(text(&misdirected["ok"]["status"]["error"]), &["withheld"]);

    let secret = rig.api(SECRETS).get("stored").await.unwrap();
    let encoded = text(&secret["data"]["token"]);
    let issued = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
    let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.decode(issued.split('.').nth(1).unwrap());
    let claims: Value = serde_json::from_slice(&claims.unwrap()).unwrap();
    assert_eq!(token["ok"]["expiresAt"], claims["exp"]);
    let [request] = &server.requests()[..] else {
        panic!("one request was allowed");
    };
    assert_eq!(
        request.headers()["authorization"],
        format!("Bearer {issued}")
    );
    assert!(!rig.host.log.mentions(&issued) && !rig.host.log.mentions(encoded));

    rig.settle().await;
    let recorded = rig.line("reconcile recorded", crate::support::probe::DRIVER);
    let recorded = rig.host.log.wait_for(&recorded).await;
    let path = text(&recorded["path"]);
    // The script, and so the token that it gives as text, is in the object and not in the calls.
    let recording: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let calls = recording["calls"].to_string();
    assert_contains(&calls, &["requestToken", "tokenreviews"]);
    for value in [&issued, encoded, plain] {
        assert!(!calls.contains(value));
    }
    let replayed = stdout_of(oarlock("replay").arg(path));
    assert_contains(
        &replayed,
        &["kube request-token serviceaccounts", r#""token":"***""#],
    );
    rig.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn access_reviews_answer_for_others_and_for_the_plugin_itself() {
    let rig = start(&[], |probe| {
        probe
            .allow(SUBJECT_REVIEWS.rule(&["create"]))
            .allow(SELF_REVIEWS.rule(&["create"]))
            .allow(LOCAL_REVIEWS.rule(&["create"]))
            .allow(core_rule(
                "configmaps",
                &["get"],
                json!({"names": ["ours"]}),
            ))
    })
    .await;
    let attributes = |name| json!({"verb": "get", "resource": "configmaps", "namespace": rig.namespace, "name": name});
    let about = |group| json!({"spec": {"groups": [group], "resourceAttributes": attributes("a")}});
    let subject = Calls::new(SUBJECT_REVIEWS, None);
    let local = rig.calls(LOCAL_REVIEWS);
    let own = |name| {
        let spec = json!({"resourceAttributes": attributes(name)});
        Calls::new(SELF_REVIEWS, None).create("", json!({"spec": spec}))
    };
    let answers = rig
        .values([
            subject.create("", about("system:masters")),
            subject.create("", about("nobody")),
            local.create("", about("system:masters")),
            local.create("", about("nobody")),
            own("ours"),
            // The host's role allows this one.
            own("theirs"),
        ])
        .await;
    let allowed = answers.map(|answer| answer["status"]["allowed"].clone());
    assert_eq!(allowed, [true, false, true, false, true, false]);

    let elsewhere = Calls::new(LOCAL_REVIEWS, Some("default"));
    rig.expect([
        (elsewhere.create("", about("nobody")), DENIED),
        (review_token(json!({"token": "guess"})), DENIED),
    ])
    .await;
    assert_eq!(rig.host.log.count(&line("write sent")), 0);
    rig.host.assert_nothing_was_forbidden();
}
