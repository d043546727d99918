//! Why a module does not count as signed, in words that say what to do.

use oarlock_api::Signers;
use oarlock_text::{clip, plain};
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

/// Of the identities that are wanted, and of the reasons why signatures did not count.
const MOST_LISTED: usize = 3;
const LONGEST_QUOTE: usize = 300;

#[derive(Debug, thiserror::Error)]
pub enum SignatureError {
    #[error(
        "this host runs only signed modules: set spec.module.publicKeys or spec.module.identities"
    )]
    SignersRequired,
    #[error("the signers that {by} requires are invalid: {problem}")]
    InvalidRequirement { by: String, problem: String },
    #[error("{0}")]
    Refused(Box<Refusal>),
    #[error(
        "{artifact} has more than {limit} {things}, and no valid signature in the first {limit}: \
         delete some, or copy it with its signature to another repository"
    )]
    TooMany {
        artifact: String,
        limit: usize,
        things: &'static str,
    },
}

/// Why one signature does not count. The most telling reasons are first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Mismatch {
    /// Only of a signature that is valid otherwise.
    #[error("one is by {subject} (issuer {issuer})")]
    OtherIdentity { subject: String, issuer: String },
    #[error(
        "the trusted root does not vouch for one ({0}), so set trustedRoot if its Sigstore is \
         private or newer"
    )]
    Untrusted(String),
    #[error("one is keyless, but in no transparency log")]
    Unlogged,
    #[error("one is keyless, and no identities are listed")]
    Keyless,
    #[error("one is of other content")]
    OtherSubject,
    #[error("one is by an unlisted key, or of other content")]
    OtherKey,
    #[error("one is an attestation, which approves of nothing")]
    Attestation,
    #[error("one is malformed ({0})")]
    Malformed(String),
}

impl Mismatch {
    pub fn malformed(cause: impl Display) -> Self {
        Self::Malformed(shown(cause))
    }
}

/// Text that a stranger may have written, as a short line.
pub fn shown(text: impl Display) -> String {
    let line = plain(&text.to_string());
    clip(&line, LONGEST_QUOTE).to_owned()
}

#[derive(Debug, Default)]
pub struct Mismatches {
    count: usize,
    most_telling: BTreeSet<Mismatch>,
}

impl Mismatches {
    pub fn add(&mut self, mismatch: Mismatch) {
        self.count += 1;
        self.most_telling.insert(mismatch);
        if self.most_telling.len() > MOST_LISTED {
            self.most_telling.pop_last();
        }
    }
}

/// Says whose signature is required, and by what.
#[derive(Clone, Debug)]
pub struct Wanted(String);

impl Wanted {
    pub fn new(signers: &Signers, by: Option<&str>) -> Self {
        let mut names = Vec::new();
        if !signers.public_keys.is_empty() {
            names.push("one of its publicKeys".to_owned());
        }
        for identity in signers.identities.iter().take(MOST_LISTED) {
            let subject = shown(identity.subject.trim());
            let issuer = shown(identity.issuer.trim());
            names.push(format!("{subject} (issuer {issuer})"));
        }
        if signers.identities.len() > MOST_LISTED {
            names.push("another of its identities".to_owned());
        }
        let by = by.unwrap_or("spec.module");
        let names = names.join(" or ");
        Self(format!("{by} requires a signature by {names}"))
    }
}

/// Where signatures were looked for.
#[derive(Debug)]
pub enum Place {
    Spec,
    /// With the artifact's reference.
    Registry(String),
}

#[derive(Debug)]
pub struct Refusal {
    pub place: Place,
    pub wanted: Wanted,
    pub mismatches: Mismatches,
}

impl Display for Refusal {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let Wanted(wanted) = &self.wanted;
        let reasons = self.mismatches.most_telling.iter().map(Mismatch::to_string);
        let reasons = reasons.collect::<Vec<_>>().join("; ");
        let cause = match (&self.place, self.mismatches.count) {
            (Place::Spec, 0) => "the module is unsigned".to_owned(),
            (Place::Spec, _) => {
                format!("the spec has no signature of this module that counts: {reasons}")
            }
            (Place::Registry(artifact), 0) => format!("{artifact} is unsigned"),
            (Place::Registry(artifact), count) => {
                format!("{artifact} has no valid signature among the {count} found: {reasons}")
            }
        };
        let fix = match self.place {
            Place::Spec => "put what `cosign sign-blob --bundle` writes in spec.module.bundle",
            Place::Registry(_) => "have it signed with `cosign sign`",
        };
        write!(formatter, "{cause}. {wanted}: {fix}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_one_short_line_that_names_the_signer_whatever_else_was_found() {
        let mut mismatches = Mismatches::default();
        for number in 0..100 {
            let hostile = format!("{number}\n\u{1b}[2J").repeat(1000);
            mismatches.add(Mismatch::malformed(hostile));
        }
        mismatches.add(Mismatch::OtherIdentity {
            subject: "eve@example.com".into(),
            issuer: "https://issuer.example".into(),
        });
        let refusal = Refusal {
            place: Place::Registry("registry.example/a".into()),
            wanted: Wanted::new(&Signers::default(), None),
            mismatches,
        };
        let message = refusal.to_string();
        assert!(message.contains("101 found: one is by eve@"), "{message}");
        assert!(message.len() < 1000, "{message}");
        assert!(!message.contains(char::is_control), "{message}");
    }
}
