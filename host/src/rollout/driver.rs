//! Feeds the machine with the spec, the time and the results of jobs, and carries out its commands.

use super::arbiter::Arbiter;
use super::desired::{Desired, grant, observe, spec_of};
use super::environment::Environment;
use super::error::Error;
use super::finder::Finder;
use super::jobs::{Job, Jobs, Outcome};
use super::machine::{Census, Command, Described, Edit, Input, Machine, Problem, Spec};
use super::prepare::{Prepared, Runnable};
use super::report::Reporter;
use super::webhooks::WebhookWatch;
use crate::controller::{Active, Health, Judge, Runner};
use crate::plugin::{PluginState, QueueId};
use jiff::Timestamp;
use oarlock_api::{Controls, PluginStatus};
use oarlock_sandbox::{LoadError, Program};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

/// How often a rollout that is under way is looked at, and status at most.
const REVIEW_PERIOD: Duration = Duration::from_millis(200);
/// How often the watches of a quiet plugin are looked at.
const HEALTH_PERIOD: Duration = Duration::from_secs(5);
/// A census looks at every object, so it is put off for this many times as long as it took.
const CENSUS_REST: u32 = 100;

/// Runs one plugin until `specs` is closed, then waits for its invocations in flight. It goes on
/// from what `status` holds. All specs must have the same ceiling.
pub async fn run(
    environment: Environment,
    plugin: Arc<PluginState>,
    mut specs: watch::Receiver<Desired>,
    status: watch::Sender<PluginStatus>,
) {
    let mut renderers = environment.renderers.changes_for(plugin.id());
    let (sender, mut commands) = mpsc::unbounded_channel();
    let desired = specs.borrow_and_update().clone();
    let mut driver = Driver::new(environment, plugin, &desired, status, sender);
    driver.edit(&desired);
    let selection_changed = driver.plugin.selection_changed.clone();
    // The supervisor starts a plugin again whose loop has crashed.
    while !driver.runner.has_crashed() {
        let uses_renderers = !driver.plugin.grants.read().spec.render.is_empty();
        tokio::select! {
            biased;
            Some(command) = commands.recv() => driver.execute(command),
            changed = specs.changed() => {
                if changed.is_err() {
                    break;
                }
                let desired = specs.borrow_and_update().clone();
                driver.edit(&desired);
            }
            outcome = driver.jobs.next() => driver.take(outcome),
            () = driver.arbiter.status_awaited.notified() => driver.publish(),
            () = selection_changed.notified() => driver.follow_selection(),
            () = WebhookWatch::changed(&mut driver.webhooks) => driver.review_timer.is_quiet = false,
            // What failed for want of a renderer should not wait out its backoff.
            () = renderers.next(), if uses_renderers => driver.runner.pass(),
            () = driver.review_timer.next_review(&driver.arbiter) => {
                driver.tick();
                // Status must not tell of what has yet to be done.
                while let Ok(command) = commands.try_recv() {
                    driver.execute(command);
                }
                driver.publish();
            }
        }
    }
    drop(driver.jobs);
    driver.runner.drain().await;
    tracing::info!("plugin stopped");
}

struct Driver {
    plugin: Arc<PluginState>,
    finder: Finder,
    arbiter: Arc<Arbiter>,
    runner: Runner,
    jobs: Jobs,
    reporter: Reporter,
    review_timer: ReviewTimer,
    /// Unset if this host serves none.
    webhooks: Option<WebhookWatch>,
    /// The revisions that have objects.
    serving: Vec<String>,
    is_suspended: bool,
    /// Programs by digest, and the spec's. They are held so that none has to be found again.
    programs: HashMap<String, Arc<Program>>,
    fetched_program: Option<Arc<Program>>,
    /// What the machine has been told, by revision.
    broken_watches: HashMap<String, Problem>,
    /// How many of those and of unserved namespaces there were at the last look.
    blind_spots: usize,
    census: Option<TakenCensus>,
    /// The candidate that the trial's metrics are about.
    measured: Option<String>,
}

struct TakenCensus {
    census: Census,
    /// It will do until then, and for as long after as no object changes.
    rests_until: Instant,
    heard_at: Option<std::time::Instant>,
}

struct ReviewTimer {
    reviewed_at: Instant,
    /// Nothing has happened since, and nothing is under way.
    is_quiet: bool,
}

