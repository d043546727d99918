//! Exec plugins.

use super::judge::call_the_server;
use super::*;
use std::os::unix::fs::PermissionsExt;

const V1: &str = "client.authentication.k8s.io/v1";
const V1_BETA: &str = "client.authentication.k8s.io/v1beta1";

/// It notes each run in `runs`, and prints `answer` with the number of the run in place of `#`.
const SCRIPT: &str = r##"#!/bin/sh
echo "{\"info\": $KUBERNETES_EXEC_INFO, \"given\": \"$# $1 $EXTRA\"}" >>"$HOME/runs"
sed "s/#/$(grep -c info "$HOME/runs")/" "$HOME/answer"
"##;

/// Its tokens last just over a minute. Each run but the first waits for the file `go`.
const SLOW_SCRIPT: &str = r##"#!/bin/sh
echo '"info"' >>"$HOME/runs"
run=$(grep -c info "$HOME/runs")
while [ "$run" != 1 ] && [ -e "$HOME/runs" ] && [ ! -e "$HOME/go" ]; do sleep 0.1; done
sed "s/#/$run/; s/SOON/$(date -u -d '66 seconds' +%FT%TZ)/" "$HOME/answer"
"##;

/// A user with the plugin. These fields are laid over its settings.
fn user(judge: &Judge, fields: Value) -> Value {
    let script = judge.write("bin/plugin", SCRIPT);
    std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    let usual = json!({"apiVersion": V1, "command": "./bin/plugin", "interactiveMode": "Never"});
    json!({"exec": merge(usual, fields)})
}

fn answer(judge: &Judge, version: &str, status: Value) {
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
    judge.write("answer", credential.to_string());
}

fn runs(judge: &Judge) -> Vec<Value> {
    let notes = std::fs::read_to_string(judge.home.path().join("runs")).unwrap_or_default();
    let runs = serde_json::Deserializer::from_str(&notes).into_iter();
    runs.map(Result::unwrap).collect()
}

#[tokio::test]
async fn a_plugin_is_found_and_told_what_kubectl_tells_it() {
    let judge = Judge::new().await;
    let path = format!(
        "{}/bin:{}",
        judge.home.path().display(),
        std::env::var("PATH").unwrap()
    );
    let cluster = json!({
        "tls-server-name": "api.invalid",
        "disable-compression": true,
        "extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"a": [null]}}],
    });
    for (version, cluster, fields) in [
        (
            V1,
            json!({}),
            json!({"args": ["a b", ""], "env": [{"name": "EXTRA", "value": "x"}]}),
        ),
        (
            V1,
            json!({}),
            json!({"command": "plugin", "interactiveMode": "IfAvailable"}),
        ),
        (
            V1,
            json!({}),
            json!({"command": "bin/plugin", "provideClusterInfo": true}),
        ),
        (V1, cluster, json!({"provideClusterInfo": true})),
        (
            V1_BETA,
            json!({}),
            json!({"apiVersion": V1_BETA, "interactiveMode": ""}),
        ),
    ] {
        answer(&judge, version, json!({"token": "t"}));
        let form = Form::of(&judge.kubeconfig(cluster, user(&judge, fields.clone())));
        let form = form.env("PATH", &path).env("EXTRA", "inherited");
        let mut told = Vec::new();
        for is_host in [false, true] {
            judge.write("runs", "");
            let verdict = match is_host {
                true => judge.host(&form).await,
                false => judge.kubectl(&form).await,
            };
            assert_eq!(verdict, Ok(vec!["Bearer t".into()]), "{fields}");
            told.push(runs(&judge));
        }
        assert_eq!(told[1], told[0][..1], "{fields}");
    }
}

