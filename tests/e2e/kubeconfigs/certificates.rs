//! Which certificates and keys count.

use super::front::acceptor;
use super::*;
use crate::support::pki::Leaf;
use rustls::version::{TLS12, TLS13};

const LOGIN: &str = "Bearer t";
const RSA: &str = "RSA -pkeyopt rsa_keygen_bits:2048";
const EXPIRED: &str = "-days -1";

/// Has the front present the leaf and these others, and gives a form that trusts `root`.
fn chain(judge: &Judge, mut leaf: Leaf, others: &[&str], root: &str) -> Form {
    for name in others {
        leaf.certificate += &judge.openssl.certificate(name);
    }
    judge.front.present(&leaf);
    let authority = judge.openssl.path(&format!("{root}.crt"));
    judge.with_cluster(json!({"certificate-authority": authority}))
}

/// A server's certificate from a new root with these extensions.
fn under_root(judge: &Judge, extensions: &[&str], flags: &str, names: &str) -> Form {
    judge.openssl.issue_with("root", "root", extensions, flags);
    chain(
        judge,
        judge.openssl.issue("leaf", "root", &[names]),
        &[],
        "root",
    )
}

#[tokio::test]
async fn a_server_is_accepted_with_any_chain_that_go_accepts() {
    let judge = Judge::new().await;
    let openssl = &judge.openssl;
    for (name, issuer, root, extensions) in [
        (
            "its own certificate as the root",
            "ca",
            "leaf",
            &[LOOPBACK][..],
        ),
        ("self-signed", "leaf", "leaf", &[LOOPBACK]),
        ("self-signed as a CA", "leaf", "leaf", &[LOOPBACK, CA]),
        ("issued as a CA", "ca", "ca", &[LOOPBACK, CA]),
        (
            "any usage",
            "ca",
            "ca",
            &[LOOPBACK, "extendedKeyUsage=anyExtendedKeyUsage"],
        ),
        (
            "a critical policy",
            "ca",
            "ca",
            &[LOOPBACK, "certificatePolicies=critical,1.2.3"],
        ),
        (
            "an unknown extension",
            "ca",
            "ca",
            &[LOOPBACK, "1.2.3=ASN1:NULL"],
        ),
        (
            "an odd name too",
            "ca",
            "ca",
            &["subjectAltName=DNS:a*b,IP:127.0.0.1"],
        ),
    ] {
        let leaf = openssl.issue("leaf", issuer, extensions);
        judge
            .accepts(name, chain(&judge, leaf, &[], root), LOGIN)
            .await;
    }

    let constrained =
        "nameConstraints=critical,permitted;IP:127.0.0.0/255.0.0.0,permitted;DNS:a.test";
    for (name, extensions, flags) in [
        ("a root in version 1", &[][..], ""),
        ("a root that signed itself with SHA-1", &[CA], "-sha1"),
        (
            "a root with no room for more",
            &["basicConstraints=CA:TRUE,pathlen:0"],
            "",
        ),
        ("names within constraints", &[CA, constrained], ""),
    ] {
        let form = under_root(
            &judge,
            extensions,
            flags,
            "subjectAltName=IP:127.0.0.1,DNS:b.a.test",
        );
        judge.accepts(name, form, LOGIN).await;
    }

    openssl.issue("upper", "ca", &[CA]);
    openssl.issue_with("lower", "upper", &[CA], EXPIRED);
    std::fs::copy(openssl.path("lower.crt"), openssl.path("stale.crt")).unwrap();
    openssl.issue("lower", "upper", &[CA]);
    let leaf = openssl.issue("leaf", "lower", &[LOOPBACK]);
    let untidy = chain(
        &judge,
        leaf.clone(),
        &["ca", "server", "upper", "stale", "lower"],
        "ca",
    );
    judge.accepts("an untidy chain", untidy, LOGIN).await;
    let partial = chain(&judge, leaf, &[], "lower");
    judge
        .accepts("an intermediate as the root", partial, LOGIN)
        .await;
}

