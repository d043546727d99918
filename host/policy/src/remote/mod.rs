//! Rules for other clusters. The entries of `clusters` that allow a kubeconfig yield a policy of
//! their own, whose `kube` rules are theirs.

use crate::{Error, Origin, Policy, Rules, Sources, Subject, pattern, url};
use ::url::Url;
use oarlock_contract::grants::{Grants, KubeRule, Verb};
use oarlock_contract::reconcile::Key;
use oarlock_contract::remote::ClusterRule;
use oarlock_contract::selector::Selector;
use std::sync::Arc;

/// It stands for the server in a suggested rule, since no error may quote a kubeconfig.
pub(crate) const SOME_SERVER: &str = "https://its-server:6443";

/// How a plugin came by a kubeconfig.
#[derive(Clone, Copy)]
pub enum Kubeconfig<'a> {
    /// It is one whole value of this Secret, whose writer has chosen the server.
    Stored(&'a Key),
    /// The plugin may have chosen the server, so all that is hidden in it counts as sent.
    Assembled(&'a Sources),
}

/// What a call to another cluster wants, apart from its objects.
#[derive(Clone, Copy)]
pub struct ClusterAccess<'a> {
    pub kubeconfig: Kubeconfig<'a>,
    /// Where the hidden values in the request come from.
    pub sent: &'a [Origin],
    /// Unset until the kubeconfig is parsed.
    pub server: Option<&'a Url>,
    pub is_unverified: bool,
}

/// What the rules for one other cluster know beyond their own.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Elsewhere {
    server: Url,
    /// The rules that they were drawn from.
    home: Arc<Rules>,
}

impl ClusterAccess<'_> {
    fn origins(&self) -> impl Iterator<Item = &Origin> {
        let in_kubeconfig = match self.kubeconfig {
            Kubeconfig::Stored(_) => &[],
            Kubeconfig::Assembled(sources) => sources.origins(),
        };
        in_kubeconfig.iter().chain(self.sent)
    }

    /// What came from a server may go back to it.
    fn came_from_there(&self, origin: &Origin) -> bool {
        match origin {
            Origin::Remote { server, .. } => self.server.is_none_or(|there| there == server),
            _ => false,
        }
    }

    fn is_allowed_by(&self, rule: &ClusterRule, subject: Option<&Subject>) -> bool {
        let may_use = match self.kubeconfig {
            Kubeconfig::Stored(secret) => {
                pattern::any(&rule.kubeconfigs, &secret.to_string(), subject)
            }
            Kubeconfig::Assembled(_) => rule.assembled,
        };
        let may_reach = |server| url::matches_any(&rule.servers, server, subject);
        let may_go = |origin| self.came_from_there(origin) || may_send(rule, origin, subject);
        may_use
            && self.server.is_none_or(may_reach)
            && self.origins().all(may_go)
            && (rule.unverified_tls || !self.is_unverified)
    }

    fn explain(&self, policy: &Policy) -> (String, &'static str, ClusterRule) {
        let needs = &policy.needs.spec.clusters;
        let need = (needs.iter()).find(|need| self.is_allowed_by(need, policy.subject()));
        let mut rule = ClusterRule {
            servers: need.map_or_else(|| vec![SOME_SERVER.into()], |need| need.servers.clone()),
            kube: need.map_or_else(|| vec![some_kube_rule()], |need| need.kube.clone()),
            unverified_tls: self.is_unverified,
            ..ClusterRule::default()
        };
        for nested in &mut rule.kube {
            nested.optional = false;
        }
        let mut what = match self.kubeconfig {
            Kubeconfig::Stored(secret) => {
                rule.kubeconfigs.push(secret.to_string());
                format!("the kubeconfig in {secret}")
            }
            Kubeconfig::Assembled(_) => {
                rule.assembled = true;
                "a kubeconfig that is not the whole value of a Secret in this cluster".into()
            }
        };
        for origin in self.origins() {
            rule.generated_keys |= *origin == Origin::GeneratedKey;
            if !self.came_from_there(origin) {
                rule.secrets.extend(origin.pattern());
            }
        }
        if self.is_unverified {
            what += ", with insecure-skip-tls-verify";
        }
        if self.origins().next().is_some() {
            what += ", with the hidden values that would be sent";
        }
        if self.server.is_some() {
            what += ", for the server that it names";
        }
        (what, "clusters", rule)
    }
}