impl ReviewTimer {
    async fn next_review(&self, arbiter: &Arbiter) {
        tokio::time::sleep_until(self.reviewed_at + REVIEW_PERIOD).await;
        if self.is_quiet {
            let latest = self.reviewed_at + HEALTH_PERIOD;
            let _ = tokio::time::timeout_at(latest, arbiter.updated.notified()).await;
        }
    }
}

impl Driver {
    fn new(
        environment: Environment,
        plugin: Arc<PluginState>,
        desired: &Desired,
        status: watch::Sender<PluginStatus>,
        commands: mpsc::UnboundedSender<Command>,
    ) -> Self {
        let machine = Machine::resume(&status.borrow(), Timestamp::now());
        (plugin.timers).resume(&status.borrow().timers, Timestamp::now());
        let arbiter = Arc::new(Arbiter::new(machine, commands, plugin.clone()));
        Self {
            runner: Runner::start(&environment.platform, &plugin, arbiter.clone()),
            reporter: Reporter::new(environment.cluster.clone(), plugin.clone(), status),
            webhooks: WebhookWatch::of(&environment, &plugin.name),
            finder: Finder::new(&environment, &plugin.name, desired),
            plugin,
            arbiter,
            jobs: Jobs::default(),
            review_timer: ReviewTimer {
                reviewed_at: Instant::now(),
                is_quiet: false,
            },
            serving: Vec::new(),
            is_suspended: false,
            programs: HashMap::new(),
            fetched_program: None,
            broken_watches: HashMap::new(),
            blind_spots: 0,
            census: None,
            measured: None,
        }
    }

    /// The controls apply at once, whatever becomes of the rest.
    fn edit(&mut self, desired: &Desired) {
        self.review_timer.is_quiet = false;
        self.census = None;
        self.reporter.begin(desired);
        self.plugin.uid.write().clone_from(&desired.uid);
        self.finder.folder = desired.folder.clone();
        let has_status = desired.uid.is_some();
        let applied =
            (desired.controls.as_ref()).map(|controls| self.apply_controls(controls, has_status));
        let has_grants = matches!(applied, Some(Ok(_)));
        let have_grants_changed = matches!(applied, Some(Ok(true)));
        let spec = applied.transpose().and_then(|_| self.spec_of(desired));
        let unfit = have_grants_changed.then(|| self.find_unfit());
        self.arbiter.feed(Input::Edited(Edit {
            spec: spec.map(Box::new).map_err(|error| error.problem()),
            is_suspended: self.is_suspended,
            has_grants,
            unfit,
        }));
        if have_grants_changed {
            let conversion = self.plugin.grants.read().spec.conversion.clone();
            let crds = Vec::from_iter(conversion.into_iter().flat_map(|rule| rule.crds));
            self.arbiter.feed(Input::MayConvert(&crds));
        }
    }

    /// Tells whether the grants have changed.
    fn apply_controls(&mut self, controls: &Controls, has_status: bool) -> Result<bool, Error> {
        self.is_suspended = controls.suspend;
        observe(&self.plugin, controls);
        grant(&self.plugin, controls, has_status)
    }

    fn follow_selection(&mut self) {
        self.plugin.apply_selection();
        self.census = None;
        self.check_watches();
        self.review_timer.is_quiet = false;
    }

    fn spec_of(&self, desired: &Desired) -> Result<Spec, Error> {
        if let Some(refusal) = &desired.refusal {
            return Err(refusal.clone().into());
        }
        let plugin = desired
            .plugin
            .as_ref()
            .map_err(|problem| Error::Spec(problem.clone()))?;
        let mut spec = spec_of(plugin, &desired.folder, desired.generation);
        if !self.finder.environment.holds {
            spec.policy.hold_after_deletes = None;
        }
        Ok(spec)
    }

    /// The revisions that need more than they are granted now.
    fn find_unfit(&self) -> Vec<String> {
        let mut unfit = Vec::new();
        for (revision, active) in self.controllers() {
            let Err(error) = active.check_grants() else {
                continue;
            };
            if self.serving.contains(&revision) {
                tracing::warn!(revision, %error, "plugin suspended");
            }
            self.arbiter.runnables.lock().remove(&revision);
            unfit.push(revision);
        }
        unfit
    }

    fn controllers(&self) -> Vec<(String, Arc<Active>)> {
        let revisions = Vec::from_iter(self.arbiter.runnables.lock().keys().cloned());
        let with_active =
            |revision: String| Some((revision.clone(), self.arbiter.active(&revision)?));
        revisions.into_iter().filter_map(with_active).collect()
    }

