//! Makes a pinned revision ready to run: finds its module, has it describe itself, checks its
//! grants, and fills its watches.

use super::backoff::{self, Backoff};
use super::environment::Environment;
use super::error::Error;
use super::fetch;
use super::finder::Finder;
use super::jobs::Outcome;
use super::renderer::Renderer;
use super::source::compile;
use crate::controller::{Active, Guest, Revision, check_grants};
use crate::plugin::PluginState;
use crate::webhook::Obstacle;
use oarlock_api::{Converter, Pinned};
use oarlock_sandbox::{Program, World};
use std::sync::Arc;
use std::time::Duration;

/// A source that takes longer counts as down until it answers, so that another revision can serve.
const PATIENCE: Duration = Duration::from_secs(3);

/// A revision that has described itself.
pub enum Kind {
    Controller(Arc<Revision>),
    Renderer(Arc<Renderer>),
}

/// A revision that is ready to run.
#[derive(Clone)]
pub enum Runnable {
    Controller(Arc<Active>),
    Renderer(Arc<Renderer>),
}

impl Runnable {
    pub fn is_renderer(&self) -> bool {
        matches!(self, Self::Renderer(_))
    }
}

pub struct Prepared {
    pub runnable: Runnable,
    pub version: String,
    pub digest: String,
    pub program: Arc<Program>,
}

pub async fn describe(
    environment: &Environment,
    program: Arc<Program>,
    pinned: &Pinned,
) -> Result<Kind, Error> {
    let guest = Guest {
        id: pinned.revision.clone(),
        shared_core: environment.shared_core(),
        ..Guest::new(program, pinned.digest(), &pinned.config)
    };
    let limits = environment.limits_of(pinned);
    Ok(match guest.program.world {
        World::Controller => Kind::Controller(Revision::describe(guest, &limits).await?.into()),
        World::Renderer => {
            if let Some(ceiling) = environment.ceiling() {
                ceiling.permit_own_renderers()?;
            }
            Kind::Renderer(Renderer::describe(guest, limits).await?.into())
        }
    })
}

pub struct Preparation<Report> {
    pub finder: Finder,
    pub plugin: Arc<PluginState>,
    pub pinned: Pinned,
    /// It is told of conversions, of each failure, and at last of the success.
    pub report: Report,
}

impl<Report: Fn(Outcome)> Preparation<Report> {
    pub async fn run(self) {
        let mut backoff = Backoff::new();
        let mut program = None;
        loop {
            let error = match self.attempt(&mut program).await {
                Ok(prepared) => return self.tell(Ok(prepared)),
                Err(error) => error,
            };
            let retry_at = backoff.retry_at(&error);
            self.tell(Err(error));
            backoff::sleep_until(retry_at).await;
        }
    }

    fn tell(&self, result: Result<Prepared, Error>) {
        (self.report)(Outcome::Prepared(self.pinned.revision.clone(), result));
    }

    /// Without its conversions, its watches would fail, or hold objects that were only relabelled.
    async fn await_conversions(&self, revision: &Revision) -> Result<(), Error> {
        let description = &revision.description;
        if !description.has_webhooks() {
            return Ok(());
        }
        check_grants(revision, &self.plugin)?;
        let endpoint = self.finder.environment.endpoint(&self.plugin.name);
        let endpoint = endpoint.ok_or(Obstacle::Off)?;
        if description.conversions.is_empty() {
            return Ok(());
        }
        let pinned = Pinned {
            version: description.version.clone(),
            ..self.pinned.clone()
        };
        (self.report)(Outcome::Upcoming(pinned.clone().into()));
        endpoint.converts_with(&pinned.revision).await?;
        let mut converts = Vec::new();
        for conversion in &description.conversions {
            let versions = conversion.versions.iter();
            converts.extend(versions.map(|version| format!("{}/{version}", conversion.crd())));
        }
        (self.report)(Outcome::Converting(Converter { pinned, converts }.into()));
        Ok(())
    }

    /// `found` saves later attempts the search.
    async fn attempt(&self, found: &mut Option<Arc<Program>>) -> Result<Prepared, Error> {
        let program = match found {
            Some(program) => program.clone(),
            None => found.insert(self.find().await?).clone(),
        };
        let environment = &self.finder.environment;
        let (runnable, version) = match describe(environment, program.clone(), &self.pinned).await?
        {
            Kind::Renderer(renderer) => {
                let version = renderer.description.version.clone();
                (Runnable::Renderer(renderer), version)
            }
            Kind::Controller(revision) => {
                let version = revision.description.version.clone();
                let platform = &environment.platform;
                let limits = environment.limits_of(&self.pinned);
                self.await_conversions(&revision).await?;
                let active = Active::prepare(platform, &self.plugin, revision, limits).await?;
                (Runnable::Controller(active.into()), version)
            }
        };
        Ok(Prepared {
            runnable,
            version,
            digest: self.pinned.digest().to_owned(),
            program,
        })
    }

    async fn find(&self) -> Result<Arc<Program>, Error> {
        if let Some(program) = self.finder.at_hand(&self.pinned).await? {
            return Ok(program);
        }
        let mut fetching = std::pin::pin!(self.finder.fetch(&self.pinned));
        let wasm = match tokio::time::timeout(PATIENCE, &mut fetching).await {
            Ok(result) => result?,
            Err(_) => {
                let message = "this host lacks the module, and its source has not given it yet";
                self.tell(Err(fetch::Error::Unavailable(message.into()).into()));
                fetching.await?
            }
        };
        compile(&self.finder.environment, wasm, self.pinned.digest()).await
    }
}
