//! The resources that are more than stored objects: subresources, reviews, and what takes a signer.

use oarlock_contract::grants::{KubeRule, Verb};
use oarlock_contract::names::{is_dns_label, is_dns_subdomain};

pub const EVICTION: &str = "pods/eviction";
pub const TOKEN: &str = "serviceaccounts/token";
pub const RESIZE: &str = "pods/resize";
pub const CERTIFICATES: &str = "certificates.k8s.io";
pub const SIGNING_REQUESTS: &str = "certificatesigningrequests";
pub const APPROVAL: &str = "certificatesigningrequests/approval";
pub(crate) const SIGNING: &str = "certificatesigningrequests/status";

/// No server has this subresource, so it allows no call. Some clusters ask for `update` on it before
/// an owner reference may block the owner's deletion.
pub(crate) const FINALIZERS: &str = "/finalizers";

/// The same Events are also in the core group.
pub const EVENTS: &str = "events.k8s.io";
pub const AUTHENTICATION: &str = "authentication.k8s.io";
pub const AUTHORIZATION: &str = "authorization.k8s.io";

/// A kind whose creation is a question, and stores nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Review {
    /// Whose token this is.
    Token,
    /// Whether the caller may do something.
    OwnAccess,
    Other,
}

impl Review {
    pub fn of(group: &str, plural: &str) -> Option<Self> {
        match (group, plural) {
            (AUTHENTICATION, "tokenreviews") => Some(Self::Token),
            (AUTHORIZATION, "selfsubjectaccessreviews") => Some(Self::OwnAccess),
            (AUTHENTICATION, "selfsubjectreviews")
            | (
                AUTHORIZATION,
                "subjectaccessreviews" | "localsubjectaccessreviews" | "selfsubjectrulesreviews",
            ) => Some(Self::Other),
            _ => None,
        }
    }
}

/// Whether `create` is all that the server does with it.
pub(crate) fn is_only_created(group: &str, resource: &str) -> bool {
    [EVICTION, TOKEN].contains(&resource) || Review::of(group, resource).is_some()
}

/// What RBAC must allow on a request's signer for a write to this resource.
pub(crate) fn signer_verb(resource: &str) -> Option<&'static str> {
    match resource {
        APPROVAL => Some("approve"),
        SIGNING => Some("sign"),
        _ => None,
    }
}

pub(crate) fn changes_objects(rule: &KubeRule) -> bool {
    rule.verbs.contains(&Verb::Patch) || rule.verbs.contains(&Verb::Update)
}

/// As in RBAC, `DOMAIN/*` is every signer of a domain.
pub(crate) fn names_signer(rule: &KubeRule, signer: &str) -> bool {
    let names = |granted: &String| match granted.strip_suffix('*') {
        Some(domain) => signer.starts_with(domain),
        None => granted == signer,
    };
    rule.signers.is_empty() || rule.signers.iter().any(names)
}

/// Whether a rule may name it.
pub(crate) fn is_resource(resource: &str) -> bool {
    let plural = resource
        .strip_suffix("/status")
        .or_else(|| resource.strip_suffix("/scale"))
        .or_else(|| resource.strip_suffix(FINALIZERS))
        .unwrap_or(resource);
    ["*", EVICTION, TOKEN, RESIZE, APPROVAL].contains(&resource) || is_dns_label(plural)
}

/// Refuses a rule for these that could not work.
pub(crate) fn check(rule: &KubeRule) -> Result<(), String> {
    let has = |resource: &str| rule.resources.iter().any(|named| named == resource);
    for resource in [EVICTION, TOKEN] {
        if has(resource) && !rule.verbs.contains(&Verb::Create) {
            return Err(format!("{resource} takes the verb `create`"));
        }
    }
    if has(APPROVAL) && changes_objects(rule) && rule.signers.is_empty() {
        return Err(format!(
            "writing {APPROVAL} needs a list of `signers`, such as kubernetes.io/kubelet-serving"
        ));
    }
    let takes_signers = |resource: &String| signer_verb(resource).is_some();
    if !rule.signers.is_empty() && !rule.resources.iter().all(takes_signers) {
        return Err(format!(
            "`signers` is only for {APPROVAL} and {SIGNING}: give other resources a rule of their own"
        ));
    }
    match rule.signers.iter().find(|signer| !is_signer(signer)) {
        Some(signer) => Err(format!(
            "signers: {signer:?} must look like DOMAIN/NAME or DOMAIN/*"
        )),
        None => Ok(()),
    }
}

fn is_signer(text: &str) -> bool {
    text.split_once('/').is_some_and(|(domain, name)| {
        is_dns_subdomain(domain) && (name == "*" || is_dns_subdomain(name))
    })
}

#[cfg(test)]
mod tests {
    use crate::Rules;
    use serde_json::json;

    #[test]
    fn a_rule_that_cannot_work_is_refused_with_the_cause() {
        let approval = super::APPROVAL;
        for (resource, verb, signers, cause) in [
            ("pods/exec", "create", json!([]), "pods/eviction"),
            ("nodes/eviction", "create", json!([]), "pods/eviction"),
            ("pods/eviction", "delete", json!([]), "the verb `create`"),
            (approval, "update", json!([]), "a list of `signers`"),
            (approval, "update", json!(["*"]), "DOMAIN/NAME"),
            (approval, "update", json!(["a.test/b*"]), "DOMAIN/NAME"),
            ("pods", "update", json!(["a.test/b"]), "is only for"),
        ] {
            let rule = json!({
                "apiGroups": ["*"],
                "resources": [resource],
                "verbs": [verb],
                "signers": signers,
            });
            let grants = serde_json::from_value(json!({"kube": [rule]})).unwrap();
            let error = Rules::new(grants, vec![]).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