    fn serving_controllers(&self) -> Vec<Arc<Active>> {
        let serving = self.serving.iter();
        serving
            .filter_map(|name| self.arbiter.active(name))
            .collect()
    }

    fn execute(&mut self, command: Command) {
        self.review_timer.is_quiet = false;
        // Each change in who has which object comes with a command.
        self.census = None;
        let finder = self.finder.clone();
        match command {
            Command::Follow(Some(origin)) => self.jobs.follow(finder, origin),
            Command::Follow(None) => self.jobs.stop(&Job::Follow),
            Command::Prepare(pinned) => self.jobs.prepare(finder, self.plugin.clone(), pinned),
            Command::Release(revision) => {
                self.arbiter.runnables.lock().remove(&revision);
                self.broken_watches.remove(&revision);
                self.jobs.stop(&Job::Prepare(revision));
            }
            Command::Serve(revisions) => self.serve(revisions),
            Command::Pass => {
                self.plugin.applies.distrust();
                self.runner.pass();
            }
            Command::Keep(revisions) => {
                let is_kept = |digest: &str| revisions.iter().any(|kept| kept.digest() == digest);
                self.programs.retain(|digest, _| is_kept(digest));
                self.reporter.retain_copies(is_kept);
                self.jobs.keep(finder, revisions);
            }
            Command::Announce(news) => self.reporter.announce(news),
        }
    }

    fn serve(&mut self, revisions: Vec<String>) {
        let mut controllers = Vec::new();
        let mut renderer = None;
        for revision in &revisions {
            match self.arbiter.runnables.lock().get(revision).cloned() {
                Some(Runnable::Controller(active)) => controllers.push(active),
                Some(Runnable::Renderer(found)) => renderer = Some(found),
                None => {}
            }
        }
        self.runner.switch(controllers);
        let renderers = &self.finder.environment.renderers;
        renderers.set(&self.plugin.name, renderer);
        self.serving = revisions;
        self.reporter
            .set_running(self.arbiter.read(Machine::running));
    }

    fn take(&mut self, outcome: Outcome) {
        self.review_timer.is_quiet = false;
        match outcome {
            Outcome::Fetched(Ok(compiled)) => {
                self.fetched_program = Some(compiled.program);
                self.arbiter
                    .feed(Input::Fetched(Ok(compiled.module.into())));
            }
            Outcome::Fetched(Err(error)) => self.arbiter.feed(Input::Fetched(Err(error.problem()))),
            Outcome::Prepared(revision, result) => {
                match result.and_then(|prepared| self.check_world(prepared)) {
                    Ok(prepared) => self.admit(&revision, prepared),
                    Err(error) => self.arbiter.feed(Input::Health {
                        revision: &revision,
                        problem: Some(error.problem_under(self.plugin.ceiling.as_deref())),
                    }),
                }
            }
            Outcome::Upcoming(revision) => self.arbiter.feed(Input::Upcoming(revision)),
            Outcome::Converting(converter) => self.arbiter.feed(Input::Converting(converter)),
            Outcome::Kept(digest, result) => self.reporter.set_copy(digest, result),
        }
    }

    fn check_world(&self, prepared: Prepared) -> Result<Prepared, Error> {
        let runnables = self.arbiter.runnables.lock();
        let mut serving = self.serving.iter().filter_map(|name| runnables.get(name));
        let is_renderer = prepared.runnable.is_renderer();
        if serving.any(|other| other.is_renderer() != is_renderer) {
            let problem = "a Plugin cannot change between a controller and a renderer";
            return Err(LoadError::WrongWorld(problem.into()).into());
        }
        Ok(prepared)
    }

    fn admit(&mut self, revision: &str, prepared: Prepared) {
        self.jobs.stop(&Job::Prepare(revision.to_owned()));
        self.programs.insert(prepared.digest, prepared.program);
        self.broken_watches.remove(revision);
        self.census = None;
        self.reporter.expect_restart(revision);
        let has_objects = |active: &Arc<Active>| active.has_objects();
        let described = Described {
            version: prepared.version,
            is_renderer: prepared.runnable.is_renderer(),
            predecessor_has_objects: self.serving_controllers().iter().any(has_objects),
        };
        (self.arbiter.runnables.lock()).insert(revision.to_owned(), prepared.runnable);
        self.arbiter.feed(Input::Prepared {
            revision,
            described,
        });
    }

