//! Brings one plugin to its spec: fetch, verify, compile, describe, check, sync, switch. Then it
//! judges the result.
//!
//! Until the switch the old revision keeps working, and any failure leaves it in place.

mod backoff;
mod candidate;
mod desired;
mod environment;
mod error;
pub mod fetch;
mod outcomes;
mod probation;
mod renderer;
mod report;
pub mod single_pass;
mod standby;
mod state;

pub use desired::Desired;
pub use environment::Environment;
pub use renderer::{Registry, Renderer};
pub use report::record_event;
pub use standby::stand_by;

use crate::plugin::PluginState;
use oarlock_api::PluginStatus;
use state::Rollout;
use std::sync::Arc;
use tokio::sync::watch;

/// Runs one plugin until `specs` is closed, then waits for its invocations in flight. It goes on
/// from what `status` holds.
pub async fn run(
    environment: Environment,
    plugin: Arc<PluginState>,
    mut specs: watch::Receiver<Desired>,
    status: watch::Sender<PluginStatus>,
) {
    let mut rollout = Rollout::new(environment, plugin, status);
    loop {
        let desired = specs.borrow_and_update().clone();
        tokio::select! {
            changed = specs.changed() => {
                if changed.is_err() {
                    break;
                }
            }
            () = rollout.maintain(&desired) => {}
        }
    }
    rollout.stop().await;
    tracing::info!("plugin stopped");
}
