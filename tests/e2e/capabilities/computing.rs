//! Joins, keys, MACs and signatures of hidden values.

use super::http::serve;
use super::pki::{keys_in_every_form, openssl};
use super::*;
use crate::support::https::respond;
use crate::support::kind::SERVICE_ACCOUNTS;
use crate::support::probe::{Probe, WithOptions};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

const PASSWORD: &str = "p@ss/\"w\u{f6}rd\"";

#[tokio::test]
async fn secrets_are_fetched_taken_apart_joined_and_stored_with_no_reveal() {
    let server_url = "https://web.{namespace}.svc:*/*";
    let login_url = "https://web.{namespace}.svc:*/login";
    let mut fixture = Fixture::granted(json!({
        "kube": [SECRETS.rule(&["get", "create"])],
        "http": [
            {"urls": [login_url], "methods": ["POST"], "secrets": ["{namespace}/*-token"], "secretsInBody": true},
            {"urls": [server_url], "methods": ["GET", "POST"], "secrets": [login_url]},
        ],
        "secrets": [
            {"operations": ["keys"], "sources": [server_url]},
            {"operations": ["store-joined"], "destinations": ["{namespace}/*-out"], "destinationKeys": ["url", ".dockerconfigjson"]},
        ],
    }))
    .await;
    let server = serve(&mut fixture, |request| match request.uri().path() {
        "/login" => respond(200, r#"{"token": "sess1on"}"#),
        _ => respond(200, format!("db: {{port: 5432, password: '{PASSWORD}'}}")),
    })
    .await;
    fixture.provide("vault-token", &[("jwt", "e.y.j\n")]).await;
    fixture.provide("other", &[("stray", "a: b")]).await;
    let url = |path| fixture.url("web", server.address.port(), path);
    let post = |path, body| fetch(&url(path), json!({"method": "POST", "body": kept(body)}));
    let header = |handle| json!({"headers": [{"name": "x-token", "handle": kept(handle)}]});
    let yaml = json!({"yaml": true, "anyType": true});
    let secrets = fixture.rig.calls(SECRETS);
    let store = |name, key, handle| {
        let create = secrets.create(name, json!({}));
        create.options(fill(&[(key, handle)]))
    };
    let docker = |name, handle| {
        let create = secrets.create(name, json!({"type": "kubernetes.io/dockerconfigjson"}));
        create.options(fill(&[(".dockerconfigjson", handle)]))
    };

    let [_, _, _, _, _, names, ..] = fixture
        .expect([
            (join(&["jwt=", "{jwt:trim}"]).keep("form"), OK),
            (post("/login", "form"), OK),
            (json_field("response/body", "/token").keep("session"), OK),
            (fetch(&url("/data"), header("session")), OK),
            (field("response/body", "/db", yaml.clone()).keep("db"), OK),
            (keys("db", "", json!({})), OK),
            (
                field("response/body", "/db/port", yaml.clone()).keep("port"),
                OK,
            ),
            (json_field("db", "/password").keep("password"), OK),
            (
                join(&["db://a:", "{password:url}", "@db:", "{port}"]).keep("url"),
                OK,
            ),
            (store("db-out", "url", "url"), OK),
            (join(&["a:", "{password}"]).keep("login"), OK),
            (
                join(&[
                    r#"{"p":""#,
                    "{password:json}",
                    r#"","auth":""#,
                    "{login:base64}",
                    r#""}"#,
                ])
                .keep("json"),
                OK,
            ),
            (docker("pull-out", "json"), OK),
            // The API server would say whether the value starts with the letter of an escape.
            (
                join(&[r#"{"p":"\"#, "{password:json}", r#""}"#]).keep("probe"),
                OK,
            ),
            (docker("probe-out", "probe"), DENIED),
            (store("elsewhere", "url", "url"), DENIED),
            (store("new-out", "other", "url"), DENIED),
            (store("new-token", "password", "password"), DENIED),
            (reveal("url"), DENIED),
            (keys("stray", "", yaml), DENIED),
            // Each source of a value must be granted, and the body needs a grant of its own.
            (join(&["{jwt:trim}", "{stray}"]).keep("mixed"), OK),
            (post("/login", "mixed"), DENIED),
            (post("/data", "session"), DENIED),
            (fetch(&url("/data"), header("password")), DENIED),
            (join(&["a"; 257]), TOO_LARGE),
        ])
        .await;

    assert_eq!(names, json!(["password", "port"]));
    let requests = server.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].body(), "jwt=e.y.j");
    assert_eq!(requests[1].headers()["x-token"], "sess1on");
    assert_eq!(
        fixture.stored("db-out", "url").await,
        "db://a:p%40ss%2F%22w%C3%B6rd%22@db:5432"
    );
    let config = fixture.stored("pull-out", ".dockerconfigjson").await;
    assert_eq!(
        serde_json::from_str::<Value>(&config).unwrap(),
        json!({"p": PASSWORD, "auth": BASE64_STANDARD.encode(format!("a:{PASSWORD}"))})
    );
}

/// `openssl` is the judge of each result.
#[tokio::test]
async fn macs_chain_and_signatures_verify_and_only_a_rule_shows_them() {
    let mut fixture = Fixture::granted(json!({
        "kube": [SECRETS.rule(&["get", "create"])],
        "pki": [{"operations": ["generate"]}],
        "secrets": [
            {"operations": ["digest", "hmac", "sign"], "sources": ["{namespace}/aws"]},
            {"operations": ["sign"], "sources": ["{namespace}/signer-*"], "reveal": true},
            {"operations": ["store-joined"], "destinations": ["{namespace}/out"]},
        ],
    }))
    .await;
    fixture.provide("aws", &[("key", "s3cret")]).await;
    fixture.provide("other", &[("stray", "stray")]).await;
    let store = fixture.rig.calls(SECRETS).create("out", json!({}));
    fixture
        .expect([
            (join(&["AWS4", "{key}"]).keep("first"), OK),
            (from_bytes("20260101").keep("date"), OK),
            (hmac("first", "date").keep("second"), OK),
            (digest("key").keep("hash"), OK),
            (join(&["request ", "{hash:hex}"]).keep("request"), OK),
            (hmac("second", "request").keep("mac"), OK),
            (join(&["{mac:hex}"]).keep("hex"), OK),
            (store.clone().options(fill(&[("mac", "mac")])), DENIED),
            (store.options(fill(&[("mac", "hex")])), OK),
            (reveal("hex"), DENIED),
            (join(&["{mac}"]), DENIED),
            (join(&["{mac:url}"]), DENIED),
            (hmac("stray", "date"), DENIED),
            (hmac("key", "stray"), DENIED),
            (digest("stray"), DENIED),
            (hmac("date", "date").keep("own"), OK),
            (reveal("own"), OK),
        ])
        .await;
    let folder = Folder::with(&[]);
    let mac = |key: &str, message: &str| {
        folder.write("message", message);
        let arguments = format!("mac -digest SHA256 -macopt {key} -in message HMAC");
        openssl(&folder, &arguments).trim().to_lowercase()
    };
    let second = mac("key:AWS4s3cret", "20260101");
    let request = format!("request {}", sha256("s3cret"));
    assert_eq!(
        fixture.stored("out", "mac").await,
        mac(&format!("hexkey:{second}"), &request)
    );

    let algorithms = ["RS256", "PS256", "ES256", "ES384", "ES256"];
    for (index, (key, algorithm)) in keys_in_every_form().iter().zip(algorithms).enumerate() {
        let name = format!("signer-{index}");
        fixture.secret(&name, &[("pem", key)]).await;
        let unsuitable = if algorithm == "ES256" {
            "ES384"
        } else {
            "ES256"
        };
        let [_, public, _, _, _, signature, ..] = fixture
            .expect([
                (read(&name, "pem"), OK),
                (public_key("pem"), OK),
                (from_bytes("header.claims").keep("message"), OK),
                (sign("pem", "message", algorithm).keep("signature"), OK),
                (join(&["{signature:base64url}"]).keep("text"), OK),
                (reveal("text"), OK),
                (sign("pem", "message", unsuitable), INVALID),
                (sign("pem", "stray", algorithm), DENIED),
                (from_bytes("0\u{3}\u{2}\u{1}\u{1}").keep("der"), OK),
                (sign("pem", "der", algorithm), INVALID),
                (generate("ecdsa-p256").keep("new"), OK),
                (sign("new", "message", "ES256"), OK),
                (sign("pem", "new", algorithm), DENIED),
            ])
            .await;
        folder.write("key", key);
        assert_eq!(public["pem"], openssl(&folder, "pkey -pubout -in key"));
        check_jwk(&folder, &public["jwk"]);
        verify(&folder, algorithm, &from_base64url(&signature));
    }
}

fn from_base64url(value: &Value) -> Vec<u8> {
    BASE64_URL_SAFE_NO_PAD.decode(text(value)).unwrap()
}

/// Its numbers are those of the file `key`.
fn check_jwk(folder: &Folder, jwk: &Value) {
    let number = |name: &str| hex::encode(from_base64url(&jwk[name]));
    if jwk["kty"] == "RSA" {
        let modulus = openssl(folder, "rsa -noout -modulus -in key");
        assert_eq!(
            modulus.trim().to_lowercase(),
            format!("modulus={}", number("n"))
        );
        assert_eq!(jwk["e"], "AQAB");
    } else {
        let dump = openssl(folder, "pkey -noout -text_pub -in key").replace([' ', ':', '\n'], "");
        let point = format!("pub04{}{}ASN1", number("x"), number("y"));
        assert_contains(&dump, &[&point, text(&jwk["crv"])]);
        assert_eq!(number("x").len(), number("y").len());
    }
}

/// Against the file `key`. JWS has the two numbers of ECDSA side by side, and `openssl` in DER.
fn verify(folder: &Folder, algorithm: &str, signature: &[u8]) {
    folder.write("message", "header.claims");
    folder.write("signature", signature);
    if algorithm.starts_with("ES") {
        let (r, s) = signature.split_at(signature.len() / 2);
        let [r, s] = [r, s].map(hex::encode);
        folder.write(
            "der",
            format!("asn1=SEQUENCE:a\n[a]\nr=INTEGER:0x{r}\ns=INTEGER:0x{s}\n"),
        );
        openssl(folder, "asn1parse -genconf der -out signature");
    }
    let padding = match algorithm {
        "PS256" => " -sigopt rsa_padding_mode:pss",
        _ => "",
    };
    let bits = &algorithm[2..];
    openssl(
        folder,
        &format!("dgst -sha{bits}{padding} -prverify key -signature signature message"),
    );
}

#[test]
fn inspect_says_when_needs_would_refuse_their_own_writes_and_spares_the_shipped_plugins() {
    const ALARM: &str = "own needs would refuse";
    let folder = Folder::with(&[]);
    let inspect = |tokens: &str| {
        let needs = json!({
            "kube": [SERVICE_ACCOUNTS.rule(&["watch"]), SECRETS.rule(&["get", "create", "patch"])],
            "http": [{"urls": ["https://vault.test/*"], "methods": ["GET"], "secrets": [tokens]}],
        });
        let probe = Probe::new("probe", "team").describe(json!({"needs": needs}));
        let config = folder.write("config.json", probe["spec"]["config"].to_string());
        let mut inspect = oarlock("inspect");
        inspect.arg(dist("test-guests/probe.wasm"));
        stdout_of(inspect.arg("--config").arg(config))
    };
    assert_contains(
        &inspect("{namespace}/*"),
        &[ALARM, "an HTTP response", "{namespace}/*-token"],
    );
    assert!(!inspect("{namespace}/*-token").contains(ALARM));

    let mut modules = 0;
    for entry in std::fs::read_dir(dist("plugins")).unwrap() {
        let module = entry.unwrap().path();
        if module
            .extension()
            .is_some_and(|extension| extension == "wasm")
        {
            // `inspect` printed it, with its warnings as comments.
            let document = std::fs::read_to_string(module.with_extension("yaml")).unwrap();
            assert!(!document.contains(ALARM), "{document}");
            modules += 1;
        }
    }
    assert!(modules > 5);
}
