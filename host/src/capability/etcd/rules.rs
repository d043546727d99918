//! The rules that allow operations on etcd endpoints.

use ::url::Url;
use oarlock_contract::etcd::Request;
use oarlock_contract::grants::EtcdRule;
use oarlock_policy::{Error, InvalidRule, Policy, check_each, non_empty, pattern, url};

pub fn check(rules: &[EtcdRule]) -> Result<(), InvalidRule> {
    check_each("etcd", rules, |rule| {
        non_empty("operations", &rule.operations)?;
        for prefix in &rule.key_prefixes {
            pattern::validate(prefix)?;
        }
        non_empty("endpoints", &rule.endpoints)?
            .iter()
            .try_for_each(|endpoint| url::validate(endpoint))
    })?;
    Ok(())
}

/// The needs that no grant covers.
pub fn missing(needs: &[EtcdRule], grants: &[EtcdRule]) -> Vec<EtcdRule> {
    let is_granted = |need: &EtcdRule| {
        need.operations.iter().all(|operation| {
            grants
                .iter()
                .any(|grant| grant.operations.contains(operation))
        })
    };
    needs
        .iter()
        .filter(|need| !need.optional && !is_granted(need))
        .cloned()
        .collect()
}

pub fn permit(policy: &Policy, endpoint: &Url, request: &Request) -> Result<(), Error> {
    let operation = request.operation();
    let subject = policy.subject();
    let allows = |rule: &EtcdRule| {
        let has_key = |key| {
            rule.key_prefixes
                .iter()
                .any(|prefix| pattern::matches(&format!("{prefix}*"), key, subject))
        };
        rule.operations.contains(&operation)
            && url::matches_any(&rule.endpoints, endpoint, subject)
            && (rule.key_prefixes.is_empty() || request.key().is_none_or(has_key))
    };
    policy.require(
        |rules| rules.spec.etcd.iter().any(allows),
        || {
            let key_prefixes = request.key().map(str::to_owned).into_iter().collect();
            let rule = EtcdRule {
                endpoints: vec![url::origin(endpoint)],
                operations: vec![operation],
                key_prefixes,
                optional: false,
            };
            (
                format!("{operation} on {}", url::origin(endpoint)),
                "etcd",
                rule,
            )
        },
    )
}
