//! Whether each thing that a plugin needs of Kubernetes is granted, however narrowly.

use crate::discovery::rule_names_kind;
use crate::finalizer;
use crate::kube::{READING_VERBS, covers};
use oarlock_contract::grants::{Grants, KubeRule, Verb};

/// The `kube` needs that no grant covers, each as a rule to add.
pub fn missing_kube_rules(needs: &Grants, grants: &Grants) -> Vec<KubeRule> {
    let required = needs.kube.iter().filter(|need| !need.optional);
    required
        .filter_map(|need| missing_kube(need, grants))
        .collect()
}

fn missing_kube(need: &KubeRule, grants: &Grants) -> Option<KubeRule> {
    let is_granted = |group: &str, resource: &str, verb: Verb| {
        let rules = || {
            grants
                .kube
                .iter()
                .filter(|rule| covers(rule, group, resource, verb))
        };
        if READING_VERBS.contains(&verb)
            && !need
                .reveal_annotations
                .iter()
                .all(|name| reveals_annotation(grants, name))
        {
            return false;
        }
        match verb {
            Verb::Discover => {
                let plural = resource.split('/').next();
                (grants.kube.iter()).any(|rule| rule_names_kind(rule, group, plural))
            }
            Verb::Finalize => need
                .finalizers
                .iter()
                .all(|name| rules().any(|rule| finalizer::meets_need(rule, name))),
            Verb::Get | Verb::List if need.reveal.any() => rules().any(|rule| rule.reveal.any()),
            _ => rules().next().is_some(),
        }
    };
    let everywhere = |verb| {
        need.api_groups.iter().all(|group| {
            need.resources
                .iter()
                .all(|resource| is_granted(group, resource, verb))
        })
    };
    let verbs: Vec<Verb> = need
        .verbs
        .iter()
        .copied()
        .filter(|verb| !everywhere(*verb))
        .collect();
    let finalizers = if verbs.contains(&Verb::Finalize) {
        need.finalizers.clone()
    } else {
        vec![]
    };
    (!verbs.is_empty()).then(|| KubeRule {
        verbs,
        finalizers,
        ..need.clone()
    })
}

fn reveals_annotation(grants: &Grants, name: &str) -> bool {
    let reads_secrets = |rule: &KubeRule| {
        READING_VERBS
            .into_iter()
            .any(|verb| covers(rule, "", "secrets", verb))
    };
    grants
        .kube
        .iter()
        .any(|rule| reads_secrets(rule) && rule.reveals_annotation(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn any_verb_on_a_kind_grants_its_discovery() {
        let rules = |resource: &str, verb: &str| -> Grants {
            let rule = json!({"apiGroups": [""], "resources": [resource], "verbs": [verb]});
            serde_json::from_value(json!({"kube": [rule]})).unwrap()
        };
        let needs = rules("pods", "discover");
        assert_eq!(missing_kube_rules(&needs, &rules("pods", "get")), []);
        assert_eq!(
            missing_kube_rules(&needs, &rules("nodes", "get")),
            needs.kube
        );
    }
}