#[tokio::test]
async fn a_server_is_refused_with_any_chain_that_go_refuses() {
    let judge = Judge::new().await;
    let openssl = &judge.openssl;
    let elsewhere = "subjectAltName=IP:127.0.0.2,DNS:127.0.0.1";
    for (issuer, root, extensions, flags, cause) in [
        ("leaf", "ca", &[LOOPBACK, CA][..], "", "unknown authority"),
        ("ca", "server", &[LOOPBACK], "", "unknown authority"),
        ("ca", "ca", &[LOOPBACK], EXPIRED, "expired at"),
        ("ca", "leaf", &[LOOPBACK], EXPIRED, "expired at"),
        (
            "ca",
            "ca",
            &[elsewhere],
            "",
            "not for 127.0.0.1, but for 127.0.0.2",
        ),
        ("leaf", "leaf", &[elsewhere, CA], "", "not for 127.0.0.1"),
        (
            "ca",
            "ca",
            &[],
            "-subj /CN=127.0.0.1",
            "needs a subjectAltName",
        ),
        ("ca", "ca", &[LOOPBACK], "-sha1", "SHA-1"),
        (
            "ca",
            "leaf",
            &[LOOPBACK, "extendedKeyUsage=clientAuth"],
            "",
            "serverAuth",
        ),
        (
            "ca",
            "ca",
            &[LOOPBACK, "1.2.3=critical,ASN1:NULL"],
            "",
            "1.2.3",
        ),
        ("server", "server", &[LOOPBACK], "", "is no CA"),
    ] {
        let leaf = openssl.issue_with("leaf", issuer, extensions, flags);
        judge
            .refuses(cause, chain(&judge, leaf, &[], root), cause)
            .await;
    }

    let names = "subjectAltName=IP:127.0.0.1,DNS:ba.test";
    let ruled_out = "name constraints";
    for (extensions, flags, cause) in [
        (&[CA][..], EXPIRED, "\"CN=root\" expired at"),
        (&["basicConstraints=CA:FALSE"], "", "is no CA"),
        (&[CA, "keyUsage=digitalSignature"], "", "is no CA"),
        (&[CA, "extendedKeyUsage=clientAuth"], "", "serverAuth"),
        (
            &[CA, "nameConstraints=permitted;IP:10.0.0.0/255.0.0.0"],
            "",
            ruled_out,
        ),
        (
            &[CA, "nameConstraints=excluded;IP:127.0.0.0/255.0.0.0"],
            "",
            ruled_out,
        ),
        (&[CA, "nameConstraints=permitted;DNS:a.test"], "", ruled_out),
        (&[CA, "nameConstraints=excluded;DNS:.TEST"], "", ruled_out),
    ] {
        let form = under_root(&judge, extensions, flags, names);
        judge.refuses(cause, form, cause).await;
    }

    openssl.issue("root", "root", &["basicConstraints=CA:TRUE,pathlen:0"]);
    for (issuer, extensions, flags, cause) in [
        ("ca", &[][..], "", "is no CA"),
        ("ca", &[LOOPBACK], "", "is no CA"),
        ("ca", &[CA], EXPIRED, "\"CN=middle\" expired at"),
        (
            "ca",
            &[CA, "nameConstraints=permitted;DNS:a.test"],
            "",
            ruled_out,
        ),
        ("root", &[CA], "", "fewer CAs below it"),
    ] {
        openssl.issue_with("middle", issuer, extensions, flags);
        let leaf = openssl.issue("leaf", "middle", &[names]);
        judge
            .refuses(cause, chain(&judge, leaf, &["middle"], issuer), cause)
            .await;
    }

    openssl.issue_with("namesake", "namesake", &[CA], "-subj /CN=ca");
    let leaf = openssl.issue("leaf", "namesake", &[LOOPBACK]);
    let form = chain(&judge, leaf, &["namesake"], "ca");
    judge
        .refuses("a CA of the same name", form, "was not signed by")
        .await;

    let mut early = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    early.not_before = rcgen::date_time_ymd(2999, 1, 1);
    let key = rcgen::KeyPair::generate().unwrap();
    let leaf = Leaf {
        certificate: early.self_signed(&key).unwrap().pem(),
        key: key.serialize_pem(),
    };
    std::fs::write(openssl.path("early.crt"), &leaf.certificate).unwrap();
    let form = chain(&judge, leaf, &[], "early");
    judge
        .refuses("too early", form, "not valid until 2999")
        .await;
}

