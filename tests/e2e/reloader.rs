//! The example reloader, under the grants that `oarlock inspect` prints for it and the chart's role.

use crate::support::kind::{DEPLOYMENTS, SECRETS};
use crate::support::*;
use std::process::Command;

const FINGERPRINTS: &str = "oarlock.dev/secret-fingerprints";
const KEY: &str = "oarlock-fingerprint-key";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// A namespace in which every service account has the role that the chart gives the host in its own.
async fn host_namespace(cluster: &Cluster) -> String {
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/oarlock");
    let mut helm = Command::new("helm");
    helm.args(["template", "oarlock", chart, "-s", "templates/rbac.yaml"]);
    let objects: Vec<Value> = serde_saphyr::from_multiple(&stdout_of(&mut helm)).unwrap();
    let role = objects
        .iter()
        .find(|object| object["kind"] == "Role")
        .unwrap();

    let namespace = cluster.namespace().await;
    let roles = cluster.api(Kind::new(RBAC, "Role", "roles"), &namespace);
    roles.create("host", json!({"rules": role["rules"]})).await;
    let binding = json!({
        "roleRef": {"kind": "Role", "name": "host"},
        "subjects": [{"kind": "Group", "name": "system:serviceaccounts"}],
    });
    let bindings = cluster.api(Kind::new(RBAC, "RoleBinding", "rolebindings"), &namespace);
    bindings.create("host", binding).await;
    namespace
}

fn deployment(labels: Value) -> Value {
    let password =
        json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}});
    let pods = json!({"app": "web"});
    let spec = json!({
        "containers": [{"name": "a", "image": "a", "env": [password]}],
        "volumes": [{"name": "tls", "projected": {"sources": [{"secret": {"name": "tls"}}]}}],
    });
    json!({
        "metadata": {"labels": labels},
        "spec": {"selector": {"matchLabels": pods}, "template": {"metadata": {"labels": pods}, "spec": spec}},
    })
}

fn fingerprints(deployment: &Value) -> Value {
    let annotation = deployment["metadata"]["annotations"][FINGERPRINTS].as_str();
    serde_json::from_str(annotation.unwrap_or("{}")).unwrap()
}

/// The pod template after a reconcile that began after now. That is the one which drops the
/// fingerprint of a Secret that the pods do not use.
async fn settled_template(deployments: &Api) -> Value {
    let mut marked = fingerprints(&deployments.get("web").await.unwrap());
    marked["unused"] = json!("");
    let annotations = json!({FINGERPRINTS: marked.to_string()});
    deployments
        .patch("web", json!({"metadata": {"annotations": annotations}}))
        .await;
    let is_settled = |web: &Value| fingerprints(web).get("unused").is_none();
    deployments.wait_for("web", is_settled).await["spec"]["template"].take()
}

#[tokio::test]
async fn a_deployment_rolls_when_the_data_of_its_secrets_changes_and_at_no_other_time() {
    let cluster = Cluster::shared().await;
    let home = host_namespace(&cluster).await;
    let namespace = cluster.namespace().await;
    let printed = printed_plugin(&dist("plugins/reloader.wasm"), json!({}));
    assert!(!printed["spec"]["grants"].to_string().contains("reveal"));
    let plugin = merge(printed, json!({"spec": {"namespaces": [namespace]}}));
    let flags = [format!("--namespace={home}")];
    let start = async || Host::start_with_roles_and_flags(&cluster, &[&plugin], &flags).await;
    let secrets = cluster.api(SECRETS, &namespace);
    let deployments = cluster.api(DEPLOYMENTS, &namespace);
    let password = |value: &str| json!({"stringData": {"password": value}});

    secrets.create("db", password("first")).await;
    secrets.create("unused", password("first")).await;
    let bystander = deployments.create("bystander", deployment(json!({}))).await;
    let web = deployment(json!({"oarlock.dev/reload": "true"}));
    let mut template = deployments.create("web", web).await["spec"]["template"].take();
    let host = start().await;
    deployments
        .wait_for("web", |web| fingerprints(web)["db"].is_string())
        .await;
    secrets.create("tls", password("first")).await;
    let seen = deployments
        .wait_for("web", |web| fingerprints(web)["tls"].is_string())
        .await;

    secrets.patch("db", labelled("a", "b")).await;
    secrets.patch("unused", password("second")).await;
    assert_eq!(settled_template(&deployments).await, template);
    secrets.delete("db").await;
    assert_eq!(settled_template(&deployments).await, template);
    secrets.create("db", password("first")).await;
    assert_eq!(settled_template(&deployments).await, template);
    host.swap(&merge(
        plugin.clone(),
        json!({"spec": {"limits": {"concurrency": 2}}}),
    ))
    .await;
    assert_eq!(settled_template(&deployments).await, template);
    host.assert_no_failures();
    drop(host);

    let host = start().await;
    assert_eq!(settled_template(&deployments).await, template);
    assert_eq!(
        fingerprints(&deployments.get("web").await.unwrap()),
        fingerprints(&seen)
    );
    for secret in ["db", "tls"] {
        secrets.patch(secret, password("second")).await;
        let has_rolled = |web: &Value| web["spec"]["template"] != template;
        template = deployments.wait_for("web", has_rolled).await["spec"]["template"].take();
        assert_eq!(settled_template(&deployments).await, template);
    }
    host.assert_no_failures();
    drop(host);

    // `diff` uses the host's key, and where there is none it stores none.
    let folder = Folder::with(&[&plugin]);
    let keys = cluster.api(SECRETS, &home);
    let diff = || {
        let mut diff = oarlock("diff");
        diff.arg("-f").arg(folder.path()).args(&flags);
        diff.arg("--kubeconfig").arg(cluster.kubeconfig());
        diff.output().unwrap()
    };
    assert_eq!(diff().status.code(), Some(0));
    keys.delete(KEY).await;
    assert_contains(
        &String::from_utf8_lossy(&diff().stderr),
        &["no key for fingerprints"],
    );
    assert_eq!(keys.get(KEY).await, None);

    // Under a new key every fingerprint differs, and that is no change of any Secret.
    let before = fingerprints(&deployments.get("web").await.unwrap());
    let _host = start().await;
    let renewed = deployments
        .wait_for("web", |web| fingerprints(web) != before)
        .await;
    assert_eq!(renewed["spec"]["template"], template);
    assert_eq!(deployments.get("bystander").await, Some(bystander));
}
