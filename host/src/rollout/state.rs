//! Which revision of a plugin runs, and the steps that change that.

use super::backoff::{self, Backoff};
use super::candidate::{Candidate, Loader, Role};
use super::desired::Desired;
use super::environment::Environment;
use super::error::Error;
use super::fetch::Folder;
use super::outcomes::Outcomes;
use super::probation::{Probation, Verdict};
use super::report::Reporter;
use crate::capability::CAPABILITIES;
use crate::controller::{Active, Observer, Runner};
use crate::plugin::PluginState;
use oarlock_api::{Limits, Plugin, PluginStatus, RECONCILE_ANNOTATION, Rejected, RolloutPolicy};
use oarlock_sandbox::LoadError;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// How often a probation is looked at, and status at most.
const REVIEW_PERIOD: Duration = Duration::from_millis(200);
/// How often the watches of a quiet plugin are looked at.
const HEALTH_PERIOD: Duration = Duration::from_secs(5);

pub struct Rollout {
    environment: Environment,
    plugin: Arc<PluginState>,
    runner: Runner,
    loader: Loader,
    outcomes: Arc<Outcomes>,
    reporter: Reporter,
    /// The revision that runs, or that would if it were not suspended.
    current: Option<Candidate>,
    run_state: RunState,
    /// `status.lastGood`, once it is loaded.
    good: Option<Candidate>,
    /// Unset until the first valid spec.
    limits: Option<Limits>,
    policy: RolloutPolicy,
}

/// Whether the current revision runs.
#[derive(Clone, Copy, PartialEq)]
enum RunState {
    /// By `spec.suspend` of the latest valid spec.
    Suspended,
    /// Nothing has started yet, or the revision lost a grant that it needs.
    Halted,
    /// It serves, but the grants or limits have changed since its watches were planned.
    Stale,
    Serving,
}

impl RunState {
    fn is_serving(self) -> bool {
        matches!(self, Self::Stale | Self::Serving)
    }
}

impl Rollout {
    pub fn new(
        environment: Environment,
        plugin: Arc<PluginState>,
        status: watch::Sender<PluginStatus>,
    ) -> Self {
        let outcomes = Arc::new(Outcomes::default());
        Self {
            runner: Runner::start(&environment.platform, &plugin, outcomes.clone()),
            reporter: Reporter::new(environment.cluster.clone(), plugin.name.clone(), status),
            loader: Loader::default(),
            current: None,
            run_state: RunState::Halted,
            good: None,
            limits: None,
            policy: RolloutPolicy::default(),
            environment,
            plugin,
            outcomes,
        }
    }

    pub async fn stop(self) {
        self.runner.drain().await;
    }

    /// Brings the plugin to `desired`, and keeps it there. Never returns: it is dropped when the
    /// spec changes, which is safe at any await.
    pub async fn maintain(&mut self, desired: &Desired) {
        let mut backoff = Backoff::new();
        let mut renderers = self.environment.renderers.changes();
        self.reporter.begin(desired);
        loop {
            let mut problem = self.converge(desired).await.err();
            let broken_watch = self.runner.broken_watch();
            if problem.is_none()
                && let Some(error) = broken_watch.clone()
            {
                problem = Some(Error::NotReady(error.into()));
            }
            let fallback = match &problem {
                None => None,
                Some(_) => self.fall_back(&desired.folder).await.err(),
            };
            self.reporter
                .set_problem(problem.as_ref(), fallback.as_ref());
            let retry_at = backoff.retry_at(problem.iter().chain(&fallback));
            loop {
                if let Some(verdict) = self.verdict() {
                    self.apply_verdict(verdict);
                    break;
                }
                if self.runner.broken_watch() != broken_watch {
                    break;
                }
                self.publish();
                let uses_renderers = !self.plugin.grants.read().spec.render.is_empty();
                tokio::select! {
                    () = next_review(&self.outcomes) => {}
                    // What failed for want of a renderer should not wait out its backoff.
                    Ok(()) = renderers.changed(), if uses_renderers => self.runner.pass(),
                    () = self.loader.outdated(&self.environment) => {
                        backoff.reset();
                        break;
                    }
                    () = backoff::sleep_until(retry_at) => break,
                }
            }
        }
    }