#[tokio::test]
async fn a_server_must_prove_that_it_has_its_certificate_s_key() {
    let judge = Judge::new().await;
    let openssl = &judge.openssl;
    let insecure = json!({"certificate-authority": "", "insecure-skip-tls-verify": true});
    let algorithms = [RSA, "EC -pkeyopt ec_paramgen_curve:P-521", "ED25519"];
    for (version, algorithm) in [&TLS12, &TLS13]
        .into_iter()
        .flat_map(|version| algorithms.map(|algorithm| (version, algorithm)))
    {
        let name = format!("{algorithm} in {version:?}");
        for key in ["ca", "leaf", "other"] {
            openssl.key(key, algorithm);
        }
        openssl.issue("ca", "ca", &[CA]);
        let flags = if algorithm == RSA {
            "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest"
        } else {
            ""
        };
        let mut leaf = openssl.issue_with("leaf", "ca", &[LOOPBACK], flags);
        judge.front.secure(Some(acceptor(&leaf, version)));
        judge
            .accepts(&name, judge.with_cluster(json!({})), LOGIN)
            .await;

        let nameless = openssl.issue_with("other", "other", &[], EXPIRED);
        judge.front.secure(Some(acceptor(&nameless, version)));
        judge
            .accepts(&name, judge.with_cluster(insecure.clone()), LOGIN)
            .await;

        leaf.key = nameless.key;
        judge.front.secure(Some(acceptor(&leaf, version)));
        judge
            .refuses(&name, judge.with_cluster(json!({})), "BadSignature")
            .await;
    }
}

#[tokio::test]
async fn a_name_matches_as_in_go() {
    let judge = Judge::new().await;
    let names =
        "subjectAltName=DNS:*.local,DNS:API.test,DNS:a_b.test,DNS:x*.test,DNS:a.*.test,IP:::2";
    judge
        .front
        .present(&judge.openssl.issue("leaf", "ca", &[names]));
    let named = |name: &str| judge.with_cluster(json!({"tls-server-name": name}));
    for name in [
        "a.local",
        "Api.Test",
        "api.test.",
        "a_b.test",
        "::2",
        "[0::2]",
    ] {
        judge.accepts(name, named(name), LOGIN).await;
    }
    for name in ["", "local", "a.b.local", "xy.test", "a.b.test", "leaf"] {
        judge.refuses(name, named(name), "is not for").await;
    }

    let excluding = [CA, "nameConstraints=excluded;DNS:a.b.test"];
    under_root(&judge, &excluding, "", "subjectAltName=DNS:*.b.test");
    let form = judge.with_cluster(json!({
        "certificate-authority": judge.openssl.path("root.crt"),
        "tls-server-name": "a.b.test",
    }));
    // Go before 1.25.5 lets a wildcard reach into what is excluded.
    assert_contains(&judge.host(&form).await.unwrap_err(), &["name constraints"]);
}

