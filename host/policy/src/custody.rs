//! What may be done with a hidden value: where it may be stored, and what it may sign.

use super::{Access, Form, Origin, Policy, Rules, Sources, Subject, pattern};
use crate::Error;
use oarlock_contract::grants::{SecretsOperation, SecretsRule, Verb};
use oarlock_contract::reconcile::Key;

impl Sources {
    /// Whether a rule with these patterns lets the value sign.
    pub fn may_sign(&self, patterns: &[String], subject: Option<&Subject>) -> bool {
        let mut origins = self.origins().iter();
        // A key that the plugin made, or could read, gives it no power that it lacks.
        origins.all(|origin| *origin == Origin::GeneratedKey || origin.is_among(patterns, subject))
    }
}

/// The API server parses what a Secret has under these keys, and says whether it is JSON.
const PARSED_KEYS: [&str; 2] = [".dockerconfigjson", ".dockercfg"];

/// What a plugin could do with a value once it was stored, and could not do before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gain {
    Reading,
    Sending,
    Exporting,
    Signing,
    Computing,
}

impl Gain {
    /// What it amounts to, and how to narrow the rule.
    pub(crate) fn explain(self) -> &'static str {
        match self {
            Self::Reading => {
                "a rule would let the plugin read it. Narrow the kube rule with `reveal` to \
                 `names`, or to a list of keys, that the plugin does not write"
            }
            Self::Sending => {
                "a rule would let the plugin send it over HTTP. Narrow `secrets` of the http rule \
                 to names that the plugin does not write, such as {namespace}/*-token"
            }
            Self::Exporting => {
                "a rule would let the plugin send it to another cluster. Narrow `kubeconfigs` and \
                 `secrets` of the clusters rule to names that the plugin does not write, or add \
                 the value's source to those `secrets`"
            }
            Self::Signing => {
                "a rule would let the plugin sign with it. Narrow `issuers` of the pki rule to \
                 names that the plugin does not write, such as {namespace}/*-ca"
            }
            Self::Computing => {
                "a rule would let the plugin list its keys, hash it or sign with it. Narrow \
                 `sources` of the secrets rule to names that the plugin does not write, such as \
                 {namespace}/*-credentials"
            }
        }
    }
}

impl Policy {
    /// A hidden value may not be stored where the plugin, while reconciling any object, could do
    /// more with it than one of its sources allows.
    pub fn permit_store(
        &self,
        sources: &Sources,
        secret: &Key,
        data_key: &str,
    ) -> Result<(), Error> {
        if sources.is_public() {
            return Ok(());
        }
        if secret.name.is_empty() {
            return Err(Error::invalid(
                "a Secret that takes a hidden value needs a name",
            ));
        }
        if let Some(gain) = self.gain(sources.origins(), secret, data_key) {
            return Err(Error::denied(format!(
                "a hidden value may not be stored under {data_key} of {secret}, since {}",
                gain.explain()
            )));
        }
        match sources.form() {
            Form::Original => Ok(()),
            Form::Joined | Form::Binary if PARSED_KEYS.contains(&data_key) => {
                Err(Error::denied(format!(
                    "a joined value under {data_key} must be JSON whatever its hidden parts are: \
                     make it in one join, with each of them encoded and inside a string"
                )))
            }
            Form::Joined | Form::JoinedJson | Form::Binary => {
                self.permit_store_joined(secret, data_key)
            }
        }
    }

    /// The sources of a hidden value that is read from a Secret. Where the grants let a joined
    /// value be stored, by any revision and for any object, it counts as one.
    pub fn sources_of_stored(&self, secret: &Key, data_key: &str) -> Sources {
        let sources = Sources::from(self.origin_of_secret(secret));
        if takes_joined(&self.grants, secret, data_key, None) {
            Sources::combine([&sources], Form::Joined)
        } else {
            sources
        }
    }

    fn permit_store_joined(&self, secret: &Key, data_key: &str) -> Result<(), Error> {
        self.require(
            |rules| takes_joined(rules, secret, data_key, self.subject()),
            || {
                let rule = SecretsRule {
                    operations: vec![SecretsOperation::StoreJoined],
                    destinations: vec![secret.to_string()],
                    destination_keys: vec![data_key.into()],
                    ..SecretsRule::default()
                };
                let what = format!("storing a joined value under {data_key} of {secret}");
                (what, "secrets", rule)
            },
        )
    }

    /// For a hidden value, which has at least one origin.
    pub(crate) fn gain(&self, origins: &[Origin], secret: &Key, data_key: &str) -> Option<Gain> {
        let anywhere = self.for_any_object();
        let reveals = |verb| {
            anywhere.reveals(
                Access::new("", "secrets", verb).on(secret),
                None,
                Some(data_key),
            )
        };
        if reveals(Verb::Get) || reveals(Verb::List) {
            return Some(Gain::Reading);
        }
        let destination = self.origin_of_secret(secret);
        // Another cluster's kubeconfig may lead to the host's own.
        let at_home = Some(Origin::Secret(secret.clone())).filter(|home| *home != destination);
        origins.iter().find_map(|origin| {
            let exporting = || {
                self.gains_a_cluster(origin, &destination)
                    .then_some(Gain::Exporting)
            };
            (self.gain_of_use(origin, &destination))
                .or_else(|| self.gain_of_use(origin, at_home.as_ref()?))
                .or_else(exporting)
        })
    }

