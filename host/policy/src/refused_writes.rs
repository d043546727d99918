//! Finds needs that would refuse the plugin's own writes of hidden values.
//!
//! Needs do not say which value goes where. So a kind of value is reported only if none of the
//! Secrets that the plugin may write would take it. Each pattern is tried with a sample that only a
//! pattern at least as wide can match, against the very check that a write meets.

use crate::custody::Gain;
use crate::kube::covers;
use crate::{Access, Origin, Policy, Rules, Subject, pattern, special, url};
use oarlock_contract::grants::{Grants, KubeRule, PkiOperation, Verb};
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

const SAMPLE_NAMESPACE: &str = "0namespace0";
const SAMPLE_NAME: &str = "0name0";
const SAMPLE_DATA_KEY: &str = "*";
/// Of each kind. The work grows with their product, and a module's needs are not trusted.
const MOST_SAMPLES: usize = 32;

/// One text for each kind of hidden value that these needs let the plugin store nowhere.
pub fn refused_writes(needs: &Grants) -> Vec<String> {
    let Ok(rules) = Rules::new(needs.clone(), Vec::new()).map(Arc::new) else {
        return Vec::new();
    };
    let subject = Subject {
        namespace: Some(SAMPLE_NAMESPACE.into()),
        name: SAMPLE_NAME.into(),
        uid: None,
    };
    let policy = Policy {
        needs: rules.clone(),
        grants: rules,
        subject: Some(subject.into()),
    };
    let destinations = objects_under(needs, "secrets", &[Verb::Create, Verb::Patch, Verb::Update]);
    let refusal = |origins: &[Origin]| refusal_of_all(&policy, origins, &destinations);

    let responses = responses(needs);
    let generated = generated_keys(needs);
    let rendered = Vec::from_iter(needs.render.first().map(|_| Origin::Rendered));
    let mut kinds = vec![
        ("an HTTP response", responses),
        ("a generated key", generated),
        ("rendered data", rendered),
        ("a requested token", tokens(needs)),
    ];
    // A plugin that has other values to store most likely only uses those that it reads.
    if kinds.iter().all(|(_, origins)| origins.is_empty()) {
        kinds.push(("a value from another Secret", hidden_secrets(&policy)));
    }

    let warning = |(kind, origins): (&str, Vec<Origin>)| {
        Some(format!(
            "The plugin's own needs would refuse to store {kind} in any Secret that it may \
             write, since {}.",
            refusal(&origins)?.explain()
        ))
    };
    kinds.into_iter().filter_map(warning).collect()
}

/// Gives a reason if there is a value and a place, and no place takes any of the values.
fn refusal_of_all(policy: &Policy, origins: &[Origin], destinations: &[Key]) -> Option<Gain> {
    let mut first = None;
    for origin in origins {
        for destination in destinations {
            let gain = policy.gain(std::slice::from_ref(origin), destination, SAMPLE_DATA_KEY)?;
            first.get_or_insert(gain);
        }
    }
    first
}

fn responses(needs: &Grants) -> Vec<Origin> {
    let hidden = needs.http.iter().filter(|rule| !rule.reveal);
    let patterns = hidden.flat_map(|rule| &rule.urls);
    // A digit also suits a port and an address.
    let urls = patterns.filter_map(|text| url::parse(&sample(text).replace('*', "7")).ok());
    urls.take(MOST_SAMPLES).map(Origin::Response).collect()
}

fn generated_keys(needs: &Grants) -> Vec<Origin> {
    let mut operations = needs.pki.iter().flat_map(|rule| &rule.operations);
    let generates = operations.any(|operation| *operation == PkiOperation::Generate);
    Vec::from_iter(generates.then_some(Origin::GeneratedKey))
}

fn tokens(needs: &Grants) -> Vec<Origin> {
    let accounts = objects_under(needs, special::TOKEN, &[Verb::Create]);
    accounts.into_iter().map(Origin::Token).collect()
}

fn hidden_secrets(policy: &Policy) -> Vec<Origin> {
    let is_hidden = |secret: &Key| {
        let read = Access::new("", "secrets", Verb::Get).on(secret);
        !policy.reveals(read, None, None)
    };
    let readable = objects_under(&policy.needs.spec, "secrets", &[Verb::Get]);
    let hidden = readable.into_iter().filter(is_hidden);
    hidden.map(Origin::Secret).collect()
}

