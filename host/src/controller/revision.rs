//! A module with its configuration, and what it says about itself.

use crate::capability::{CAPABILITIES, Dispatcher, Invocation};
use oarlock_api::Limits;
use oarlock_contract::describe::{Description, Trigger, Watch};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::group_of;
use oarlock_contract::selector::Selector;
use oarlock_policy::{Access, Policy, Rules};
use oarlock_sandbox::{self as sandbox, Allowance, Fault, Program, SchedulingGroup};
use oarlock_text::clip;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::sync::Arc;

const LARGEST_DESCRIPTION: usize = 128 << 10;
const MOST_WATCHES: usize = 32;
const MOST_PATHS: usize = 16;
const SHORTEST_RESYNC_MS: u64 = 1000;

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
}

/// A controller that has described itself.
pub struct Revision {
    pub guest: Guest,
    pub description: Description,
    pub needs: Arc<Rules>,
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
            config: Value::Object(config.clone()).to_string(),
        }
    }

    pub async fn describe<T: DeserializeOwned>(&self, limits: &Limits) -> Result<T, DescribeError> {
        let program = &self.program;
        let dispatcher = Dispatcher::live(Invocation::Describe);
        let arguments = (self.config.clone(),);
        let group = SchedulingGroup::default();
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
        let description: Description = guest.describe(limits).await?;
        let needs = CAPABILITIES
            .rules(description.needs.clone(), vec![])
            .map_err(|error| format!("needs.{error}"));
        let needs = Arc::new(needs.map_err(DescribeError::Description)?);
        validate(&description, &needs, guest.program.map.is_some())
            .map_err(DescribeError::Description)?;
        Ok(Self {
            guest,
            description,
            needs,
        })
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

fn validate(description: &Description, needs: &Arc<Rules>, has_map: bool) -> Result<(), String> {
    if description.watches.len() > MOST_WATCHES {
        return Err(format!("it has more than {MOST_WATCHES} watches"));
    }
    if description
        .resync_ms
        .is_some_and(|period| period < SHORTEST_RESYNC_MS)
    {
        return Err(format!("resyncMs must be at least {SHORTEST_RESYNC_MS}"));
    }
    if description.name.len().max(description.version.len()) > 128 {
        return Err("name and version must have at most 128 bytes".into());
    }
    let own = Policy {
        needs: needs.clone(),
        grants: needs.clone(),
        subject: None,
    };
    let check = |watch: &Watch| {
        selector(watch)?;
        own.permit(watch_access(watch))
            .map_err(|denial| denial.to_string())?;
        let paths = || watch.on_change_of.iter().chain(&watch.indexes);
        if paths().count() > MOST_PATHS || !paths().all(|path| path.starts_with('/')) {
            return Err(format!(
                "onChangeOf and indexes must be up to {MOST_PATHS} JSON pointers, such as \
                 /spec/nodeName"
            ));
        }
        match &watch.trigger {
            Some(Trigger::Map {}) if !has_map => {
                Err("its trigger is `map`, but the component does not export that".into())
            }
            Some(Trigger::Index { path }) if !description.primary.indexes.contains(path) => Err(
                format!("its trigger uses the index {path}, which the primary watch lacks"),
            ),
            _ => Ok(()),
        }
    };
    description.all_watches().try_for_each(|watch| {
        check(watch).map_err(|problem| format!("the watch of {}: {problem}", watch.plural))
    })
}