    fn gain_of_use(&self, origin: &Origin, destination: &Origin) -> Option<Gain> {
        let subject = self.subject();
        // Under another object, the same rule may lead to other servers or subjects.
        let has_both = |patterns: &[String]| {
            origin.is_among(patterns, subject) && destination.is_among(patterns, subject)
        };
        // Rule by rule, since two rules may lead to different servers or allow different subjects.
        let gains =
            |patterns: &[String]| destination.is_among(patterns, None) && !has_both(patterns);
        let is_generated = *origin == Origin::GeneratedKey;
        let gains_computing = |rule: &SecretsRule| {
            let is_new = |operation: &SecretsOperation| match operation {
                SecretsOperation::Keys | SecretsOperation::Digest | SecretsOperation::Hmac => true,
                SecretsOperation::Sign => !is_generated,
                SecretsOperation::StoreJoined => false,
            };
            rule.operations.iter().any(is_new) && gains(&rule.sources)
        };
        let grants = &self.grants.spec;
        if grants.http.iter().any(|rule| gains(&rule.secrets)) {
            Some(Gain::Sending)
        } else if !is_generated && grants.pki.iter().any(|rule| gains(&rule.issuers)) {
            Some(Gain::Signing)
        } else if grants.secrets.iter().any(gains_computing) {
            Some(Gain::Computing)
        } else {
            None
        }
    }
}

fn takes_joined(rules: &Rules, secret: &Key, data_key: &str, subject: Option<&Subject>) -> bool {
    rules.spec.secrets.iter().any(|rule| {
        let keys = &rule.destination_keys;
        rule.operations.contains(&SecretsOperation::StoreJoined)
            && pattern::any(&rule.destinations, &secret.to_string(), subject)
            && (keys.is_empty() || keys.iter().any(|key| key == data_key))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::policy;
    use serde_json::json;

    #[test]
    fn storing_a_value_never_adds_to_what_may_be_done_with_it() {
        let rules = json!({
            "kube": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "names": ["{name}-open"], "reveal": ["shown"]}],
            "http": [{"urls": ["https://a.test"], "methods": ["GET"], "secrets": ["{namespace}/token-*"]}],
            "pki": [{"operations": ["issue"], "issuers": ["{namespace}/ca-*"]}],
        });
        let policy = policy(rules.clone(), rules, &[]);
        let secret = |name| Key::new(Some("team"), name);
        let may_store = |origin: &Origin, name, key| {
            let sources = origin.clone().into();
            policy.permit_store(&sources, &secret(name), key).is_ok()
        };
        let ca = Origin::Secret(secret("ca-1"));
        let token = Origin::Secret(secret("token-1"));
        assert!(
            may_store(&ca, "plain", "k")
                && may_store(&ca, "db-open", "k")
                && may_store(&Origin::Public, "db-open", "shown")
        );
        assert!(
            !may_store(&ca, "db-open", "shown") && !may_store(&ca, "another-objects-open", "shown")
        );
        assert!(may_store(&token, "token-2", "k") && !may_store(&ca, "token-2", "k"));
        assert!(
            policy
                .permit_store(
                    &token.clone().into(),
                    &Key::new(Some("other"), "token-1"),
                    "k"
                )
                .is_err()
        );
        assert!(may_store(&Origin::GeneratedKey, "ca-2", "k") && !may_store(&token, "ca-2", "k"));
    }

    #[test]
    fn a_joined_value_keeps_every_restriction_and_stays_joined_in_a_secret() {
        let rules = json!({
            "http": [{"urls": ["https://a.test"], "methods": ["GET"], "secrets": ["{namespace}/token-*"]}],
            "secrets": [
                {"operations": ["store-joined"], "destinations": ["{namespace}/{name}-url", "team/token-*"], "destinationKeys": ["url", ".dockercfg"]},
                {"operations": ["keys"], "sources": ["team/listed"]},
            ],
        });
        let policy = policy(rules.clone(), rules, &[]);
        let secret = |name| Key::new(Some("team"), name);
        let [token, ca] = ["token-1", "ca"].map(|name| Sources::from(Origin::Secret(secret(name))));
        let one = Sources::combine([&token], Form::Joined);
        let both = Sources::combine([&token, &ca], Form::Joined);
        let json = Sources::combine([&token], Form::JoinedJson);
        for (sources, name, key, is_allowed) in [
            (&both, "db-url", "url", true),
            (&both, "db-url", "other", false),
            (&both, "web-url", "url", false),
            (&one, "token-2", "url", true),
            (&both, "token-2", "url", false),
            (&one, "db-url", ".dockercfg", false),
            (&json, "db-url", ".dockercfg", true),
            (&ca, "listed", "k", false),
        ] {
            let result = policy.permit_store(sources, &secret(name), key);
            assert_eq!(result.is_ok(), is_allowed, "{sources:?} in {name}/{key}");
        }
        let form = |name, key| policy.sources_of_stored(&secret(name), key).form();
        assert_eq!(form("web-url", "url"), Form::Joined);
        assert_eq!(form("web-url", "other"), Form::Original);
    }
}
