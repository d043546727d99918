//! Which login a pull or a push uses: from a Secret, from Docker's file, or from its helpers.

use super::fixture::{Fixture, expect_refusal};
use super::server::{PASSWORD, Registry, USER};
use super::{client, stderr_of_failure};
use crate::support::kind::SECRETS;
use crate::support::pki::Ca;
use crate::support::probe::module;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// A private registry, and a user's home in its folder.
struct Private {
    registry: Registry,
    ca: Ca,
    address: String,
}

impl Private {
    async fn start() -> Self {
        let ca = Ca::new("registry");
        let registry = Registry::private(&ca).await;
        registry.folder.write("ca.crt", ca.certificate());
        Self {
            address: registry.address.to_string(),
            registry,
            ca,
        }
    }

    fn configure(&self, config: Value) {
        self.registry
            .folder
            .write("config.json", config.to_string());
    }

    fn log_in_and_push(&self, module: &[u8], name: &str) {
        self.configure(json!({"auths": {&self.address: login(PASSWORD)}}));
        stdout_of(
            self.registry
                .push_command(module, name)
                .args(["--ca-file", "ca.crt"]),
        );
    }

    /// A script stands in for a helper, since the real ones need a keychain or a cloud.
    fn install_helper(&self, name: &str, answer: &str, code: u8) {
        let address = &self.address;
        let script = format!(
            "#!/bin/sh\n[ \"$1 $(/bin/cat)\" = 'get {address}' ] || exit 9\n\
             echo '{answer}'\nexit {code}\n"
        );
        let folder = &self.registry.folder;
        let path = folder.write(&format!("docker-credential-{name}"), script);
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn command(&self, subcommand: &str) -> Command {
        let home = self.registry.folder.path();
        let mut command = client(dist("oarlock"), home);
        command
            .env("PATH", home)
            .args(oarlock(subcommand).get_args());
        command
    }

    fn source(&self, name: &str, secret: Option<&str>) -> Value {
        json!({"oci": {
            "ref": self.registry.reference(name),
            "caBundle": self.ca.certificate(),
            "pullSecret": secret,
        }})
    }
}

fn login(password: &str) -> Value {
    json!({"auth": BASE64_STANDARD.encode(format!("{USER}:{password}"))})
}

#[tokio::test]
async fn a_pull_secret_is_read_as_the_kubelet_reads_it() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let private = Private::start().await;
    private.log_in_and_push(&module('1'), "team/probe:1");
    let address = &private.address;
    let (right, wrong) = (login(PASSWORD), login("mistyped"));

    let forms = json!({
        "projects": {format!("{address}/billing"): wrong, format!("{address}/team"): right},
        "next-login": {format!("{address}/team"): wrong, address: right},
        "glob": {format!("127.*.*.*:{}", private.registry.address.port()): right},
        "beside-empty": {address: {}, format!("https://{address}/v2/"): right},
        "fields": {address: {"username": USER, "password": PASSWORD}},
    });
    let mut names = vec!["legacy"];
    let legacy = json!({".dockercfg": json!({address: right}).to_string()});
    let legacy = json!({"type": "kubernetes.io/dockercfg", "stringData": legacy});
    let secrets = fixture.cluster.api(SECRETS, &fixture.namespace);
    secrets.create("legacy", legacy).await;
    for (name, auths) in forms.as_object().unwrap() {
        let config = json!({"auths": auths}).to_string();
        fixture.pull_secret(name, &config).await;
        names.push(name);
    }

    let host = fixture.host_of(&[], &[]);
    for name in names {
        let source = private.source("team/probe:1", Some(name));
        let polled = merge(source, json!({"oci": {"pollInterval": "1s"}}));
        host.folder.put(&fixture.plugin(name, polled));
        fixture.expect_build(name, '1').await;
    }
    private.log_in_and_push(&module('2'), "team/probe:1");
    let running = line("revision is running").plugin("next-login");
    host.log.wait_for_many(2, &running).await;
}

#[tokio::test]
async fn a_secret_that_cannot_serve_says_why_and_quotes_no_password() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let private = Private::start().await;
    private.log_in_and_push(&module('1'), "team-b/probe:1");
    let address = &private.address;
    let auths = |auths: Value| json!({"auths": auths}).to_string();
    let host = fixture.host_of(&[], &[]);
    for (name, content, cause) in [
        // The registry would take this login, so it has not been sent.
        (
            "other-project",
            auths(json!({format!("{address}/team"): login(PASSWORD)})),
            "has no login for this repository",
        ),
        (
            "refused",
            auths(json!({address: login("mistyped")})),
            &format!("check the login for {address} in the Secret"),
        ),
        (
            "no-base64",
            auths(json!({address: {"auth": format!("{USER}:{PASSWORD}")}})),
            "not USER:PASSWORD in base64",
        ),
        ("no-json", format!("{{\n{PASSWORD}"), "not JSON, at line 2"),
        (
            "no-auths",
            json!({address: login(PASSWORD)}).to_string(),
            "has no `auths`",
        ),
    ] {
        fixture.pull_secret(name, &content).await;
        let source = private.source("team-b/probe:1", Some(name));
        host.folder.put(&fixture.plugin(name, source));
        expect_refusal(&host.log, name, "FetchFailed", cause).await;
    }

    let secrets = fixture.cluster.api(SECRETS, &fixture.namespace);
    let opaque = json!({"stringData": {"password": PASSWORD}});
    secrets.create("no-key", opaque).await;
    let source = private.source("team-b/probe:1", Some("no-key"));
    host.folder.put(&fixture.plugin("no-key", source));
    expect_refusal(&host.log, "no-key", "FetchFailed", ".dockerconfigjson").await;
    for hidden in [PASSWORD, "mistyped", text(&login(PASSWORD)["auth"])] {
        assert!(!host.log.mentions(hidden), "{hidden} is in the log");
    }
}

