//! Keeps what went wrong in a scenario's plugins, and compares that with what its steps expect.
//!
//! An error that a retry gets past is no fault, since conflicts and missing objects come and go. A
//! trap or a denial is one even then.

use super::format::Expectation;
use crate::controller::Ending;
use crate::plugin::Mishap;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// An object that fails this often while nothing else happens is not waited for.
const MOST_RETRIES: u32 = 3;

#[derive(Default)]
pub struct Witness {
    pub reconciles: u64,
    /// Those that wrote to an object.
    pub writing_reconciles: u64,
    /// What was reconciled last.
    pub latest: String,
    /// The objects whose latest reconcile failed.
    failing: BTreeMap<String, Failing>,
    /// These three are since the latest expectation.
    errors: BTreeSet<Trouble>,
    faults: BTreeSet<Trouble>,
    denials: BTreeSet<Trouble>,
    /// What the last step expected. A retry may repeat it just before the next step mends it.
    excused: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Trouble {
    /// Our own words, which no expectation is compared with.
    context: String,
    cause: String,
}

impl Trouble {
    fn has_any(&self, parts: &[String]) -> bool {
        parts.iter().any(|part| self.cause.contains(part))
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.context, self.cause)
    }
}

struct Failing {
    trouble: Trouble,
    retries: u32,
}

#[derive(Default)]
pub struct Verdict {
    pub problems: Vec<String>,
    /// No wait would mend it.
    pub is_final: bool,
}

impl Witness {
    /// `subject` names what was reconciled.
    pub fn reconciled(&mut self, subject: String, ending: Ending, has_written: bool) {
        self.reconciles += u64::from(ending != Ending::Skipped);
        self.writing_reconciles += u64::from(has_written);
        self.latest.clone_from(&subject);
        let before = self.failing.remove(&subject);
        let (kept, cause) = match ending {
            Ending::Success | Ending::Skipped => return,
            Ending::Error(cause) | Ending::Interrupted(cause) => (&mut self.errors, cause),
            Ending::Fault(cause) => (&mut self.faults, cause),
        };
        let context = format!("{subject} failed: ");
        let trouble = Trouble { context, cause };
        kept.insert(trouble.clone());
        let retries = before.map_or(0, |before| before.retries + 1);
        self.failing.insert(subject, Failing { trouble, retries });
    }

    pub fn note(&mut self, mishap: Mishap) {
        let (kept, context, cause) = match mishap {
            Mishap::Denied(cause) => (&mut self.denials, "a call was denied: ", cause),
            Mishap::Failed(cause) => (&mut self.faults, "", cause),
        };
        let context = context.to_owned();
        kept.insert(Trouble { context, cause });
    }

    /// Failures so far may have come from a step that was half done.
    pub fn count_retries_anew(&mut self) {
        for failing in self.failing.values_mut() {
            failing.retries = 0;
        }
    }

    pub fn judge(&self, expected: &Expectation) -> Verdict {
        // A denial's text is also in the error that it causes.
        let texts = [&*expected.errors, &expected.denials].concat();

        let mut verdict = Verdict::default();
        for trouble in self.denials.iter().chain(&self.faults) {
            if !trouble.has_any(&texts) && !trouble.has_any(&self.excused) {
                verdict.problems.push(trouble.to_string());
                verdict.is_final = true;
            }
        }
        for Failing { trouble, retries } in self.failing.values() {
            let message = trouble.to_string();
            if !trouble.has_any(&texts) && !verdict.problems.contains(&message) {
                verdict.problems.push(message);
                verdict.is_final |= *retries >= MOST_RETRIES;
            }
        }

        let standing = self.failing.values().map(|failing| &failing.trouble);
        let errors = Vec::from_iter(standing.chain(&self.errors).chain(&self.faults));
        for text in &expected.errors {
            if !errors.iter().any(|error| error.cause.contains(text)) {
                verdict.problems.push(format!("no error contains {text:?}"));
            }
        }
        for text in &expected.denials {
            if !self
                .denials
                .iter()
                .any(|denial| denial.cause.contains(text))
            {
                verdict
                    .problems
                    .push(format!("no denial contains {text:?}"));
            }
        }
        verdict
    }

    /// A step has passed with these, and the next is judged by what happens from now on.
    pub fn accept(&mut self, expected: &Expectation) {
        let texts = [&*expected.errors, &expected.denials].concat();
        let earlier = std::mem::replace(&mut self.excused, texts);
        // A timer may have brought another since the verdict.
        let is_new =
            |trouble: &Trouble| !trouble.has_any(&earlier) && !trouble.has_any(&self.excused);
        self.errors.clear();
        self.faults.retain(is_new);
        self.denials.retain(is_new);
    }

    /// For a plugin that starts again, and so reconciles every object anew.
    pub fn forget_failing(&mut self, subject_prefix: &str) {
        self.failing
            .retain(|subject, _| !subject.starts_with(subject_prefix));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expecting(error: &str) -> Expectation {
        Expectation {
            errors: vec![error.into()],
            ..Expectation::default()
        }
    }

    #[test]
    fn an_expected_text_must_be_in_the_cause_and_excuses_one_more_step() {
        let mut witness = Witness::default();
        let trap_and_recover = |witness: &mut Witness| {
            witness.reconciled("token".into(), Ending::Fault("panicked".into()), false);
            witness.reconciled("token".into(), Ending::Success, false);
        };
        let passes = |witness: &Witness, expected| witness.judge(&expected).problems.is_empty();
        trap_and_recover(&mut witness);
        assert!(!passes(&witness, expecting("token")));
        assert!(passes(&witness, expecting("panicked")));
        witness.accept(&expecting("panicked"));

        trap_and_recover(&mut witness);
        assert!(passes(&witness, Expectation::default()));
        witness.accept(&Expectation::default());

        trap_and_recover(&mut witness);
        assert!(!passes(&witness, Expectation::default()));
    }
}
