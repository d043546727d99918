//! Whether a plugin may start: is each thing that it needs granted, however narrowly?

use super::Policy;
use super::kube::{READING_VERBS, covers};
use oarlock_contract::grants::{Grants, HttpRule, KubeRule, Verb};

impl Policy {
    /// The needs that no grant covers, each as a rule to add.
    pub fn missing(&self) -> Grants {
        let (needs, grants) = (&self.needs.spec, &self.grants.spec);
        Grants {
            kube: needs
                .kube
                .iter()
                .filter(|need| !need.optional)
                .filter_map(|need| missing_kube(need, grants))
                .collect(),
            pki: unmet(&needs.pki, |need| {
                need.optional
                    || need.operations.iter().all(|it| grants.pki.iter().any(|rule| rule.operations.contains(it)))
            }),
            etcd: unmet(&needs.etcd, |need| {
                need.optional
                    || need.operations.iter().all(|it| grants.etcd.iter().any(|rule| rule.operations.contains(it)))
            }),
            http: unmet(&needs.http, |need| {
                let suffices =
                    |rule: &&HttpRule| rule.reveal >= need.reveal && rule.unverified_tls >= need.unverified_tls;
                need.optional
                    || need
                        .methods
                        .iter()
                        .all(|it| grants.http.iter().filter(suffices).any(|rule| rule.methods.contains(it)))
            }),
            render: unmet(&needs.render, |need| need.optional || !grants.render.is_empty()),
        }
    }

    /// Whether a rule has a `{namespace}`, which a cluster-scoped primary cannot supply.
    pub fn uses_namespace_placeholder(&self) -> bool {
        self.needs.uses_namespace_placeholder() || self.grants.uses_namespace_placeholder()
    }
}

fn unmet<R: Clone>(needs: &[R], is_met: impl Fn(&R) -> bool) -> Vec<R> {
    needs.iter().filter(|need| !is_met(need)).cloned().collect()
}

fn missing_kube(need: &KubeRule, grants: &Grants) -> Option<KubeRule> {
    let is_granted = |group: &str, resource: &str, verb: Verb| {
        let rules = || grants.kube.iter().filter(|rule| covers(rule, group, resource, verb));
        if READING_VERBS.contains(&verb) && !need.reveal_annotations.iter().all(|name| reveals_annotation(grants, name))
        {
            return false;
        }
        match verb {
            Verb::Finalize => need.finalizers.iter().all(|name| rules().any(|rule| rule.finalizers.contains(name))),
            Verb::Get | Verb::List if need.reveal.any() => rules().any(|rule| rule.reveal.any()),
            _ => rules().next().is_some(),
        }
    };
    let everywhere = |verb| {
        need.api_groups.iter().all(|group| need.resources.iter().all(|resource| is_granted(group, resource, verb)))
    };
    let verbs: Vec<Verb> = need.verbs.iter().copied().filter(|verb| !everywhere(*verb)).collect();
    let finalizers = if verbs.contains(&Verb::Finalize) { need.finalizers.clone() } else { vec![] };
    (!verbs.is_empty()).then(|| KubeRule { verbs, finalizers, ..need.clone() })
}

fn reveals_annotation(grants: &Grants, name: &str) -> bool {
    let reads_secrets = |rule: &KubeRule| READING_VERBS.into_iter().any(|verb| covers(rule, "", "secrets", verb));
    grants.kube.iter().any(|rule| reads_secrets(rule) && rule.reveals_annotation(name))
}
