//! Which revision of a plugin runs, and the steps that change that.

use super::candidate::{Candidate, Loader, Role};
use super::outcomes::Outcomes;
use super::probation::{Probation, Verdict};
use super::report::Reporter;
use super::{Backoff, Desired, Environment, Error, Folder};
use crate::capability::CAPABILITIES;
use crate::controller::{Active, Runner};
use crate::plugin::PluginState;
use oarlock_api::{Limits, Plugin, PluginStatus, RECONCILE_ANNOTATION, Rejected, RolloutPolicy};
use oarlock_sandbox::LoadError;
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
    service: Service,
    /// `status.lastGood`, once it is loaded.
    good: Option<Candidate>,
    /// Unset until the first valid spec.
    limits: Option<Limits>,
    policy: RolloutPolicy,
}

#[derive(Clone, Copy, PartialEq)]
enum Service {
    /// By `spec.suspend` of the latest valid spec.
    Suspended,
    Halted,
    /// It serves, but the grants or limits have changed since its watches were planned.
    Stale,
    Serving,
}

impl Service {
    fn serves(self) -> bool {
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
            service: Service::Halted,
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

    /// Never returns: it is dropped when the spec changes, which is safe at any await.
    pub async fn pursue(&mut self, desired: &Desired) {
        let (mut backoff, mut renderers) = (Backoff::new(), self.environment.renderers.changes());
        self.reporter.begin(desired);
        loop {
            let problem = self.converge(desired).await.err();
            let broken_watch = self.runner.broken_watch();
            let problem = problem.or_else(|| Some(Error::NotReady(broken_watch.clone()?.into())));
            let fallback = match &problem {
                None => None,
                Some(_) => self.fall_back(&desired.folder).await.err(),
            };
            self.reporter.conclude(problem.as_ref(), fallback.as_ref());
            let retry_at = problem
                .iter()
                .chain(&fallback)
                .any(Error::is_transient)
                .then(|| {
                    tokio::time::Instant::now() + backoff.next(problem.iter().chain(&fallback))
                });
            loop {
                let verdict = self
                    .outcomes
                    .probation
                    .lock()
                    .as_ref()
                    .map(|(_, probation)| probation.verdict(Instant::now()));
                if let Some(Some(verdict)) = verdict {
                    self.judge(verdict);
                    break;
                }
                if self.runner.broken_watch() != broken_watch {
                    break;
                }
                self.publish();
                let news = async {
                    tokio::time::sleep(REVIEW_PERIOD).await;
                    if verdict.is_none() {
                        let _ = tokio::time::timeout(HEALTH_PERIOD, self.outcomes.news.notified())
                            .await;
                    }
                };
                tokio::select! {
                    () = news => {}
                    // What failed for want of a renderer should not wait out its backoff.
                    Ok(()) = renderers.changed(), if !self.plugin.grants.read().spec.render.is_empty() => self.runner.pass(),
                    () = self.loader.outdated(&self.environment) => break backoff.reset(),
                    () = tokio::time::sleep_until(retry_at.unwrap_or_else(tokio::time::Instant::now)), if retry_at.is_some() => break,
                }
            }
        }
    }

    async fn converge(&mut self, desired: &Desired) -> Result<(), Error> {
        let plugin = desired
            .plugin
            .as_ref()
            .map_err(|problem| Error::Spec(problem.clone()))?;
        // Before a suspension too, since calls may be in flight.
        let terms = self.set_terms(plugin);
        if plugin.spec.suspend {
            self.halt();
            self.service = Service::Suspended;
            return Err(Error::Suspended);
        }
        if self.service == Service::Suspended {
            self.service = Service::Halted;
        }
        terms?;
        self.heed_annotation(plugin);
        let loading = self
            .loader
            .load(&self.environment, &plugin.spec, &desired.folder);
        let wanted = self.reporter.while_loading(loading).await?;
        if let Some(rejected) = self.rejection_of(&wanted) {
            return Err(Error::Rejected(rejected.reason.clone()));
        }
        self.activate(wanted).await
    }

    /// Grants apply at once, whatever becomes of the module.
    fn set_terms(&mut self, Plugin { spec, .. }: &Plugin) -> Result<(), Error> {
        (*self.plugin.log_level.write(), self.policy) = (spec.log_level, spec.rollout);
        let grants = CAPABILITIES.rules(spec.grants.clone(), spec.namespaces.clone())?;
        if **self.plugin.grants.read() == grants && self.limits == Some(spec.limits) {
            return Ok(());
        }
        *self.plugin.grants.write() = Arc::new(grants);
        if self.service == Service::Serving {
            self.service = Service::Stale;
        }
        self.outcomes
            .probation
            .lock()
            .iter_mut()
            .for_each(|(_, probation)| probation.excuse_errors());
        // It may have been rejected for breaking the old limits.
        if self
            .limits
            .replace(spec.limits)
            .is_some_and(|old| old != spec.limits)
        {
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

    fn heed_annotation(&mut self, plugin: &Plugin) {
        let value = plugin.annotations.get(RECONCILE_ANNOTATION);
        let status = &mut self.reporter.status;
        if value.is_some() && value != status.observed_reconcile.as_ref() {
            (status.observed_reconcile, status.rejected) = (value.cloned(), None);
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

    /// Keeps the current revision going under the latest terms or, failing one, the last good revision.
    async fn fall_back(&mut self, folder: &Folder) -> Result<(), Error> {
        let Some(limits) = self.limits.filter(|_| self.service != Service::Suspended) else {
            return Ok(());
        };
        let current = self
            .current
            .clone()
            .filter(|current| self.rejection_of(current).is_none());
        let target = match (
            current.or_else(|| self.good.clone()),
            &self.reporter.status.last_good,
        ) {
            (Some(target), _) => target,
            (None, Some(pinned)) => self
                .good
                .insert(Candidate::restore(&self.environment, pinned, folder, limits).await?)
                .clone(),
            (None, None) => return Ok(()),
        };
        self.activate(target).await
    }

    async fn activate(&mut self, candidate: Candidate) -> Result<(), Error> {
        let is_same = self
            .current
            .as_ref()
            .is_some_and(|current| current.id() == candidate.id());
        if !is_same || self.service != Service::Serving {
            self.switch_to(&candidate).await?;
            tracing::info!(
                revision = candidate.id(),
                version = candidate.pinned.version,
                "revision is running"
            );
            if !is_same {
                // A first revision that is replaced during its probation is still better to return to than nothing.
                if let Some(previous) = self
                    .current
                    .clone()
                    .filter(|_| self.reporter.status.last_good.is_none())
                {
                    self.keep_as_good(previous);
                }
                self.plugin
                    .meters
                    .swaps
                    .inc_by(self.current.is_some().into());
                self.reporter.switched(&candidate.pinned);
            }
        }
        if self.outcomes.probation.lock().is_none() && self.rejection_of(&candidate).is_none() {
            self.keep_as_good(candidate.clone());
        }
        (self.current, self.service) = (Some(candidate), Service::Serving);
        Ok(())
    }

    async fn switch_to(&mut self, candidate: &Candidate) -> Result<(), Error> {
        let revision = match (
            &candidate.role,
            self.current.as_ref().map(|current| &current.role),
        ) {
            (Role::Controller(revision), None | Some(Role::Controller(_))) => revision.clone(),
            (Role::Renderer(renderer), None | Some(Role::Renderer(_))) => {
                self.environment
                    .renderers
                    .set(&self.plugin.name, Some(renderer.clone()));
                return Ok(());
            }
            _ => {
                return Err(LoadError::WrongWorld(
                    "a Plugin cannot change between a controller and a renderer".into(),
                )
                .into());
            }
        };
        let active = Arc::new(
            Active::prepare(
                &self.environment.platform,
                &self.plugin,
                revision,
                self.limits.unwrap_or_default(),
            )
            .await?,
        );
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
            *self.outcomes.probation.lock() = (!is_proven).then(|| {
                let (ends_at, changed) = (
                    Instant::now() + self.policy.probation.0,
                    self.service.serves().then(Default::default),
                );
                (
                    candidate.id().into(),
                    Probation::new(
                        ends_at,
                        active.watched.keys().into_iter().collect(),
                        self.outcomes.failing(),
                        changed,
                    ),
                )
            });
            // Asked after the probation has begun, so that no change slips between the two.
            crate::controller::Observer::changed(&*self.outcomes, &self.runner.unsettled());
        }
        self.runner.switch(Some(active));
        Ok(())
    }

    fn halt(&mut self) {
        self.runner.switch(None);
        self.environment.renderers.set(&self.plugin.name, None);
        *self.outcomes.probation.lock() = None;
        self.service = Service::Halted;
    }

    fn judge(&mut self, verdict: Verdict) {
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
            .filter(|_| self.service.serves())
            .map(|current| &current.pinned);
        self.reporter.note_throttled(self.runner.throttled());
        self.reporter.publish(running, &self.outcomes);
    }
}
