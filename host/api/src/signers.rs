//! Who may sign a module: the holders of keys, and identities that Sigstore vouches for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A signature by any one of them is enough.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Signers {
    /// Cosign public keys, in PEM.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub public_keys: Vec<String>,
    /// Those who sign with no key, such as a CI workflow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub identities: Vec<SignerIdentity>,
    /// The Sigstore that vouches for `identities`. If unset, it is the public one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted_root: Option<TrustedRoot>,
}

/// Whom a signing certificate must name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignerIdentity {
    /// The URL of the OIDC provider that the signer logged in with.
    #[schemars(length(min = 1, max = 1024))]
    pub issuer: String,
    /// The signer's URL or email address, in full. A `*` stands for any text without `/` and `@`.
    #[schemars(length(min = 1, max = 1024))]
    pub subject: String,
}

/// Where a Sigstore's `trusted_root.json` is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TrustedRoot {
    /// A ConfigMap's name.
    pub config_map: String,
    /// Its key, if that is not `trusted_root.json`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

pub const LITERAL_ISSUER: &str = "issuer must be one URL, with no *";
pub const LITERAL_OWNER: &str = "subject would match strangers: write out a URL's host and first \
                                 folder, or an email address's domain, before you use a *";

/// What a `*` never matches. A Git branch may be named `x@refs/tags/v1`, and must not pass for a tag.
const SEPARATORS: [char; 2] = ['/', '@'];

impl Signers {
    pub fn is_empty(&self) -> bool {
        self.public_keys.is_empty() && self.identities.is_empty()
    }

    /// The CRD's validation rules make the same checks of wildcards, with the same messages.
    pub fn validate(&self) -> Result<(), String> {
        if self.trusted_root.is_some() && self.identities.is_empty() {
            return Err("trustedRoot needs identities".into());
        }
        for (index, identity) in self.identities.iter().enumerate() {
            let checked = identity.validate();
            checked.map_err(|problem| format!("identities[{index}]: {problem}"))?;
        }
        Ok(())
    }
}

impl SignerIdentity {
    /// Whether a certificate with this issuer and subject is this signer's.
    pub fn matches(&self, issuer: &str, subject: &str) -> bool {
        let pattern = self.subject.trim();
        let has_same_shape = pattern.matches(SEPARATORS).eq(subject.matches(SEPARATORS));
        let mut parts = pattern.split(SEPARATORS).zip(subject.split(SEPARATORS));
        self.issuer.trim() == issuer
            && has_same_shape
            && parts.all(|(pattern, text)| part_matches(pattern, text))
    }

    fn validate(&self) -> Result<(), &'static str> {
        if self.issuer.trim().is_empty() || self.subject.trim().is_empty() {
            return Err("give both issuer and subject");
        }
        if self.issuer.contains('*') {
            return Err(LITERAL_ISSUER);
        }
        if !has_literal_owner(&self.subject) {
            return Err(LITERAL_OWNER);
        }
        Ok(())
    }
}

impl TrustedRoot {
    pub fn key(&self) -> &str {
        self.key.as_deref().unwrap_or("trusted_root.json")
    }
}

/// Anybody can have an account with a public issuer, so `github.com/acme*` is open to all.
fn has_literal_owner(subject: &str) -> bool {
    let Some((before_wildcard, _)) = subject.split_once('*') else {
        return true;
    };
    if subject.contains('/') {
        // As in `https://host/owner/`.
        return before_wildcard.matches('/').count() >= 4;
    }
    let domain = subject.rsplit_once('@').map(|(_, domain)| domain);
    domain.is_some_and(|domain| !domain.contains('*'))
}

fn part_matches(pattern: &str, text: &str) -> bool {
    let Some((start, after_start)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = after_start.rsplit_once('*').unwrap_or(("", after_start));
    let between = text
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    let Some(mut rest) = between else {
        return false;
    };
    for piece in middle.split('*') {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    const ISSUER: &str = "https://issuer.example";

    fn identity(subject: &str) -> SignerIdentity {
        SignerIdentity {
            issuer: ISSUER.into(),
            subject: subject.into(),
        }
    }

    #[test]
    fn a_subject_matches_in_full_and_a_wildcard_crosses_no_separator() {
        let releases = "https://git.example/acme/*/*.yml@refs/tags/v*";
        for (rest, expected) in [
            ("acme/app/release.yml@refs/tags/v1.2.3", true),
            ("acme/app/release.yml@refs/tags/v1/more", false),
            ("acme/app/release.yml@refs/heads/v1", false),
            ("acme/app/a.yml@refs/heads/b.yml@refs/tags/v1", false),
            ("acme/app/release.yml/refs/tags/v1", false),
            ("acme-evil/app/release.yml@refs/tags/v1", false),
        ] {
            let subject = format!("https://git.example/{rest}");
            let matches = identity(releases).matches(ISSUER, &subject);
            assert_eq!(matches, expected, "{subject}");
        }
        for (pattern, subject, expected) in [
            ("ann@acme.example\r\n", "ann@acme.example", true),
            ("ann@acme.example", "joann@acme.example", false),
            ("*@acme.example", "ann@acme.example.test", false),
            ("a*b*c@acme.example", "a-b-c@acme.example", true),
            ("a*b*c@acme.example", "a-c@acme.example", false),
            ("ab*ba@acme.example", "aba@acme.example", false),
        ] {
            let matches = identity(pattern).matches(ISSUER, subject);
            assert_eq!(matches, expected, "{pattern} and {subject}");
        }
    }

    #[test]
    fn the_issuer_matches_in_full() {
        let ann = identity("ann@acme.example");
        assert!(ann.matches(ISSUER, "ann@acme.example"));
        assert!(!ann.matches("https://issuer.example.test", "ann@acme.example"));
    }

    #[test]
    fn a_subject_that_strangers_could_match_is_invalid() {
        for open in [
            "*",
            ".*",
            "*@*",
            "ann@*.example",
            "https://*.example/acme/app",
            "https://git.example/*/app",
            "https://git.example/acme*/app",
        ] {
            assert_eq!(identity(open).validate(), Err(LITERAL_OWNER), "{open}");
        }
        for owned in ["*@acme.example", "https://git.example/acme/*", "urn:ann"] {
            assert_eq!(identity(owned).validate(), Ok(()), "{owned}");
        }
        assert!(identity(" ").validate().is_err());
    }
}
