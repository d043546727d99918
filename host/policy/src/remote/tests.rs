//! The rules for other clusters, case by case.

use super::*;
use crate::Access;
use crate::tests::policy;
use serde_json::{Value, json};

const EDGE: &str = "https://edge.team.test:6443";

fn key(text: &str) -> Key {
    let (namespace, name) = text.split_once('/').unwrap();
    Key::new(Some(namespace), name)
}

fn secret(text: &str) -> Origin {
    Origin::Secret(key(text))
}

/// An entry that allows Secrets in the clusters of a team, with these fields on top.
fn entry(fields: Value) -> Value {
    let mut entry = json!({
        "servers": ["https://*.{namespace}.test:6443"],
        "kubeconfigs": ["{namespace}/*-kubeconfig"],
        "kube": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "create"]}],
    });
    json_patch::merge(&mut entry, &fields);
    entry
}

fn allowing(rules: Value) -> Policy {
    policy(rules.clone(), rules, &["team"])
}

fn reach(
    policy: &Policy,
    kubeconfig: Kubeconfig,
    server: &str,
    sent: &[Origin],
) -> Result<Policy, Error> {
    let access = ClusterAccess {
        kubeconfig,
        sent,
        server: None,
        is_unverified: false,
    };
    policy.in_cluster(access, &server.parse().unwrap())
}

fn at_the_edge(policy: &Policy, sent: &[Origin]) -> Result<Policy, Error> {
    let stored = key("team/edge-kubeconfig");
    reach(policy, Kubeconfig::Stored(&stored), EDGE, sent)
}

#[test]
fn one_entry_must_allow_the_kubeconfig_its_server_and_the_objects() {
    let pods = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    let other = entry(json!({"servers": ["https://other.test"], "kube": pods}));
    let policy = allowing(json!({"clusters": [entry(json!({})), other], "kube": pods}));
    let there = at_the_edge(&policy, &[]).unwrap();
    let object = key("kube-system/a");
    let get = |plural| Access::new("", plural, Verb::Get).on(&object);
    assert!(there.permit(get("secrets")).is_ok());
    assert!(there.permit(get("pods")).is_err());
    assert!(policy.permit(get("secrets")).is_err());

    for (stored, server) in [
        ("other/edge-kubeconfig", EDGE),
        ("team/edge-kubeconfig", "https://edge.other.test:6443"),
        ("team/edge-kubeconfig", "https://edge.team.test:6443/proxy"),
    ] {
        let refused = reach(&policy, Kubeconfig::Stored(&key(stored)), server, &[]);
        let message = refused.err().unwrap().to_string();
        assert!(!message.contains("https://edge"), "{message}");
        let (_, suggested) = message.split_once("would: ").unwrap();
        check(&serde_json::from_str(suggested).unwrap()).unwrap();
    }
}

#[test]
fn a_hidden_value_goes_only_where_a_rule_names_it() {
    let fields = json!({"assembled": true, "secrets": ["{namespace}/shared"]});
    let policy = allowing(json!({"clusters": [entry(fields)]}));
    let remote = at_the_edge(&policy, &[]).unwrap();
    let remote = remote.origin_of_secret(&key("team/shared"));
    for (origin, server, expected) in [
        (secret("team/shared"), EDGE, true),
        (secret("team/shared"), "https://a.other.test:6443", false),
        (secret("team/edge-kubeconfig"), EDGE, false),
        (Origin::GeneratedKey, EDGE, false),
        (Origin::Rendered, EDGE, false),
        (remote.clone(), EDGE, true),
        (remote, "https://core.team.test:6443", false),
    ] {
        let stored = key("team/edge-kubeconfig");
        let sent = std::slice::from_ref(&origin);
        let in_request = reach(&policy, Kubeconfig::Stored(&stored), server, sent);
        assert_eq!(in_request.is_ok(), expected, "{origin:?} to {server}");
        let sources = Sources::from(origin.clone());
        let in_kubeconfig = reach(&policy, Kubeconfig::Assembled(&sources), server, &[]);
        assert_eq!(in_kubeconfig.is_ok(), expected, "{origin:?} to {server}");
    }
}

#[test]
fn storing_a_value_opens_no_way_to_a_cluster_or_back() {
    let reveals = json!([{
        "apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "names": ["open"], "reveal": true,
    }]);
    let http = json!([{"urls": ["https://a.test"], "methods": ["GET"], "secrets": ["*/token"]}]);
    let policy = allowing(json!({"http": http, "clusters": [
        entry(json!({"secrets": ["{namespace}/shared-*"]})),
        entry(json!({"servers": ["https://alias.test"], "kubeconfigs": ["ops/admin"], "kube": reveals})),
    ]}));
    let there = at_the_edge(&policy, &[]).unwrap();
    for (policy, from, to, expected) in [
        (&policy, "team/private", "team/plain", true),
        (&policy, "team/private", "team/shared-1", false),
        (&policy, "team/private", "team/new-kubeconfig", false),
        (&policy, "team/a-kubeconfig", "team/new-kubeconfig", false),
        (&policy, "team/shared-1", "team/new-kubeconfig", true),
        (&policy, "team/shared-1", "other/new-kubeconfig", false),
        (&policy, "team/shared-1", "team/open", false),
        (&there, "team/shared-1", "kube-system/shared-1", true),
        (&there, "team/shared-1", "kube-system/open", false),
        (&there, "team/shared-1", "kube-system/token", false),
    ] {
        let stored = policy.permit_store(&secret(from).into(), &key(to), "value");
        assert_eq!(stored.is_ok(), expected, "{from} to {to}: {stored:?}");
    }
}

#[test]
fn an_entry_that_cannot_work_is_refused() {
    let kube = |verb, owned| json!({"kube": [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb], "owned": owned}]});
    for (fields, expected) in [
        (json!({"servers": ["http://a.test"]}), "https://"),
        (json!({"servers": []}), "servers"),
        (json!({"kubeconfigs": []}), "kubeconfigs"),
        (json!({"kubeconfigs": ["a"]}), "NAMESPACE/SECRET"),
        (json!({"kube": []}), "kube must not"),
        (kube("watch", false), "kube[0]: another cluster has no"),
        (kube("patch", true), "`owned`"),
    ] {
        let spec = serde_json::from_value(json!({"clusters": [entry(fields)]})).unwrap();
        let message = Rules::new(spec, Vec::new()).unwrap_err().to_string();
        assert!(message.starts_with("clusters[0]: "), "{message}");
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_need_is_met_only_by_a_grant_for_other_clusters() {
    let grants = |value: Value| serde_json::from_value::<Grants>(value).unwrap();
    let needs = grants(json!({"clusters": [entry(json!({"assembled": true}))]}));
    let narrowed = entry(json!({"assembled": true, "servers": [EDGE]}));
    for (granted, is_met) in [
        (json!({"kube": entry(json!({}))["kube"]}), false),
        (json!({"clusters": [entry(json!({}))]}), false),
        (json!({"clusters": [narrowed]}), true),
    ] {
        let missing = missing_cluster_rules(&needs, &grants(granted));
        assert_eq!(missing.is_empty(), is_met);
    }
}
