//! Keeps a Plugin that another host runs ready for a takeover.

use super::backoff::{self, Backoff};
use super::copies::Copies;
use super::desired::{Desired, spec_of};
use super::environment::Environment;
use super::error::Error;
use super::machine::{Spec, pin};
use super::prepare::{Finder, Kind, describe};
use super::renderer::Renderer;
use super::source::Following;
use crate::cluster::plugins;
use oarlock_api::Pinned;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::Program;
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

struct Standby<'a> {
    name: &'a str,
    finder: Finder,
    has_loaded_the_spec: AtomicBool,
}

/// Keeps the Plugin's module and its last good one compiled, and serves it if it is a renderer.
/// Never returns.
pub async fn stand_by(environment: &Environment, name: &str, desired: &Desired) {
    let spec = match &desired.plugin {
        Ok(plugin) if !plugin.spec.suspend => spec_of(plugin, &desired.folder, desired.generation),
        _ => {
            environment.renderers.set(name, None);
            return pending().await;
        }
    };
    let standby = Standby {
        name,
        finder: Finder {
            environment: environment.clone(),
            folder: desired.folder.clone(),
            copies: Copies::of(environment, name, desired),
        },
        has_loaded_the_spec: AtomicBool::new(false),
    };
    // The result is held, and with it the last good program.
    tokio::join!(standby.load_last_good(), standby.follow(&spec));
}

impl Standby<'_> {
    async fn follow(&self, spec: &Spec) {
        let mut following = Following::start(&self.finder.environment, spec.origin.clone()).await;
        let mut _held_program = None;
        loop {
            let loaded = match following.next().await {
                Ok(compiled) => {
                    _held_program = Some(compiled.program.clone());
                    let pinned = pin(spec, &compiled.module, None);
                    self.load(compiled.program, &pinned).await
                }
                Err(error) => Err(error),
            };
            if let Err(error) = loaded {
                self.finder.environment.renderers.stop_expecting(self.name);
                tracing::debug!(%error, "cannot prepare the revision on standby");
            }
        }
    }

    async fn load(&self, program: Arc<Program>, pinned: &Pinned) -> Result<(), Error> {
        let renderer = as_renderer(program, pinned).await?;
        self.has_loaded_the_spec.store(true, SeqCst);
        self.finder.environment.renderers.set(self.name, renderer);
        tracing::info!(revision = pinned.revision, "revision is ready on standby");
        Ok(())
    }

    /// It is only a head start, so a failure is left to the takeover.
    async fn load_last_good(&self) -> Option<Arc<Program>> {
        self.finder.copies.as_ref()?;
        let environment = &self.finder.environment;
        let key = Key::new(None, self.name);
        let mut plugin = environment
            .cluster
            .unguarded
            .get(&plugins(), &key)
            .await
            .ok()?;
        let pinned = serde_json::from_value(plugin.pointer_mut("/status/lastGood")?.take()).ok()?;
        let program = self.finder.at_hand(&pinned).await.ok()??;
        if let Ok(renderer @ Some(_)) = as_renderer(program.clone(), &pinned).await
            && !self.has_loaded_the_spec.load(SeqCst)
        {
            environment.renderers.set(self.name, renderer);
        }
        Some(program)
    }
}

/// Has a revision describe itself, for as long as that fails through the host's own trouble.
async fn as_renderer(
    program: Arc<Program>,
    pinned: &Pinned,
) -> Result<Option<Arc<Renderer>>, Error> {
    let mut backoff = Backoff::new();
    loop {
        match describe(program.clone(), pinned).await {
            Ok(Kind::Renderer(renderer)) => return Ok(Some(renderer)),
            Ok(Kind::Controller(_)) => return Ok(None),
            Err(error) if error.is_transient() => {
                backoff::sleep_until(backoff.retry_at(&error)).await
            }
            Err(error) => return Err(error),
        }
    }
}
