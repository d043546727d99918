//! Brings one plugin to its spec: fetch, verify, compile, describe, check, sync, switch.
//!
//! Until the last step the old revision keeps working, and any failure leaves it in place.

mod fetch;
mod renderer;

pub use fetch::read_module;
pub use renderer::{Registry, Renderer};

use crate::api::{Limits, Plugin};
use crate::capability::Tenant;
use crate::controller::{Active, DescribeError, Guest, NotReady, Platform, Revision, Runner};
use crate::policy::{InvalidRule, Rules};
use crate::sandbox::{LoadError, World};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// What every rollout shares.
#[derive(Clone)]
pub struct Environment {
    pub platform: Platform,
    pub renderers: Arc<Registry>,
}

/// A Plugin as its source gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    pub plugin: Plugin,
    /// What `spec.module.file` is relative to.
    pub folder: PathBuf,
    /// Differs whenever the module may have changed under the same spec.
    pub stamp: String,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("spec.grants.{0}")]
    Grants(#[from] InvalidRule),
    #[error(transparent)]
    Fetch(#[from] fetch::Error),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Describe(#[from] DescribeError),
    #[error(transparent)]
    NotReady(#[from] NotReady),
}

impl Error {
    fn is_transient(&self) -> bool {
        match self {
            Self::NotReady(cause) => cause.is_transient(),
            Self::Load(cause) => matches!(cause, LoadError::Compiler(_)),
            Self::Grants(_) | Self::Fetch(_) | Self::Describe(_) => false,
        }
    }
}

struct Rollout {
    renderers: Arc<Registry>,
    platform: Platform,
    tenant: Arc<Tenant>,
    runner: Runner,
    /// The revision that runs, or that would if it fitted its grants.
    current: Option<Arc<Revision>>,
    limits: Limits,
    /// The grants or limits have changed since the runner's watches were planned.
    is_stale: bool,
}

/// Runs one plugin until `specs` is closed, then waits for its calls in flight.
pub async fn run(Environment { platform, renderers }: Environment, mut specs: watch::Receiver<Desired>) {
    let tenant = Arc::new(Tenant::new(specs.borrow().plugin.name.clone()));
    let runner = Runner::start(&platform);
    let mut rollout =
        Rollout { renderers, platform, tenant, runner, current: None, limits: Limits::default(), is_stale: false };
    loop {
        let desired = specs.borrow_and_update().clone();
        tokio::select! {
            changed = specs.changed() => if changed.is_err() { break },
            () = rollout.pursue(&desired) => {}
        }
    }
    rollout.renderers.set(&rollout.tenant.name, None);
    rollout.runner.drain().await;
    tracing::info!("plugin stopped");
}

impl Rollout {
    /// Never returns: it is dropped when the spec changes.
    async fn pursue(&mut self, desired: &Desired) {
        let (mut pause, mut reported) = (FIRST_RETRY, String::new());
        while let Err(error) = self.converge(desired).await {
            if reported != error.to_string() {
                reported = error.to_string();
                tracing::error!(%error, "cannot run the revision");
            }
            let is_settled = self.keep_current().await;
            if is_settled && !error.is_transient() {
                break;
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_RETRY);
        }
        // What failed for want of a renderer should not wait out its backoff.
        let mut renderers = self.renderers.changes();
        renderers.mark_changed();
        while renderers.changed().await.is_ok() {
            if self.current.as_ref().is_some_and(|current| !current.description.needs.render.is_empty()) {
                self.runner.pass();
            }
        }
    }

    async fn converge(&mut self, desired: &Desired) -> Result<(), Error> {
        let spec = &desired.plugin.spec;
        self.set_terms(Rules::new(spec.grants.clone(), spec.namespaces.clone())?, spec.limits);
        let (wasm, digest) = fetch::fetch(&spec.module, &desired.folder).await?;
        let guest = Guest::new(self.platform.sandbox.load(wasm, &digest).await?, &digest, &spec.config);
        if guest.program.world != World::Controller {
            if self.current.is_some() {
                return Err(LoadError::WrongWorld("it is a renderer, but this Plugin runs a controller".into()).into());
            }
            let renderer = Renderer::describe(guest, spec.limits).await?;
            let (revision, version) = (renderer.guest.id.clone(), renderer.description.version.clone());
            self.renderers.set(&self.tenant.name, Some(renderer.into()));
            tracing::info!(revision, version, "revision is running");
            return Ok(());
        }
        let revision = match self.current.clone().filter(|current| current.guest.id == guest.id) {
            Some(_) if !self.is_stale => return Ok(()),
            Some(current) => current,
            None => Arc::new(Revision::describe(guest, &spec.limits).await?),
        };
        Ok(self.activate(revision).await?)
    }

    /// Grants apply at once, whatever becomes of the module.
    fn set_terms(&mut self, grants: Rules, limits: Limits) {
        if **self.tenant.grants.read() == grants && self.limits == limits {
            return;
        }
        *self.tenant.grants.write() = Arc::new(grants);
        (self.limits, self.is_stale) = (limits, true);
        if let Some(active) = self.runner.active()
            && let Err(error) = active.revision.fit(&self.tenant)
        {
            self.runner.switch(None);
            tracing::warn!(revision = active.revision.guest.id, %error, "plugin suspended");
        }
    }

    /// Puts the old revision under the new terms. Returns whether trying that again is pointless.
    async fn keep_current(&mut self) -> bool {
        match self.current.clone().filter(|_| self.is_stale) {
            Some(current) => !self.activate(current).await.is_err_and(|error| error.is_transient()),
            None => true,
        }
    }

    async fn activate(&mut self, revision: Arc<Revision>) -> Result<(), NotReady> {
        let active = Active::prepare(&self.platform, &self.tenant, revision.clone(), self.limits).await?;
        self.runner.switch(Some(active.into()));
        tracing::info!(revision = revision.guest.id, version = revision.description.version, "revision is running");
        (self.current, self.is_stale) = (Some(revision), false);
        Ok(())
    }
}
