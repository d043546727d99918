//! Where Plugins come from, which of them this host runs, and how it is doing.
//!
//! A source, [`files`] or [`resources`], publishes the Plugins. The [`Supervisor`] keeps one task
//! for each. The task stands by until the Plugin is this host's to run, and then runs its rollout.

pub mod endpoints;
pub mod files;
pub mod finalizers;
mod installation;
mod metrics;
mod plugin_task;
pub mod resources;
mod running;
mod source;
mod status;
mod tasks;

use crate::cluster::Election;
use crate::rollout::Environment;
use installation::Installation;
use metrics::Exporter;
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use running::RunningPlugins;
use source::Plugins;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tasks::PluginTasks;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

#[derive(Debug, thiserror::Error)]
#[error("lost the Lease, so another host may be leading")]
pub struct LostLease;

/// Runs the Plugins of one source, from the host's start to its end.
pub struct Supervisor {
    task_context: plugin_task::Context,
    exporter: Exporter,
    is_leader: watch::Sender<bool>,
    is_ready: AtomicBool,
}

impl Supervisor {
    /// With no `lease`, this host leads from the start.
    pub fn new(environment: Environment, selector: Selector, lease: Option<Key>) -> Arc<Self> {
        let is_leader = watch::Sender::new(lease.is_none());
        let running = RunningPlugins::default();
        let exporter = Exporter {
            lease: lease.clone(),
            is_leader: is_leader.subscribe(),
            watches: environment.cluster.watches.clone(),
            running: running.clone(),
        };
        let task_context = plugin_task::Context {
            environment,
            installation: Arc::new(Installation::new(selector, lease)),
            is_leader: is_leader.subscribe(),
            shutdown: CancellationToken::new(),
            running,
        };
        Arc::new(Self {
            task_context,
            exporter,
            is_leader,
            is_ready: AtomicBool::new(false),
        })
    }

    /// Runs the Plugins until `stop`, then gives invocations in flight `drain_time` to finish.
    pub async fn run(
        &self,
        source: watch::Receiver<Plugins>,
        election: Option<Election>,
        stop: impl Future<Output = ()>,
        drain_time: Duration,
    ) -> Result<(), LostLease> {
        let supervise = self.supervise(source, stop, drain_time);
        match election {
            None => supervise.await,
            Some(mut election) => tokio::select! {
                () = supervise => election.resign().await,
                () = self.lead(&mut election) => return Err(LostLease),
            },
        }
        tracing::info!("stopped");
        Ok(())
    }

    /// No plugin's state is part of readiness, or one bad Plugin would block a rollout of the host.
    fn is_ready(&self) -> bool {
        self.is_ready.load(Relaxed)
    }

    fn metrics(&self) -> prometheus::Result<String> {
        self.exporter.encode()
    }

    /// Wins the Lease, and returns once it is lost.
    async fn lead(&self, election: &mut Election) {
        election.win().await;
        tracing::info!("leading");
        self.is_leader.send_replace(true);
        election.hold().await;
    }

    async fn supervise(
        &self,
        mut source: watch::Receiver<Plugins>,
        stop: impl Future<Output = ()>,
        drain_time: Duration,
    ) {
        let mut tasks = PluginTasks::new(self.task_context.clone());
        let mut stop = std::pin::pin!(stop);
        loop {
            if let Some(plugins) = &*source.borrow_and_update() {
                self.is_ready.store(true, Relaxed);
                tasks.update(plugins);
            }
            tokio::select! {
                () = &mut stop => break,
                Ok(()) = source.changed() => {}
                () = tasks.reap_one() => {}
            }
        }
        tracing::info!("draining");
        let drained = tokio::time::timeout(drain_time, tasks.shut_down()).await;
        if drained.is_err() {
            tracing::warn!("calls were still running after {drain_time:?}, and are cut off");
        }
    }
}