    async fn converge(&mut self, desired: &Desired) -> Result<(), Error> {
        let plugin = desired
            .plugin
            .as_ref()
            .map_err(|problem| Error::Spec(problem.clone()))?;
        // Before a suspension too, since invocations may be in flight.
        let applied = self.apply_settings(plugin);
        if plugin.spec.suspend {
            self.halt();
            self.run_state = RunState::Suspended;
            return Err(Error::Suspended);
        }
        if self.run_state == RunState::Suspended {
            self.run_state = RunState::Halted;
        }
        applied?;
        self.handle_reconcile_annotation(plugin);
        let loading = self
            .loader
            .load(&self.environment, &plugin.spec, &desired.folder);
        let wanted = self.reporter.while_loading(loading).await?;
        if let Some(rejected) = self.rejection_of(&wanted) {
            return Err(Error::Rejected(rejected.reason.clone()));
        }
        self.activate(wanted).await
    }

    /// Grants, limits and the log level apply at once, whatever becomes of the module.
    fn apply_settings(&mut self, plugin: &Plugin) -> Result<(), Error> {
        let spec = &plugin.spec;
        *self.plugin.log_level.write() = spec.log_level;
        self.policy = spec.rollout;
        let grants = CAPABILITIES.rules(spec.grants.clone(), spec.namespaces.clone())?;
        if **self.plugin.grants.read() == grants && self.limits == Some(spec.limits) {
            return Ok(());
        }
        *self.plugin.grants.write() = Arc::new(grants);
        if self.run_state == RunState::Serving {
            self.run_state = RunState::Stale;
        }
        if let Some((_, probation)) = &mut *self.outcomes.probation.lock() {
            probation.excuse_errors();
        }
        let old_limits = self.limits.replace(spec.limits);
        // It may have been rejected for breaking the old limits.
        if old_limits.is_some_and(|old| old != spec.limits) {
            self.reporter.status.rejected = None;
        }
        if let Some(active) = self.runner.active()
            && let Err(error) = active.check_grants()
        {
            self.halt();
            tracing::warn!(revision = active.revision_id(), %error, "plugin suspended");
        }
        Ok(())
    }

    fn handle_reconcile_annotation(&mut self, plugin: &Plugin) {
        let value = plugin.annotations.get(RECONCILE_ANNOTATION);
        let status = &mut self.reporter.status;
        if value.is_some() && value != status.observed_reconcile.as_ref() {
            status.observed_reconcile = value.cloned();
            status.rejected = None;
            self.loader.forget();
            self.runner.pass();
        }
    }

    fn rejection_of(&self, candidate: &Candidate) -> Option<&Rejected> {
        self.reporter
            .status
            .rejected
            .as_ref()
            .filter(|rejected| self.policy.rollback && rejected.revision == candidate.id())
    }

    /// Keeps the current revision going under the latest grants and limits or, failing one, the
    /// last good revision.
    async fn fall_back(&mut self, folder: &Folder) -> Result<(), Error> {
        let Some(limits) = self.limits else {
            return Ok(());
        };
        if self.run_state == RunState::Suspended {
            return Ok(());
        }
        let target = if let Some(current) = &self.current
            && self.rejection_of(current).is_none()
        {
            current.clone()
        } else if let Some(good) = &self.good {
            good.clone()
        } else if let Some(pinned) = &self.reporter.status.last_good {
            let restored = Candidate::restore(&self.environment, pinned, folder, limits).await?;
            self.good = Some(restored.clone());
            restored
        } else {
            return Ok(());
        };
        self.activate(target).await
    }

    async fn activate(&mut self, candidate: Candidate) -> Result<(), Error> {
        let is_same = self
            .current
            .as_ref()
            .is_some_and(|current| current.id() == candidate.id());
        if !is_same || self.run_state != RunState::Serving {
            self.switch_to(&candidate).await?;
            tracing::info!(
                revision = candidate.id(),
                version = candidate.pinned.version,
                "revision is running"
            );
            if !is_same {
                if let Some(previous) = self.current.clone() {
                    // A first revision that is replaced during its probation is still better to
                    // return to than nothing.
                    if self.reporter.status.last_good.is_none() {
                        self.keep_as_good(previous);
                    }
                    self.plugin.meters.swaps.inc();
                }
                self.reporter.switched(&candidate.pinned);
            }
        }
        if self.outcomes.probation.lock().is_none() && self.rejection_of(&candidate).is_none() {
            self.keep_as_good(candidate.clone());
        }
        self.current = Some(candidate);
        self.run_state = RunState::Serving;
        Ok(())
    }

