//! From a module's source to a revision that is ready to be switched to.

use super::environment::Environment;
use super::error::Error;
use super::fetch::{Folder, Follower};
use super::renderer::Renderer;
use crate::controller::{Guest, Revision};
use oarlock_api::{Limits, Module, Pinned, PluginSpec};
use oarlock_sandbox::{Program, World};
use serde_json::{Map, Value};
use std::sync::Arc;

/// A module that has been verified and compiled, and has described itself under its configuration.
#[derive(Clone)]
pub struct Candidate {
    pub pinned: Pinned,
    pub role: Role,
}

#[derive(Clone)]
pub enum Role {
    Controller(Arc<Revision>),
    Renderer(Arc<Renderer>),
}

/// A module that has been verified and compiled.
#[derive(Clone)]
struct Compiled {
    program: Arc<Program>,
    /// Its source, pinned by digest.
    module: Module,
}

impl Candidate {
    /// The name of the revision.
    pub fn id(&self) -> &str {
        &self.pinned.revision
    }

    /// Loads a revision that ran before. If it is still compiled, its source is not needed.
    pub async fn restore(
        environment: &Environment,
        pinned: &Pinned,
        folder: &Folder,
        limits: Limits,
    ) -> Result<Self, Error> {
        let Environment {
            cluster,
            platform,
            sources,
            ..
        } = environment;
        let module = pinned.module.clone();
        sources.check_signature_policy(&module)?;
        let digest = module.sha256.as_deref().unwrap_or_default();
        let program = match platform.sandbox.load_compiled(digest).await {
            Some(program) => program,
            None => {
                let fetched = sources.fetch(cluster, &module, folder).await?;
                platform.sandbox.load(fetched.wasm, &fetched.digest).await?
            }
        };
        Self::describe(Compiled { program, module }, &pinned.config, limits).await
    }

    async fn describe(
        compiled: Compiled,
        config: &Map<String, Value>,
        limits: Limits,
    ) -> Result<Self, Error> {
        let Compiled { program, module } = compiled;
        let digest = module.sha256.as_deref().unwrap_or_default();
        let guest = Guest::new(program, digest, config);
        let revision = guest.id.clone();
        let role = match guest.program.world {
            World::Controller => {
                let controller = Revision::describe(guest, &limits).await?;
                Role::Controller(controller.into())
            }
            World::Renderer => {
                let renderer = Renderer::describe(guest, limits).await?;
                Role::Renderer(renderer.into())
            }
        };
        let version = match &role {
            Role::Controller(controller) => controller.description.version.clone(),
            Role::Renderer(renderer) => renderer.description.version.clone(),
        };
        let pinned = Pinned {
            revision,
            version,
            module,
            config: config.clone(),
        };
        Ok(Self { pinned, role })
    }
}

/// Loads the spec's revision, and repeats only the steps that a change outdates. So a tag is not
/// resolved again, and the registry is not needed, when only the grants or the configuration
/// change.
#[derive(Default)]
pub struct Loader {
    source: Option<FollowedSource>,
    compiled: Option<Compiled>,
    /// With the limits under which it described itself.
    candidate: Option<(Candidate, Limits)>,
}

struct FollowedSource {
    module: Module,
    folder: Folder,
    follower: Follower,
}

impl Loader {
    pub async fn load(
        &mut self,
        environment: &Environment,
        spec: &PluginSpec,
        folder: &Folder,
    ) -> Result<Candidate, Error> {
        self.follow(environment, &spec.module, folder).await;
        let compiled = self.compile(environment, &spec.module, folder).await?;
        if let Some((candidate, limits)) = &self.candidate
            && candidate.pinned.config == spec.config
            && *limits == spec.limits
        {
            return Ok(candidate.clone());
        }
        let candidate = Candidate::describe(compiled, &spec.config, spec.limits).await?;
        self.candidate = Some((candidate.clone(), spec.limits));
        Ok(candidate)
    }

    /// Makes the next load fetch again.
    pub fn forget(&mut self) {
        self.compiled = None;
        self.candidate = None;
    }

    /// Resolves when the source has another module.
    pub async fn outdated(&mut self, environment: &Environment) {
        match &mut self.source {
            Some(source) => source.follower.changed(&environment.cluster).await,
            None => std::future::pending().await,
        }
        self.forget();
    }

    /// Starts afresh if this is another source than last time.
    async fn follow(&mut self, environment: &Environment, module: &Module, folder: &Folder) {
        if let Some(source) = &self.source
            && source.module == *module
            && source.folder == *folder
        {
            return;
        }
        let namespace = &environment.sources.namespace;
        let follower = Follower::start(&environment.cluster, namespace, module, folder).await;
        self.source = Some(FollowedSource {
            module: module.clone(),
            folder: folder.clone(),
            follower,
        });
        self.forget();
    }

    /// Fetches and compiles the module, unless that has been done.
    async fn compile(
        &mut self,
        environment: &Environment,
        module: &Module,
        folder: &Folder,
    ) -> Result<Compiled, Error> {
        if let Some(compiled) = &self.compiled {
            return Ok(compiled.clone());
        }
        let Environment {
            cluster,
            platform,
            sources,
            ..
        } = environment;
        let fetched = sources.fetch(cluster, module, folder).await?;
        if let Some(source) = &mut self.source
            && let Some(manifest) = fetched.manifest
        {
            source.follower.pulled(manifest);
        }
        let compiled = Compiled {
            program: platform.sandbox.load(fetched.wasm, &fetched.digest).await?,
            module: fetched.pinned,
        };
        self.compiled = Some(compiled.clone());
        Ok(compiled)
    }
}
