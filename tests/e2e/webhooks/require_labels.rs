//! The example `require-labels`, as it is shipped.

use super::rig::*;
use crate::resources::installation::reason;
use crate::support::kind::SECRETS;
use crate::support::*;

const NAME: &str = "require-labels";

#[tokio::test]
async fn it_adds_defaults_refuses_what_lacks_a_label_and_spares_what_is_already_there() {
    let fixture = Fixture::private().await;
    let maps = &fixture.maps;
    maps.create("old", json!({})).await;
    let mut run = oarlock("run");
    run.arg("--kubeconfig").arg(fixture.cluster.kubeconfig());
    run.arg("--plugin-dir").arg(dist("plugins"));
    run.args(["--log-format=json", "--webhook-bind-address=127.0.0.1:0"]);
    let refused = run.output().unwrap();
    assert!(!refused.status.success());
    assert_contains(
        &String::from_utf8_lossy(&refused.stderr),
        &["would be default", "--namespace"],
    );
    run.args(["--namespace", "kube-public"]);
    let _host = Host::spawn_command(&mut run, Folder::with(&[]));
    let shipped = read_yaml(&dist("plugins/require-labels.yaml"));
    fixture.plugins.apply(NAME, shipped).await;

    let is_ready = |plugin: &Value| reason(&plugin["status"]) == "Running";
    let plugin = fixture.plugins.wait_for(NAME, is_ready).await;
    let hooks = &plugin["status"]["webhooks"];
    assert_eq!(hooks["mutating"], json!(["default-labels"]));
    assert_eq!(hooks["validating"], json!(["require-labels"]));
    eventually(async || {
        let bare = maps.dry_run("bare", json!({})).await;
        let good = maps.dry_run("good", labelled("team", "a")).await;
        let is_defaulted = good.body["metadata"]["labels"]["tier"] == "standard";
        ensure(
            !bare.succeeded() && is_defaulted,
            format!("{bare:#?} {good:#?}"),
        )
    })
    .await;

    let refused = maps.try_create("bare", json!({})).await;
    let refusal = r#"admission webhook "require-labels.require-labels.oarlock.dev" denied"#;
    assert_contains(refused.refusal(), &[refusal]);
    assert_contains(denial(&refused), &["team"]);

    let good = maps.create("good", labelled("team", "a")).await;
    assert_eq!(
        good["metadata"]["labels"],
        json!({"team": "a", "tier": "standard"})
    );
    let gold = maps.patch("good", labelled("tier", "gold")).await;
    assert_eq!(
        gold["metadata"]["labels"],
        json!({"team": "a", "tier": "gold"})
    );
    let removal = json!({"metadata": {"labels": {"team": null}}});
    assert_contains(denial(&maps.try_patch("good", removal).await), &["team"]);

    let spared = maps.try_patch("old", data("a", "b")).await;
    assert_eq!(
        spared.object()["metadata"]["labels"],
        json!({"tier": "standard"})
    );
    assert_contains(&spared.warnings.concat(), &["team"]);
    maps.create("kube-root-ca.crt", json!({})).await;
    let other_kind = fixture.api(SECRETS).create("bare", json!({})).await;
    assert_eq!(other_kind["metadata"]["labels"], Value::Null);
}
