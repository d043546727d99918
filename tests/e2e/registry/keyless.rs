//! Only what a listed identity has signed reaches the compiler.

use super::cosign::{Format, Signer};
use super::fixture::{Fixture, compiled, digests, expect_refusal, oci};
use super::server::Registry;
use super::sigstore::{ISSUER, Sigstore};
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::module;
use crate::support::*;

const PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "Plugin", "plugins");
const REFUSED: &str = "VerificationFailed";
const RELEASES: &str = "https://git.example/acme/probe/release.yml@refs/tags/v*";
const OWNER: &str = "https://git.example/acme/probe/release.yml@refs/tags/v1.2.3";
const STRANGER: &str = "https://git.example/eve/probe/release.yml@refs/tags/v1.2.3";

fn signed_by(subject: &str, module: Value) -> Value {
    let signers = json!({
        "identities": [{"issuer": ISSUER, "subject": subject}],
        "trustedRoot": {"configMap": "sigstore"},
    });
    merge(module, signers)
}

async fn trust(fixture: &Fixture, root: &str) {
    let config_maps = fixture.cluster.api(CONFIG_MAPS, &fixture.namespace);
    let config_map = json!({"data": {"trusted_root.json": root}});
    config_maps.apply("sigstore", config_map).await;
}

fn as_saved_on_windows(json: &str) -> String {
    let value: Value = serde_json::from_str(json).unwrap();
    format!("\u{feff}{value:#}\n").replace('\n', "\r\n")
}

/// Waits until the Plugin's present spec is refused, and gives the message.
async fn refusal(plugins: &Api, name: &str) -> String {
    let is_refused = |plugin: &Value| {
        plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"]
            && condition(&plugin["status"], "Ready")["reason"] == REFUSED
    };
    let plugin = plugins.wait_for(name, is_refused).await;
    text(&condition(&plugin["status"], "Ready")["message"]).to_owned()
}

/// One story, since it needs a control plane of its own.
#[tokio::test]
async fn a_bundle_from_the_wrong_identity_is_never_compiled() {
    let fixture = Fixture::new(Cluster::private().await).await;
    fixture.cluster.install_plugin_crd().await;
    let plugins = fixture.cluster.global(PLUGINS);
    let registry = Registry::open().await;
    let sigstore = Sigstore::start().await;
    let impostor = Sigstore::start().await;
    trust(&fixture, &sigstore.trusted_root()).await;

    let [signed, foreign, other_issuer, forged, borrowed] = ['1', '2', '3', '4', '5']
        .map(|build| registry.push(&module(build), &format!("probe:{build}")));
    sigstore.sign(ISSUER, STRANGER, &signed, Format::Bundle);
    sigstore.sign(ISSUER, OWNER, &signed, Format::Bundle);
    sigstore.sign(ISSUER, STRANGER, &foreign, Format::Bundle);
    sigstore.sign("https://eve.example", OWNER, &other_issuer, Format::Bundle);
    impostor.sign(ISSUER, OWNER, &forged, Format::Bundle);
    let tag_of = |reference: &str| reference.split_once('@').unwrap().1.replace(':', "-");
    let signatures = registry.reference(&format!("probe:{}", tag_of(&signed)));
    registry.oras(&["tag", &signatures, &tag_of(&borrowed)]);

    let host = fixture.host();
    let plugin =
        |name, subject, reference| fixture.plugin(name, signed_by(subject, oci(reference)));
    for (name, reference, cause) in [
        ("foreign", &foreign, STRANGER),
        ("other-issuer", &other_issuer, "issuer https://eve.example"),
        ("forged", &forged, "the trusted root does not vouch"),
        ("borrowed", &borrowed, "of other content"),
    ] {
        plugins.apply(name, plugin(name, RELEASES, reference)).await;
        assert_contains(&refusal(&plugins, name).await, &[cause, RELEASES]);
    }
    assert_eq!(compiled(&host), digests(""));

    plugins
        .apply("probe", plugin("probe", RELEASES, &signed))
        .await;
    fixture.expect_build("probe", '1').await;
    let is_good = |plugin: &Value| plugin["status"]["lastGood"].is_object();
    plugins.wait_for("probe", is_good).await;

    // The host has the module, and it has been good, but only under the earlier signers.
    let nobody = "https://git.example/acme/other/*";
    plugins
        .apply("probe", plugin("probe", nobody, &signed))
        .await;
    assert_contains(&refusal(&plugins, "probe").await, &[OWNER, nobody]);

    let built_in_root =
        json!({"trustedRoot": null, "identities": [{"issuer": ISSUER, "subject": OWNER}]});
    plugins
        .patch("probe", json!({"spec": {"module": built_in_root}}))
        .await;
    assert_contains(&refusal(&plugins, "probe").await, &["set trustedRoot"]);
    assert_eq!(compiled(&host), digests("1"));

    for (subject, is_valid) in [
        ("*", false),
        ("*@*", false),
        ("https://git.example/acme*/probe", false),
        ("*@acme.example", true),
    ] {
        let attempt = plugins
            .dry_run("open", plugin("open", subject, &signed))
            .await;
        assert_eq!(attempt.succeeded(), is_valid, "{subject}: {}", attempt.body);
    }
}