fn some_kube_rule() -> KubeRule {
    KubeRule {
        api_groups: vec![String::new()],
        resources: vec!["namespaces".into()],
        verbs: vec![Verb::Get],
        ..KubeRule::default()
    }
}

fn may_send(rule: &ClusterRule, origin: &Origin, subject: Option<&Subject>) -> bool {
    origin.is_among(&rule.secrets, subject)
        || (rule.generated_keys && *origin == Origin::GeneratedKey)
}

impl Policy {
    /// Refuses an access that no entry of `clusters` allows. Ask before a kubeconfig is parsed,
    /// since even a failure to parse tells something about a hidden value.
    pub fn permit_cluster(&self, access: ClusterAccess) -> Result<(), Error> {
        let is_unnamed =
            |origin: &Origin| *origin != Origin::GeneratedKey && origin.pattern().is_none();
        if access.origins().any(is_unnamed) {
            return Err(Error::denied(
                "no rule can send this hidden value to another cluster: only those of Secrets and \
                 responses, and generated keys",
            ));
        }
        let allows = |rules: &Rules| {
            let mut entries = rules.spec.clusters.iter();
            entries.any(|entry| access.is_allowed_by(entry, self.subject()))
        };
        self.require(allows, || access.explain(self))
    }

    /// The policy for the objects at a server.
    pub fn in_cluster(&self, access: ClusterAccess, server: &Url) -> Result<Self, Error> {
        let access = ClusterAccess {
            server: Some(server),
            ..access
        };
        self.permit_cluster(access)?;
        let narrow = |home: &Arc<Rules>| {
            let mut rules = Rules {
                spec: Grants {
                    kube: Vec::new(),
                    ..home.spec.clone()
                },
                elsewhere: Some(Elsewhere {
                    server: server.clone(),
                    home: home.clone(),
                }),
                ..Rules::default()
            };
            for (entry, rule, selector) in home.remote_kube() {
                if access.is_allowed_by(entry, self.subject()) {
                    rules.add_kube(rule, selector);
                }
            }
            Arc::new(rules)
        };
        Ok(Self {
            needs: narrow(&self.needs),
            grants: narrow(&self.grants),
            subject: self.subject.clone(),
        })
    }

    /// The origin of a Secret's values, in the cluster that this policy is for.
    pub fn origin_of_secret(&self, secret: &Key) -> Origin {
        self.remote_origin("secrets", secret)
            .unwrap_or_else(|| Origin::Secret(secret.clone()))
    }

    /// The origin of what comes from a core object, if this policy is for another cluster.
    pub fn remote_origin(&self, plural: &str, key: &Key) -> Option<Origin> {
        let server = self.needs.elsewhere.as_ref()?.server.clone();
        let namespace = key.namespace.as_deref().unwrap_or_default();
        let mut object = server.clone();
        if let Ok(mut path) = object.path_segments_mut() {
            path.pop_if_empty();
            path.extend(["api", "v1", "namespaces", namespace, plural, &key.name]);
        }
        Some(Origin::Remote { server, object })
    }

    /// Whether storing a value would let a rule send it to a cluster that it may not go to now: as
    /// a Secret's value, or as a part of a kubeconfig.
    pub(crate) fn gains_a_cluster(&self, origin: &Origin, destination: &Origin) -> bool {
        let subject = self.subject();
        self.grants.spec.clusters.iter().any(|rule| {
            let reaches = |subject| {
                destination.is_among(&rule.secrets, subject)
                    || destination.is_among(&rule.kubeconfigs, subject)
            };
            // Under another object, the same rule may lead to other servers.
            reaches(None) && !(reaches(subject) && may_send(rule, origin, subject))
        })
    }
}

impl Rules {
    fn remote_kube(&self) -> impl Iterator<Item = (&ClusterRule, &KubeRule, &Selector)> {
        let entries = self.spec.clusters.iter().zip(&self.remote_selectors);
        entries.flat_map(|(entry, selectors)| {
            let rules = entry.kube.iter().zip(selectors);
            rules.map(move |(rule, selector)| (entry, rule, selector))
        })
    }

    fn add_kube(&mut self, rule: &KubeRule, selector: &Selector) {
        self.spec.kube.push(rule.clone());
        self.selectors.push(selector.clone());
    }

