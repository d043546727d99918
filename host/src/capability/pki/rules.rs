//! The rules that allow making keys and certificates.

use super::sign;
use oarlock_contract::grants::{PkiOperation, PkiRule};
use oarlock_contract::pki::CertificateRequest;
use oarlock_policy::{Error, InvalidRule, Origin, Policy, Sources, check_each, non_empty, pattern};
use std::collections::BTreeSet;

pub fn check(rules: &[PkiRule]) -> Result<(), InvalidRule> {
    check_each("pki", rules, |rule| {
        non_empty("operations", &rule.operations)?;
        for subject in &rule.subjects {
            pattern::validate(subject)?;
        }
        for issuer in &rule.issuers {
            Origin::validate_pattern(issuer)?;
        }
        Ok(())
    })?;
    Ok(())
}

/// The needs that no grant covers.
pub fn missing(needs: &[PkiRule], grants: &[PkiRule]) -> Vec<PkiRule> {
    let is_granted = |need: &PkiRule| {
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

pub fn permit_generate(policy: &Policy) -> Result<(), Error> {
    let operations = vec![PkiOperation::Generate];
    policy.require(
        |rules| {
            rules
                .spec
                .pki
                .iter()
                .any(|rule| rule.operations.contains(&PkiOperation::Generate))
        },
        || {
            (
                "generating a key".into(),
                "pki",
                PkiRule {
                    operations,
                    ..PkiRule::default()
                },
            )
        },
    )
}

pub fn permit_sign(
    policy: &Policy,
    operation: PkiOperation,
    signer: &Sources,
    request: &CertificateRequest,
) -> Result<(), Error> {
    let names = || {
        sign::common_name(request)
            .into_iter()
            .chain(&request.organization)
            .chain(&request.alternative_names)
    };
    let allows = |rule: &PkiRule| {
        rule.operations.contains(&operation)
            && signer.may_sign(&rule.issuers, policy.subject())
            && names().all(|name| pattern::any_or_empty(&rule.subjects, name, policy.subject()))
            && (rule.usages.is_empty()
                || request
                    .usages
                    .iter()
                    .all(|usage| rule.usages.contains(usage)))
            && rule
                .max_validity_seconds
                .is_none_or(|longest| request.validity_seconds <= longest)
    };
    policy.require(
        |rules| rules.spec.pki.iter().any(allows),
        || {
            let rule = PkiRule {
                operations: vec![operation],
                issuers: signer.patterns(),
                subjects: BTreeSet::from_iter(names()).into_iter().cloned().collect(),
                usages: request.usages.clone(),
                max_validity_seconds: Some(request.validity_seconds),
                optional: false,
            };
            (format!("{operation} of this certificate"), "pki", rule)
        },
    )
}
