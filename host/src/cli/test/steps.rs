//! Plays one scenario of a controller.

use super::Args;
use super::subject::{Config, Subject, patched};
use crate::cli::error;
use crate::crds;
use crate::dev::scenario::answers::Answers;
use crate::dev::scenario::checks::Checks;
use crate::dev::scenario::format::{ControllerScenario, Expectation, Step};
use crate::dev::scenario::host::Host;
use crate::dev::scenario::manifest::{Manifest, Reference};
use crate::dev::scenario::objects::Objects;
use crate::plugin::Mishap;
use anyhow::{Result, anyhow};
use oarlock_api::Span;
use std::time::{Duration, Instant};
use tokio::time::{sleep, sleep_until, timeout};

/// A requeue or retry that is due this soon counts as work left to do. Without a bound, a plugin
/// that polls would never be idle.
const SOON: Duration = Duration::from_secs(1);

pub struct Play<'a> {
    pub subject: &'a Subject<'a>,
    pub args: &'a Args,
    pub objects: Objects<'a>,
    pub host: Host,
    pub config: Config,
    /// How far it has come.
    pub place: String,
}

impl Play<'_> {
    /// Gives the problems of the first step that has any.
    pub async fn run(&mut self, scenario: &ControllerScenario) -> Result<Vec<String>> {
        self.give(&scenario.given.loaded).await?;
        // Taken now, or the plugin could change a given object unnoticed as it starts.
        let opening = scenario.steps.first().filter(|step| !step.has_action());
        let mut opening_checks = self.checks_of(opening).await?;

        self.place = "starting the plugin".into();
        let plugins = self.subject.plugins(&self.config).await?;
        self.host.run(plugins, &self.objects).await?;
        if opening.is_none() {
            self.settle(self.limit_of(&scenario.steps[0])).await?;
        }

        for (number, step) in (1..).zip(&scenario.steps) {
            self.place = match &step.name {
                Some(name) => format!("step {number}, {name}"),
                None => format!("step {number}"),
            };
            let checks = match opening_checks.take() {
                Some(checks) => Some(checks),
                None => self.checks_of(Some(step)).await?,
            };
            let problems = self.write(step).await?;
            if !problems.is_empty() {
                return Ok(problems);
            }
            self.act(step).await;
            let limit = self.limit_of(step);
            let Some(checks) = checks else {
                self.settle(limit).await?;
                continue;
            };
            let problems = self.await_expectation(&checks, limit).await?;
            if !problems.is_empty() {
                return Ok(problems);
            }
        }
        Ok(Vec::new())
    }

    /// No admission hook sees these objects, but they may need converting.
    async fn give(&mut self, given: &[Manifest]) -> Result<()> {
        let is_crd = |manifest: &&Manifest| manifest.reference.kind == crds::KIND;
        let (definitions, others): (Vec<_>, Vec<_>) = given.iter().partition(is_crd);
        self.place = "given".into();
        self.objects
            .ensure_namespace(self.objects.namespace)
            .await?;
        for manifest in definitions {
            self.objects.apply(manifest).await?;
        }

        self.place = "starting the plugin".into();
        let plugins = self.subject.plugins(&self.config).await?;
        self.host.convert(plugins, &self.objects).await?;

        self.place = "given".into();
        for manifest in others {
            self.objects.apply(manifest).await?;
        }
        Ok(())
    }

    fn limit_of(&self, step: &Step) -> Span {
        step.timeout.unwrap_or(self.args.timeout)
    }

    async fn checks_of<'s>(&self, step: Option<&'s Step>) -> Result<Option<Checks<'s>>> {
        let Some(expected) = step.and_then(|step| step.expect.as_ref()) else {
            return Ok(None);
        };
        let checks = Checks::begin(&self.objects, expected, self.args.show_secrets).await?;
        Ok(Some(checks))
    }

    /// Gives the refusals and warnings that were expected, and did not come.
    async fn write(&self, step: &Step) -> Result<Vec<String>> {
        let nothing = Expectation::default();
        let expected = step.expect.as_ref().unwrap_or(&nothing);
        let mut answers = Answers::new(expected, self.args.show_secrets);
        let objects = &self.objects;
        let mut note =
            |written: &Reference, result| answers.note(written, result, objects.take_remarks());
        // What is there is of no step.
        objects.take_remarks();
        for manifest in &step.apply.loaded {
            note(&manifest.reference, objects.apply(manifest).await)?;
        }
        for manifest in &step.patch.loaded {
            note(&manifest.reference, objects.patch(manifest).await)?;
        }
        for reference in &step.delete {
            note(reference, objects.delete(reference).await)?;
        }
        Ok(answers.problems())
    }

    /// The actions that are no writes.
    async fn act(&mut self, step: &Step) {
        if let Some(patch) = &step.config {
            // A step may expect that the plugin refuses it.
            if let Err(cause) = self.configure(patched(self.config.clone(), patch)).await {
                let refusal = Mishap::Failed(error::causes(&cause));
                self.host.witness.lock().note(refusal);
            }
        }
        if let Some(Span(time)) = step.wait {
            sleep(time).await;
        }
    }

    async fn configure(&mut self, config: Config) -> Result<()> {
        let plugin = self.subject.plugin(&config).await?;
        self.host.run(vec![plugin], &self.objects).await?;
        self.config = config;
        Ok(())
    }

    /// Looks only while the plugin is idle. It goes on looking for as long as a retry, a requeue or
    /// a timer within the limit may yet change the answer.
    async fn await_expectation(&self, checks: &Checks<'_>, limit: Span) -> Result<Vec<String>> {
        let began = Instant::now();
        let expected: &Expectation = checks.expected;
        let mut next_due = self.settle(limit).await?;
        loop {
            let differences = checks.problems(&self.objects).await?;
            let mut verdict = self.host.witness.lock().judge(expected);
            verdict.problems.extend(differences);
            if verdict.problems.is_empty() {
                self.host.witness.lock().accept(expected);
                return Ok(Vec::new());
            }
            let is_in_time = |due: &Instant| due.saturating_duration_since(began) <= limit.0;
            let Some(due) = next_due.filter(|due| !verdict.is_final && is_in_time(due)) else {
                return Ok(verdict.problems);
            };
            sleep_until(due.into()).await;
            next_due = self.idle(limit).await?;
        }
    }

    /// Waits until the plugin is idle, and has done what was then due soon. Gives the time at which
    /// more is.
    async fn settle(&self, limit: Span) -> Result<Option<Instant>> {
        let mut next_due = self.idle(limit).await?;
        self.host.witness.lock().count_retries_anew();
        let horizon = Instant::now() + SOON;
        while let Some(due) = next_due.filter(|due| *due <= horizon) {
            sleep_until(due.into()).await;
            next_due = self.idle(limit).await?;
        }
        Ok(next_due)
    }

    async fn idle(&self, limit: Span) -> Result<Option<Instant>> {
        timeout(limit.0, self.host.idle()).await.map_err(|_| {
            let latest = self.host.witness.lock().latest.clone();
            anyhow!(
                "the plugin is still busy after {limit}: a call is slow, or each reconcile causes \
                 another by writing something new. The latest to end was {latest:?}"
            )
        })?
    }
}
