//! The modules that commands take: from a file, from a registry, or from a Plugin in the cluster.

pub mod argument;
mod finder;
mod live;
mod registry;
mod tenant;

pub use argument::Argument;
pub use finder::{Finder, FinderOptions, in_file};
pub use live::Live;
pub use registry::RegistryOptions;

use super::load;
use crate::controller::{DescribeError, Guest, Revision};
use crate::crds::{self, Crd};
use crate::rollout::{self, Renderer};
use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use oarlock_api::{self as api, Limits, Plugin, documents};
use oarlock_contract::describe::Description;
use oarlock_contract::grants::Grants;
use oarlock_contract::webhook::FailurePolicy;
use oarlock_sandbox::{self as sandbox, LoadError, Program, Sandbox, World};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub struct Module {
    pub argument: Argument,
    pub wasm: Bytes,
    /// How a Plugin names it.
    pub source: api::Module,
    /// The digest of its manifest, if it was pulled by a reference on the command line.
    pub manifest: Option<String>,
    /// Unset if neither a flag nor a Plugin gives one.
    pub config: Option<Map<String, Value>>,
    /// The Plugin in the cluster that runs it.
    pub plugin: Option<Plugin>,
}

/// A module that has described itself.
pub enum Described {
    Controller(Box<Description>),
    Renderer(Box<Renderer>),
}

impl Module {
    fn new(argument: &Argument, wasm: Bytes, source: api::Module) -> Self {
        Self {
            argument: argument.clone(),
            wasm,
            source,
            manifest: None,
            config: None,
            plugin: None,
        }
    }

    /// Refuses what is plainly no component, without compiling it.
    pub fn check(&self) -> Result<()> {
        let argument = &self.argument;
        let is_document = matches!(argument, Argument::File(path) if documents::is_document(path));
        match sandbox::check_component(&self.wasm) {
            Err(LoadError::NotWasm) if is_document => {
                bail!("{argument} is a document, not a module: give the .wasm file")
            }
            result => result.with_context(|| argument.to_string()),
        }
    }

    pub async fn compile(&self, sandbox: &Sandbox) -> Result<Arc<Program>> {
        self.check()?;
        let digest = sandbox::digest(&self.wasm);
        let program = load::program(sandbox, self.wasm.clone(), &digest).await;
        program.with_context(|| self.argument.to_string())
    }

    pub async fn describe(&self, program: Arc<Program>) -> Result<Described> {
        let config = self.config.clone().unwrap_or_default();
        let guest = Guest::new(program, &sandbox::digest(&self.wasm), &config);
        let limits = self.plugin.as_ref().map(|plugin| plugin.spec.limits);
        match describe(guest, limits.unwrap_or_default()).await {
            Ok(described) => Ok(described),
            Err(error @ rollout::Error::Describe(DescribeError::Config(_)))
                if self.config.is_none() =>
            {
                Err(anyhow!("{error}; it was given none, so pass --config FILE"))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub async fn crds(&self, sandbox: &Sandbox) -> Result<Vec<Crd>> {
        self.check()?;
        let crds = crds::of_module(&self.wasm, sandbox).await;
        crds.with_context(|| self.argument.to_string())
    }

    /// A Plugin for the module that grants exactly what it needs, and is otherwise as any live one.
    pub fn plugin_for(&self, described: &Described) -> Result<Plugin> {
        let mut plugin = match &self.plugin {
            Some(live) => live.clone(),
            None => Plugin {
                name: object_name(described.name()),
                namespace: None,
                labels: BTreeMap::new(),
                annotations: BTreeMap::new(),
                spec: api::PluginSpec {
                    limits: described.suggested_limits(),
                    ..serde_json::from_value(json!({"module": self.source}))?
                },
            },
        };
        plugin.spec.module = self.source.clone();
        plugin.spec.config = self.config.clone().unwrap_or_default();
        plugin.spec.grants = as_grants(&described.needs())?;
        // These are the administrator's to choose, so the document shows them.
        for rule in &mut plugin.spec.grants.admission {
            rule.failure_policy.get_or_insert(FailurePolicy::Fail);
            rule.timeout_seconds
                .get_or_insert(oarlock_policy::webhook::DEFAULT_TIMEOUT_SECONDS);
        }
        Ok(plugin)
    }
}

impl Described {
    fn name(&self) -> &str {
        match self {
            Self::Controller(description) => &description.name,
            Self::Renderer(renderer) => &renderer.description.name,
        }
    }

    fn suggested_limits(&self) -> Limits {
        let mut limits = Limits::default();
        if let Self::Controller(description) = self
            && let Some(milliseconds) = description.suggested_cpu_time_ms
        {
            let suggested = Duration::from_millis(milliseconds);
            limits.cpu_time.0 = suggested.clamp(limits.cpu_time.0, limits.timeout.0);
        }
        limits
    }

    pub fn converts(&self, crd: &str) -> bool {
        match self {
            Self::Controller(description) => {
                description.conversions.iter().any(|each| each.crd() == crd)
            }
            Self::Renderer(_) => false,
        }
    }

    pub fn needs(&self) -> Grants {
        match self {
            Self::Controller(description) => description.needs.clone(),
            Self::Renderer(_) => Grants::default(),
        }
    }
}

pub async fn describe(guest: Guest, limits: Limits) -> Result<Described, rollout::Error> {
    Ok(match guest.program.world {
        World::Controller => {
            let revision = Revision::describe(guest, &limits).await?;
            Described::Controller(revision.description.into())
        }
        World::Renderer => Described::Renderer(Renderer::describe(guest, limits).await?.into()),
    })
}

fn object_name(name: &str) -> String {
    let name = name
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    name.trim_matches('-').to_owned()
}

/// Only a need can be optional. This goes through JSON so that it holds for every capability.
fn as_grants(needs: &Grants) -> serde_json::Result<Grants> {
    let mut lists: BTreeMap<String, Vec<Map<String, Value>>> =
        serde_json::from_value(json!(needs))?;
    for rule in lists.values_mut().flatten() {
        rule.remove("optional");
        let nested = rule.get_mut("kube").and_then(Value::as_array_mut);
        for rule in nested
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut)
        {
            rule.remove("optional");
        }
    }
    serde_json::from_value(json!(lists))
}
