//! Certificate signing requests, made and judged by `openssl`.

use super::pki::openssl;
use super::*;
use crate::support::pki::Ca;
use base64::prelude::{BASE64_STANDARD, Engine};

/// The same request with another name, which its signature does not cover.
fn forged(pem: &str) -> String {
    let lines: Vec<&str> = pem.lines().collect();
    let [begin, body @ .., end] = &lines[..] else {
        panic!("{pem} is not PEM")
    };
    let mut der = BASE64_STANDARD.decode(body.concat()).unwrap();
    let name = der.windows(3).position(|bytes| bytes == b"web").unwrap();
    der[name] = b'd';
    format!("{begin}\n{}\n{end}\n", BASE64_STANDARD.encode(der))
}

#[tokio::test]
async fn a_request_tells_all_that_it_asks_for_and_gives_the_certificate_only_its_key() {
    let rule = json!({
        "operations": ["issue"],
        "issuers": ["{namespace}/ca"],
        "subjects": ["web*"],
        "usages": ["server"],
    });
    let mut fixture = Fixture::granted(hidden_secrets_and(json!({"pki": [rule]}))).await;
    let ca = Ca::new("ca");
    let [certificate, key] = [ca.certificate(), ca.key()];
    fixture
        .provide("ca", &[("crt", &certificate), ("key", &key)])
        .await;
    fixture.provide("other-ca", &[("other", &key)]).await;
    let folder = Folder::with(&[]);
    folder.write("ca.crt", &certificate);
    let request = |kind: &str| {
        let arguments = [
            "req -new -nodes -keyout key -subj /O=a/O=system:masters/CN=web",
            "-addext subjectAltName=DNS:web.test,IP:127.0.0.1,URI:spiffe://a/b,email:a@a.test",
            "-addext basicConstraints=CA:TRUE -addext extendedKeyUsage=serverAuth,codeSigning",
            "-addext 1.2.3.4=ASN1:NULL -newkey",
            kind,
        ];
        openssl(&folder, &arguments.join(" "))
    };
    let allowed = json!({"commonName": "", "alternativeNames": ["web.test"], "usages": ["server"]});
    let issue = |asked, changes| issue_for(asked, "crt", "key", merge(allowed.clone(), changes));

    for (kind, algorithm) in [
        ("rsa:2048", "rsa-2048"),
        ("ec -pkeyopt ec_paramgen_curve:P-384", "ecdsa-p384"),
        ("ed25519", "ed25519"),
    ] {
        let pem = request(kind);
        let saved = format!("\u{feff}{}", pem.replace('\n', "\r\n"));
        let [_, facts, _, chain, ..] = fixture
            .expect([
                (from_bytes(&saved).keep("asked"), OK),
                (signing_request("asked"), OK),
                (issue("asked", json!({})).keep("chain"), OK),
                (reveal("chain"), OK),
                (
                    issue("asked", json!({"organization": "system:masters"})),
                    DENIED,
                ),
                (
                    issue("asked", json!({"alternativeNames": ["db.test"]})),
                    DENIED,
                ),
                (issue("asked", json!({"alternativeNames": []})), DENIED),
                (issue("asked", json!({"usages": ["client"]})), DENIED),
                (issue_for("asked", "crt", "other", allowed.clone()), DENIED),
                (from_bytes(&forged(&pem)).keep("forged"), OK),
                (signing_request("forged"), INVALID),
                (issue("forged", json!({})), INVALID),
                (from_bytes(&pem.repeat(2)).keep("two"), OK),
                (signing_request("two"), INVALID),
            ])
            .await;
        let expected = json!({
            "subject": "O=a, O=system:masters, CN=web",
            "commonName": "web",
            "organizations": ["a", "system:masters"],
            "dnsNames": ["web.test"],
            "ipAddresses": ["127.0.0.1"],
            "otherNames": ["URI:spiffe://a/b", "email:a@a.test"],
            "usages": ["server", "1.3.6.1.5.5.7.3.3"],
            "isCa": true,
            "otherExtensions": ["1.2.3.4"],
            "keyAlgorithm": algorithm,
        });
        assert_eq!(facts, expected);

        folder.write("leaf.crt", text(&chain));
        openssl(
            &folder,
            "verify -purpose sslserver -verify_hostname web.test -CAfile ca.crt leaf.crt",
        );
        assert_eq!(
            openssl(&folder, "x509 -noout -pubkey -in leaf.crt"),
            openssl(&folder, "pkey -pubout -in key")
        );
        let dump = openssl(&folder, "x509 -noout -text -in leaf.crt");
        for unwanted in [
            "CA:TRUE",
            "1.2.3.4",
            "masters",
            "spiffe",
            "Code Signing",
            "127.0.0.1",
        ] {
            assert!(!dump.contains(unwanted), "{dump}");
        }
    }

    let weak = from_bytes(&request("rsa:1024 -sha1")).keep("weak");
    fixture
        .expect([(weak, OK), (issue("weak", json!({})), INVALID)])
        .await;
}
