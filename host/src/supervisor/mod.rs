//! Where Plugins come from, which of them this host runs, and how it is doing.

pub mod endpoints;
pub mod files;
pub mod finalizers;
mod metrics;
mod plugin_task;
pub mod resources;
mod status;

use crate::cluster::Election;
use crate::plugin::PluginState;
use crate::rollout::{Desired, Environment};
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::{Id, JoinSet};
use tracing::Instrument;

/// Every Plugin of a source, by name. Unset until the source has been read.
pub type Plugins = Option<BTreeMap<String, Desired>>;

#[derive(Debug, thiserror::Error)]
#[error("lost the Lease, so another host may be leading")]
pub struct LostLease;

/// This host, as its plugins' tasks and its endpoints see it.
pub struct Supervisor {
    environment: Environment,
    selector: Selector,
    /// It also names the installation.
    lease: Option<Key>,
    is_leader: watch::Sender<bool>,
    is_ready: AtomicBool,
    is_stopping: AtomicBool,
    plugins: Mutex<BTreeMap<String, Arc<PluginState>>>,
}

/// A name with no sender is draining. It starts again only afterwards, so that no object runs twice at once.
type PluginTasks = HashMap<String, (Id, Option<watch::Sender<Desired>>)>;

impl Supervisor {
    pub fn new(environment: Environment, selector: Selector, lease: Option<Key>) -> Arc<Self> {
        let (is_leader, plugins) = (watch::Sender::new(lease.is_none()), Mutex::default());
        Arc::new(Self {
            environment,
            selector,
            lease,
            is_leader,
            is_ready: false.into(),
            is_stopping: false.into(),
            plugins,
        })
    }

    /// Runs the Plugins until `stop`, then gives calls in flight `drain_time` to finish.
    pub async fn run(
        self: &Arc<Self>,
        source: watch::Receiver<Plugins>,
        election: Option<Election>,
        stop: impl Future<Output = ()>,
        drain_time: Duration,
    ) -> Result<(), LostLease> {
        let serve = self.serve(source, stop, drain_time);
        match election {
            None => serve.await,
            Some(mut election) => {
                let lead = async {
                    election.win().await;
                    tracing::info!("leading");
                    self.is_leader.send_replace(true);
                    election.hold().await;
                };
                tokio::select! {
                    () = serve => election.resign().await,
                    () = lead => return Err(LostLease),
                }
            }
        }
        tracing::info!("stopped");
        Ok(())
    }

    async fn serve(
        self: &Arc<Self>,
        mut source: watch::Receiver<Plugins>,
        stop: impl Future<Output = ()>,
        drain_time: Duration,
    ) {
        let (mut tasks, mut running, mut stop) =
            (JoinSet::new(), PluginTasks::new(), std::pin::pin!(stop));
        loop {
            if let Some(plugins) = &*source.borrow_and_update() {
                self.is_ready.store(true, Relaxed);
                self.assign(plugins, &mut running, &mut tasks);
            }
            tokio::select! {
                () = &mut stop => break,
                Ok(()) = source.changed() => {}
                Some(ended) = tasks.join_next_with_id() => {
                    let ended = ended.map_or_else(|error| error.id(), |(id, ())| id);
                    running.retain(|_, (id, _)| *id != ended);
                }
            }
        }
        tracing::info!("draining");
        self.is_stopping.store(true, Relaxed);
        running.clear();
        if tokio::time::timeout(drain_time, async {
            while tasks.join_next().await.is_some() {}
        })
        .await
        .is_err()
        {
            tracing::warn!("calls were still running after {drain_time:?}, and are cut off");
        }
    }

    fn assign(
        self: &Arc<Self>,
        plugins: &BTreeMap<String, Desired>,
        running: &mut PluginTasks,
        tasks: &mut JoinSet<()>,
    ) {
        for (name, (_, sender)) in running.iter_mut() {
            // Another UID is another Plugin, even under the same name.
            match (sender.as_ref(), plugins.get(name)) {
                (Some(specs), Some(desired)) if specs.borrow().uid == desired.uid => {
                    specs.send_if_modified(|current| {
                        std::mem::replace(current, desired.clone()) != *desired
                    });
                }
                _ => *sender = None,
            }
        }
        for (name, desired) in plugins {
            running.entry(name.clone()).or_insert_with(|| {
                let (specs, receiver) = watch::channel(desired.clone());
                let span = tracing::error_span!("rollout", plugin = name);
                (
                    tasks
                        .spawn(
                            plugin_task::run(self.clone(), name.clone(), receiver).instrument(span),
                        )
                        .id(),
                    Some(specs),
                )
            });
        }
    }

    fn selects(&self, desired: &Desired) -> bool {
        self.selector
            .matches(|key| desired.labels.get(key).map(String::as_str))
    }
}
