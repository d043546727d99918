//! The rules for Kubernetes objects, case by case.

use super::*;
use oarlock_contract::grants::Verb;
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};
use std::sync::Arc;

/// A `kube` rule for every verb on pods, with these fields on top.
fn pods(fields: Value) -> Value {
    let mut rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch", "patch"]});
    json_patch::merge(&mut rule, &fields);
    rule
}

pub fn policy(needs: Value, grants: Value, served: &[&str]) -> Policy {
    let rules =
        |spec, served| Arc::new(Rules::new(serde_json::from_value(spec).unwrap(), served).unwrap());
    Policy {
        needs: rules(needs, vec![]),
        grants: rules(
            grants,
            served
                .iter()
                .map(|namespace| namespace.to_string())
                .collect(),
        ),
        subject: Some(Arc::new(Subject {
            namespace: Some("team".into()),
            name: "db".into(),
            uid: Some("uid".into()),
        })),
    }
}

fn granting(rules: &[Value], served: &[&str]) -> Policy {
    policy(
        json!({"kube": [pods(json!({}))]}),
        json!({"kube": rules}),
        served,
    )
}

fn may_get(policy: &Policy, namespace: &str, name: &str) -> bool {
    policy
        .permit(Access::new("", "pods", Verb::Get).on(&Key::new(Some(namespace), name)))
        .is_ok()
}

fn meta(value: Value) -> Meta {
    serde_json::from_value(value).unwrap()
}

#[test]
fn a_call_must_match_both_sides() {
    let narrow = json!({"kube": [pods(json!({"names": ["{name}-*"]}))]});
    let wide = json!({"kube": [pods(json!({}))]});
    for policy in [
        policy(narrow.clone(), wide.clone(), &[]),
        policy(wide, narrow, &[]),
    ] {
        assert!(may_get(&policy, "team", "db-0"));
        assert!(!may_get(&policy, "team", "web-0"));
    }
}

#[test]
fn served_namespaces_confine_all_but_literal_rules() {
    let policy = granting(&[pods(json!({"namespaces": ["*", "system"]}))], &["team"]);
    assert!(
        may_get(&policy, "team", "a")
            && may_get(&policy, "system", "a")
            && !may_get(&policy, "other", "a")
    );
    let scope = policy
        .permit(Access::new("", "pods", Verb::Watch))
        .unwrap()
        .scope();
    assert_eq!(scope, Scope::Only(["system".into(), "team".into()].into()));
}

#[test]
fn a_literal_need_does_not_escape_the_served_namespaces() {
    let needs = json!({"kube": [pods(json!({"namespaces": ["system"]}))]});
    assert!(!may_get(
        &policy(needs, json!({"kube": [pods(json!({}))]}), &["team"]),
        "system",
        "a"
    ));
}

#[test]
fn a_denial_quotes_a_rule_that_allows_the_call() {
    let key = Key::new(Some("team"), "a");
    let failure = granting(&[], &[])
        .permit(Access::new("", "pods", Verb::Get).on(&key))
        .err()
        .unwrap();
    let quoted =
        serde_json::from_str(failure.to_string().split_once("would: ").unwrap().1).unwrap();
    assert!(may_get(&granting(&[quoted], &[]), "team", "a"));
}

#[test]
fn a_denial_says_whether_to_change_the_module_the_grants_or_the_object() {
    let key = Key::new(Some("team"), "a");
    let denial = |need: Value, grant: Value| {
        let policy = policy(
            json!({"kube": [pods(need)]}),
            json!({"kube": [pods(grant)]}),
            &[],
        );
        let permit = policy.permit(Access::new("", "pods", Verb::Patch).on(&key));
        permit
            .and_then(|permit| permit.check(&[&meta(json!({}))]))
            .unwrap_err()
            .to_string()
    };
    assert!(
        denial(json!({"names": ["b"]}), json!({}))
            .contains("a build with this kube rule in its needs")
    );
    assert!(denial(json!({}), json!({"names": ["b"]})).contains("spec.grants.kube"));
    assert!(denial(json!({}), json!({"owned": true})).contains("another owner"));
    assert!(!denial(json!({}), json!({"selector": "a=1"})).contains("owne"));
}

#[test]
fn one_rule_must_hold_before_and_after_a_write() {
    let policy = granting(
        &[
            pods(json!({"selector": "a=1"})),
            pods(json!({"selector": "a=2", "owned": true})),
        ],
        &[],
    );
    let key = Key::new(Some("team"), "a");
    let permit = policy
        .permit(Access::new("", "pods", Verb::Patch).on(&key))
        .unwrap();
    let first = meta(json!({"labels": {"a": "1"}}));
    let second = |uid| meta(json!({"labels": {"a": "2"}, "ownerReferences": [{"uid": uid}]}));
    assert!(!permit.is_unconditional());
    assert!(permit.check(&[&first, &first]).is_ok() && permit.check(&[&second("uid")]).is_ok());
    assert!(
        permit.check(&[&first, &second("uid")]).is_err()
            && permit.check(&[&second("forged")]).is_err()
    );
}

#[test]
fn missing_lists_only_what_no_grant_covers() {
    let needs =
        json!({"kube": [pods(json!({})), pods(json!({"resources": ["nodes"], "optional": true}))]});
    let grants =
        json!({"kube": [pods(json!({"verbs": ["get", "list", "watch"], "names": ["narrowed"]}))]});
    let policy = policy(needs, grants, &[]);
    let missing = missing_kube_rules(&policy.needs.spec, &policy.grants.spec);
    assert_eq!(json!(missing), json!([pods(json!({"verbs": ["patch"]}))]));
}

#[test]
fn a_rule_that_cannot_work_is_refused() {
    for fields in [
        json!({"apiGroups": ["apps/v1"]}),
        json!({"resources": ["Pod"]}),
        json!({"resources": ["pods/exec"]}),
        json!({"verbs": ["finalize"]}),
        json!({"names": ["{nmae}"]}),
        json!({"selector": "a b"}),
    ] {
        let grants = serde_json::from_value(json!({"kube": [pods(fields.clone())]})).unwrap();
        assert!(Rules::new(grants, vec![]).is_err(), "{fields}");
    }
}
