//! Which writes a hook is asked about.

use super::rig::*;
use crate::resources::installation::{message, progress};
use crate::support::kind::{CONFIG_MAPS, NAMESPACES};
use crate::support::*;

const CLUSTER_ROLES: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "ClusterRole",
    "clusterroles",
);

#[tokio::test]
async fn hooks_keep_to_the_plugins_namespaces_and_out_of_those_that_the_cluster_needs() {
    let fixture = Fixture::private().await;
    let _host = fixture.serve(&[]);
    let other = fixture.cluster.namespace().await;
    let own = fixture.name.as_str();
    let team = fixture.namespace.as_str();
    let all = [own, "kube-system", "kube-node-lease", team, other.as_str()];
    let wait_until_asked_in = async |wanted: &[&str]| {
        eventually(async || {
            let mut asked = Vec::new();
            for namespace in all {
                let maps = fixture.cluster.api(CONFIG_MAPS, namespace);
                if !maps.dry_run("knock", told("deny")).await.succeeded() {
                    asked.push(namespace);
                }
            }
            ensure(
                asked == wanted,
                format!("asked in {asked:?}, not {wanted:?}"),
            )
        })
        .await;
        let roles = fixture.cluster.global(CLUSTER_ROLES);
        assert_eq!(
            denial(&roles.dry_run("knock", told("deny")).await),
            "refused by 1"
        );
    };
    let doorman = fixture
        .checker("1")
        .hook(validating("roles", CLUSTER_ROLES, &["create"]));
    let serving = |spec| doorman.clone().spec(spec);

    let status = fixture.establish(&serving(json!({"namespaces": []}))).await;
    wait_until_asked_in(&[team, &other]).await;
    let exempt = status["webhooks"]["exemptNamespaces"].to_string();
    assert_contains(&exempt, &[own, "kube-system", "kube-node-lease"]);

    fixture
        .apply(&serving(json!({"namespaces": [own, "kube-system", team]})))
        .await;
    wait_until_asked_in(&["kube-system", team]).await;

    let namespaces = fixture.cluster.global(NAMESPACES);
    for namespace in [own, "kube-system", other.as_str()] {
        namespaces
            .patch(namespace, labelled("guarded", "yes"))
            .await;
    }
    fixture
        .apply(&serving(
            json!({"namespaces": [], "namespaceSelector": "guarded=yes"}),
        ))
        .await;
    wait_until_asked_in(&[&other]).await;
    namespaces.patch(team, labelled("guarded", "yes")).await;
    wait_until_asked_in(&[team, &other]).await;

    // No grant lets a hook stand between an administrator and its own removal.
    for (case, api_version, plural) in [
        ("plugins", "oarlock.dev/v1alpha1", "plugins"),
        ("tokens", "authentication.k8s.io/v1", "tokenreviews"),
        ("validating", VALIDATING.api_version, VALIDATING.plural),
        ("mutating", MUTATING.api_version, MUTATING.plural),
        ("any-plural", "v1", "*"),
        ("any-group", "*/v1", "configmaps"),
    ] {
        let hook = validating("check", Kind::new(api_version, "", plural), &["create"]);
        let is_stalled = |status: &Value| progress(status) == ["Stalled"];
        let status = fixture
            .add_until(&fixture.another(case).hook(hook), is_stalled)
            .await;
        assert_contains(message(&status), &["check"]);
    }
    let registered = json!(fixture.cluster.global(VALIDATING).list().await);
    assert_eq!(names(&registered), [fixture.configuration_name()]);
}
