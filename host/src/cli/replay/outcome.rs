//! How a replay went, and how that compares with the recording.

use crate::record::{Ending, Exchange, Moment, Recording};
use serde::Serialize;

pub struct Outcome {
    pub steps: Vec<Moment>,
    /// None if the recording had no answer to a host call.
    pub ending: Option<Ending>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Identical,
    /// It made every recorded host call, and then did not fail as the recording did.
    PastTheFailure,
    Diverged,
}

impl Outcome {
    pub fn verdict(&self, recording: &Recording) -> Verdict {
        // The recording ran out of time in the same host call.
        if let Some(Moment::Unanswered(_)) = self.steps.last() {
            return Verdict::Identical;
        }
        if self.first_missed_call(recording).is_some() {
            return Verdict::Diverged;
        }
        let ending = self.ending.as_ref();
        if ending.is_some_and(|ending| ending.is_like(&recording.ending)) {
            Verdict::Identical
        } else if recording.ending.is_failure() && !ending.is_some_and(Ending::is_failure) {
            Verdict::PastTheFailure
        } else {
            Verdict::Diverged
        }
    }

    /// The first recorded host call that the replay did not make. Incidental ones do not count.
    pub fn first_missed_call<'a>(&self, recording: &'a Recording) -> Option<&'a Exchange> {
        let mut recorded = recording.calls.iter().filter(|call| !call.is_incidental());
        let made = self
            .steps
            .iter()
            .filter(|step| matches!(step, Moment::Answered(call) if !call.is_incidental()))
            .count();
        recorded.nth(made)
    }
}