    /// With the rules that reveal Secrets in any cluster. Nothing tells whether two kubeconfigs
    /// lead to the same one, or one leads to the host's own.
    pub(crate) fn revealing_anywhere(self: &Arc<Self>) -> Arc<Self> {
        let home = self.elsewhere.as_ref().map_or(self, |there| &there.home);
        let mut widest = home.clone();
        for (_, rule, selector) in home.remote_kube() {
            if rule.reveals_anything() {
                let widened = Arc::make_mut(&mut widest);
                widened.served = None;
                widened.add_kube(rule, selector);
            }
        }
        widest
    }
}

/// Checks one entry of `clusters`, and gives the selectors of its `kube` rules.
pub(crate) fn check(rule: &ClusterRule) -> Result<Vec<Selector>, String> {
    for server in crate::non_empty("servers", &rule.servers)? {
        url::validate(server)?;
        if !server.starts_with("https://") {
            return Err(format!("servers: {server:?} must start with https://"));
        }
    }
    if rule.kubeconfigs.is_empty() && !rule.assembled {
        return Err("list the Secrets that may hold the kubeconfig in `kubeconfigs`".into());
    }
    (rule.kubeconfigs.iter()).try_for_each(|text| pattern::validate_secret(text))?;
    (rule.secrets.iter()).try_for_each(|text| Origin::validate_pattern(text))?;
    let check_nested = |rule: &KubeRule| {
        if rule.verbs.contains(&Verb::Watch) {
            return Err("another cluster has no watches: remove the verb `watch`".to_owned());
        }
        if rule.owned {
            return Err("no object is owned across clusters: use `selector`, not `owned`".into());
        }
        crate::rules::check_kube(rule)
    };
    let nested = crate::non_empty("kube", &rule.kube)?;
    crate::check_each("kube", nested, check_nested).map_err(|error| error.to_string())
}

fn with_kube(kube: Vec<KubeRule>) -> Grants {
    Grants {
        kube,
        ..Grants::default()
    }
}

/// The `clusters` needs that no grant covers, each as a rule to add.
pub fn missing_cluster_rules(needs: &Grants, grants: &Grants) -> Vec<ClusterRule> {
    let missing = |need: &ClusterRule| {
        let suffices = |grant: &&ClusterRule| {
            grant.assembled >= need.assembled
                && grant.generated_keys >= need.generated_keys
                && grant.unverified_tls >= need.unverified_tls
        };
        let entries = grants.clusters.iter().filter(suffices);
        let granted = with_kube(entries.flat_map(|grant| grant.kube.clone()).collect());
        let kube = crate::missing_kube_rules(&with_kube(need.kube.clone()), &granted);
        (!kube.is_empty()).then(|| ClusterRule {
            kube,
            ..need.clone()
        })
    };
    let required = needs.clusters.iter().filter(|need| !need.optional);
    required.filter_map(missing).collect()
}

/// What the `clusters` rules amount to, where that is more than they say.
pub fn cluster_warnings(grants: &Grants) -> Vec<String> {
    let any = |test: fn(&ClusterRule) -> bool| grants.clusters.iter().any(test);
    let mut warnings = Vec::new();
    if any(|_| true) {
        warnings.push(
            "A plugin that reaches other clusters can pass what it sees to whoever runs them. \
             Whoever writes a kubeconfig chooses its server among `servers`, so narrow those.",
        );
    }
    if any(|rule| !rule.secrets.is_empty() || rule.generated_keys) {
        warnings.push("Whoever runs another cluster sees the hidden values that are sent there.");
    }
    if any(|rule| rule.assembled) {
        warnings.push(
            "A plugin that assembles kubeconfigs chooses their server, and can learn about the \
             hidden values in them from how they fail.",
        );
    }
    if any(|rule| rule.unverified_tls) {
        warnings.push(
            "With unverifiedTls, whoever is on the network path gets the kubeconfig's token.",
        );
    }
    let nested = grants.clusters.iter().flat_map(|rule| rule.kube.clone());
    let there = crate::kube_warnings(&with_kube(nested.collect()));
    let there = there.into_iter().map(|warning| {
        format!("In other clusters, where the kubeconfig's user stands for the host: {warning}")
    });
    let own = warnings.into_iter().map(str::to_owned);
    own.chain(there).collect()
}

#[cfg(test)]
mod tests;
