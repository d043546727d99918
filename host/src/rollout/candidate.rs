//! From a module's source to a revision that is ready to be switched to.

use super::fetch::{Folder, Follower};
use super::{Environment, Error, Renderer};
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

impl Candidate {
    pub fn id(&self) -> &str {
        &self.pinned.revision
    }

    /// `module` is pinned by digest.
    async fn describe(
        program: Arc<Program>,
        module: &Module,
        config: &Map<String, Value>,
        limits: Limits,
    ) -> Result<Self, Error> {
        let guest = Guest::new(
            program,
            module.sha256.as_deref().unwrap_or_default(),
            config,
        );
        let revision = guest.id.clone();
        let (version, role) = match guest.program.world {
            World::Controller => {
                let controller = Revision::describe(guest, &limits).await?;
                (
                    controller.description.version.clone(),
                    Role::Controller(controller.into()),
                )
            }
            World::Renderer => {
                let renderer = Renderer::describe(guest, limits).await?;
                (
                    renderer.description.version.clone(),
                    Role::Renderer(renderer.into()),
                )
            }
        };
        Ok(Self {
            pinned: Pinned {
                revision,
                version,
                module: module.clone(),
                config: config.clone(),
            },
            role,
        })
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
        sources.admit(&pinned.module)?;
        let program = match platform
            .sandbox
            .load_compiled(pinned.module.sha256.as_deref().unwrap_or_default())
            .await
        {
            Some(program) => program,
            None => {
                let fetched = sources.fetch(cluster, &pinned.module, folder).await?;
                platform.sandbox.load(fetched.wasm, &fetched.digest).await?
            }
        };
        Self::describe(program, &pinned.module, &pinned.config, limits).await
    }
}

/// Loads the spec's revision, and repeats only the steps that a change outdates. So a tag is not resolved again, and
/// the registry is not needed, when only the grants or the configuration change.
#[derive(Default)]
pub struct Loader {
    source: Option<(Module, Folder, Follower)>,
    /// With its source, pinned by digest.
    program: Option<(Arc<Program>, Module)>,
    candidate: Option<(Candidate, Limits)>,
}

impl Loader {
    pub async fn load(
        &mut self,
        environment: &Environment,
        spec: &PluginSpec,
        folder: &Folder,
    ) -> Result<Candidate, Error> {
        let Environment {
            cluster,
            platform,
            sources,
            ..
        } = environment;
        if !self
            .source
            .as_ref()
            .is_some_and(|(module, from, _)| *module == spec.module && from == folder)
        {
            let follower = Follower::start(sources, cluster, &spec.module, folder).await;
            *self = Self {
                source: Some((spec.module.clone(), folder.clone(), follower)),
                ..Self::default()
            };
        }
        let (program, module) = match &self.program {
            Some(loaded) => loaded,
            None => {
                let fetched = sources.fetch(cluster, &spec.module, folder).await?;
                if let (Some((.., follower)), Some(manifest)) = (&mut self.source, fetched.manifest)
                {
                    follower.pulled(manifest);
                }
                self.program.insert((
                    platform.sandbox.load(fetched.wasm, &fetched.digest).await?,
                    fetched.pinned,
                ))
            }
        };
        match &self.candidate {
            Some((candidate, limits))
                if candidate.pinned.config == spec.config && *limits == spec.limits =>
            {
                Ok(candidate.clone())
            }
            _ => {
                let candidate =
                    Candidate::describe(program.clone(), module, &spec.config, spec.limits).await?;
                Ok(self.candidate.insert((candidate, spec.limits)).0.clone())
            }
        }
    }

    /// Makes the next load fetch again.
    pub fn forget(&mut self) {
        (self.program, self.candidate) = (None, None);
    }

    /// Resolves when the source has another module.
    pub async fn outdated(&mut self, environment: &Environment) {
        match &mut self.source {
            Some((.., follower)) => follower.changed(&environment.cluster).await,
            None => std::future::pending().await,
        }
        self.forget();
    }
}
