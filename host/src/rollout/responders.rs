//! Loads the revisions that a Plugin's status names for its webhooks. Every replica does that for
//! itself, apart from the rollout, which only the leader runs.

use super::arbiter::item;
use super::backoff::{self, Backoff};
use super::desired::{Desired, grant, observe};
use super::environment::Environment;
use super::error::Error;
use super::finder::Finder;
use super::machine::{Plan, Steps};
use super::prepare::{Kind, describe};
use super::source::compile;
use crate::plugin::PluginState;
use crate::webhook::{Endpoint, Lineup, Responder, Share, Terms};
use oarlock_api::{Pinned, PluginStatus};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// How often a revision's watches are brought in step with the namespaces, or tried again.
const CACHE_PERIOD: Duration = Duration::from_secs(1);

/// With the revision. A renderer has no responder.
type Loaded = (String, Result<Option<Arc<Responder>>, String>);

struct Loader {
    environment: Environment,
    endpoint: Arc<Endpoint>,
    /// Unset until valid grants have been seen.
    terms: Option<Terms>,
    is_suspended: bool,
    plan: Plan,
    /// By revision.
    loads: HashMap<String, Load>,
    results: mpsc::UnboundedSender<Loaded>,
}

struct Load {
    /// Unset until the first attempt has ended.
    result: Option<Result<Option<Arc<Responder>>, String>>,
    _task: AbortOnDropHandle<()>,
}

/// Keeps the endpoint's lineup in step with the spec and the status, until `specs` is closed. The
/// endpoint then goes on with the last one.
pub async fn keep_responders(
    environment: Environment,
    endpoint: Arc<Endpoint>,
    mut specs: watch::Receiver<Desired>,
    mut statuses: watch::Receiver<PluginStatus>,
) {
    let (results, mut loaded) = mpsc::unbounded_channel();
    let selection_changed = endpoint.plugin.selection_changed.clone();
    let mut loader = Loader {
        environment,
        endpoint,
        terms: None,
        is_suspended: false,
        plan: Plan::default(),
        loads: HashMap::new(),
        results,
    };
    let mut desired = specs.borrow_and_update().clone();
    loader.apply_controls(&desired);
    let mut has_news = true;
    loop {
        let plan = loader.plan_of(&statuses.borrow_and_update());
        if has_news || plan != loader.plan {
            loader.follow(plan, &desired);
        }
        has_news = tokio::select! {
            changed = specs.changed() => {
                if changed.is_err() {
                    return;
                }
                let before = std::mem::replace(&mut desired, specs.borrow_and_update().clone());
                if before.ceiling != desired.ceiling {
                    // What is loaded was checked against the old one.
                    loader.loads.clear();
                }
                loader.apply_controls(&desired);
                true
            }
            Some((revision, result)) = loaded.recv() => {
                if let Some(load) = loader.loads.get_mut(&revision) {
                    load.result = Some(result);
                }
                true
            }
            Ok(()) = statuses.changed() => false,
            () = selection_changed.notified() => {
                loader.endpoint.plugin.apply_selection();
                false
            }
        };
    }
}

impl Loader {
    /// Grants that are not valid leave the earlier ones in force. The rollout reports them.
    fn apply_controls(&mut self, desired: &Desired) {
        let Some(controls) = &desired.controls else {
            return;
        };
        let plugin = &self.endpoint.plugin;
        self.is_suspended = controls.suspend;
        observe(plugin, controls);
        if grant(plugin, controls, false).is_ok() {
            self.terms = Some(Terms::of(controls));
        }
        // An edit is a reason to try again at once.
        self.loads
            .retain(|_, load| !matches!(load.result, Some(Err(_))));
    }

    fn plan_of(&self, status: &PluginStatus) -> Plan {
        Plan::of(status, &self.endpoint.plugin.grants.read().spec)
    }

    fn follow(&mut self, plan: Plan, desired: &Desired) {
        let is_planned = |name: &String| plan.revisions().any(|pinned| pinned.revision == *name);
        self.loads.retain(|name, _| is_planned(name));
        for pinned in plan.revisions() {
            if !self.loads.contains_key(&pinned.revision) {
                let load = self.start(pinned.clone(), desired);
                self.loads.insert(pinned.revision.clone(), load);
            }
        }
        self.plan = plan;
        self.endpoint.set_lineup(self.lineup());
    }

