//! What a change of the Plugin does to the machine.

use super::messages::{Command, Edit, Spec};
use super::naming::with_limits;
use super::trial::after;
use super::{Machine, Mode, Source, State};
use jiff::Timestamp;
use oarlock_api::PROMOTE_FULLY;
use std::time::Duration;

/// How long what ran before a suspension waits for the spec's revision to load.
const RESUME_PATIENCE: Duration = Duration::from_secs(10);

impl Machine {
    pub(super) fn edited(&mut self, edit: Edit, now: Timestamp) {
        self.has_grants |= edit.has_grants;
        self.set_mode(edit.is_suspended, now);
        for (name, load) in &mut self.loads {
            // An edit is a reason to try again at once.
            load.is_outdated = edit.unfit.is_some() || load.problem.is_some();
            if edit.unfit.iter().flatten().any(|unfit| unfit == name) {
                load.described = None;
            }
        }
        match edit.spec {
            Ok(spec) => self.apply(spec, now),
            Err(problem) => self.invalid = Some(problem),
        }
        self.ask_for_module();
        self.pin_wanted();
    }

    fn set_mode(&mut self, is_suspended: bool, now: Timestamp) {
        if is_suspended {
            self.mode = Mode::Suspended;
        } else if self.mode == Mode::Suspended {
            let until = after(now, RESUME_PATIENCE);
            self.mode = Mode::Resuming { until };
            // The time in which it did not run says nothing for it.
            if let State::Trial(trial) = &mut self.state {
                trial.begin_stage(trial.step, now);
            }
        }
    }

    fn apply(&mut self, spec: Box<Spec>, now: Timestamp) {
        self.invalid = None;
        let is_retry = observe(&mut self.observed_reconcile, &spec.reconcile);
        match &self.spec {
            None => self.inherit(&spec),
            Some(old) if old.origin != spec.origin => {
                self.source = Source::Unasked;
                self.commands.push(Command::Follow(None));
            }
            Some(_) => {}
        }
        if is_retry {
            self.rejected = None;
            self.commands.push(Command::Pass);
        }
        if is_retry || matches!(self.source, Source::Failed(_)) {
            self.source = Source::Unasked;
        }
        self.steer_trial(&spec, now);
        self.spec = Some(spec);
    }

    /// An edit that asks for another revision is about that one. If its policy applied to the
    /// candidate, reverting a canary together with its steps would give the canary every object.
    fn steer_trial(&mut self, spec: &Spec, now: Timestamp) {
        let is_promoted = observe(&mut self.observed_promote, &spec.promote);
        let State::Trial(trial) = &mut self.state else {
            return;
        };
        trial.is_withdrawn = match &self.spec {
            Some(old) => trial.is_withdrawn || !old.asks_for_the_same(spec),
            None => self.inherited_generation != Some(spec.generation),
        };
        if trial.is_withdrawn {
            return;
        }
        trial.confirm(&spec.policy, now);
        if is_promoted {
            let value = spec.promote.as_deref().unwrap_or_default();
            trial.promote(value.starts_with(PROMOTE_FULLY), now);
        }
    }

    /// Completes what the status gave, once the first spec is there.
    fn inherit(&mut self, spec: &Spec) {
        // A revision that was stored without limits ran under the spec's.
        if let State::Proven(good) = &mut self.state
            && good.limits.is_none()
        {
            good.limits = Some(spec.limits);
            self.history.record(good, None);
            if let Some(rejected) = &mut self.rejected {
                rejected.revision = with_limits(rejected.revision.clone(), spec.limits);
            }
        }
        // Until the source says otherwise, the spec asks for what the last host ran for it.
        if self.inherited_generation == Some(spec.generation)
            && self.mode == Mode::Running
            && self.history.verified(&spec.origin.module).is_none()
            && let Some(lead) = self.state.lead()
        {
            self.source = Source::Fetched(lead.module.clone().into());
            let origin = spec.origin.clone();
            self.commands.push(Command::Follow(Some(origin)));
        }
    }

    fn ask_for_module(&mut self) {
        let Some(spec) = &self.spec else { return };
        if self.source != Source::Unasked || self.mode == Mode::Suspended {
            return;
        }
        let mut origin = None;
        self.source = match self.history.verified(&spec.origin.module) {
            Some(module) => Source::Fetched(module.clone().into()),
            None => {
                origin = Some(spec.origin.clone());
                Source::Fetching
            }
        };
        self.commands.push(Command::Follow(origin));
    }
}

/// Tells whether an annotation has a value that was not acted on yet.
fn observe(observed: &mut Option<String>, value: &Option<String>) -> bool {
    let is_new = value.is_some() && value != observed;
    if is_new {
        observed.clone_from(value);
    }
    is_new
}
