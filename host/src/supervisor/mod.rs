//! Keeps one rollout running for each Plugin that a source gives.

pub mod files;

use crate::rollout::{self, Desired, Environment};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::{Id, JoinSet};
use tracing::Instrument;

/// Every Plugin of a source, by name.
pub type Plugins = BTreeMap<String, Desired>;

/// Runs the Plugins until `stop`, then gives calls in flight `drain_time` to finish.
pub async fn run(
    environment: Environment,
    mut source: watch::Receiver<Plugins>,
    stop: impl Future<Output = ()>,
    drain_time: Duration,
) {
    let mut tasks = JoinSet::new();
    // A name with no sender is draining. It starts again only afterwards, so that no object runs twice at once.
    let mut rollouts: HashMap<String, (Id, Option<watch::Sender<Desired>>)> = HashMap::new();
    let mut stop = std::pin::pin!(stop);
    loop {
        let plugins = source.borrow_and_update().clone();
        for (name, (_, specs)) in &mut rollouts {
            match (plugins.get(name), &specs) {
                (Some(desired), Some(specs)) if *specs.borrow() != *desired => _ = specs.send_replace(desired.clone()),
                (None, _) => *specs = None,
                _ => {}
            }
        }
        for (name, desired) in plugins {
            rollouts.entry(name).or_insert_with_key(|name| {
                let (specs, receiver) = watch::channel(desired);
                let span = tracing::error_span!("rollout", plugin = name);
                (tasks.spawn(rollout::run(environment.clone(), receiver).instrument(span)).id(), Some(specs))
            });
        }
        tokio::select! {
            () = &mut stop => break,
            Ok(()) = source.changed() => {}
            Some(ended) = tasks.join_next_with_id() => {
                let ended = ended.map_or_else(|error| error.id(), |(id, ())| id);
                rollouts.retain(|_, (id, _)| *id != ended);
            }
        }
    }
    tracing::info!("draining");
    rollouts.clear();
    if tokio::time::timeout(drain_time, async { while tasks.join_next().await.is_some() {} }).await.is_err() {
        tracing::warn!("calls were still running after {drain_time:?}, and are cut off");
    }
    tracing::info!("stopped");
}