    fn tick(&mut self) {
        self.check_watches();
        self.reset_metrics_of_past_trial();
        let mut census = self.census();
        if let Some(webhooks) = &self.webhooks {
            census.webhooks = webhooks.weigh(&self.arbiter);
        }
        self.arbiter.feed(Input::Tick(census));
    }

    fn census(&mut self) -> Census {
        self.arbiter.survey_fallback();
        let now = Instant::now();
        let controllers = self.controllers().into_iter();
        let heard_at = controllers
            .filter_map(|(_, active)| active.heard_at())
            .max();
        if let Some(taken) = &self.census
            && (now < taken.rests_until || taken.heard_at == heard_at)
        {
            return taken.census.clone();
        }
        let census = self.arbiter.take_census();
        self.census = Some(TakenCensus {
            census: census.clone(),
            rests_until: now + now.elapsed() * CENSUS_REST,
            heard_at,
        });
        census
    }

    fn check_watches(&mut self) {
        let mut all_unserved = BTreeMap::new();
        for (revision, active) in self.controllers() {
            // What replaces it has watches of its own.
            if self.jobs.is_running(&Job::Prepare(revision.clone())) {
                continue;
            }
            let Health { problem, unserved } = active.review();
            if self.serving.contains(&revision) {
                all_unserved.extend(unserved);
            }
            let must_choose_again = problem
                .as_ref()
                .is_some_and(|error| active.must_choose_again(error));
            let ceiling = self.plugin.ceiling.as_deref();
            let problem = problem.map(|error| Error::NotReady(error).problem_under(ceiling));
            if problem.as_ref() == self.broken_watches.get(&revision) {
                continue;
            }
            self.arbiter.feed(Input::Health {
                revision: &revision,
                problem: problem.clone(),
            });
            if must_choose_again {
                self.arbiter.feed(Input::VersionGone {
                    revision: &revision,
                });
            }
            match problem {
                Some(problem) => self.broken_watches.insert(revision, problem),
                None => self.broken_watches.remove(&revision),
            };
        }
        // A cache that was freed cannot tell what was deleted meanwhile.
        let blind_spots = self.broken_watches.len() + all_unserved.len();
        if blind_spots < std::mem::replace(&mut self.blind_spots, blind_spots) {
            self.runner.pass();
        }
        self.reporter.set_unserved(all_unserved);
    }

    fn reset_metrics_of_past_trial(&mut self) {
        let candidate_of = |machine: &Machine| Some(machine.contenders()?.0.to_owned());
        let candidate = self.arbiter.read(candidate_of);
        if self.measured.is_some() && self.measured != candidate {
            self.plugin.meters.trial_objects.reset();
            self.plugin.meters.trial_reconciles.reset();
            self.census = None;
        }
        self.measured = candidate;
    }

    fn publish(&mut self) {
        let actives = self.serving_controllers();
        let mut failures = self.arbiter.failures.lock();
        failures.retain(|key| {
            let is_present = actives.iter().any(|active| active.has(key));
            is_present || (!actives.is_empty() && self.runner.awaits_absent(key))
        });
        self.reporter.set_failures(&failures);
        drop(failures);

        // A trial may yet bring back a timer that its candidate lacks.
        if !actives.is_empty() && !self.arbiter.is_trial_open() {
            self.plugin.timers.retain(|timer| {
                let queue = QueueId::Timer(timer.into());
                (actives.iter()).any(|active| active.reconciler(&queue).is_some())
            });
        }
        self.reporter.set_timers();
        self.reporter.set_throttled(self.runner.throttled());
        self.reporter.set_in_flight();
        if let Some(denial) = self.arbiter.denial.lock().take() {
            self.reporter.report_denial(denial);
        }
        if let Some(webhooks) = &self.webhooks {
            self.reporter
                .set_webhooks(webhooks.status(), webhooks.phase(actives.first()));
        }
        let is_loading = self.reporter.publish(&self.arbiter);
        if !is_loading {
            let renderers = &self.finder.environment.renderers;
            renderers.stop_expecting(&self.plugin.name);
        }
        let is_judging = self.arbiter.is_trial_open() && !self.serving.is_empty();
        self.review_timer = ReviewTimer {
            reviewed_at: Instant::now(),
            is_quiet: !is_loading && !is_judging,
        };
    }
}
