//! Where modules come from, and how `oarlock push` puts them there.

use super::fixture::{Fixture, compiled, digests, expect_refusal, oci};
use super::server::{PASSWORD, Registry, USER};
use super::stderr_of_failure;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::SECRETS;
use crate::support::pki::Ca;
use crate::support::probe::module;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fs::{self, File};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";

#[tokio::test]
async fn a_digest_gives_the_same_module_after_its_tag_has_moved() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let registry = Registry::open().await;
    let first = registry.push(&module('1'), "probe:stable");
    assert_eq!(registry.push(&module('1'), "probe:stable"), first);
    registry.push(&module('2'), "probe:stable");
    let tag = registry.reference("probe:stable");
    let (_, digest) = first.split_once('@').unwrap();

    let plugins = [
        &fixture.plugin("digest", oci(&first)),
        &fixture.plugin("both", oci(&format!("{tag}@{digest}"))),
        &fixture.plugin("tag", oci(&tag)),
    ];
    let _host = fixture.host_of(&plugins, &[]);
    for (plugin, build) in [("digest", '1'), ("both", '1'), ("tag", '2')] {
        fixture.expect_build(plugin, build).await;
    }
}

#[tokio::test]
async fn an_artifact_pushed_by_oras_runs_unless_it_holds_no_wasm_layer() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let registry = Registry::open().await;
    let wasm = registry.reference("probe:wasm");
    let other = registry.reference("probe:other");
    registry.folder.write("probe.wasm", module('1'));
    registry.folder.write(
        "artifact.json",
        json!({"architecture": "wasm", "os": "wasip2"}).to_string(),
    );
    registry.oras(&[
        "push",
        &wasm,
        "--config",
        &format!("artifact.json:{CONFIG_TYPE}"),
        "probe.wasm:application/wasm",
    ]);
    registry.oras(&["push", &other, "probe.wasm"]);

    let host = fixture.host_of(
        &[
            &fixture.plugin("wasm", oci(&wasm)),
            &fixture.plugin("other", oci(&other)),
        ],
        &[],
    );
    fixture.expect_build("wasm", '1').await;
    expect_refusal(&host.log, "other", "InvalidSpec", "application/wasm").await;
}

#[tokio::test]
async fn oras_pulls_a_pushed_module_as_a_standard_wasm_artifact() {
    let registry = Registry::open().await;
    let reference = registry.push(&module('1'), "team/probe:1.0");
    registry.oras(&["pull", &reference, "--output", "pulled"]);
    assert_eq!(
        sha256(fs::read(registry.folder.path().join("pulled/probe.wasm")).unwrap()),
        sha256(module('1'))
    );

    let fetch = |what| {
        serde_json::from_str::<Value>(&registry.oras(&["manifest", what, &reference])).unwrap()
    };
    let manifest = fetch("fetch");
    let config = fetch("fetch-config");
    assert_eq!(manifest["config"]["mediaType"], CONFIG_TYPE);
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    assert_eq!(config["created"], "1970-01-01T00:00:00Z");
    assert_eq!(
        config["layerDigests"],
        json!([manifest["layers"][0]["digest"]])
    );
    assert_contains(
        &config["component"]["exports"].to_string(),
        &["oarlock:plugin/reconciler"],
    );
}

#[tokio::test]
async fn a_private_registry_needs_its_ca_and_a_login_to_push_and_to_pull() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let ca = Ca::new("registry");
    let registry = Registry::private(&ca).await;
    let push = |password: &str| {
        let mut command = registry.push_command(&module('1'), "probe:1");
        command.args(["--username", USER, "--password-stdin"]);
        command
            .stdin(File::open(registry.folder.write("password", format!("{password}\n"))).unwrap());
        command
    };
    registry.folder.write("ca.crt", ca.certificate());
    assert_contains(&stderr_of_failure(&mut push(PASSWORD)), &["certificate"]);
    assert_contains(
        &stderr_of_failure(push("mistyped").args(["--ca-file", "ca.crt"])).to_lowercase(),
        &["authoriz"],
    );
    let reference = stdout_of(push(PASSWORD).args(["--ca-file", "ca.crt"]));

    let login = |password: &str| BASE64_STANDARD.encode(format!("{USER}:{password}"));
    let logins = |password| {
        json!({"auths": {registry.address.to_string(): {"auth": login(password)}}}).to_string()
    };
    registry.folder.write("config.json", logins(PASSWORD));
    assert_eq!(
        stdout_of(
            registry
                .push_command(&module('1'), "probe:2")
                .args(["--ca-file", "ca.crt"])
        ),
        reference
    );

    let secrets = fixture.cluster.api(SECRETS, &fixture.namespace);
    let secret = |password| {
        let data = json!({".dockerconfigjson": BASE64_STANDARD.encode(logins(password))});
        json!({"type": "kubernetes.io/dockerconfigjson", "data": data})
    };
    secrets.apply("right", secret(PASSWORD)).await;
    secrets.apply("wrong", secret("mistyped")).await;
    let plugin = |name, secret: Option<&str>, ca: &Ca| {
        let source = json!({
            "ref": registry.reference("probe:1"),
            "pullSecret": secret,
            "caBundle": ca.certificate(),
        });
        fixture.plugin(name, json!({"oci": source}))
    };
    let plugins = [
        &plugin("trusting", Some("right"), &ca),
        &plugin("other-ca", Some("right"), &Ca::new("other")),
        &plugin("anonymous", None, &ca),
        &plugin("wrong-login", Some("wrong"), &ca),
        &plugin("no-secret", Some("absent"), &ca),
    ];
    let host = fixture.host_of(&plugins, &[]);
    fixture.expect_build("trusting", '1').await;
    let causes = [
        ("other-ca", "certificate"),
        ("anonymous", "authoriz"),
        ("wrong-login", "authoriz"),
        ("no-secret", "absent"),
    ];
    for (plugin, cause) in causes {
        expect_refusal(&host.log, plugin, "FetchFailed", cause).await;
    }

    secrets.apply("wrong", secret(PASSWORD)).await;
    fixture.expect_build("wrong-login", '1').await;
    for hidden in [
        PASSWORD,
        "mistyped",
        &login(PASSWORD),
        &BASE64_STANDARD.encode(logins(PASSWORD)),
    ] {
        assert!(!host.log.mentions(hidden), "{hidden} is in the log");
    }
}

#[tokio::test]
async fn a_download_is_compiled_only_if_it_has_the_given_sha256() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let ca = Ca::new("downloads");
    let server = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |request| {
        match request.uri().path() {
            "/1.wasm" => respond(200, module('1')),
            "/2.wasm" => respond(200, module('2')),
            _ => respond(404, ""),
        }
    })
    .await;
    let plugin = |name, file: &str| {
        let href = format!("https://{}/{file}?token=query-secret", server.address);
        fixture.plugin(
            name,
            json!({
                "url": {"href": href, "caBundle": ca.certificate()},
                "sha256": sha256(module('1')),
            }),
        )
    };
    let host = fixture.host_of(
        &[
            &plugin("right", "1.wasm"),
            &plugin("wrong", "2.wasm"),
            &plugin("gone", "3.wasm"),
        ],
        &[],
    );

    expect_refusal(
        &host.log,
        "wrong",
        "VerificationFailed",
        &sha256(module('2')),
    )
    .await;
    expect_refusal(&host.log, "gone", "FetchFailed", "404").await;
    fixture.expect_build("right", '1').await;
    assert_eq!(compiled(&host), digests("1"));
    assert!(!host.log.mentions("query-secret"));
}