#[tokio::test]
async fn a_legacy_signature_counts_only_from_a_listed_identity() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let registry = Registry::open().await;
    let sigstore = Sigstore::start().await;
    trust(&fixture, &sigstore.trusted_root()).await;
    let plugin = |name, build, subject| {
        let reference = registry.push(&module(build), &format!("probe:{build}"));
        sigstore.sign(ISSUER, subject, &reference, Format::Legacy);
        fixture.plugin(name, signed_by(RELEASES, oci(&reference)))
    };
    let signed = plugin("signed", '1', OWNER);
    let foreign = plugin("foreign", '2', STRANGER);

    let host = fixture.host_of(&[&signed, &foreign], &[]);
    expect_refusal(&host.log, "foreign", REFUSED, STRANGER).await;
    fixture.expect_build("signed", '1').await;
    assert_eq!(compiled(&host), digests("1"));
}

#[tokio::test]
async fn a_file_runs_with_its_bundle_once_the_trusted_root_is_there() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let sigstore = Sigstore::start().await;
    let modules = Folder::with(&[]);
    let source = |build, bundle: &str| {
        let file = modules.write(&format!("{build}.wasm"), module(build));
        signed_by(RELEASES, json!({"file": file, "bundle": bundle}))
    };
    let bundle = as_saved_on_windows(&sigstore.sign_blob(OWNER, &module('1')));
    let signed = fixture.plugin("signed", source('1', &bundle));
    let host = fixture.host_of(&[&signed], &["--require-signatures"]);
    expect_refusal(&host.log, "signed", "FetchFailed", "sigstore was not found").await;
    trust(&fixture, "{}").await;
    expect_refusal(&host.log, "signed", "FetchFailed", "has no usable root").await;
    trust(&fixture, &as_saved_on_windows(&sigstore.trusted_root())).await;
    fixture.expect_build("signed", '1').await;

    // Either a key or an identity will do.
    let key = Signer::new();
    let keys = json!({"publicKeys": [key.public_key()]});
    let by_key = merge(source('1', &key.blob_bundle(&module('1'))), keys);
    host.folder.put(&fixture.plugin("by-key", by_key));
    fixture.expect_build("by-key", '1').await;

    let foreign = sigstore.sign_blob(STRANGER, &module('2'));
    for (name, bundle, cause) in [
        ("foreign", &*foreign, STRANGER),
        ("tampered", &bundle, "of other content"),
        ("cut", &bundle[..bundle.len() / 2], "malformed"),
    ] {
        host.folder.put(&fixture.plugin(name, source('2', bundle)));
        expect_refusal(&host.log, name, REFUSED, cause).await;
    }
    let open = signed_by("*", source('2', &foreign));
    host.folder.put(&fixture.plugin("open", open));
    expect_refusal(&host.log, "open", "InvalidSpec", "would match strangers").await;
    assert_eq!(compiled(&host), digests("1"));
}
