//! Keeps what went wrong in a scenario's plugins, and compares that with what its steps expect.
//!
//! An error that a retry gets past is no fault, since conflicts and missing objects come and go. A
//! trap or a denial is one even then.

use super::format::Expectation;
use crate::controller::Ending;
use crate::plugin::Mishap;
use std::collections::{BTreeMap, BTreeSet};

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
    errors: BTreeSet<String>,
    faults: BTreeSet<String>,
    denials: BTreeSet<String>,
    /// What earlier steps expected. A retry may repeat it just before the next step mends it.
    excused: Vec<String>,
}

struct Failing {
    message: String,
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
        let message = format!("{subject} failed: {cause}");
        kept.insert(message.clone());
        let retries = before.map_or(0, |before| before.retries + 1);
        self.failing.insert(subject, Failing { message, retries });
    }

    pub fn note(&mut self, mishap: Mishap) {
        match mishap {
            Mishap::Denied(denial) => self.denials.insert(format!("a call was denied: {denial}")),
            Mishap::Failed(message) => self.faults.insert(message),
        };
    }

    /// Failures so far may have come from a step that was half done.
    pub fn count_retries_anew(&mut self) {
        for failing in self.failing.values_mut() {
            failing.retries = 0;
        }
    }

    pub fn judge(&self, expected: &Expectation) -> Verdict {
        // A denial's text is also in the error that it causes.
        let texts = Vec::from_iter(expected.errors.iter().chain(&expected.denials));
        let is_expected = |message: &str| texts.iter().any(|text| message.contains(*text));
        let is_excused = |message: &str| self.excused.iter().any(|text| message.contains(text));

        let mut verdict = Verdict::default();
        for message in self.denials.iter().chain(&self.faults) {
            if !is_expected(message) && !is_excused(message) {
                verdict.problems.push(message.clone());
                verdict.is_final = true;
            }
        }
        for Failing { message, retries } in self.failing.values() {
            if !is_expected(message) && !verdict.problems.contains(message) {
                verdict.problems.push(message.clone());
                verdict.is_final |= *retries >= MOST_RETRIES;
            }
        }

        let standing = self.failing.values().map(|failing| &failing.message);
        let errors = Vec::from_iter(standing.chain(&self.errors).chain(&self.faults));
        for text in &expected.errors {
            if !errors.iter().any(|message| message.contains(text)) {
                verdict.problems.push(format!("no error contains {text:?}"));
            }
        }
        for text in &expected.denials {
            if !self.denials.iter().any(|message| message.contains(text)) {
                verdict
                    .problems
                    .push(format!("no denial contains {text:?}"));
            }
        }
        verdict
    }

    /// A step has passed with these, and the next is judged by what happens from now on.
    pub fn accept(&mut self, expected: &Expectation) {
        let texts = expected.errors.iter().chain(&expected.denials);
        self.excused.extend(texts.cloned());
        let is_excused = |message: &String| self.excused.iter().any(|text| message.contains(text));
        self.errors.clear();
        // A timer may have brought another since the verdict.
        self.faults.retain(|message| !is_excused(message));
        self.denials.retain(|message| !is_excused(message));
    }

    /// For a plugin that starts again, and so reconciles every object anew.
    pub fn forget_failing(&mut self, subject_prefix: &str) {
        self.failing
            .retain(|subject, _| !subject.starts_with(subject_prefix));
    }
}
