//! The shipped plugins' service accounts, and how a release comes by them.

use super::*;
use crate::support::kind::{CONFIG_MAPS, PODS, SECRETS};

const HOST: &str = "system:serviceaccount:oarlock:oarlock";
const PUBLISHER: &str = "configmap-publisher";
const RELEASED_CRD: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/released/0.1.0/crds/plugins.yaml"
);
/// Half of what a Secret holds.
const LARGEST_RELEASE: usize = 512 << 10;

/// Of the Plugin, and of the binding that lets it write.
fn accounts_with(values: Value) -> (Value, Value) {
    let values = merge(
        switch_on(&[PUBLISHER]),
        json!({"plugins": {PUBLISHER: values}}),
    );
    let objects = render(values).unwrap();
    let mut bindings = of_kind(&objects, "ClusterRoleBinding").into_iter();
    let binding = bindings.find(|one| name_of(one) == "oarlock-shipped-configmap-publisher-global");
    let subject = binding.map(|binding| binding["subjects"][0]["name"].clone());
    let account = &of_kind(&objects, "Plugin")[0]["spec"]["serviceAccount"];
    (account.clone(), subject.unwrap_or_default())
}

#[test]
fn the_values_choose_the_account() {
    let own = "oarlock-shipped-configmap-publisher";
    let account = |namespace, name| json!({"namespace": namespace, "name": name});
    let none = Value::Null;
    for (values, in_spec, bound) in [
        (json!({}), account("default", own), json!(own)),
        (
            json!({"serviceAccount": false}),
            none.clone(),
            json!("oarlock"),
        ),
        (json!({"roles": false}), none.clone(), none.clone()),
        (
            json!({"roles": false, "serviceAccount": true}),
            account("default", own),
            none.clone(),
        ),
        (
            json!({"serviceAccount": account("shop", "0123")}),
            account("shop", "0123"),
            json!("0123"),
        ),
    ] {
        assert_eq!(accounts_with(values.clone()), (in_spec, bound), "{values}");
    }
    let renderer = render(switch_on(&["ignition"])).unwrap();
    assert!(of_kind(&renderer, "Plugin")[0]["spec"]["serviceAccount"].is_null());
    assert_eq!(of_kind(&renderer, "ServiceAccount").len(), 1);
}

/// Each account may do all that its plugin's grants need, of which the host may only list and watch.
async fn check_every_shipped_plugin(cluster: &Cluster) {
    let mut checked = 0;
    for name in shipped() {
        let printed = fs::read_to_string(dist(&format!("plugins/{name}.rbac.yaml"))).unwrap();
        let roles = documents(&printed);
        let Some(role) = roles.first() else { continue };
        let plugin = cluster.global(PLUGINS).get(&name).await.unwrap();
        let account = text(&plugin["spec"]["serviceAccount"]["name"]);
        let impersonation = Access {
            name: account,
            ..Access::to("impersonate", SERVICE_ACCOUNTS, "oarlock")
        };
        cluster.wait_until_it_allows(HOST, impersonation).await;
        let accounts = cluster.api(SERVICE_ACCOUNTS, "oarlock");
        assert!(accounts.get(account).await.is_some());

        let user = account_user("oarlock", account);
        for access in Access::in_role(role) {
            if access.resource.ends_with("webhookconfigurations") {
                assert!(cluster.allows(HOST, access).await, "{access:?}");
                assert!(!cluster.allows(&user, access).await, "{access:?}");
                continue;
            }
            cluster.wait_until_it_allows(&user, access).await;
            // The host has Events of its own, and reads other installations' Leases.
            let is_its_own = matches!(
                (access.group, access.verb),
                ("events.k8s.io", _) | ("coordination.k8s.io", "get")
            );
            if access.verb == "watch" {
                assert!(cluster.allows(HOST, access).await, "{access:?}");
            } else if access.verb != "list" && !is_its_own {
                assert!(!cluster.allows(HOST, access).await, "{access:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 50, "{checked}");
    let anyone = Access::to("impersonate", SERVICE_ACCOUNTS, "oarlock");
    assert!(!cluster.allows(HOST, anyone).await);
}

#[tokio::test]
async fn an_upgrade_moves_the_roles_to_the_accounts_once_the_crd_and_the_hosts_know_of_them() {
    let cluster = Cluster::private().await;
    let upgrade = |values: Value| install_chart(&cluster, "oarlock", CHART, values);
    let with = |values: Value| {
        merge(
            switch_on(&[PUBLISHER]),
            json!({"plugins": {PUBLISHER: values}}),
        )
    };
    let apply = |path: &str| {
        let arguments = ["apply", "--server-side", "--force-conflicts", "-f", path];
        stdout_of(cluster.kubectl().args(arguments));
    };
    let writing = Access::to("patch", CONFIG_MAPS, "default");
    upgrade(with(json!({"serviceAccount": false}))).unwrap();
    cluster.wait_until_it_allows(HOST, writing).await;

    apply(RELEASED_CRD);
    let refusal = upgrade(with(json!({}))).unwrap_err();
    assert_contains(&refusal, &["CRD is too old", "kubectl apply"]);
    apply(&format!("{CHART}/crds"));

    let widened = json!({"grants": {"kube": [SECRETS.rule(&["get"])]}});
    let refusal = upgrade(with(widened)).unwrap_err();
    assert_contains(&refusal, &["plugins.configmap-publisher.serviceAccount"]);

    let deployments = cluster.api(DEPLOYMENTS, "oarlock");
    let deployment = deployments.get("oarlock").await.unwrap()["spec"].take();
    let pod = |labels: &Value| json!({"metadata": {"labels": labels}, "spec": pod_spec()});
    let pods = cluster.api(PODS, "oarlock");
    pods.create("old", pod(&deployment["selector"]["matchLabels"]))
        .await;
    pods.create("new", pod(&deployment["template"]["metadata"]["labels"]))
        .await;
    let notes = upgrade(with(json!({}))).unwrap();
    assert_contains(&notes, &["still act as the host", PUBLISHER]);
    let plugin = cluster.global(PLUGINS).get(PUBLISHER).await.unwrap();
    assert!(plugin["spec"]["serviceAccount"].is_null());
    assert!(cluster.allows(HOST, writing).await);

    // So that this release also holds the CRDs that an upgrade brings.
    let crds = cluster.global(CRDS);
    for name in &OWN_CRDS[1..] {
        crds.delete(name).await;
        crds.wait_until_gone(name).await;
    }
    pods.delete("old").await;
    upgrade(switch_on(&shipped())).unwrap();
    assert!(crds.get(OWN_CRDS[1]).await.is_some());
    check_every_shipped_plugin(&cluster).await;

    let releases = cluster.api(SECRETS, "oarlock").list().await;
    let size = |secret: &Value| text(&secret["data"]["release"]).len() / 4 * 3;
    let largest = releases.iter().map(size).max().unwrap();
    assert!(largest < LARGEST_RELEASE, "{largest}");
}