/// A sample for each pattern of the rules with one of these verbs on a core resource, or none if there
/// are too many.
fn objects_under(needs: &Grants, resource: &str, verbs: &[Verb]) -> Vec<Key> {
    let applies = |rule: &&KubeRule| verbs.iter().any(|verb| covers(rule, "", resource, *verb));
    let samples = |patterns: &[String], otherwise: &str| match patterns {
        [] => vec![sample(otherwise)],
        _ => patterns.iter().map(|text| sample(text)).collect(),
    };
    let mut objects = Vec::new();
    for rule in needs.kube.iter().filter(applies) {
        for namespace in samples(&rule.namespaces, pattern::NAMESPACE) {
            let names = samples(&rule.names, "*");
            objects.extend(names.iter().map(|name| Key::new(Some(&namespace), name)));
            if objects.len() > MOST_SAMPLES {
                return Vec::new();
            }
        }
    }
    objects
}

/// A `*` stays, since as text it is matched only by a wildcard.
fn sample(text: &str) -> String {
    text.replace(pattern::NAMESPACE, SAMPLE_NAMESPACE)
        .replace("{name}", SAMPLE_NAME)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn secrets(verbs: &[&str], fields: Value) -> Value {
        let mut rule = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": verbs});
        json_patch::merge(&mut rule, &fields);
        rule
    }

    #[test]
    fn only_a_value_with_nowhere_to_go_is_reported() {
        let any = secrets(&["get", "create", "patch"], json!({}));
        let revealing = |reveal: Value, names: Value| {
            secrets(&["get"], json!({"reveal": reveal, "names": names}))
        };
        let http = |sent: &[&str]| json!([{"urls": ["https://*.vault.svc:*/v1/*"], "methods": ["GET"], "secrets": sent}]);
        let issuing =
            |issuers: &str| json!([{"operations": ["generate", "issue"], "issuers": [issuers]}]);
        let named = secrets(&["create"], json!({"names": ["{name}-copy"]}));
        let read = secrets(&["get"], json!({"namespaces": ["shared"]}));
        let token = json!({"apiGroups": [""], "resources": ["serviceaccounts/token"], "verbs": ["create"], "names": ["app"]});
        let cases = [
            (
                json!({"kube": [secrets(&["get", "update"], json!({}))], "http": http(&["{namespace}/*"])}),
                Some(("response", "`secrets`")),
            ),
            (
                json!({"kube": [any, token, revealing(json!(true), json!([]))]}),
                Some(("token", "`reveal`")),
            ),
            (
                json!({"kube": [any], "http": http(&["{namespace}/*"])}),
                Some(("response", "`secrets`")),
            ),
            (
                json!({"kube": [named], "http": http(&["*/*-copy"])}),
                Some(("response", "`secrets`")),
            ),
            (
                json!({"kube": [any], "http": http(&["{namespace}/*-token"])}),
                None,
            ),
            (json!({"kube": [any], "http": http(&["vault/*"])}), None),
            (
                json!({"kube": [any], "http": http(&["{namespace}/*", "https://*.vault.svc:*/*"])}),
                None,
            ),
            (json!({"kube": [read], "http": http(&["*/*"])}), None),
            (
                json!({"kube": [any], "http": http(&[]), "pki": issuing("{namespace}/*")}),
                Some(("response", "`issuers`")),
            ),
            (
                json!({"kube": [any], "pki": issuing("{namespace}/*")}),
                None,
            ),
            (
                json!({"kube": [any, revealing(json!(true), json!([]))], "pki": issuing("a/b")}),
                Some(("generated", "`reveal`")),
            ),
            (
                json!({"kube": [any, revealing(json!(["ca.crt"]), json!([]))], "pki": issuing("a/b")}),
                None,
            ),
            (
                json!({"kube": [any, revealing(json!(true), json!([]))]}),
                None,
            ),
            (
                json!({"kube": [named, read, revealing(json!(true), json!(["*-copy"]))]}),
                Some(("another Secret", "`reveal`")),
            ),
            (
                json!({"kube": [any], "render": [{"renderers": ["a"]}], "secrets": [{"operations": ["keys"], "sources": ["*/*"]}]}),
                Some(("rendered", "`sources`")),
            ),
        ];
        for (needs, expected) in cases {
            let found = refused_writes(&serde_json::from_value(needs.clone()).unwrap());
            assert_eq!(found.len(), expected.iter().count(), "{needs}: {found:?}");
            if let Some((kind, field)) = expected {
                assert!(
                    found[0].contains(kind) && found[0].contains(field),
                    "{needs}: {found:?}"
                );
            }
        }
    }
}