    async fn switch_to(&mut self, candidate: &Candidate) -> Result<(), Error> {
        let current_role = self.current.as_ref().map(|current| &current.role);
        let revision = match (&candidate.role, current_role) {
            (Role::Controller(revision), None | Some(Role::Controller(_))) => revision.clone(),
            (Role::Renderer(renderer), None | Some(Role::Renderer(_))) => {
                self.environment
                    .renderers
                    .set(&self.plugin.name, Some(renderer.clone()));
                return Ok(());
            }
            _ => {
                let problem = "a Plugin cannot change between a controller and a renderer";
                return Err(LoadError::WrongWorld(problem.into()).into());
            }
        };
        let platform = &self.environment.platform;
        let limits = self.limits.unwrap_or_default();
        let active = Active::prepare(platform, &self.plugin, revision, limits).await?;
        let is_proven = self
            .reporter
            .status
            .last_good
            .as_ref()
            .is_some_and(|good| good.revision == candidate.id());
        let is_judged = self
            .outcomes
            .probation
            .lock()
            .as_ref()
            .is_some_and(|(revision, _)| revision == candidate.id());
        if !is_judged {
            if is_proven {
                *self.outcomes.probation.lock() = None;
            } else {
                let probation = self.new_probation(&active);
                *self.outcomes.probation.lock() = Some((candidate.id().into(), probation));
            }
            // Asked after the probation has begun, so that no change slips between the two.
            self.outcomes.changed(&self.runner.unsettled());
        }
        self.runner.switch(Some(Arc::new(active)));
        Ok(())
    }

    fn new_probation(&self, active: &Active) -> Probation {
        let ends_at = Instant::now() + self.policy.probation.0;
        let objects = active.watched.keys().into_iter().collect();
        // Errors count only if there is a previous revision to compare with.
        let changed = self.run_state.is_serving().then(HashSet::new);
        Probation::new(ends_at, objects, self.outcomes.failing(), changed)
    }

    fn halt(&mut self) {
        self.runner.switch(None);
        self.environment.renderers.set(&self.plugin.name, None);
        *self.outcomes.probation.lock() = None;
        self.run_state = RunState::Halted;
    }

    /// The verdict on the probation, if there is one and it is decided.
    fn verdict(&self) -> Option<Verdict> {
        let probation = self.outcomes.probation.lock();
        let (_, probation) = probation.as_ref()?;
        probation.verdict(Instant::now())
    }

    fn apply_verdict(&mut self, verdict: Verdict) {
        *self.outcomes.probation.lock() = None;
        let Some(current) = self.current.clone() else {
            return;
        };
        match verdict {
            Verdict::Bad(reason)
                if self.policy.rollback && self.reporter.status.last_good.is_some() =>
            {
                self.plugin.meters.rollbacks.inc();
                self.reporter.reject(&current.pinned, reason);
            }
            // With no way back, even a flawed revision is the one to restore after a restart.
            _ => {
                tracing::info!(revision = current.id(), "probation is over");
                self.keep_as_good(current);
            }
        }
    }

    fn keep_as_good(&mut self, candidate: Candidate) {
        self.reporter.status.last_good = Some(candidate.pinned.clone());
        self.good = Some(candidate);
    }

    fn publish(&mut self) {
        let running = self
            .current
            .as_ref()
            .filter(|_| self.run_state.is_serving())
            .map(|current| &current.pinned);
        self.reporter.set_throttled(self.runner.throttled());
        self.reporter.publish(running, &self.outcomes);
    }
}

/// Waits until the rollout is due to be looked at again.
async fn next_review(outcomes: &Outcomes) {
    let is_on_probation = outcomes.probation.lock().is_some();
    tokio::time::sleep(REVIEW_PERIOD).await;
    if !is_on_probation {
        let _ = tokio::time::timeout(HEALTH_PERIOD, outcomes.updated.notified()).await;
    }
}
