//! What may be done with a hidden value: where it may be stored, and what it may sign.

use super::{Access, Origin, Policy, Sources, Subject};
use crate::Error;
use oarlock_contract::grants::Verb;
use oarlock_contract::reconcile::Key;

impl Sources {
    /// Whether a rule with these patterns lets the value sign.
    pub fn may_sign(&self, patterns: &[String], subject: Option<&Subject>) -> bool {
        let mut origins = self.origins().iter();
        // A key that the plugin made, or could read, gives it no power that it lacks.
        origins.all(|origin| *origin == Origin::GeneratedKey || origin.is_among(patterns, subject))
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
        let mut origins = sources.origins().iter();
        origins.try_for_each(|origin| self.permit_store_from(origin, secret, data_key))
    }

    fn permit_store_from(
        &self,
        origin: &Origin,
        secret: &Key,
        data_key: &str,
    ) -> Result<(), Error> {
        if secret.name.is_empty() {
            return Err(Error::invalid(
                "a Secret that takes a hidden value needs a name",
            ));
        }
        let anywhere = self.for_any_object();
        let destination = Origin::Secret(secret.clone());
        let subject = self.subject();
        let reveals = |verb| {
            anywhere.reveals(
                Access::new("", "secrets", verb).on(secret),
                None,
                Some(data_key),
            )
        };
        // Under another object, the same rule may lead to other servers or subjects.
        let has_both = |patterns: &[String]| {
            origin.is_among(patterns, subject) && destination.is_among(patterns, subject)
        };
        // Rule by rule, since two rules may lead to different servers or allow different subjects.
        let gains_sending =
            |rules: &super::Rules| {
                rules.spec.http.iter().any(|rule| {
                    destination.is_among(&rule.secrets, None) && !has_both(&rule.secrets)
                })
            };
        let gains_signing = |rules: &super::Rules| {
            rules.spec.pki.iter().any(|rule| {
                destination.is_among(&rule.issuers, None)
                    && *origin != Origin::GeneratedKey
                    && !has_both(&rule.issuers)
            })
        };
        let gain = if reveals(Verb::Get) || reveals(Verb::List) {
            "read it"
        } else if gains_sending(&self.grants) {
            "send it over HTTP"
        } else if gains_signing(&self.grants) {
            "sign with it"
        } else {
            return Ok(());
        };
        Err(Error::denied(format!(
            "a hidden value may not be stored under {data_key} of {secret}, since a rule would \
             let the plugin {gain}"
        )))
    }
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
}
