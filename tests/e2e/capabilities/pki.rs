//! Keys and certificates, judged by `openssl`.

use super::*;
use crate::support::pki::Ca;
use crate::support::probe::WithOptions;
use std::process::Command;

/// Runs `openssl` in a folder, with arguments that hold no spaces.
pub fn openssl(folder: &Folder, arguments: &str) -> String {
    let mut command = Command::new("openssl");
    let output = command
        .current_dir(folder.path())
        .args(arguments.split(' '))
        .output()
        .expect("openssl must be on PATH");
    assert!(
        output.status.success(),
        "openssl {arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// RSA in PKCS#1 and PKCS#8, and EC in SEC1 and PKCS#8.
pub fn keys_in_every_form() -> [String; 5] {
    let folder = Folder::with(&[]);
    let forms = [
        ("genrsa -traditional 2048", "RSA PRIVATE KEY"),
        ("genpkey -algorithm RSA", "PRIVATE KEY"),
        // This one starts with a block of parameters.
        ("ecparam -genkey -name prime256v1", "EC PRIVATE KEY"),
        ("ecparam -genkey -noout -name secp384r1", "EC PRIVATE KEY"),
        (
            "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256",
            "PRIVATE KEY",
        ),
    ];
    forms.map(|(arguments, label)| {
        let key = openssl(&folder, arguments);
        assert_contains(&key, &[&format!("BEGIN {label}")]);
        key
    })
}

#[tokio::test]
async fn a_ca_key_signs_in_every_form() {
    let fixture = Fixture::granted(everything()).await;
    let folder = Folder::with(&[]);
    for (index, key) in keys_in_every_form().iter().enumerate() {
        folder.write("ca.key", key);
        let ca = openssl(
            &folder,
            "req -x509 -key ca.key -subj /O=tests/CN=ca -days 1",
        );
        let name = format!("ca-{index}");
        fixture
            .secret(&name, &[("ca.crt", &ca), ("ca.key", key)])
            .await;
        let [.., chain] = fixture
            .values([
                read(&name, "ca.crt"),
                read(&name, "ca.key"),
                generate("ecdsa-p256").keep("key"),
                issue("key", "ca.crt", "ca.key", json!({})).keep("chain"),
                reveal("chain"),
            ])
            .await;
        assert!(text(&chain).ends_with(&ca));
        folder.write("ca.crt", ca);
        folder.write("leaf.crt", text(&chain));
        openssl(&folder, "verify -purpose sslclient -CAfile ca.crt leaf.crt");
    }
}

#[tokio::test]
async fn generated_keys_stay_hidden_and_openssl_reads_them_from_a_secret() {
    let rules = json!({"kube": [SECRETS.rule(&["create"])], "pki": everything()["pki"]});
    let fixture = Fixture::granted(rules).await;
    let folder = Folder::with(&[]);
    let secrets = fixture.rig.calls(SECRETS);
    for (algorithm, label, size) in [
        ("rsa-2048", "RSA", "2048 bit"),
        ("rsa-3072", "RSA", "3072 bit"),
        ("rsa-4096", "RSA", "4096 bit"),
        ("ecdsa-p256", "EC", "P-256"),
        ("ecdsa-p384", "EC", "P-384"),
    ] {
        let store = secrets
            .create(algorithm, json!({}))
            .options(fill(&[("key", "key"), ("crt", "crt")]));
        let sign = self_sign("key", json!({})).keep("crt");
        fixture
            .expect([
                (generate(algorithm).keep("key"), OK),
                (reveal("key"), DENIED),
                (sign, OK),
                (store, OK),
            ])
            .await;

        let key = fixture.stored(algorithm, "key").await;
        assert!(key.starts_with(&format!("-----BEGIN {label} PRIVATE KEY-----\n")));
        folder.write("key", key);
        folder.write("crt", fixture.stored(algorithm, "crt").await);
        assert_contains(
            &openssl(&folder, "pkey -in key -check -noout -text_pub"),
            &["Key is valid", size],
        );
        assert_eq!(
            openssl(&folder, "pkey -in key -pubout"),
            openssl(&folder, "x509 -in crt -noout -pubkey")
        );
        openssl(&folder, "verify -check_ss_sig -CAfile crt crt");
    }
}

#[tokio::test]
async fn a_certificate_says_what_was_asked() {
    let fixture = Fixture::granted(everything()).await;
    let folder = Folder::with(&[]);
    let names = json!(["db.team.svc", "127.0.0.9"]);
    let request = json!({
        "commonName": "db", "organization": "team", "alternativeNames": names, "usages": ["server"],
        "notBefore": 1_700_000_000, "validitySeconds": 600,
    });
    let [before, .., after, facts] = fixture
        .values([
            json!("now"),
            generate("ecdsa-p384").keep("ca.key"),
            self_sign("ca.key", json!({})).keep("ca.crt"),
            generate("ecdsa-p256").keep("key"),
            issue("key", "ca.crt", "ca.key", request).keep("chain"),
            json!("now"),
            certificates("chain"),
        ])
        .await;
    let leaf = &facts[0];
    let ca = &facts[1];
    let expected = json!({
        "subject": "O=team, CN=db",
        "issuer": "CN=ca",
        "alternativeNames": names,
        "notBefore": 1_700_000_000,
        "isCa": false,
    });
    assert_eq!(merge(leaf.clone(), expected), *leaf);
    assert!(
        (before.as_i64()..=after.as_i64())
            .contains(&leaf["notAfter"].as_i64().map(|end| end - 600))
    );
    assert_eq!(ca["isCa"], true);

    folder.write("leaf.crt", text(&leaf["pem"]));
    folder.write("ca.crt", text(&ca["pem"]));
    openssl(
        &folder,
        "verify -purpose sslserver -verify_hostname db.team.svc -verify_ip 127.0.0.9 \
         -CAfile ca.crt leaf.crt",
    );
    assert_contains(
        &openssl(&folder, "x509 -in leaf.crt -noout -purpose"),
        &["SSL client : No"],
    );
    assert_contains(
        &openssl(&folder, "x509 -in ca.crt -noout -text"),
        &["CA:TRUE, pathlen:0"],
    );
    let fingerprint = openssl(&folder, "x509 -in leaf.crt -noout -fingerprint -sha256");
    assert_contains(
        &fingerprint.replace(':', "").to_lowercase(),
        &[text(&leaf["sha256"])],
    );
}

#[tokio::test]
async fn only_the_plain_certificates_of_a_hidden_value_are_shown() {
    let mut fixture = Fixture::granted(hidden_secrets_and(json!({}))).await;
    let ca = Ca::new("shown");
    let with_header =
        Ca::new("skipped")
            .certificate()
            .replacen("-----\n", "-----\nNote: skip\n\n", 1);
    let bundle = ca.key() + &with_header + &ca.certificate().replace('\n', "\r\n");
    let broken =
        ca.certificate() + "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    fixture
        .provide(
            "pem",
            &[("bundle", &bundle), ("broken", &broken), ("key", &ca.key())],
        )
        .await;
    let [facts, ..] = fixture
        .expect([
            (certificates("bundle"), OK),
            (certificates("broken"), INVALID),
            (certificates("key"), INVALID),
        ])
        .await;
    assert_eq!(
        (&facts[0]["pem"], &facts[1]),
        (&json!(ca.certificate()), &Value::Null)
    );
}

#[tokio::test]
async fn each_limit_of_a_rule_allows_and_denies() {
    let rule = json!({
        "operations": ["issue"],
        "issuers": ["{namespace}/granted"],
        "subjects": ["client", "*.team"],
        "usages": ["client"], "maxValiditySeconds": 3600,
    });
    let ca = Ca::new("granted");
    let other = Ca::new("other");
    for mut fixture in Fixture::on_both_sides(hidden_secrets_and(json!({"pki": [rule]}))).await {
        fixture
            .provide(
                "granted",
                &[("ca.crt", &ca.certificate()), ("ca.key", &ca.key())],
            )
            .await;
        fixture
            .provide(
                "other",
                &[("other.crt", &other.certificate()), ("key", &other.key())],
            )
            .await;
        let ask = |request| issue("key", "ca.crt", "ca.key", request);
        let [refusal, ..] = fixture
            .expect([
                (issue("key", "other.crt", "key", json!({})), DENIED),
                (
                    ask(json!({"organization": "a.team", "alternativeNames": ["b.team"]})),
                    OK,
                ),
                (ask(json!({"commonName": "root"})), DENIED),
                (ask(json!({"organization": "system:masters"})), DENIED),
                (
                    ask(json!({"alternativeNames": ["b.team", "b.other"]})),
                    DENIED,
                ),
                (ask(json!({"usages": ["client", "server"]})), DENIED),
                (ask(json!({"usages": []})), INVALID),
                (ask(json!({"validitySeconds": 3601})), DENIED),
                (issue("key", "other.crt", "ca.key", json!({})), INVALID),
                (generate("ecdsa-p256"), DENIED),
                (self_sign("ca.key", json!({"commonName": "client"})), DENIED),
            ])
            .await;
        assert_contains(
            text(&refusal),
            &["issuers", &format!("{}/other", fixture.rig.namespace)],
        );
    }
}
