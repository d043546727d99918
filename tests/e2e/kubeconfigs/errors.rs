//! A faulty kubeconfig is an error that names the cause and quotes no credential.

use crate::support::probe::Probe;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::process::Command;

const CREDENTIAL: &str = "hunter2";

/// Nothing listens at its address.
fn kubeconfig(user: Value) -> Value {
    json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{
            "name": "a",
            "cluster": {"server": "https://127.0.0.1:1", "insecure-skip-tls-verify": true},
        }],
        "users": [{"name": "a", "user": user}],
    })
}

fn exec(script: &str) -> Value {
    let environment = json!([{"name": "TOKEN", "value": CREDENTIAL}]);
    json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": "sh", "args": ["-c", script], "env": environment,
    }})
}

/// A host that looks for its kubeconfig as it would in a pod, with this folder as its home.
fn run(home: &Folder) -> Command {
    let mut command = oarlock("run");
    command
        .arg("-f")
        .arg(home.path())
        .env_remove("KUBECONFIG")
        .env("HOME", home.path());
    command
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", "1");
    command
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    let as_bytes = format!("{:?}", CREDENTIAL.as_bytes());
    let is_quoted = error.contains(CREDENTIAL) || error.contains(as_bytes.trim_matches(['[', ']']));
    assert!(
        output.status.code() == Some(1) && error.contains(cause) && !is_quoted,
        "{cause:?}: {error}"
    );
}

#[test]
fn an_error_names_the_cause_and_quotes_no_credential() {
    let one_line_pem =
        BASE64_STANDARD.encode(format!("-----BEGIN PRIVATE KEY----- {CREDENTIAL}\n"));
    let certificate = BASE64_STANDARD.encode(pki::Ca::new("any").certificate());
    let mut proxied = kubeconfig(json!({}));
    proxied["clusters"][0]["cluster"]["proxy-url"] =
        json!(format!("ftp://me:{CREDENTIAL}@127.0.0.1:1"));
    let with_user = |user| kubeconfig(user).to_string();
    let home = Folder::with(&[]);
    for (content, cause) in [
        (
            format!("users:\n- name: a\n  user:\n    token: {CREDENTIAL}\n   namespace: slipped\n"),
            "line 5",
        ),
        (
            format!("users:\n- name: a\n  user: {CREDENTIAL}\n"),
            "line 3",
        ),
        (
            format!("users:\n- name: a\n  user: {{password: *{CREDENTIAL}}}\n"),
            "line 3",
        ),
        (
            with_user(json!({"client-certificate-data": certificate, "client-key": CREDENTIAL})),
            "client-key names",
        ),
        (
            with_user(
                json!({"client-certificate-data": certificate, "client-key-data": one_line_pem}),
            ),
            "not valid PEM",
        ),
        (with_user(json!({"tokenFile": CREDENTIAL})), "token file"),
        (
            with_user(exec("echo $TOKEN; echo log in first >&2; exit 3")),
            "exit status: 3. log in first",
        ),
        (
            with_user(exec("echo \"status: {token: $TOKEN\"")),
            "other than an ExecCredential",
        ),
        (proxied.to_string(), "proxy's URL"),
        (
            with_user(json!({"token": format!("{CREDENTIAL}\nx")})),
            "line break",
        ),
        (
            with_user(json!({"as-groups": CREDENTIAL})),
            "as-groups must be a list",
        ),
        (format!("\"{CREDENTIAL}\""), "kind Config"),
        (
            with_user(exec("yes $TOKEN")),
            "other than an ExecCredential",
        ),
    ] {
        assert_refused(
            run(&home)
                .arg("--kubeconfig")
                .arg(home.write("kubeconfig", content)),
            cause,
        );
    }
    let content = with_user(json!({"token": CREDENTIAL}));
    assert_refused(run(&home).env("KUBECONFIG", content), "take a path");
}

#[tokio::test]
async fn an_exec_plugin_that_fails_later_is_not_quoted_either() {
    let folder = Folder::with(&[&Probe::new("probe", "default")]);
    let expired =
        json!({"status": {"token": "old", "expirationTimestamp": "2020-01-01T00:00:00Z"}});
    let answer = folder.write("answer", expired.to_string());
    let mut user = exec(r#"cat "$0""#);
    user["exec"]["args"]
        .as_array_mut()
        .unwrap()
        .push(json!(answer));
    let host = Host::spawn(
        &folder.write("kubeconfig", kubeconfig(user).to_string()),
        folder,
    );
    host.log.wait_for(&line("cannot run the revision")).await;

    host.folder
        .write("answer", format!("status: {{token: {CREDENTIAL}"));
    host.log
        .wait_for(&Line::default().containing("error", "other than an ExecCredential"))
        .await;
    assert!(!host.log.mentions(CREDENTIAL));
}

#[test]
fn only_the_lack_of_any_kubeconfig_leads_to_the_pods_service_account() {
    let home = Folder::with(&[]);
    assert_refused(
        run(&home).env_remove("KUBERNETES_SERVICE_HOST"),
        "found no cluster",
    );
    assert_refused(
        run(&home).env("KUBECONFIG", home.path().join("absent")),
        "cannot use the kubeconfig",
    );

    std::fs::create_dir(home.path().join(".kube")).unwrap();
    let lost_context = merge(kubeconfig(json!({})), json!({"current-context": "b"})).to_string();
    for content in ["", "clusters: [", &lost_context] {
        let file = home.write(".kube/config", content);
        assert_refused(
            &mut run(&home),
            &format!("cannot use the kubeconfig {}", file.display()),
        );
    }
}
