//! The rules that allow HTTP requests.

use ::url::Url;
use oarlock_contract::grants::HttpRule;
use oarlock_policy::{Error, InvalidRule, Origin, Policy, check_each, non_empty, url};

/// What an HTTP request wants to do.
pub struct HttpAccess<'a> {
    pub url: &'a Url,
    pub method: &'a str,
    /// Where the hidden values in it come from.
    pub sent: &'a [Origin],
    pub has_hidden_body: bool,
    pub is_unverified: bool,
}

pub fn check(rules: &[HttpRule]) -> Result<(), InvalidRule> {
    check_each("http", rules, check_rule)?;
    Ok(())
}

fn check_rule(rule: &HttpRule) -> Result<(), String> {
    let is_method = |method: &String| {
        method != "CONNECT"
            && method != "TRACE"
            && method.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    if !non_empty("methods", &rule.methods)?.iter().all(is_method) {
        return Err("methods must be in upper case, such as GET, and not CONNECT or TRACE".into());
    }
    rule.secrets
        .iter()
        .try_for_each(|text| Origin::validate_pattern(text))?;
    non_empty("urls", &rule.urls)?
        .iter()
        .try_for_each(|text| url::validate(text))
}

/// The needs that no grant covers.
pub fn missing(needs: &[HttpRule], grants: &[HttpRule]) -> Vec<HttpRule> {
    let is_granted = |need: &HttpRule| {
        let suffices = |grant: &&HttpRule| {
            grant.reveal >= need.reveal
                && grant.secrets_in_body >= need.secrets_in_body
                && grant.unverified_tls >= need.unverified_tls
        };
        need.methods.iter().all(|method| {
            grants
                .iter()
                .filter(suffices)
                .any(|grant| grant.methods.contains(method))
        })
    };
    needs
        .iter()
        .filter(|need| !need.optional && !is_granted(need))
        .cloned()
        .collect()
}

pub fn warnings(rules: &[HttpRule]) -> Vec<String> {
    let mut warnings = Vec::new();
    if rules.iter().any(|rule| rule.unverified_tls) {
        warnings
            .push("With unverifiedTls, whoever is on the network path gets what is sent.".into());
    }
    if rules.iter().any(|rule| rule.secrets_in_body) {
        warnings.push(
            "With secretsInBody, a plugin can learn what it sends if the server gives it back."
                .into(),
        );
    }
    warnings
}

/// Returns whether the plugin may see the body of the response.
pub fn permit(policy: &Policy, access: &HttpAccess) -> Result<bool, Error> {
    let mut secrets = Vec::new();
    for origin in access.sent {
        let never = || Error::denied("a generated key or rendered data cannot be sent");
        secrets.push(origin.pattern().ok_or_else(never)?);
    }
    let allows = |rule: &HttpRule| {
        rule.methods.iter().any(|method| method == access.method)
            && url::matches_any(&rule.urls, access.url, policy.subject())
            && access
                .sent
                .iter()
                .all(|origin| origin.is_among(&rule.secrets, policy.subject()))
            && (rule.secrets_in_body || !access.has_hidden_body)
            && (rule.unverified_tls || !access.is_unverified)
    };
    policy.require(
        |rules| rules.spec.http.iter().any(allows),
        || {
            let target = url::pattern_for(access.url);
            let rule = HttpRule {
                urls: vec![target.clone()],
                methods: vec![access.method.into()],
                secrets: secrets.clone(),
                secrets_in_body: access.has_hidden_body,
                unverified_tls: access.is_unverified,
                ..HttpRule::default()
            };
            (format!("this {} of {target}", access.method), "http", rule)
        },
    )?;
    Ok(policy.both(|rules| {
        rules
            .spec
            .http
            .iter()
            .any(|rule| rule.reveal && allows(rule))
    }))
}
