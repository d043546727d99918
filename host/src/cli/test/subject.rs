//! What is tested: a project's module, and the Plugins of its plugin.yaml.

use crate::cli::build::own_index;
use crate::cli::module::{self, Described, Module};
use crate::controller::Guest;
use crate::dev::project::{Kind, Project};
use crate::rollout::fetch::Folder;
use crate::rollout::single_pass::Supply;
use anyhow::{Result, ensure};
use oarlock_api::{Plugin, documents};
use oarlock_sandbox::{self as sandbox, Program, Sandbox, World};
use serde_json::{Map, Value};
use std::sync::Arc;

pub type Config = Map<String, Value>;

pub struct Subject<'a> {
    pub project: &'a Project,
    pub sandbox: Arc<Sandbox>,
    module: Module,
    digest: String,
    program: Arc<Program>,
    /// Unset if the project has no plugin.yaml.
    own: Option<Plugin>,
    /// Such as the renderers that it calls.
    others: Vec<Plugin>,
}

impl<'a> Subject<'a> {
    pub async fn load(project: &'a Project, sandbox: Sandbox) -> Result<Self> {
        let mut own = None;
        let mut others = Vec::new();
        if project.document().exists() {
            others = documents::read_plugins(&project.document())?;
            for plugin in &mut others {
                // The user of each scenario has the roles that the account would have.
                plugin.spec.service_account = None;
            }
            own = Some(others.remove(own_index(project, &others)?));
        } else {
            eprintln!("There is no plugin.yaml, so the module is granted all that it needs.");
        }

        let module = module::in_file(&project.module()).await?;
        let program = module.compile(&sandbox).await?;
        ensure!(
            (program.world == World::Renderer) == (project.kind == Kind::Renderer),
            "{}.wasm is no {}, which oarlock.yaml says that it is",
            project.name,
            project.kind.name()
        );
        Ok(Self {
            project,
            sandbox: Arc::new(sandbox),
            digest: sandbox::digest(&module.wasm),
            module,
            program,
            own,
            others,
        })
    }

    /// That of plugin.yaml, with a merge patch.
    pub fn config(&self, patch: &Config) -> Config {
        let own = self.own.as_ref().map(|plugin| plugin.spec.config.clone());
        patched(own.unwrap_or_default(), patch)
    }

    /// The one for objects that name none, which the plugin should serve.
    pub fn namespace(&self) -> &str {
        let first = self
            .own
            .as_ref()
            .and_then(|own| own.spec.namespaces.first());
        first.map_or("default", String::as_str)
    }

    pub async fn describe(&self, config: &Config) -> Result<Described> {
        let guest = Guest::new(self.program.clone(), &self.digest, config);
        let limits = self.own.as_ref().map(|plugin| plugin.spec.limits);
        Ok(module::describe(guest, limits.unwrap_or_default()).await?)
    }

    /// The project's own Plugin, with this configuration.
    pub async fn plugin(&self, config: &Config) -> Result<(Plugin, Supply)> {
        let mut plugin = match &self.own {
            Some(plugin) => plugin.clone(),
            None => self.module.plugin_for(&self.describe(config).await?)?,
        };
        plugin.spec.config = config.clone();
        Ok((plugin, Supply::Bytes(self.module.wasm.clone())))
    }

    /// All of them. Its own is the last, and has this configuration.
    pub async fn plugins(&self, config: &Config) -> Result<Vec<(Plugin, Supply)>> {
        let source = || Supply::Source(Folder::Beside(self.project.folder.clone()));
        let others = self.others.iter().map(|plugin| (plugin.clone(), source()));
        let own = self.plugin(config).await?;
        Ok(others.chain([own]).collect())
    }
}

pub fn patched(config: Config, patch: &Config) -> Config {
    let mut config = Value::Object(config);
    json_patch::merge(&mut config, &patch.clone().into());
    match config {
        Value::Object(config) => config,
        _ => Config::new(),
    }
}
