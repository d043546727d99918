//! A controller's scenario, as its file gives it.

use super::manifest::{Manifests, Reference, Wanted};
use super::suite::Scenario;
use anyhow::{Context, Result, ensure};
use oarlock_api::Span;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use std::path::Path;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ControllerScenario {
    name: Option<String>,
    /// A merge patch for the Plugin's configuration.
    #[serde(default)]
    pub config: Map<String, Value>,
    /// These exist before the plugin starts.
    #[serde(default)]
    pub given: Manifests,
    #[serde(default)]
    pub steps: Vec<Step>,
}

/// At most one action, and what is expected once the plugin is idle.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: Option<String>,
    #[serde(default)]
    pub apply: Manifests,
    #[serde(default)]
    pub patch: Manifests,
    #[serde(default)]
    pub delete: Vec<Reference>,
    #[serde(default, deserialize_with = "not_null")]
    pub config: Option<Map<String, Value>>,
    pub wait: Option<Span>,
    pub timeout: Option<Span>,
    #[serde(default, deserialize_with = "not_null")]
    pub expect: Option<Expectation>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Expectation {
    pub objects: Vec<Wanted>,
    pub absent: Vec<Reference>,
    pub unchanged: Vec<Reference>,
    pub events: Vec<WantedEvent>,
    pub no_events: Vec<WantedEvent>,
    /// Parts of the texts of errors and traps.
    pub errors: Vec<String>,
    /// Parts of the texts of denials.
    pub denials: Vec<String>,
    /// Parts of the messages with which the API server refuses the step's writes.
    pub refusals: Vec<String>,
    /// Parts of its warnings about those.
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WantedEvent {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<EventType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// A part of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The name of the object that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum EventType {
    Normal,
    Warning,
}

/// A key with nothing under it is most often a slip of indentation.
pub fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl Scenario for ControllerScenario {
    fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn complete(&mut self, folder: &Path) -> Result<()> {
        self.given.load("given", folder)?;
        for (index, step) in self.steps.iter_mut().enumerate() {
            step.complete(folder)
                .with_context(|| format!("steps[{index}]"))?;
        }
        ensure!(
            self.steps.last().is_some_and(|step| step.expect.is_some()),
            "it needs `steps`, of which the last has an `expect`"
        );
        Ok(())
    }
}

impl Step {
    pub fn has_action(&self) -> bool {
        self.actions() > 0
    }

    fn actions(&self) -> usize {
        let present = [
            !self.apply.loaded.is_empty(),
            !self.patch.loaded.is_empty(),
            !self.delete.is_empty(),
            self.config.is_some(),
            self.wait.is_some(),
        ];
        present.into_iter().filter(|is_present| *is_present).count()
    }

    fn complete(&mut self, folder: &Path) -> Result<()> {
        self.apply.load("apply", folder)?;
        self.patch.load("patch", folder)?;
        ensure!(
            self.actions() <= 1,
            "a step has only one of apply, patch, delete, config and wait: make it several"
        );
        ensure!(
            self.has_action() || self.expect.is_some(),
            "it neither does nor expects anything"
        );
        let writes = self.has_action() && self.config.is_none() && self.wait.is_none();
        ensure!(
            writes || !self.expect.iter().any(Expectation::is_about_writes),
            "`refusals` and `warnings` are about the step's own writes: give it an apply, a patch \
             or a delete"
        );
        self.expect.iter().try_for_each(Expectation::check)
    }
}

impl WantedEvent {
    fn fits_any(&self) -> bool {
        let texts = [&self.reason, &self.message, &self.object];
        self.r#type.is_none() && texts.into_iter().flatten().all(|text| text.is_empty())
    }
}

impl Expectation {
    fn is_about_writes(&self) -> bool {
        !self.refusals.is_empty() || !self.warnings.is_empty()
    }

    fn check(&self) -> Result<()> {
        let counts = [
            self.objects.len(),
            self.absent.len(),
            self.unchanged.len(),
            self.events.len(),
            self.no_events.len(),
            self.errors.len(),
            self.denials.len(),
            self.refusals.len(),
            self.warnings.len(),
        ];
        ensure!(
            counts.iter().any(|count| *count > 0),
            "`expect` is empty: give it objects, absent, unchanged, events, noEvents, errors, \
             denials, refusals or warnings"
        );
        let lists = [&self.errors, &self.denials, &self.refusals, &self.warnings];
        let mut texts = lists.into_iter().flatten();
        ensure!(
            texts.all(|text| !text.trim().is_empty()),
            "an empty text would fit any error, denial, refusal or warning: give a part of the one \
             that is meant"
        );
        ensure!(
            !self.events.iter().any(WantedEvent::fits_any),
            "an empty entry of `events` would fit any Event: give its reason"
        );
        Ok(())
    }
}