#[tokio::test]
async fn the_command_line_asks_dockers_helpers() {
    let private = Private::start().await;
    let address = &private.address;
    let answer = |secret| json!({"ServerURL": address, "Username": USER, "Secret": secret});
    private.install_helper("right", &answer(PASSWORD).to_string(), 0);
    private.install_helper("wrong", &answer("mistyped").to_string(), 0);
    private.install_helper("empty", "credentials not found in native keychain", 1);
    private.install_helper("locked", "the keychain is locked", 1);
    private.install_helper("garbled", PASSWORD, 0);
    let reference = private.registry.reference("team/cloud-config:1");
    let mut push = client(dist("oarlock"), private.registry.folder.path());
    push.env("PATH", private.registry.folder.path()).arg("push");
    push.arg(dist("plugins/cloud-config.wasm"));
    push.args([&reference, "--ca-file", "ca.crt"]);
    let mut inspect = private.command("inspect");
    inspect.args([&reference, "--ca-file", "ca.crt"]);

    for config in [
        json!({"credsStore": "right", "auths": {address: {}}}),
        json!({"credsStore": "wrong", "credHelpers": {address: "right", "a.test": "wrong"}}),
        json!({"credsStore": "empty", "auths": {address: login(PASSWORD)}}),
        json!({"credsStore": "wrong", "auths": {address: login(PASSWORD)}}),
    ] {
        private.configure(config);
        stdout_of(&mut push);
        assert_contains(&stdout_of(&mut inspect), &["Renders cloud-config"]);
    }
    for (store, cause) in [
        ("wrong", "check the login from docker-credential-wrong"),
        ("empty", &format!("docker login {address}")),
        ("locked", "failed: the keychain is locked"),
        ("garbled", "did not answer with JSON"),
        ("absent", "is not on PATH"),
    ] {
        private.configure(json!({"credsStore": store}));
        let error = stderr_of_failure(&mut inspect);
        assert_contains(&error, &[cause]);
        assert!(!error.contains(PASSWORD), "{error}");
    }
    private
        .registry
        .folder
        .write("config.json", "{\"auths\": {},}");
    assert_contains(&stderr_of_failure(&mut push), &["config.json", "not JSON"]);
}

#[tokio::test]
async fn diff_takes_dockers_login_for_a_document_and_a_host_never_does() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let private = Private::start().await;
    private.log_in_and_push(&module('1'), "probe:1");
    let plugin = fixture.plugin("vendor", private.source("probe:1", None));
    let folder = Folder::with(&[&plugin]);
    let command = |subcommand| {
        let mut command = private.command(subcommand);
        command.arg("-f").arg(folder.path());
        command
            .arg("--kubeconfig")
            .arg(fixture.cluster.kubeconfig());
        command
    };
    stdout_of(&mut command("diff"));

    let mut run = command("run");
    let host = Host::spawn_command(run.args(["--log-format", "json"]), folder);
    expect_refusal(&host.log, "vendor", "FetchFailed", "oci.pullSecret").await;
}

#[tokio::test]
async fn a_mix_up_of_tls_and_plain_http_names_the_flag_or_the_field() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let plain = Registry::open().await;
    let private = Private::start().await;
    let error = |registry: &Registry, flags: &[&str]| {
        stderr_of_failure(registry.push_command(&module('1'), "probe:1").args(flags))
    };
    assert_contains(
        &error(&plain, &[]),
        &["speaks plain HTTP", "use --plain-http"],
    );
    assert_contains(
        &error(&private.registry, &[]),
        &["unknown authority", "--ca-file"],
    );
    assert_contains(
        &error(&private.registry, &["--plain-http"]),
        &["speaks TLS: remove --plain-http"],
    );

    let href = format!("https://{}/probe.wasm", plain.address);
    let plugins = [
        &fixture.plugin("oci", json!({"oci": {"ref": plain.reference("probe:1")}})),
        &fixture.plugin("url", json!({"url": {"href": href}, "sha256": sha256("")})),
    ];
    let host = fixture.host_of(&plugins, &[]);
    expect_refusal(&host.log, "oci", "FetchFailed", "spec.module.oci.plainHttp").await;
    expect_refusal(&host.log, "url", "FetchFailed", "with http://").await;
}
