//! The rules that allow computing with hidden values.

use oarlock_contract::grants::{SecretsOperation, SecretsRule};
use oarlock_policy::{
    Error, Form, InvalidRule, Origin, Policy, Sources, check_each, non_empty, pattern,
};

pub fn check(rules: &[SecretsRule]) -> Result<(), InvalidRule> {
    check_each("secrets", rules, check_rule)?;
    Ok(())
}

fn check_rule(rule: &SecretsRule) -> Result<(), String> {
    let operations = non_empty("operations", &rule.operations)?;
    let stores = operations.contains(&SecretsOperation::StoreJoined);
    if stores == rule.destinations.is_empty() || (!stores && !rule.destination_keys.is_empty()) {
        return Err("the operation `store-joined` and a list of `destinations` go together".into());
    }
    // A generated key signs with no source.
    let needs_sources = |operation: &SecretsOperation| {
        !matches!(
            operation,
            SecretsOperation::Sign | SecretsOperation::StoreJoined
        )
    };
    if operations.iter().any(needs_sources) {
        non_empty("sources", &rule.sources)?;
    }
    for source in &rule.sources {
        Origin::validate_pattern(source)?;
    }
    for destination in &rule.destinations {
        pattern::validate_secret(destination)?;
    }
    match rule
        .destination_keys
        .iter()
        .find(|key| !pattern::is_literal(key))
    {
        Some(key) => Err(format!(
            "destinationKeys: {key:?} is a pattern: name each key, or none for all"
        )),
        None => Ok(()),
    }
}

/// The needs that no grant covers.
pub fn missing(needs: &[SecretsRule], grants: &[SecretsRule]) -> Vec<SecretsRule> {
    let is_granted = |need: &SecretsRule| {
        need.operations.iter().all(|operation| {
            let mut suitable = grants
                .iter()
                .filter(|grant| grant.operations.contains(operation));
            let needs_reveal = need.reveal && has_result(*operation);
            suitable.any(|grant| grant.reveal || !needs_reveal)
        })
    };
    needs
        .iter()
        .filter(|need| !need.optional && !is_granted(need))
        .cloned()
        .collect()
}

/// Whether `reveal` applies to it.
fn has_result(operation: SecretsOperation) -> bool {
    match operation {
        SecretsOperation::Digest | SecretsOperation::Hmac | SecretsOperation::Sign => true,
        SecretsOperation::Keys | SecretsOperation::StoreJoined => false,
    }
}

pub fn warnings(rules: &[SecretsRule]) -> Vec<String> {
    let has = |rule: &SecretsRule, operation| rule.operations.contains(&operation);
    let shows_result = |rule: &SecretsRule| {
        let computes = rule.operations.iter().copied().any(has_result);
        rule.reveal && computes && !rule.sources.is_empty()
    };
    let signs =
        |rule: &SecretsRule| has(rule, SecretsOperation::Sign) || has(rule, SecretsOperation::Hmac);
    let cases = [
        (
            rules.iter().any(signs),
            "A plugin with `sign` or `hmac` can make any token or signed request that the key's owner can.",
        ),
        (
            rules.iter().any(shows_result),
            "A plugin that sees a digest, a MAC or a signature can test guesses at a weak value.",
        ),
        (
            rules
                .iter()
                .any(|rule| has(rule, SecretsOperation::StoreJoined)),
            "With `store-joined`, another plugin that may get those Secrets can learn what was joined.",
        ),
    ];
    let applicable = cases.into_iter().filter(|(applies, _)| *applies);
    applicable.map(|(_, warning)| warning.into()).collect()
}

/// Allows an operation on a value, with a key if it takes one. Gives the sources of the result.
pub fn permit(
    policy: &Policy,
    operation: SecretsOperation,
    key: &Sources,
    value: &Sources,
) -> Result<Sources, Error> {
    let all = Sources::combine([key, value], Form::Binary);
    if all.is_public() {
        return Ok(all);
    }
    let is_signing = operation == SecretsOperation::Sign;
    let mut named = value.origins().to_vec();
    for origin in key.origins() {
        let needs_no_source = is_signing && *origin == Origin::GeneratedKey;
        if !needs_no_source && !named.contains(origin) {
            named.push(origin.clone());
        }
    }
    let patterns: Option<Vec<String>> = named.iter().map(Origin::pattern).collect();
    let patterns = patterns.ok_or_else(|| {
        Error::denied(format!(
            "no rule can allow `{operation}` of a generated key or of rendered data"
        ))
    })?;

    let allows = |rule: &SecretsRule| {
        let is_named = |origin: &Origin| origin.is_among(&rule.sources, policy.subject());
        rule.operations.contains(&operation) && named.iter().all(is_named)
    };
    policy.require(
        |rules| rules.spec.secrets.iter().any(allows),
        || {
            let rule = SecretsRule {
                operations: vec![operation],
                sources: patterns,
                ..SecretsRule::default()
            };
            (format!("`{operation}` with this value"), "secrets", rule)
        },
    )?;
    let reveals = |rule: &SecretsRule| rule.reveal && allows(rule);
    if policy.both(|rules| rules.spec.secrets.iter().any(reveals)) {
        Ok(Sources::default())
    } else {
        Ok(all)
    }
}