#[tokio::test]
async fn a_plugin_may_give_a_certificate_and_is_not_asked_beside_another_login() {
    let judge = Judge::new().await;
    let leaf = judge.openssl.issue("issued", "ca", &[]);
    let pair = json!({"clientCertificateData": leaf.certificate, "clientKeyData": leaf.key});
    let usual = user(&judge, json!({}));
    for (status, login) in [
        (pair.clone(), "CN=issued"),
        (merge(pair, json!({"token": "t"})), "CN=issued, Bearer t"),
        (
            json!({"token": "t", "expirationTimestamp": "2020-01-01T00:00:00Z"}),
            "Bearer t",
        ),
    ] {
        answer(&judge, V1, status);
        judge
            .accepts(login, judge.with_user(usual.clone()), login)
            .await;
    }

    judge.write("runs", "");
    let certificate = json!({
        "client-certificate-data": base64(&leaf.certificate),
        "client-key-data": base64(&leaf.key),
    });
    for (other, login) in [
        (json!({"token": "own"}), "Bearer own"),
        (certificate, "CN=issued"),
    ] {
        judge
            .accepts(login, judge.with_user(merge(usual.clone(), other)), login)
            .await;
    }
    assert_eq!(runs(&judge).len(), 0);
}

#[tokio::test]
async fn a_plugin_that_kubectl_cannot_use_is_refused_with_the_cause() {
    let judge = Judge::new().await;
    let token = json!({"token": "t"});
    for (fields, version, status, cause) in [
        (
            json!({"command": "absent-plugin", "installHint": "Get it\nfrom us."}),
            V1,
            &token,
            "absent-plugin is not installed, or not on PATH. Get it from us.",
        ),
        (json!({"command": "./answer"}), V1, &token, "cannot be run"),
        (
            json!({"interactiveMode": "Always"}),
            V1,
            &token,
            "not a terminal",
        ),
        (
            json!({"apiVersion": format!("{V1}alpha1")}),
            V1,
            &token,
            "v1 or v1beta1",
        ),
        (json!({}), V1_BETA, &token, "another apiVersion"),
        (json!({}), V1, &json!({}), "neither a token"),
        (
            json!({}),
            V1,
            &json!({"token": "t", "clientKeyData": "k"}),
            "with its key",
        ),
    ] {
        answer(&judge, version, status.clone());
        judge
            .refuses(cause, judge.with_user(user(&judge, fields)), cause)
            .await;
    }
}

#[tokio::test]
async fn a_host_runs_its_plugin_once_and_again_when_the_token_is_refused() {
    let judge = Judge::new().await;
    answer(&judge, V1, json!({"token": "token-#"}));
    let rig = judge
        .start_host(&judge.with_user(user(&judge, json!({}))))
        .await;
    call_the_server(&rig).await;
    assert_eq!(judge.front.take_logins(), ["Bearer token-1"]);
    assert_eq!(runs(&judge).len(), 1);

    judge.front.revoke("token-1");
    call_the_server(&rig).await;
    assert_eq!(runs(&judge).len(), 2);
    assert!(!rig.host.log.mentions("token-"));
}

#[tokio::test]
async fn a_host_runs_its_plugin_again_when_the_certificate_has_expired() {
    let judge = Judge::new().await;
    let give = |name: &str, expiry: &str| {
        let leaf = judge.openssl.issue(name, "ca", &[]);
        let status = json!({
            "clientCertificateData": leaf.certificate,
            "clientKeyData": leaf.key,
            "expirationTimestamp": expiry,
        });
        answer(&judge, V1, status);
    };
    give("old", "2020-01-01T00:00:00Z");
    let rig = judge
        .start_host(&judge.with_user(user(&judge, json!({}))))
        .await;

    give("new", "2999-01-01T00:00:00+01:00");
    judge.front.wait_for_login("CN=new").await;
    let before = runs(&judge).len();
    call_the_server(&rig).await;
    assert_eq!(runs(&judge).len(), before);
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires_and_no_request_waits_for_that() {
    let judge = Judge::new().await;
    let user = user(&judge, json!({}));
    std::fs::write(judge.home.path().join("bin/plugin"), SLOW_SCRIPT).unwrap();
    answer(
        &judge,
        V1,
        json!({"token": "token-#", "expirationTimestamp": "SOON"}),
    );
    let rig = judge.start_host(&judge.with_user(user)).await;

    eventually(async || {
        call_the_server(&rig).await;
        ensure(runs(&judge).len() == 2, "the plugin has not run again")
    })
    .await;
    call_the_server(&rig).await;
    assert_eq!(judge.front.take_logins(), ["Bearer token-1"]);

    judge.write("go", "");
    judge.front.wait_for_login("Bearer token-2").await;
}
