//! How far one revision is from being able to run.

use super::messages::{Described, PATIENCE, Problem, Remedy};
use super::trial::after;
use jiff::Timestamp;

#[derive(Clone, Debug, Default)]
pub struct Load {
    /// Set while it can run.
    pub described: Option<Described>,
    /// It is being prepared, and nothing has come of that yet.
    pub is_pending: bool,
    /// It has to be prepared again.
    pub is_outdated: bool,
    pub problem: Option<Problem>,
    /// Its problem needs a person, or has been retried for so long that it seems to.
    pub is_given_up: bool,
    give_up_at: Option<Timestamp>,
}

impl Load {
    pub fn ready(described: Described) -> Self {
        Self {
            described: Some(described),
            ..Self::default()
        }
    }

    /// Tells whether it has to be prepared now.
    pub fn begin_if_due(&mut self) -> bool {
        let is_unasked = self.described.is_none() && self.problem.is_none() && !self.is_pending;
        let is_due = is_unasked || self.is_outdated;
        self.is_pending |= is_due;
        self.is_outdated = false;
        is_due
    }

    pub fn set_problem(&mut self, problem: Option<Problem>, now: Timestamp) {
        self.give_up_at = match problem.as_ref().map(|problem| problem.remedy) {
            None | Some(Remedy::Time) => None,
            Some(Remedy::Retry) => self.give_up_at.or(Some(after(now, PATIENCE))),
            Some(Remedy::Person) => Some(now),
        };
        self.is_pending = false;
        self.problem = problem;
        self.note_time(now);
    }

    pub fn note_time(&mut self, now: Timestamp) {
        self.is_given_up = self.give_up_at.is_some_and(|time| time <= now);
    }
}
