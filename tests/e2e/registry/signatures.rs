//! Only what a listed key has signed reaches the compiler.

use super::cosign::{Format, Signer};
use super::fixture::{Fixture, compiled, digests, expect_refusal, oci, polled};
use super::server::Registry;
use crate::support::probe::module;
use crate::support::*;

const REFUSED: &str = "VerificationFailed";

fn signed_by(signer: &Signer, module: Value) -> Value {
    merge(module, json!({"publicKeys": [signer.public_key()]}))
}

/// The tag under which cosign keeps an artifact's signatures in a registry with no referrers API.
fn signature_tag(reference: &str, format: Format) -> String {
    let (_, digest) = reference.split_once('@').unwrap();
    let tag = digest.replace(':', "-");
    if matches!(format, Format::Legacy) {
        tag + ".sig"
    } else {
        tag
    }
}

async fn only_a_rightly_signed_artifact_is_compiled(format: Format) {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let registry = Registry::open().await;
    let owner = Signer::new();
    let stranger = Signer::new();
    let [signed, unsigned, foreign, borrowed] =
        ['1', '2', '3', '4'].map(|build| registry.push(&module(build), &format!("probe:{build}")));
    stranger.sign(&signed, format);
    owner.sign(&signed, format);
    stranger.sign(&foreign, format);
    let signatures = registry.reference(&format!("probe:{}", signature_tag(&signed, format)));
    registry.oras(&["tag", &signatures, &signature_tag(&borrowed, format)]);

    let refusals = [
        ("unsigned", &unsigned, "is unsigned"),
        ("foreign", &foreign, "no valid signature"),
        ("borrowed", &borrowed, "no valid signature"),
    ];
    let plugin = |name, reference: &str| fixture.plugin(name, signed_by(&owner, oci(reference)));
    let host = fixture.host_of(&[&plugin("signed", &registry.reference("probe:1"))], &[]);
    for (name, reference, cause) in refusals {
        host.folder.put(&plugin(name, reference));
        expect_refusal(&host.log, name, REFUSED, cause).await;
    }
    fixture.expect_build("signed", '1').await;
    assert_eq!(compiled(&host), digests("1"));
}

#[tokio::test]
async fn with_bundles_only_a_rightly_signed_artifact_is_compiled() {
    only_a_rightly_signed_artifact_is_compiled(Format::Bundle).await;
}

#[tokio::test]
async fn with_legacy_signatures_only_a_rightly_signed_artifact_is_compiled() {
    only_a_rightly_signed_artifact_is_compiled(Format::Legacy).await;
}

async fn a_key_of_this_type_signs_in_every_format(algorithm: &str, option: &str) {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let registry = Registry::open().await;
    let owner = Signer::of_type(algorithm, option);
    let host = fixture.host_of(&[], &[]);
    let artifact = |name: &str, format| {
        let reference = registry.push(&module('1'), name);
        owner.sign(&reference, format);
        oci(&reference)
    };
    let file = registry.folder.write("signed.wasm", module('1'));
    for (name, source) in [
        ("bundle", artifact("bundle:1", Format::Bundle)),
        ("legacy", artifact("legacy:1", Format::Legacy)),
        (
            "blob",
            json!({"file": file, "signature": owner.sign_blob(&module('1'))}),
        ),
    ] {
        host.folder
            .put(&fixture.plugin(name, signed_by(&owner, source)));
        host.log
            .wait_for(&line("revision is running").plugin(name))
            .await;
    }
}

#[tokio::test]
async fn a_p384_key_signs_in_every_format() {
    a_key_of_this_type_signs_in_every_format("EC", "ec_paramgen_curve:P-384").await;
}

#[tokio::test]
async fn a_p521_key_signs_in_every_format() {
    a_key_of_this_type_signs_in_every_format("EC", "ec_paramgen_curve:P-521").await;
}

#[tokio::test]
async fn an_rsa_key_signs_in_every_format() {
    a_key_of_this_type_signs_in_every_format("RSA", "rsa_keygen_bits:2048").await;
}

#[tokio::test]
async fn a_signed_artifact_whose_layer_was_replaced_is_not_compiled() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let registry = Registry::open().await;
    let owner = Signer::new();
    let reference = registry.push(&module('1'), "probe:1");
    owner.sign(&reference, Format::Bundle);
    registry.replace_blob(&module('1'), &module('2'));
    let host = fixture.host_of(
        &[&fixture.plugin("probe", signed_by(&owner, oci(&reference)))],
        &[],
    );
    expect_refusal(&host.log, "probe", REFUSED, &digests("2")[0]).await;

    registry.replace_blob(&module('1'), &module('1'));
    fixture.expect_build("probe", '1').await;
    assert_eq!(compiled(&host), digests("1"));
}

#[tokio::test]
async fn a_followed_tag_swaps_only_once_its_new_artifact_is_signed() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let registry = Registry::open().await;
    let owner = Signer::new();
    owner.sign(&registry.push(&module('1'), "probe:stable"), Format::Bundle);
    let source = signed_by(&owner, polled(&registry.reference("probe:stable")));
    let host = fixture.host_of(
        &[&fixture.plugin("probe", source)],
        &["--require-signatures"],
    );
    fixture.expect_build("probe", '1').await;

    let second = registry.push(&module('2'), "probe:stable");
    expect_refusal(&host.log, "probe", REFUSED, "is unsigned").await;
    fixture.expect_build("probe", '1').await;
    assert_eq!(compiled(&host), digests("1"));

    owner.sign(&second, Format::Bundle);
    fixture.expect_build("probe", '2').await;
}

#[tokio::test]
async fn a_host_that_requires_signatures_runs_only_files_that_a_listed_key_has_signed() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let owner = Signer::new();
    let stranger = Signer::new();
    let modules = Folder::with(&[]);
    let file = |build| json!({"file": modules.write(&format!("{build}.wasm"), module(build))});
    let first = file('1');
    let second = file('2');
    let with = |source: &Value, signature: &str| {
        signed_by(
            &owner,
            merge(source.clone(), json!({"signature": signature})),
        )
    };
    let signature = owner.sign_blob(&module('1'));

    let keys = json!({"publicKeys": [stranger.public_key(), owner.public_key()]});
    let signed = fixture.plugin("signed", merge(with(&first, &signature), keys));
    let host = fixture.host_of(&[&signed], &["--require-signatures"]);
    let refusals = [
        ("no-keys", second.clone(), "set spec.module.publicKeys"),
        ("unsigned", signed_by(&owner, second.clone()), "is unsigned"),
        (
            "foreign",
            with(&second, &stranger.sign_blob(&module('2'))),
            "no signature of this module",
        ),
        (
            "tampered",
            with(&second, &signature),
            "no signature of this module",
        ),
    ];
    for (name, source, cause) in refusals {
        host.folder.put(&fixture.plugin(name, source));
        expect_refusal(&host.log, name, REFUSED, cause).await;
    }
    fixture.expect_build("signed", '1').await;
    assert_eq!(compiled(&host), digests("1"));
}