    fn start(&self, pinned: Pinned, desired: &Desired) -> Load {
        let plugin = self.endpoint.plugin.clone();
        let finder = Finder::new(&self.environment, &plugin.name, desired);
        let loading = keep_loaded(finder, plugin, pinned, self.results.clone());
        Load {
            result: None,
            _task: AbortOnDropHandle::new(tokio::spawn(loading.in_current_span())),
        }
    }

    fn lineup(&self) -> Lineup {
        let plan = &self.plan;
        let result = |pinned: &Pinned| self.loads.get(&pinned.revision)?.result.clone();
        let responder = |pinned: &Pinned| result(pinned)?.ok()?;
        let problem = |pinned: &Pinned| result(pinned)?.err();
        let is_loading = self.loads.values().any(|load| load.result.is_none());
        let candidate = plan.candidate.as_ref().and_then(responder);
        let good = plan.good.as_ref().and_then(responder);
        let trial_id = || plan.trial_id.clone();
        let begin = |candidate| self.endpoint.trial(trial_id(), &candidate, good.as_ref());
        let trial = candidate.map(begin);
        let stand_in = self.stand_in(trial.is_some());
        let steps = match stand_in {
            Some(_) => Some(Steps::default()),
            None => plan.steps.clone(),
        };
        let share = steps.map(|steps| -> Share { Arc::new(move |work| steps.hold(item(work))) });
        Lineup {
            terms: self.terms.clone(),
            is_suspended: self.is_suspended,
            has_plan: !self.loads.is_empty(),
            is_loading,
            problem: plan.principals().find_map(problem),
            converter_problem: plan.converters.iter().find_map(problem),
            trial,
            share,
            upcoming: plan.upcoming.as_ref().and_then(responder),
            converters: plan.converters.iter().filter_map(responder).collect(),
            is_stand_in: stand_in.is_some(),
            good: good.or(stand_in),
        }
    }

    /// With no fallback in the plan, what answered before does so until the candidate can, or writes
    /// would get past a hook that it has renamed.
    fn stand_in(&self, has_candidate: bool) -> Option<Arc<Responder>> {
        let plan = &self.plan;
        let candidate = plan.candidate.as_ref().filter(|_| plan.good.is_none())?;
        if has_candidate && plan.is_candidate_registered {
            return None;
        }
        let before = self.endpoint.lineup();
        let mut earlier = before.candidate().into_iter().chain(&before.good);
        earlier
            .find(|responder| responder.revision_id() != candidate.revision)
            .cloned()
    }
}

/// Loads a revision, and then keeps its cache. Never returns.
async fn keep_loaded(
    finder: Finder,
    plugin: Arc<PluginState>,
    pinned: Pinned,
    results: mpsc::UnboundedSender<Loaded>,
) {
    let revision = &pinned.revision;
    // The receiver is dropped only together with this task.
    let report = |result| results.send((revision.clone(), result)).unwrap_or_default();
    let mut backoff = Backoff::new();
    let responder = loop {
        match load(&finder, &plugin, &pinned).await {
            Ok(responder) => break responder,
            Err(error) => {
                tracing::warn!(revision, %error, "cannot load the revision's webhooks");
                report(Err(error.problem().message));
                backoff::sleep_until(backoff.retry_at(&error)).await;
            }
        }
    };
    report(Ok(responder.clone()));
    let Some(responder) = responder else { return };
    let mut has_failed = false;
    loop {
        let result = responder.fill_cache().await;
        if let (Err(error), false) = (&result, has_failed) {
            tracing::warn!(revision, %error, "the revision's hooks cannot read their cache");
        }
        has_failed = result.is_err();
        tokio::time::sleep(CACHE_PERIOD).await;
    }
}

async fn load(
    finder: &Finder,
    plugin: &Arc<PluginState>,
    pinned: &Pinned,
) -> Result<Option<Arc<Responder>>, Error> {
    let environment = &finder.environment;
    let program = match finder.at_hand(pinned).await? {
        Some(program) => program,
        None => compile(environment, finder.fetch(pinned).await?, pinned.digest()).await?,
    };
    let Kind::Controller(revision) = describe(environment, program, pinned).await? else {
        return Ok(None);
    };
    let limits = environment.limits_of(pinned);
    Ok(Some(
        Responder::new(&environment.platform, plugin, revision, limits).into(),
    ))
}
