//! Which kinds are served, and calls that leave the version to the host.

use super::*;

const GROUP: &str = "discovery.example.com";
const ROPES: Kind = Kind::new("discovery.example.com/v1", "Rope", "ropes");
const KNOTS: Kind = Kind::new("discovery.example.com/v1beta1", "Knot", "knots");

fn discover(query: Value) -> Value {
    json!({"kube": {"function": "discover", "options": query}})
}

/// Each as `PLURAL API_VERSION`, with a star if it is preferred.
fn found(reply: &Value) -> Vec<String> {
    let describe = |kind: &Value| {
        let star = if kind["preferred"] == true { "*" } else { "" };
        let [plural, version] = ["plural", "apiVersion"].map(|field| text(&kind[field]));
        format!("{plural} {version}{star}")
    };
    let kinds = reply["ok"]["kinds"].as_array().unwrap();
    kinds.iter().map(describe).collect()
}

#[tokio::test]
async fn a_plugin_learns_of_the_kinds_that_its_rules_name_even_beside_a_broken_api() {
    // A broken aggregated API would trouble the other tests.
    let cluster = Cluster::private().await;
    let namespace = cluster.namespace().await;
    let resources = json!({"resources": ["ropes", "knots"]});
    let probe = Probe::new("probe", &namespace)
        .allow(merge(ROPES.rule(&["list"]), resources))
        .allow(DEPLOYMENTS.rule(&["discover"]))
        .allow(
            json!({"apiGroups": ["broken.example.com"], "resources": ["*"], "verbs": ["discover"]}),
        );
    let host = Host::start_with_roles(&cluster, &[&probe]).await;
    let rig = Rig::new(cluster, namespace, probe, host);

    let ropes = || discover(json!({"group": GROUP, "kind": "Rope"}));
    let [deployments, absent, _, refusal, ..] = rig
        .expect([
            (discover(json!({"group": "apps", "kind": "Deployment"})), OK),
            (ropes(), OK),
            (
                discover(json!({"group": "apps", "plural": "daemonsets"})),
                DENIED,
            ),
            (
                discover(json!({"group": "apps", "kind": "DaemonSet"})),
                DENIED,
            ),
            (discover(json!({"group": "batch"})), DENIED),
            (discover(json!({"kind": "Job"})), INVALID),
            (rig.calls(DEPLOYMENTS).list(), DENIED),
        ])
        .await;
    let deployment = &deployments["ok"]["kinds"][0];
    let expected = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "plural": "deployments",
        "singular": "deployment",
        "namespaced": true,
        "preferred": true,
        "subresources": ["scale", "status"],
    });
    assert_eq!(merge(deployment.clone(), expected), *deployment);
    assert!(found(&absent).is_empty());
    assert_contains(
        text(&refusal["message"]),
        &["daemonsets", r#"["discover"]"#],
    );

    let mut crd = ROPES.crd("Cluster");
    let stored = crd["spec"]["versions"][0].take();
    let older = merge(stored.clone(), json!({"name": "v1beta1", "storage": false}));
    crd["spec"]["versions"] = json!([older, stored]);
    rig.cluster.install_crd(&crd).await;
    rig.cluster.install_crd(&KNOTS.crd("Namespaced")).await;
    rig.cluster.global(ROPES).create("a", json!({})).await;
    let services = Kind::new("apiregistration.k8s.io/v1", "APIService", "apiservices");
    let spec = json!({
        "group": "broken.example.com",
        "version": "v1",
        "service": {"namespace": "default", "name": "absent"},
        "groupPriorityMinimum": 1,
        "versionPriority": 1,
    });
    (rig.cluster.global(services))
        .create("v1.broken.example.com", json!({"spec": spec}))
        .await;

    // The group prefers v1, which has no knots.
    let everything = [
        "serviceaccounts v1*",
        "deployments apps/v1*",
        "ropes discovery.example.com/v1*",
        "knots discovery.example.com/v1beta1*",
        "ropes discovery.example.com/v1beta1",
    ];
    eventually(async || {
        let [all] = rig.run([discover(json!({"live": true}))]).await;
        let names_the_broken = all["ok"]["unavailable"] == json!(["broken.example.com/v1"]);
        ensure(
            names_the_broken && found(&all) == everything,
            all.to_string(),
        )
    })
    .await;

    let list = |api_version| Calls::new(Kind::new(api_version, "Rope", "ropes"), None).list();
    let older = json!({"group": GROUP, "plural": "ropes", "version": "v1beta1"});
    let [both, older, any, among, ..] = rig
        .expect([
            (ropes(), OK),
            (discover(older), OK),
            (list("discovery.example.com/*"), OK),
            (list("discovery.example.com/v2|v1beta1"), OK),
            (list("discovery.example.com/v2|v3"), "UnknownKind"),
            (list("discovery.example.com/v1|"), INVALID),
            (
                discover(json!({"group": "broken.example.com"})),
                "Unavailable",
            ),
        ])
        .await;
    assert_eq!(found(&both), [everything[2], everything[4]]);
    assert_eq!(both["ok"]["kinds"][0]["namespaced"], false);
    assert_eq!(found(&older), [everything[4]]);
    assert_eq!(any["ok"][0]["apiVersion"], ROPES.api_version);
    assert_eq!(among["ok"][0]["apiVersion"], KNOTS.api_version);
    rig.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn map_discovers_the_kinds_that_the_plugin_watches_and_no_other() {
    let steps = [
        discover(json!({"group": "", "kind": "ConfigMap"})),
        discover(json!({"group": "", "plural": "serviceaccounts", "version": "v1"})),
        discover(json!({"group": "apps", "kind": "Deployment"})),
        discover(json!({"group": ""})),
        discover(json!({"group": "", "kind": "ConfigMap", "live": true})),
    ];
    let rig = start(&[], |probe| {
        probe
            .watch(CONFIG_MAPS, json!({"trigger": {"by": "map"}}))
            .allow(DEPLOYMENTS.rule(&["discover"]))
            .config(json!({"onMap": steps}))
    })
    .await;
    rig.api(CONFIG_MAPS).create("a", json!({})).await;
    let of_map = Line::default().containing("message", r#""run":"map""#);
    rig.host.log.wait_for_many(steps.len(), &of_map).await;
    let replies = probe::reports(&rig.host.log, &of_map);
    let found = &replies[0]["ok"]["kinds"][0];
    assert_eq!(found["plural"], "configmaps");
    assert_eq!(found["namespaced"], true);
    assert_eq!(replies[1]["ok"]["kinds"][0]["kind"], "ServiceAccount");
    for reply in &replies[2..] {
        assert_eq!(reply["reason"], DENIED);
        assert_contains(text(&reply["message"]), &["a kind that the plugin watches"]);
    }
}
