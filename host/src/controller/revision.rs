//! A module with its configuration, and what it says about itself.

use super::validate::validate;
use crate::capability::{CAPABILITIES, Dispatcher, Invocation};
use crate::plugin::QueueId;
use oarlock_api::Limits;
use oarlock_contract::describe::{Controller, Description, Watch};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::group_of;
use oarlock_contract::selector::Selector;
use oarlock_policy::{Access, Rules};
use oarlock_sandbox::{self as sandbox, Allowance, Core, Fault, Program, SchedulingGroup};
use oarlock_text::clip;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::sync::Arc;

const LARGEST_DESCRIPTION: usize = 128 << 10;

#[derive(Debug, thiserror::Error)]
pub enum DescribeError {
    #[error("describe failed: {0}")]
    Fault(#[from] Fault),
    #[error("the plugin refuses its configuration: {0}")]
    Config(String),
    #[error("the plugin's description is invalid: {0}")]
    Description(String),
}

/// A module with its configuration, of either world.
pub struct Guest {
    /// Names the revision, in logs and status.
    pub id: String,
    pub digest: String,
    pub program: Arc<Program>,
    pub config: String,
    /// Set for a tenant's, whose calls of every kind share one.
    pub shared_core: Option<Core>,
}

/// A module of controllers and timers that has described itself.
pub struct Revision {
    pub guest: Guest,
    pub description: Description,
    pub needs: Arc<Rules>,
    pub(super) controllers: Vec<Arc<Declared>>,
}

/// One controller of a description.
pub(super) struct Declared {
    pub queue: QueueId,
    pub controller: Controller,
    /// The place of its primary watch among all of the description's. Its others follow.
    pub first_watch: usize,
}

pub fn allowance(limits: &Limits) -> Allowance {
    Allowance {
        memory: limits.memory.0,
        cpu_time: limits.cpu_time.0,
        timeout: limits.timeout.0,
        host_calls: limits.host_calls.get(),
    }
}

/// The name of a revision that has the default limits.
pub fn revision_name(digest: &str, config: &Map<String, Value>) -> String {
    let config = Value::Object(config.clone()).to_string();
    let config_digest = sandbox::digest(config.as_bytes());
    format!("{}-{}", clip(digest, 12), clip(&config_digest, 8))
}

impl Guest {
    pub fn new(program: Arc<Program>, digest: &str, config: &Map<String, Value>) -> Self {
        Self {
            id: revision_name(digest, config),
            digest: digest.into(),
            program,
            shared_core: None,
            config: Value::Object(config.clone()).to_string(),
        }
    }

    pub async fn describe<T: DeserializeOwned>(&self, limits: &Limits) -> Result<T, DescribeError> {
        let program = &self.program;
        let dispatcher = Dispatcher::live(Invocation::Describe);
        let arguments = (self.config.clone(),);
        let group = SchedulingGroup::default().sharing(self.shared_core.clone());
        let reply = program
            .invoke(
                program.describe,
                arguments,
                dispatcher,
                allowance(limits),
                &group,
            )
            .await?;
        let json = reply.map_err(|message| DescribeError::Config(clip(&message, 2048).into()))?;
        if json.len() > LARGEST_DESCRIPTION {
            return Err(DescribeError::Description(format!(
                "it is larger than {} KiB",
                LARGEST_DESCRIPTION >> 10
            )));
        }
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&json))
            .map_err(|error| DescribeError::Description(clip(&error.to_string(), 2048).into()))
    }
}

impl Revision {
    pub async fn describe(guest: Guest, limits: &Limits) -> Result<Self, DescribeError> {
        let mut description: Description = guest.describe(limits).await?;
        description.expand();
        let needs = CAPABILITIES
            .rules(description.needs.clone(), vec![])
            .map_err(|error| format!("needs.{error}"));
        let needs = Arc::new(needs.map_err(DescribeError::Description)?);
        validate(&description, &needs, &guest.program).map_err(DescribeError::Description)?;
        Ok(Self {
            guest,
            controllers: declare(&description),
            description,
            needs,
        })
    }

    pub(super) fn has_queue(&self, queue: &QueueId) -> bool {
        let mut timers = self.description.timers.iter();
        timers.any(|timer| Some(&*timer.name) == queue.timer())
            || self.controllers.iter().any(|other| other.queue == *queue)
    }

    /// Whether the watch at this place in the description is a controller's primary one.
    pub(super) fn is_primary(&self, place: usize) -> bool {
        let mut controllers = self.controllers.iter();
        controllers.any(|declared| declared.first_watch == place)
    }

    /// Whether the watch at this place in the description has a filter that is a guard.
    pub(super) fn has_strict_filter(&self, place: usize) -> bool {
        let mut strict = (self.controllers.iter()).filter(|each| each.controller.strict_filter);
        strict.any(|declared| {
            let mut watches = declared.controller.all_watches().enumerate();
            watches.any(|(own, watch)| declared.first_watch + own == place && watch.filter)
        })
    }

    /// Whether a finalizer of the plugin is this controller's, alone or with others.
    pub(super) fn looks_after(&self, declared: &Declared, finalizer: &str) -> bool {
        let lists = |declared: &Declared| {
            let mut listed = declared.controller.finalizers.iter();
            listed.any(|listed| listed == finalizer)
        };
        lists(declared) || !self.controllers.iter().any(|other| lists(other))
    }
}

pub(super) fn watch_access(watch: &Watch) -> Access<'_> {
    Access {
        namespace: watch.namespace.as_deref(),
        ..Access::new(group_of(&watch.api_version), &watch.plural, Verb::Watch)
    }
}

pub(super) fn selector(watch: &Watch) -> Result<Selector, String> {
    watch
        .label_selector
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(|error| format!("labelSelector: {error}"))
}

/// Pairs each controller with its place among the watches.
fn declare(description: &Description) -> Vec<Arc<Declared>> {
    let mut first_watch = match description.has_primary() {
        true => 0,
        false => description.watches.len(),
    };
    let mut all = Vec::new();
    for mut controller in description.all_controllers() {
        controller.deletions |= controller.any_key;
        let watches = controller.all_watches().count();
        all.push(Arc::new(Declared {
            queue: QueueId::Controller(controller.name.as_str().into()),
            controller,
            first_watch,
        }));
        first_watch += watches;
    }
    all
}
