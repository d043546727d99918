//! The ways of hosted registries: token services, the referrers API, stale caches and rationed
//! pulls.

use super::fixture::{Fixture, digests, expect_refusal};
use super::mock::{Mock, digest_of, with_header};
use super::server::{PASSWORD, USER};
use super::stderr_of_failure;
use crate::support::https::{Request, Response, respond};
use crate::support::kind::SECRETS;
use crate::support::probe::module;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{KeyPair, SigningKey};

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
pub const SIGNATURE: &str = "https://sigstore.dev/cosign/sign/v1";

fn login(password: &str) -> String {
    BASE64_STANDARD.encode(format!("{USER}:{password}"))
}

fn docker_config(mock: &Mock, password: &str) -> String {
    json!({"auths": {mock.server.address.to_string(): {"auth": login(password)}}}).to_string()
}

fn is_authorized(request: &Request, scheme: &str, credential: &str) -> bool {
    request
        .headers()
        .get("authorization")
        .is_some_and(|value| *value == format!("{scheme} {credential}"))
}

/// A pull and a push each need their own token, and get it under one of the two names that services
/// use.
fn token_service(request: &Request) -> Option<Response> {
    if request.uri().path() == "/token" {
        return Some(match request.uri().query().unwrap() {
            _ if !is_authorized(request, "Basic", &login(PASSWORD)) => respond(401, "bad password"),
            "scope=repository%3Aprobe%3Apull&service=mock" => {
                respond(200, r#"{"token": "to-pull"}"#)
            }
            "scope=repository%3Aprobe%3Apull%2Cpush&service=mock" => {
                respond(200, r#"{"access_token": "to-push"}"#)
            }
            query => respond(400, query.to_owned()),
        });
    }
    let token = if request.method().is_safe() {
        "to-pull"
    } else {
        "to-push"
    };
    let host = request.headers()["host"].to_str().unwrap();
    let challenge = format!(r#"Bearer realm="https://{host}/token",service="mock""#);
    if is_authorized(request, "Bearer", token) {
        return None;
    }
    Some(with_header(
        respond(401, ""),
        "www-authenticate",
        &challenge,
    ))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_service_takes_the_login_or_says_why_not() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let mock = Mock::start(token_service).await;
    mock.folder
        .write("config.json", docker_config(&mock, "mistyped"));
    assert_contains(
        &stderr_of_failure(&mut mock.push_command(&module('1'), "probe")),
        &["bad password"],
    );
    mock.folder
        .write("config.json", docker_config(&mock, PASSWORD));
    mock.push(&module('1'), "probe");

    let host = fixture.host_of(&[], &[]);
    for (name, password) in [("right", PASSWORD), ("wrong", "mistyped")] {
        let data =
            json!({".dockerconfigjson": BASE64_STANDARD.encode(docker_config(&mock, password))});
        let secret = json!({"type": "kubernetes.io/dockerconfigjson", "data": data});
        fixture
            .cluster
            .api(SECRETS, &fixture.namespace)
            .apply(name, secret)
            .await;
        host.folder.put(&fixture.plugin(
            name,
            merge(mock.source("probe"), json!({"oci": {"pullSecret": name}})),
        ));
    }
    expect_refusal(&host.log, "wrong", "FetchFailed", "bad password").await;
    fixture.expect_build("right", '1').await;
    for hidden in [PASSWORD, &login(PASSWORD), "to-pull"] {
        assert!(!host.log.mentions(hidden), "{hidden} is in the log");
    }
}

/// Distribution's OAuth2, which trades a refresh token. Its refusal quotes the request.
fn oauth2_service(request: &Request) -> Option<Response> {
    if request.uri().path() != "/token" {
        return token_service(request);
    }
    let form = String::from_utf8_lossy(request.body());
    let has = |pair: &str| form.split('&').any(|other| other == pair);
    let is_well_formed = request.method() == "POST"
        && request.headers()["content-type"] == "application/x-www-form-urlencoded"
        && [
            "grant_type=refresh_token",
            "service=mock",
            "client_id=oarlock",
        ]
        .into_iter()
        .all(has);
    Some(if has("refresh_token=moved") {
        with_header(respond(307, ""), "location", "/elsewhere")
    } else if is_well_formed
        && has("refresh_token=fresh%2B1")
        && has("scope=repository%3Aprobe%3Apull")
    {
        respond(200, r#"{"access_token": "to-pull"}"#)
    } else {
        let refusal = json!({"error": "invalid_grant", "error_description": form});
        respond(400, refusal.to_string())
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn an_identity_token_is_traded_and_a_registry_token_is_sent_as_it_is() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let mock = Mock::start(oauth2_service).await;
    let config = |entry: Value| json!({"auths": {mock.server.address.to_string(): entry}});
    let to_push = config(json!({"registrytoken": "to-push"}));
    mock.folder.write("config.json", to_push.to_string());
    mock.push(&module('1'), "probe");

    let host = fixture.host_of(&[], &[]);
    for (name, entry) in [
        (
            "identity",
            json!({"auth": login(""), "identitytoken": "fresh+1"}),
        ),
        ("registry", json!({"registrytoken": "to-pull"})),
        ("expired", json!({"identitytoken": "stale+1"})),
        ("redirected", json!({"identitytoken": "moved"})),
    ] {
        fixture.pull_secret(name, &config(entry).to_string()).await;
        let source = merge(mock.source("probe"), json!({"oci": {"pullSecret": name}}));
        host.folder.put(&fixture.plugin(name, source));
    }
    fixture.expect_build("identity", '1').await;
    fixture.expect_build("registry", '1').await;
    expect_refusal(
        &host.log,
        "expired",
        "FetchFailed",
        "token service answered 400",
    )
    .await;
    expect_refusal(&host.log, "redirected", "FetchFailed", "307").await;
    assert!(!host.log.mentions("stale"));
    let requests = mock.server.requests();
    assert!(requests.iter().all(|request| request.uri() != "/elsewhere"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_registry_that_asks_for_no_login_at_its_root_still_gets_it() {
    let is_allowed = |request: &Request| {
        request.uri() == "/v2/" || is_authorized(request, "Basic", &login(PASSWORD))
    };
    let mock = Mock::start(move |request| (!is_allowed(request)).then(|| respond(401, ""))).await;
    assert_contains(
        &stderr_of_failure(&mut mock.push_command(&module('1'), "probe")),
        &["401"],
    );
    mock.folder
        .write("config.json", docker_config(&mock, PASSWORD));
    mock.push(&module('1'), "probe");
}

#[tokio::test(flavor = "multi_thread")]
async fn push_prints_what_it_pushed_wherever_the_tag_leads_afterwards() {
    let stale = || {
        with_header(
            respond(200, "stale"),
            "docker-content-digest",
            &digest_of(b"stale"),
        )
    };
    let mock = Mock::start(move |request| request.method().is_safe().then(stale)).await;
    let printed = mock.push(&module('1'), "probe");
    let requests = mock.server.requests();
    let pushed = requests
        .iter()
        .find(|request| request.method() == "PUT" && request.uri() == "/v2/probe/manifests/1");
    assert_eq!(printed, digest_of(pushed.unwrap().body()));
}

/// A Sigstore bundle that says something of an artifact.
pub fn bundle(key: &KeyPair, digest: &str, predicate: &str) -> String {
    let subject = json!({"digest": {"sha256": digest.strip_prefix("sha256:")}});
    let statement = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "predicateType": predicate,
        "subject": [subject],
    });
    let statement = statement.to_string();
    let message = format!(
        "DSSEv1 28 application/vnd.in-toto+json {} {statement}",
        statement.len()
    );
    let signature = BASE64_STANDARD.encode(key.sign(message.as_bytes()).unwrap());
    json!({
        "dsseEnvelope": {
            "payloadType": "application/vnd.in-toto+json",
            "payload": BASE64_STANDARD.encode(statement),
            "signatures": [{"sig": signature}],
        },
    })
    .to_string()
}

/// Stores a bundle with its manifest, and gives the entry for an index.
pub fn referrer(mock: &Mock, repository: &str, predicate: &str, layer: Value) -> Value {
    let config = mock.add(
        &format!("{repository}/blobs"),
        "application/vnd.oci.empty.v1+json",
        "{}".into(),
    );
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": config,
        "layers": [layer],
    });
    let entry = mock.add(
        &format!("{repository}/manifests"),
        MANIFEST_TYPE,
        manifest.to_string(),
    );
    merge(
        entry,
        json!({"annotations": {"dev.sigstore.bundle.predicateType": predicate}}),
    )
}

/// A repository's name says how its referrers API fails.
fn broken_referrers(request: &Request) -> Option<Response> {
    let (status, _) = request
        .uri()
        .path()
        .strip_prefix("/v2/status-")?
        .split_once("/referrers/")?;
    Some(respond(status.parse().unwrap(), "<html>"))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signature_is_found_past_a_broken_referrers_api_and_useless_referrers() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let mock = Mock::start(broken_referrers).await;
    let key = KeyPair::generate().unwrap();
    let host = fixture.host_of(&[], &[]);
    let plugin = |name| {
        fixture.plugin(
            name,
            merge(
                mock.source(name),
                json!({"publicKeys": [key.public_key_pem()]}),
            ),
        )
    };
    let absent =
        |media_type| json!({"mediaType": media_type, "digest": digest_of(b"absent"), "size": 6});

    let native = ["alone", "dead", "no-blob", "oversized", "crowded"];
    for name in native
        .into_iter()
        .chain(["status-200", "status-400", "status-406", "status-429"])
    {
        let digest = mock.push(&module('1'), name);
        let entry = |predicate, content| {
            referrer(
                &mock,
                name,
                predicate,
                mock.add(&format!("{name}/blobs"), BUNDLE_TYPE, content),
            )
        };
        let signed = |predicate| entry(predicate, bundle(&key, &digest, predicate));
        let good = signed(SIGNATURE);
        let entries = match name {
            "dead" => vec![
                merge(good.clone(), absent(MANIFEST_TYPE)),
                good,
                absent(MANIFEST_TYPE),
            ],
            "no-blob" => vec![referrer(&mock, name, SIGNATURE, absent(BUNDLE_TYPE)), good],
            "oversized" => vec![entry(SIGNATURE, " ".repeat(2 << 20)), good],
            "crowded" => [vec![signed("https://spdx.dev/Document"); 40], vec![good]].concat(),
            _ => vec![good],
        };
        let place = if native.contains(&name) {
            format!("{name}/referrers/{digest}")
        } else {
            format!("{name}/manifests/{}", digest.replace(':', "-"))
        };
        mock.put(
            &place,
            json!({"schemaVersion": 2, "manifests": entries}).to_string(),
        );
        host.folder.put(&plugin(name));
        host.log
            .wait_for(&line("revision is running").plugin(name))
            .await;
    }

    mock.push(&module('1'), "status-503");
    host.folder.put(&plugin("status-503"));
    expect_refusal(&host.log, "status-503", "FetchFailed", "503").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_pass_verification_is_not_pulled() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let mock = Mock::start(|_| None).await;
    let digest = mock.push(&module('1'), "unsigned");
    mock.push(&module('1'), "other");
    let keys = json!({"publicKeys": [KeyPair::generate().unwrap().public_key_pem()]});
    let unsigned = fixture.plugin("unsigned", merge(mock.source("unsigned"), keys));
    let other = fixture.plugin(
        "other",
        merge(mock.source("other"), json!({"sha256": digests("2")[0]})),
    );
    let host = fixture.host_of(&[&unsigned, &other], &[]);

    expect_refusal(&host.log, "unsigned", "VerificationFailed", "is unsigned").await;
    expect_refusal(&host.log, "other", "VerificationFailed", &digests("1")[0]).await;
    let paths = [
        "other/manifests/1",
        "other/blobs",
        "unsigned/manifests/1",
        &format!("unsigned/manifests/{digest}"),
    ];
    assert_eq!(
        paths.map(|path| mock.gets(path) > 0),
        [true, false, false, false]
    );
}

/// A repository's name says which of the registry's replies is too large.
fn oversized(request: &Request) -> Option<Response> {
    let bulk = || vec![b' '; 5 << 20];
    let host = request.headers()["host"].to_str().unwrap();
    let challenge = format!(r#"Bearer realm="https://{host}/token""#);
    match request.uri().path() {
        "/token" | "/v2/manifest/manifests/1" => Some(respond(200, bulk())),
        "/v2/error/manifests/1" => Some(respond(500, bulk())),
        "/v2/token/manifests/1" => Some(with_header(
            respond(401, ""),
            "www-authenticate",
            &challenge,
        )),
        _ => None,
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_manifest_a_token_or_an_error_that_is_too_large_is_not_read() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let mock = Mock::start(oversized).await;
    let host = fixture.host_of(&[], &[]);
    let too_large = "larger than the limit of 4 MiB";
    for (name, cause) in [
        ("manifest", too_large),
        ("token", too_large),
        ("error", "answered 500"),
    ] {
        host.folder.put(&fixture.plugin(name, mock.source(name)));
        expect_refusal(&host.log, name, "FetchFailed", cause).await;
    }
}

fn token_service_without_tls(request: &Request) -> Option<Response> {
    let host = request.headers()["host"].to_str().unwrap();
    let challenge = format!(r#"Bearer realm="http://{host}/token""#);
    Some(with_header(
        respond(401, ""),
        "www-authenticate",
        &challenge,
    ))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_for_a_registry_with_tls_goes_to_no_token_service_without() {
    let mock = Mock::start(token_service_without_tls).await;
    mock.folder
        .write("config.json", docker_config(&mock, PASSWORD));
    let error = stderr_of_failure(&mut mock.push_command(&module('1'), "probe"));
    assert_contains(&error, &["has no TLS, so the login is not sent"]);
}
