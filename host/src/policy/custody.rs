//! What may be done with a hidden value: where it may be stored, and what it may sign.

use super::{Access, Policy, Subject, pattern, url};
use ::url::Url;
use oarlock_contract::Failure;
use oarlock_contract::grants::{PkiOperation, PkiRule, Verb};
use oarlock_contract::pki::CertificateRequest;
use oarlock_contract::reconcile::Key;
use std::collections::BTreeSet;

/// Where a handle's value came from. A derived handle has the origin of its source.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// The plugin may see it.
    Public,
    Secret(Key),
    Response(Url),
    GeneratedKey,
    Rendered,
}

impl Origin {
    fn is_among(&self, patterns: &[String], subject: Option<&Subject>) -> bool {
        match self {
            Self::Secret(secret) => pattern::any(patterns, &secret.to_string(), subject),
            Self::Response(url) => url::matches_any(patterns, url, subject),
            Self::Public | Self::GeneratedKey | Self::Rendered => false,
        }
    }

    /// A key that the plugin made, or could read, gives it no power that it lacks.
    fn may_sign(&self, rule: &PkiRule, subject: Option<&Subject>) -> bool {
        matches!(self, Self::Public | Self::GeneratedKey) || self.is_among(&rule.issuers, subject)
    }
}

impl Policy {
    /// A hidden value may not be stored where the plugin, while reconciling any object, could do more with it.
    pub fn permit_store(&self, origin: &Origin, secret: &Key, data_key: &str) -> Result<(), Failure> {
        if *origin == Origin::Public {
            return Ok(());
        }
        let anywhere = self.for_any_object();
        let (there, here) = (Origin::Secret(secret.clone()), self.subject());
        let reveals = |verb| anywhere.reveals(Access::new("", "secrets", verb).on(secret), None, Some(data_key));
        // Under another object, the same rule may lead to other servers or subjects.
        let both_here = |patterns: &[String]| origin.is_among(patterns, here) && there.is_among(patterns, here);
        // Rule by rule, since two rules may lead to different servers or allow different subjects.
        let gains_sending = |rules: &super::Rules| {
            rules.spec.http.iter().any(|rule| there.is_among(&rule.secrets, None) && !both_here(&rule.secrets))
        };
        let gains_signing =
            |rules: &super::Rules| {
                rules.spec.pki.iter().any(|rule| {
                    there.may_sign(rule, None) && *origin != Origin::GeneratedKey && !both_here(&rule.issuers)
                })
            };
        let gain = if secret.name.is_empty() {
            return Err(Failure::invalid("a Secret that takes a hidden value needs a name"));
        } else if reveals(Verb::Get) || reveals(Verb::List) {
            "read it"
        } else if gains_sending(&self.grants) {
            "send it over HTTP"
        } else if gains_signing(&self.grants) {
            "sign with it"
        } else {
            return Ok(());
        };
        Err(Failure::denied(format!(
            "a hidden value may not be stored under {data_key} of {secret}, since a rule would let the plugin {gain}"
        )))
    }

    pub fn permit_generate(&self) -> Result<(), Failure> {
        let operations = vec![PkiOperation::Generate];
        self.require(
            |rules| rules.spec.pki.iter().any(|rule| rule.operations.contains(&PkiOperation::Generate)),
            || ("generating a key".into(), "pki", PkiRule { operations, ..PkiRule::default() }),
        )
    }

    pub fn permit_sign(
        &self,
        operation: PkiOperation,
        signer: &Origin,
        request: &CertificateRequest,
    ) -> Result<(), Failure> {
        let names =
            || [&request.common_name].into_iter().chain(&request.organization).chain(&request.alternative_names);
        let allows = |rule: &PkiRule| {
            rule.operations.contains(&operation)
                && signer.may_sign(rule, self.subject())
                && names().all(|name| pattern::any_or_empty(&rule.subjects, name, self.subject()))
                && (rule.usages.is_empty() || request.usages.iter().all(|usage| rule.usages.contains(usage)))
                && rule.max_validity_seconds.is_none_or(|longest| request.validity_seconds <= longest)
        };
        self.require(
            |rules| rules.spec.pki.iter().any(allows),
            || {
                let issuers = match signer {
                    Origin::Secret(secret) => vec![secret.to_string()],
                    Origin::Response(url) => vec![url::origin(url) + url.path()],
                    _ => vec![],
                };
                let rule = PkiRule {
                    operations: vec![operation],
                    issuers,
                    subjects: BTreeSet::from_iter(names()).into_iter().cloned().collect(),
                    usages: request.usages.clone(),
                    max_validity_seconds: Some(request.validity_seconds),
                    optional: false,
                };
                (format!("{operation} of this certificate"), "pki", rule)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::tests::policy;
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
        let may_store = |origin: &Origin, name, key| policy.permit_store(origin, &secret(name), key).is_ok();
        let (ca, token) = (Origin::Secret(secret("ca-1")), Origin::Secret(secret("token-1")));
        assert!(
            may_store(&ca, "plain", "k")
                && may_store(&ca, "db-open", "k")
                && may_store(&Origin::Public, "db-open", "shown")
        );
        assert!(!may_store(&ca, "db-open", "shown") && !may_store(&ca, "another-objects-open", "shown"));
        assert!(may_store(&token, "token-2", "k") && !may_store(&ca, "token-2", "k"));
        assert!(policy.permit_store(&token, &Key::new(Some("other"), "token-1"), "k").is_err());
        assert!(may_store(&Origin::GeneratedKey, "ca-2", "k") && !may_store(&token, "ca-2", "k"));
    }
}
