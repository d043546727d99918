//! What a watch or a webhook implies: needs, a trigger and an index. An SDK only has to state the
//! watch or the webhook.

use crate::describe::{Access, Description, Trigger, Watch};
use crate::grants::{KubeRule, Verb};
use crate::kube::group_of;
use crate::webhook::{AdmissionHook, AdmissionRule, Conversion};

impl Watch {
    /// A rule for these verbs on just the watched objects.
    pub fn rule(&self, verbs: impl IntoIterator<Item = Verb>) -> KubeRule {
        KubeRule {
            api_groups: vec![group_of(&self.api_version).to_owned()],
            resources: vec![self.plural.clone()],
            verbs: verbs.into_iter().collect(),
            namespaces: self.namespace.iter().cloned().collect(),
            names: self.names.clone(),
            selector: self.label_selector.clone(),
            ..KubeRule::default()
        }
    }

    /// The rules that its `access` implies.
    pub fn needs(&self) -> impl Iterator<Item = KubeRule> + use<> {
        self.need_to_read().into_iter().chain(self.need_to_write())
    }

    fn need_to_read(&self) -> Option<KubeRule> {
        let verbs = [Verb::Get, Verb::List, Verb::Watch];
        self.access.map(|_| self.rule(verbs))
    }

    fn need_to_write(&self) -> Option<KubeRule> {
        (self.access == Some(Access::Own)).then(|| KubeRule {
            owned: true,
            ..self.rule([Verb::Create, Verb::Patch])
        })
    }
}

impl Description {
    /// Spells out all that the webhooks imply, and the watches in place of their `access`. Doing it
    /// again changes nothing.
    pub fn expand(&mut self) {
        let reads = self.all_watches().filter_map(Watch::need_to_read);
        let writes = self.all_watches().filter_map(Watch::need_to_write);
        let mut implied = Vec::new();
        for rule in reads.chain(writes) {
            if !implied.contains(&rule) && !self.needs.kube.contains(&rule) {
                implied.push(rule);
            }
        }
        self.needs.kube.splice(..0, implied);
        let of_hooks = self.admission.iter().flat_map(AdmissionHook::needs);
        let stated = self.needs.admission.clone();
        let of_hooks = of_hooks.filter_map(|implied| beyond_stated_terms(implied, &stated));
        add_new(&mut self.needs.admission, of_hooks);
        let of_conversions = self.conversions.iter().map(Conversion::need);
        add_new(&mut self.needs.conversion, of_conversions);

        if self.has_primary() {
            expand_controller(&mut self.primary, &mut self.watches);
        } else {
            self.watches.iter_mut().for_each(expand_access);
        }
        for controller in &mut self.controllers {
            expand_controller(&mut controller.primary, &mut controller.watches);
        }
    }
}

/// What is left of a hook's need beside those that state a failure policy or a timeout for it.
fn beyond_stated_terms(
    mut implied: AdmissionRule,
    stated: &[AdmissionRule],
) -> Option<AdmissionRule> {
    let includes = |all: &[String], some: &[String]| some.iter().all(|one| all.contains(one));
    for rule in stated {
        let has_terms = rule.failure_policy.is_some() || rule.timeout_seconds.is_some();
        let is_for_hook = rule.mutating == implied.mutating
            && includes(&rule.api_groups, &implied.api_groups)
            && includes(&rule.resources, &implied.resources);
        if has_terms && is_for_hook {
            (implied.operations).retain(|operation| !rule.operations.contains(operation));
            if implied.operations.is_empty() {
                return None;
            }
        }
    }
    Some(implied)
}

