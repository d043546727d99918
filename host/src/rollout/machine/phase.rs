//! How a rollout stands, for its status.

use super::messages::{Problem, Remedy};
use super::plan::trial_id;
use super::trial::{Control, Wait};
use super::{Gap, Machine, Mode, Source};
use jiff::Timestamp;
use oarlock_api::{PROMOTE_ANNOTATION, PluginStatus, RECONCILE_ANNOTATION, Running};

#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    Suspended,
    /// The spec's revision is on its way.
    Loading,
    /// It runs, and its webhooks have yet to be registered, as this says.
    Registering(String),
    /// It does not run, or not as it should.
    Troubled(Problem),
    OnTrial {
        wait: Wait,
        message: String,
        is_stalled: bool,
    },
    Settled,
}

impl Machine {
    pub fn phase(&self, now: Timestamp) -> Phase {
        if self.mode == Mode::Suspended {
            return Phase::Suspended;
        }
        if let Some(mut problem) = self.problem() {
            if let Some(cause) = self
                .state
                .last_good()
                .and_then(|good| self.failure_of(good))
                && cause.message != problem.message
            {
                problem.message += "; the last good revision cannot run either: ";
                problem.message += &cause.message;
            }
            return Phase::Troubled(problem);
        }
        if self.is_loading_the_spec() {
            return Phase::Loading;
        }
        self.trial_phase(now).unwrap_or(Phase::Settled)
    }

    fn problem(&self) -> Option<Problem> {
        if let Some(problem) = &self.invalid {
            return Some(problem.clone());
        }
        if let Source::Failed(problem) = &self.source {
            return Some(problem.clone());
        }
        let wanted = self.wanted.as_ref()?;
        let Some(rejected) = self.rejection_of(wanted) else {
            let load = self.loads.get(&wanted.revision)?;
            // It is being tried again, after an edit that may have mended it.
            return load.problem.clone().filter(|_| !load.is_pending);
        };
        Some(Problem {
            reason: "RolledBack",
            message: format!(
                "the revision failed its trial: {}; to retry it, change the annotation \
                 {RECONCILE_ANNOTATION}",
                rejected.reason
            ),
            remedy: Remedy::Person,
        })
    }

    fn trial_phase(&self, now: Timestamp) -> Option<Phase> {
        let trial = self.trial()?;
        let control = self.control();
        // A stage that is passed ends at the next tick.
        let wait = (trial.wait(control, now)).unwrap_or(Wait::Until(trial.since));
        let mut message = explain(&wait, control);
        if let Some(cause) = self.fallback().and_then(|good| self.failure_of(good)) {
            message += &format!("; the last good revision cannot run: {}", cause.message);
        }
        Some(Phase::OnTrial {
            is_stalled: trial.is_stalled(&wait, control, now),
            wait,
            message,
        })
    }

    /// The newest revision that has objects.
    pub fn running(&self) -> Option<Running> {
        let chosen = [self.state.lead(), self.state.last_good()];
        let mut chosen = chosen.into_iter().flatten();
        let running = chosen.find(|chosen| Some(&*chosen.revision) == self.lineup.first())?;
        Some(Running {
            revision: running.revision.clone(),
            version: running.version.clone(),
            on_probation: Some(running) != self.state.last_good(),
        })
    }

    /// Fills in the fields from which [`Self::resume`] goes on.
    pub fn store(&self, status: &mut PluginStatus, now: Timestamp) {
        status.running = self.running();
        status.trial = self.trial().map(|trial| {
            let waiting_for = self.trial_message(now);
            trial.to_status(waiting_for)
        });
        status.last_good = self.state.last_good().cloned();
        status.upcoming.clone_from(&self.upcoming);
        status.converters.clone_from(&self.converters.reserves);
        status.history.clone_from(&self.history.0);
        status.rejected.clone_from(&self.rejected);
        status
            .observed_reconcile
            .clone_from(&self.observed_reconcile);
        status.observed_promote.clone_from(&self.observed_promote);
    }

    /// Tells the trial from an earlier one of the same candidate.
    pub fn trial_id(&self) -> Option<String> {
        let candidate = &self.trial()?.candidate.revision;
        Some(trial_id(candidate, self.observed_reconcile.as_deref()))
    }

    fn trial_message(&self, now: Timestamp) -> String {
        let Some(candidate) = self.state.lead() else {
            return String::new();
        };
        if self.mode == Mode::Suspended {
            return "the end of the suspension".into();
        }
        if let Some(cause) = self.failure_of(candidate) {
            return format!("the candidate, which cannot run: {}", cause.message);
        }
        if self.rejection_of(candidate).is_some() {
            return "the last good revision: the candidate runs only until that one can".into();
        }
        if self.trial().is_some_and(|trial| trial.is_withdrawn) {
            return "the spec's revision, which may be another, to load".into();
        }
        match self.trial_phase(now) {
            Some(Phase::OnTrial { message, .. }) if self.lineup.has(&candidate.revision) => message,
            _ => "the candidate to load".into(),
        }
    }
}

/// Completes "waiting for".
fn explain(wait: &Wait, control: Control) -> String {
    let promote = format!("`oarlock rollout promote`, or a new value of {PROMOTE_ANNOTATION}");
    let gap = match wait {
        Wait::Held(deletions) => {
            return format!(
                "a decision: the revision has deleted {deletions} objects for primary objects that \
                 nobody changed (see status.trial.deleted); go on with {promote}, or go back with \
                 `oarlock rollout undo`"
            );
        }
        Wait::Promotion => return format!("promotion by {promote}"),
        Wait::Until(time) => return format!("its time to be up, at {time:.0}"),
        Wait::Evidence(gap) => gap,
    };
    match gap {
        Gap::Listing => "its objects to be listed".into(),
        Gap::Visits(count, None) => format!("the first reconcile of {count} objects"),
        Gap::Visits(count, Some(trouble)) => {
            format!("the first reconcile of {count} objects, which is being retried: {trouble}")
        }
        Gap::Experiment(failure) => {
            format!("a comparison with the last good revision, since it failed {failure}")
        }
        Gap::Success(failure) if control == Control::Absent => {
            format!("a success: it fails on every object, as {failure}")
        }
        Gap::Success(failure) => format!(
            "a success: it fails on every object, as {failure}; the last good revision fails too, \
             or the object was edited during the trial"
        ),
        Gap::SuccessIn { queue, failure, .. } => format!(
            "a success of {queue}, which only fails, as {failure}; to go on all the same, use \
             {promote}"
        ),
        Gap::ObjectsIn(queue) => format!(
            "an object for {queue}: it sees none of the last good revision's; if that is meant, \
             use {promote}"
        ),
        Gap::Replicas(pending) => pending.clone(),
        Gap::Answer(failure) => format!(
            "a success of a webhook that only fails, as {failure}; to go on all the same, use \
             {promote}"
        ),
        Gap::Requests => format!(
            "a request that its webhooks answer, such as a write with --dry-run=server; to go on \
             without one, use {promote}"
        ),
        Gap::Objects => format!(
            "an object: it sees none of the last good revision's; if that is meant, use {promote}"
        ),
    }
}