#[tokio::test]
async fn a_root_is_found_among_junk_and_where_the_system_keeps_it() {
    let judge = Judge::new().await;
    let ca = judge.openssl.certificate("ca");
    let stranger = judge.openssl.issue("stranger", "stranger", &[CA]);
    let block = |content: &str| {
        format!("-----BEGIN CERTIFICATE-----\n{content}\n-----END CERTIFICATE-----\n")
    };
    let junk = format!(
        "Bag Attributes: é\n{}{}{}",
        stranger.key,
        block("AAAA"),
        block("?")
    );
    let bundle = |text: &str| {
        judge.with_cluster(
            json!({"certificate-authority": "", "certificate-authority-data": base64(text)}),
        )
    };
    let among_junk = format!(
        "{junk}{}{}trailer",
        stranger.certificate,
        ca.replace('\n', " \r\n")
    );
    judge.accepts("junk", bundle(&among_junk), LOGIN).await;
    judge
        .refuses("only junk", bundle(&junk), "no PEM certificate")
        .await;

    let file = judge.write("roots/any-name", &among_junk);
    let other = judge.write("other/stranger.crt", &stranger.certificate);
    let folders =
        std::env::join_paths(["absent", "other", "roots"].map(|name| judge.home.path().join(name)));
    let by_folder = bundle("")
        .env("SSL_CERT_FILE", &other)
        .env("SSL_CERT_DIR", folders.unwrap());
    judge.accepts("SSL_CERT_DIR", by_folder, LOGIN).await;
    judge
        .accepts(
            "SSL_CERT_FILE",
            bundle("").env("SSL_CERT_FILE", &file),
            LOGIN,
        )
        .await;
    judge
        .refuses("not the system's", bundle(""), "unknown authority")
        .await;
    let own = bundle(&stranger.certificate).env("SSL_CERT_FILE", &file);
    judge
        .refuses("only the kubeconfig's counts", own, "unknown authority")
        .await;
}

#[tokio::test]
async fn a_client_may_have_a_certificate_in_version_1_and_its_key_in_any_form() {
    let judge = Judge::new().await;
    let openssl = &judge.openssl;
    let with = |certificate: &str, key: &str| {
        judge.with_user(json!({
            "client-certificate-data": base64(certificate),
            "client-key-data": base64(key),
        }))
    };
    let p256 = "EC -pkeyopt ec_paramgen_curve:P-256";
    let parameters = openssl.run("ecparam -name prime256v1");
    for (algorithm, conversion) in [
        (RSA, "pkey"),
        (RSA, "pkey -traditional"),
        (p256, "ec"),
        (p256, "ec -no_public"),
        ("EC -pkeyopt ec_paramgen_curve:P-384", "pkey"),
        ("EC -pkeyopt ec_paramgen_curve:P-521", "ec"),
        ("ED25519", "pkey"),
    ] {
        openssl.key("client", algorithm);
        let certificate = openssl.issue("client", "ca", &[]).certificate;
        let key = openssl.run(&format!("{conversion} -in client.key"));
        let name = format!("{algorithm}, {conversion}");
        judge
            .accepts(&name, with(&certificate, &key), "CN=client")
            .await;
    }

    openssl.key("client", p256);
    let Leaf { certificate, key } = openssl.issue("client", "ca", &["1.2.3=critical,ASN1:NULL"]);
    let mislabelled = key.replace("PRIVATE KEY", "RSA PRIVATE KEY");
    judge
        .accepts(
            "a wrong label",
            with(&certificate, &mislabelled),
            "CN=client",
        )
        .await;
    let all = format!(
        "{parameters}{certificate}{}{key}",
        openssl.certificate("ca")
    );
    judge
        .accepts("all in one", with(&all, &all), "CN=client")
        .await;

    let encrypt =
        |how: &str| openssl.run(&format!("{how} -in client.key -aes128 -passout pass:word"));
    for (certificate, key, cause) in [
        (&openssl.certificate("server"), &key, "does not belong"),
        (&key, &certificate, "no PEM certificate"),
        (&certificate, &encrypt("pkey"), "is encrypted"),
        (&certificate, &encrypt("ec"), "is encrypted"),
    ] {
        judge.refuses(cause, with(certificate, key), cause).await;
    }
}