fn add_new<R: PartialEq>(rules: &mut Vec<R>, implied: impl Iterator<Item = R>) {
    for rule in implied {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
}

fn expand_controller(primary: &mut Watch, others: &mut [Watch]) {
    let mut paths = Vec::new();
    for watch in std::iter::once(&mut *primary).chain(others) {
        expand_access(watch);
        if let Some(Trigger::Index { path }) = &watch.trigger {
            paths.push(path.clone());
        }
    }
    for path in paths {
        if !primary.indexes.contains(&path) {
            primary.indexes.push(path);
        }
    }
}

fn expand_access(watch: &mut Watch) {
    if watch.access.take() == Some(Access::Own) {
        let by_controller = Trigger::Owner { controller: true };
        watch.trigger.get_or_insert(by_controller);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn expanded(mut fields: Value) -> Value {
        fields["name"] = "a".into();
        fields["version"] = "1".into();
        let mut description: Description = serde_json::from_value(fields).unwrap();
        description.expand();
        let once = description.clone();
        description.expand();
        assert_eq!(description, once);
        json!(description)
    }

    #[test]
    fn access_becomes_needs_for_just_the_watched_objects() {
        let stated = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]});
        let description = expanded(json!({
            "primary": {"apiVersion": "v1", "plural": "pods", "access": "read"},
            "watches": [
                {"apiVersion": "apps/v1", "plural": "deployments", "access": "own",
                 "namespace": "shop", "labelSelector": "a=b", "names": ["*-web"]},
                {"apiVersion": "v1", "plural": "pods", "access": "read",
                 "trigger": {"by": "index", "path": "/spec/peer"}},
            ],
            "needs": {"kube": [stated]},
        }));
        let read = ["get", "list", "watch"];
        let needs = json!([
            {"apiGroups": [""], "resources": ["pods"], "verbs": read},
            {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": read,
             "namespaces": ["shop"], "selector": "a=b", "names": ["*-web"]},
            {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["create", "patch"],
             "namespaces": ["shop"], "selector": "a=b", "names": ["*-web"], "owned": true},
            stated,
        ]);
        assert_eq!(description["needs"]["kube"], needs);
        assert_eq!(description["primary"]["indexes"], json!(["/spec/peer"]));
        let owned = json!({"apiVersion": "apps/v1", "plural": "deployments", "namespace": "shop",
            "labelSelector": "a=b", "names": ["*-web"], "trigger": {"by": "owner", "controller": true}});
        assert_eq!(description["watches"][0], owned);
    }

    #[test]
    fn a_hook_implies_only_what_no_need_with_terms_covers() {
        let hook = |name: &str, mutating: bool| {
            let resources = json!([{"apiVersion": "v1", "plural": "pods"}]);
            json!({"name": name, "mutating": mutating, "resources": resources,
                "operations": ["create", "update"]})
        };
        let stated = json!([
            {"apiGroups": [""], "resources": ["nodes", "pods"], "operations": ["update", "create"],
             "mutating": true, "failurePolicy": "Ignore"},
            {"apiGroups": [""], "resources": ["pods"], "operations": ["create"], "timeoutSeconds": 3},
        ]);
        let description = expanded(json!({
            "admission": [hook("a", true), hook("b", false)],
            "needs": {"admission": stated},
        }));
        let rest = json!({"apiGroups": [""], "resources": ["pods"], "operations": ["update"]});
        let expected = json!([stated[0], stated[1], rest]);
        assert_eq!(description["needs"]["admission"], expected);
    }

    #[test]
    fn a_watch_without_access_implies_no_need() {
        let description = expanded(json!({"primary": {"apiVersion": "v1", "plural": "pods"}}));
        assert_eq!(description["needs"], json!({}));
    }

    #[test]
    fn each_controller_keeps_its_own_names_and_indexes() {
        let pods =
            |names| json!({"apiVersion": "v1", "plural": "pods", "access": "read", "names": names});
        let nodes = json!({"apiVersion": "v1", "plural": "nodes", "trigger": {"by": "index", "path": "/n"}});
        let description = expanded(json!({"controllers": [
            {"name": "a", "primary": pods(["a-*"])},
            {"name": "b", "primary": pods(["b-*"]), "watches": [nodes]},
        ]}));
        let primary = |place: usize| &description["controllers"][place]["primary"];
        assert_eq!(
            *primary(0),
            json!({"apiVersion": "v1", "plural": "pods", "names": ["a-*"]})
        );
        assert_eq!(primary(1)["indexes"], json!(["/n"]));
        assert_eq!(description.get("primary"), None);
    }
}
