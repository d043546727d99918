//! Starting, sharing and stopping watches.

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Probe, Rig, WithOptions, reports, watch};
use crate::support::*;

const WIDGETS: Kind = Kind::new("late.example.com/v1", "Widget", "widgets");
const ROLES: Kind = Kind::new("rbac.authorization.k8s.io/v1", "Role", "roles");
const ROLE_BINDINGS: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "RoleBinding",
    "rolebindings",
);

fn watches_of(kind: Kind, message: &str) -> Line {
    line(message).containing("watch", kind.plural)
}

#[tokio::test]
async fn plugins_share_a_watch_until_the_last_one_is_removed() {
    let rig = Rig::start(|probe| probe).await;
    let Rig {
        host, primaries, ..
    } = &rig;
    host.swap(&Probe::new("second", &rig.namespace).watch(CONFIG_MAPS, json!({})))
        .await;
    primaries.create("for-both", json!({})).await;
    for plugin in ["probe", "second"] {
        host.log
            .wait_for(&rig.line("reconcile finished", "for-both").plugin(plugin))
            .await;
    }

    host.folder.remove("probe.json");
    host.log
        .wait_for(&line("plugin stopped").plugin("probe"))
        .await;
    let log = host.log.after_now();
    rig.settle().await;
    assert_eq!(log.count(&line("reconcile started").plugin("probe")), 0);
    assert_eq!(
        host.log
            .count(&watches_of(SERVICE_ACCOUNTS, "watch started")),
        1
    );
    assert_eq!(host.log.count(&line("watch stopped")), 0);

    host.folder.remove("second.json");
    for kind in [SERVICE_ACCOUNTS, CONFIG_MAPS] {
        host.log.wait_for(&watches_of(kind, "watch stopped")).await;
    }
}

#[tokio::test]
async fn a_metadata_only_watch_keeps_no_more_and_a_full_read_goes_to_the_server() {
    let rig = Rig::start(|probe| {
        probe
            .describe(json!({"primary": {"metadataOnly": true}}))
            .allow(SERVICE_ACCOUNTS.rule(&["get"]))
    })
    .await;
    rig.primaries
        .create(
            "one",
            json!({"metadata": {"labels": {"a": "b"}}, "secrets": [{"name": "token"}]}),
        )
        .await;
    rig.settle().await;
    let seen = &reports(
        &rig.host.log,
        &Line::default().object(&rig.namespace, "one"),
    )[0]["saw"];
    assert_eq!(
        [&seen["kind"], &seen["metadata"]["labels"]["a"]],
        ["ServiceAccount", "b"]
    );
    assert_eq!(seen["secrets"], Value::Null);

    let accounts = rig.calls(SERVICE_ACCOUNTS);
    let [full, brief] = rig
        .values([
            accounts.get("one"),
            accounts.get("one").options(json!({"metadataOnly": true})),
        ])
        .await;
    assert_eq!(full["secrets"], json!([{"name": "token"}]));
    assert_eq!(&brief, seen);
    assert_eq!(rig.host.log.count(&line("watch started")), 1);
}

#[tokio::test]
async fn a_missing_crd_holds_up_only_its_own_plugin_which_starts_when_it_appears() {
    let cluster = Cluster::private().await;
    let namespace = cluster.namespace().await;
    let early = Probe::new("early", &namespace)
        .describe(json!({"primary": watch(WIDGETS, json!({}))}))
        .allow(WIDGETS.rule(&["watch"]));
    let host = Host::spawn(
        cluster.kubeconfig(),
        Folder::with(&[&early, &Probe::new("other", &namespace)]),
    );
    host.log
        .wait_for(
            &line("cannot run the revision")
                .plugin("early")
                .containing("error", "widgets"),
        )
        .await;
    cluster
        .api(SERVICE_ACCOUNTS, &namespace)
        .create("one", json!({}))
        .await;
    host.log
        .wait_for(&line("reconcile finished").plugin("other"))
        .await;
    assert_eq!(
        host.log.count(&line("revision is running").plugin("early")),
        0
    );

    cluster.install_crd(&WIDGETS.crd("Namespaced")).await;
    cluster
        .api(WIDGETS, &namespace)
        .create("first", json!({"spec": {"size": 3}}))
        .await;
    host.log
        .wait_for(
            &line("reconcile finished")
                .plugin("early")
                .object(&namespace, "first"),
        )
        .await;
    assert_eq!(
        reports(&host.log, &Line::default().plugin("early"))[0]["saw"]["spec"],
        json!({"size": 3})
    );
}

#[tokio::test]
async fn a_watch_that_rbac_forbids_is_retried_until_it_is_allowed() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let mut kubeconfig = read_yaml(cluster.kubeconfig());
    kubeconfig["users"][0]["user"]["as"] = json!("newcomer");
    let folder = Folder::with(&[&Probe::new("probe", &namespace)]);
    let host = Host::spawn(&folder.write("kubeconfig", kubeconfig.to_string()), folder);
    let refused = host
        .log
        .wait_for(&line("cannot run the revision").plugin("probe"))
        .await;
    assert_contains(text(&refused["error"]), &["serviceaccounts", "forbidden"]);

    cluster
        .api(SERVICE_ACCOUNTS, &namespace)
        .create("one", json!({}))
        .await;
    let rules = [SERVICE_ACCOUNTS.rule(&["list", "watch"])];
    cluster
        .api(ROLES, &namespace)
        .create("host", json!({"rules": rules}))
        .await;
    let binding = json!({
        "roleRef": {"kind": "Role", "name": "host"},
        "subjects": [{"kind": "User", "name": "newcomer"}],
    });
    cluster
        .api(ROLE_BINDINGS, &namespace)
        .create("host", binding)
        .await;
    host.log
        .wait_for(&line("reconcile finished").object(&namespace, "one"))
        .await;
}
