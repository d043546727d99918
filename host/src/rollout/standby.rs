//! Keeps a Plugin that another host runs ready for a takeover.

use super::backoff::{self, Backoff};
use super::candidate::{Loader, Role};
use super::desired::Desired;
use super::environment::Environment;

/// Keeps the Plugin's module compiled, and serves it if it is a renderer. Never returns.
pub async fn stand_by(environment: &Environment, name: &str, desired: &Desired) {
    let spec = match &desired.plugin {
        Ok(plugin) if !plugin.spec.suspend => &plugin.spec,
        _ => {
            environment.renderers.set(name, None);
            return std::future::pending().await;
        }
    };
    let mut loader = Loader::default();
    let mut backoff = Backoff::new();
    loop {
        let retry_at = match loader.load(environment, spec, &desired.folder).await {
            Ok(candidate) => {
                let renderer = match &candidate.role {
                    Role::Renderer(renderer) => Some(renderer.clone()),
                    Role::Controller(_) => None,
                };
                environment.renderers.set(name, renderer);
                tracing::info!(revision = candidate.id(), "revision is ready on standby");
                None
            }
            Err(error) => {
                tracing::debug!(%error, "cannot prepare the revision on standby");
                backoff.retry_at([&error])
            }
        };
        tokio::select! {
            () = loader.outdated(environment) => backoff.reset(),
            () = backoff::sleep_until(retry_at) => {}
        }
    }
}
