//! What this replica's requests have shown about a candidate.
//!
//! When the candidate fails on a request that the last good revision, as the *control*, answers,
//! the two take turns at it in the background. Hooks read only the cache, so there is little chance
//! in them, and a few rounds are enough. The candidate gets no requests meanwhile.

use super::News;
use super::responder::Responder;
use crate::controller::InvokeError;
use oarlock_text::clip;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

const EXPERIMENT_ROUNDS: usize = 3;
const EXPERIMENT_PATIENCE: Duration = Duration::from_secs(10);
/// A candidate that fails only now and then is rejected once the control has answered this many
/// requests for it, and failed on none in between.
const LOSSES_IN_A_RUN: u32 = 16;
const LONGEST_CAUSE: usize = 512;

/// A request that can be put to a revision again.
#[async_trait::async_trait]
pub trait Case: Send + Sync + 'static {
    /// The name of the hook or of the CRD.
    fn webhook(&self) -> &str;

    /// Completes "it failed".
    fn subject(&self) -> String;

    /// Of its objects, in bytes.
    fn size(&self) -> usize;

    fn is_for(&self, responder: &Responder) -> bool;

    async fn try_on(&self, responder: &Responder, patience: Duration) -> Result<(), InvokeError>;
}

pub struct Trial {
    /// It differs when a rejected revision is tried again.
    pub id: String,
    pub candidate: Arc<Responder>,
    state: Mutex<State>,
    news: News,
}

#[derive(Default)]
struct State {
    succeeded: BTreeSet<String>,
    /// By webhook, a failure that there was no control for.
    unexplained: BTreeMap<String, String>,
    is_experimenting: bool,
    losses: u32,
    verdict: Option<String>,
}

/// The evidence, as the leader hears of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Findings {
    pub trial: String,
    pub has_succeeded: bool,
    pub is_experimenting: bool,
    /// Of a webhook that only fails, and has nothing to be compared with.
    pub failure: Option<String>,
    /// Why the candidate is bad.
    pub verdict: Option<String>,
}

impl Trial {
    pub(super) fn new(id: String, candidate: Arc<Responder>, news: News) -> Self {
        Self {
            id,
            candidate,
            state: Mutex::default(),
            news,
        }
    }

    pub(super) fn findings(&self) -> Findings {
        let state = self.state.lock();
        let mut failing = state.unexplained.iter();
        let failure = failing.find(|(webhook, _)| !state.succeeded.contains(*webhook));
        Findings {
            trial: self.id.clone(),
            has_succeeded: !state.succeeded.is_empty(),
            is_experimenting: state.is_experimenting || !self.candidate.is_warm(),
            failure: failure.map(|(_, cause)| cause.clone()),
            verdict: state.verdict.clone(),
        }
    }

    /// Whether the candidate is fit for a request of its share. One whose cache has yet to fill
    /// gets only what the control has no hook for.
    pub(super) fn may_answer(&self, case: &dyn Case, control: &Responder) -> bool {
        let state = self.state.lock();
        match self.candidate.is_warm() {
            true => !state.is_experimenting && state.verdict.is_none(),
            false => !case.is_for(control),
        }
    }

    pub(super) fn succeeded(&self, case: &dyn Case) {
        let mut state = self.state.lock();
        if !state.succeeded.contains(case.webhook()) {
            state.succeeded.insert(case.webhook().to_owned());
            self.news.announce();
        }
    }

    pub(super) fn failed_alone(&self, case: &dyn Case, error: &InvokeError) {
        let mut state = self.state.lock();
        if !error.is_host_trouble() && !state.unexplained.contains_key(case.webhook()) {
            (state.unexplained).insert(case.webhook().to_owned(), cause(case, error));
            self.news.announce();
        }
    }

    /// The control has failed on a request too, which so counts for nothing.
    pub(super) fn both_failed(&self) {
        self.state.lock().losses = 0;
    }

    /// The control has answered a request on which the candidate failed.
    pub(super) fn lost(
        self: &Arc<Self>,
        case: Arc<dyn Case>,
        error: &InvokeError,
        control: &Arc<Responder>,
    ) {
        if error.is_host_trouble() || !self.candidate.is_warm() {
            return;
        }
        let mut state = self.state.lock();
        // Those that were in flight together count as one, since a single hiccup can fail them all.
        if state.is_experimenting || state.verdict.is_some() {
            return;
        }
        state.losses += 1;
        if state.losses >= LOSSES_IN_A_RUN {
            state.verdict = Some(cause(&*case, error));
            return self.news.announce();
        }
        self.begin_experiments(&mut state, vec![case], control);
    }

    /// Tries the candidate on requests that the control has answered before.
    pub(super) fn rehearse(
        self: &Arc<Self>,
        mut cases: Vec<Arc<dyn Case>>,
        control: &Arc<Responder>,
    ) {
        cases.retain(|case| case.is_for(&self.candidate));
        if !cases.is_empty() {
            self.begin_experiments(&mut self.state.lock(), cases, control);
        }
    }

    fn begin_experiments(
        self: &Arc<Self>,
        state: &mut State,
        cases: Vec<Arc<dyn Case>>,
        control: &Arc<Responder>,
    ) {
        state.is_experimenting = true;
        self.news.announce();
        let trial = Arc::downgrade(self);
        let warmed_up = self.candidate.warmed_up();
        let control = control.clone();
        let sandbox = &self.candidate.invoker.platform.sandbox;
        sandbox.runtime().spawn(async move {
            warmed_up.await;
            let Some(trial) = trial.upgrade() else { return };
            let mut verdict = None;
            for case in cases {
                verdict = trial.experiment(&*case, &control).await;
                if verdict.is_some() {
                    break;
                }
            }
            let mut state = trial.state.lock();
            state.verdict = verdict;
            state.is_experimenting = false;
            trial.news.announce();
        });
    }

    /// Gives a verdict if the candidate fails in every round, and the control in none.
    async fn experiment(&self, case: &dyn Case, control: &Responder) -> Option<String> {
        let mut verdict = None;
        for _ in 0..EXPERIMENT_ROUNDS {
            match case.try_on(&self.candidate, EXPERIMENT_PATIENCE).await {
                Ok(()) => {
                    self.succeeded(case);
                    return None;
                }
                Err(error) if error.is_host_trouble() || !self.candidate.is_warm() => return None,
                Err(error) => verdict = Some(cause(case, &error)),
            }
            // A control that lacks the hook has no trouble with the request.
            if case.is_for(control) && case.try_on(control, EXPERIMENT_PATIENCE).await.is_err() {
                self.both_failed();
                return None;
            }
        }
        verdict
    }
}

fn cause(case: &dyn Case, error: &InvokeError) -> String {
    clip(&format!("{}, {error}", case.subject()), LONGEST_CAUSE).to_owned()
}
