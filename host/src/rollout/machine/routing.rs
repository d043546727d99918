//! Which revisions have objects, and which of them gets a given one.

use super::messages::{Command, News};
use super::policy::{Item, Share};
use super::trial::{Control, Role, Trial};
use super::{Machine, Mode, State};
use crate::controller::{Purpose, Touch};
use crate::plugin::QueueKey;

/// What the plugin's loop was last told.
#[derive(Clone, Debug, Default)]
pub struct Lineup {
    /// The newest is first.
    revisions: Vec<String>,
    /// One of them has been prepared anew.
    is_outdated: bool,
    division: Option<Division>,
}

/// All that decides which objects a candidate has.
#[derive(Clone, Debug, PartialEq)]
struct Division {
    candidate: String,
    /// The steps so far. Unset once they are over.
    steps: Option<Vec<Share>>,
    is_held: bool,
    has_control: bool,
}

impl Lineup {
    pub fn has(&self, revision: &str) -> bool {
        self.revisions.iter().any(|serving| serving == revision)
    }

    pub fn first(&self) -> Option<&str> {
        self.revisions.first().map(String::as_str)
    }

    pub fn outdate(&mut self, revision: &str) {
        self.is_outdated |= self.has(revision);
    }
}

/// Who reconciles an object this time.
#[derive(Debug, PartialEq)]
pub struct Route<'a> {
    pub revision: &'a str,
    pub purpose: Purpose,
    /// Whether its deletes may count towards a hold.
    pub is_gated: bool,
}

impl Machine {
    /// Gives nothing while the object's revision cannot run.
    pub fn route(&self, item: Item) -> Option<Route<'_>> {
        let State::Trial(trial) = &self.state else {
            return Some(Route {
                revision: self.lineup.first()?,
                purpose: Purpose::Usual,
                is_gated: false,
            });
        };
        let is_experiment =
            self.control() == Control::Ready && trial.evidence.is_control_next(item.key);
        let (revision, purpose) = match self.owner(item)? {
            Role::Fallback => (self.fallback()?, Purpose::Remainder),
            Role::Candidate if is_experiment => (self.fallback()?, Purpose::Control),
            Role::Candidate => (&trial.candidate, Purpose::Usual),
        };
        let can_run = match purpose {
            Purpose::Control => self.lineup.has(&trial.candidate.revision),
            Purpose::Usual | Purpose::Remainder => self.lineup.has(&revision.revision),
        };
        let is_gated = purpose == Purpose::Usual && trial.can_be_held();
        can_run.then_some(Route {
            revision: &revision.revision,
            purpose,
            is_gated,
        })
    }

    /// Whose object this is, if there is a trial.
    pub fn owner(&self, item: Item) -> Option<Role> {
        let trial = self.trial()?;
        if self.is_standing_in() {
            return Some(Role::Fallback);
        }
        Some(trial.owner(item, self.control()))
    }

    /// Whether the fallback has every object, since the candidate cannot run.
    fn is_standing_in(&self) -> bool {
        let has_failed = |trial: &Trial| self.failure_of(&trial.candidate).is_some();
        self.trial().is_some_and(has_failed) && self.control() == Control::Ready
    }

    pub(super) fn trial(&self) -> Option<&Trial> {
        match &self.state {
            State::Trial(trial) => Some(trial),
            State::Empty | State::Proven(_) => None,
        }
    }

    /// The names of the candidate and, if it can run, of the fallback.
    pub fn contenders(&self) -> Option<(&str, Option<&str>)> {
        let candidate = &self.trial()?.candidate;
        let fallback = self.fallback().filter(|_| self.control() == Control::Ready);
        let fallback = fallback.map(|fallback| fallback.revision.as_str());
        Some((&candidate.revision, fallback))
    }

    /// Whether the object's next reconcile is part of an experiment.
    pub fn is_mid_experiment(&self, key: &QueueKey) -> bool {
        let is_mid_round = |trial: &Trial| trial.evidence.is_mid_round(key);
        self.trial().is_some_and(is_mid_round) && self.control() == Control::Ready
    }

    /// What someone other than the plugin has done to the object during the trial.
    pub fn touch_of(&self, key: &QueueKey) -> Option<Touch> {
        self.trial()?.evidence.touch_of(key)
    }

    /// How many deletes count against a revision.
    pub fn deletions_of(&self, revision: &str) -> usize {
        let trial = self
            .trial()
            .filter(|trial| trial.candidate.revision == revision);
        trial.map_or(0, Trial::deletions)
    }

    /// Whether a revision that began a reconcile on trial may delete an object for a primary object
    /// that nobody changed. One that has been replaced meanwhile may not. Nor may one that was
    /// rejected and only stands in, or each restart would renew its allowance.
    pub fn admits_delete(&self, revision: &str, object: &str) -> bool {
        match self.trial() {
            Some(trial) if trial.candidate.revision == revision => {
                let is_barred =
                    trial.can_be_held() && self.rejection_of(&trial.candidate).is_some();
                trial.has_deleted(object) || !(is_barred || trial.is_held())
            }
            _ => (self.state.last_good()).is_some_and(|good| good.revision == revision),
        }
    }

    pub(super) fn align_lineup(&mut self) {
        let revisions = self.serving();
        let division = self.division().filter(|_| !revisions.is_empty());
        let is_divided_anew = division.is_some() && division != self.lineup.division;
        if let Some(division) = &division {
            self.announce_step(division);
        }
        if self.lineup.is_outdated || is_divided_anew || revisions != self.lineup.revisions {
            self.commands.push(Command::Serve(revisions.clone()));
            if let State::Trial(trial) = &mut self.state {
                trial.evidence.begin_stage();
            }
        }
        self.lineup = Lineup {
            revisions,
            is_outdated: false,
            division,
        };
    }

    fn serving(&self) -> Vec<String> {
        if self.mode != Mode::Running {
            return Vec::new();
        }
        let is_divided = (self.trial()).is_some_and(|trial| trial.is_divided(self.control()));
        let fallback = (self.fallback()).filter(|_| is_divided || self.is_standing_in());
        let chosen = self.state.lead().into_iter().chain(fallback);
        let runnable = chosen.filter(|revision| self.described(revision).is_some());
        runnable.map(|revision| revision.revision.clone()).collect()
    }

    fn division(&self) -> Option<Division> {
        let trial = self.trial()?;
        let policy = &trial.policy;
        let steps_up_to = |index: usize| policy.steps.iter().take(index + 1).cloned().collect();
        Some(Division {
            candidate: trial.candidate.revision.clone(),
            steps: trial.step.map(steps_up_to),
            is_held: trial.is_held(),
            has_control: self.control() == Control::Ready,
        })
    }

    fn announce_step(&mut self, division: &Division) {
        let step_of = |division: &Division| division.steps.as_ref().map(Vec::len);
        let earlier = self.lineup.division.as_ref();
        let earlier = earlier.filter(|earlier| earlier.candidate == division.candidate);
        let step = step_of(division);
        if step != earlier.and_then(step_of) {
            let revision = division.candidate.clone();
            self.commands
                .push(Command::Announce(News::Step { revision, step }));
        }
    }
}
