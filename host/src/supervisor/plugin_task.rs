//! One Plugin on this host: on standby, then running for as long as it is this host's to run.

use super::finalizers;
use super::installation::Installation;
use super::leadership::Leadership;
use super::running::{RunningPlugins, UnclaimedPlugins};
use super::status::StatusStore;
use super::webhooks::PluginWebhooks;
use crate::cluster::Cluster;
use crate::plugin::PluginState;
use crate::rollout::{self, Desired, Environment, HeadStart};
use futures::FutureExt;
use futures::future::OptionFuture;
use oarlock_api::PluginStatus;
use oarlock_contract::kube::Event;
use oarlock_policy::Refusal;
use std::sync::Arc;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// What every Plugin's task needs of the host.
#[derive(Clone)]
pub struct Context {
    pub environment: Environment,
    pub installation: Arc<Installation>,
    pub leadership: watch::Receiver<Leadership>,
    /// Tells a host that is stopping from a Plugin that was removed.
    pub shutdown: CancellationToken,
    pub running: RunningPlugins,
    pub unclaimed: UnclaimedPlugins,
}

struct PluginTask {
    context: Context,
    name: String,
    /// A Plugin from a file has no status.
    store: Option<StatusStore>,
    webhooks: Option<PluginWebhooks>,
}

/// Returns once `specs` is closed and the plugin's invocations have ended.
pub async fn run(
    context: Context,
    name: String,
    specs: watch::Receiver<Desired>,
    webhooks: Option<PluginWebhooks>,
) {
    let environment = context.environment.clone();
    environment.renderers.expect(&name);
    let cluster = &environment.cluster;
    let shutdown = context.shutdown.clone();
    let uid = specs.borrow().uid.clone();
    let store = uid.map(|uid| {
        let installation = context.installation.clone();
        StatusStore::new(cluster.server.clone(), installation, &name, uid)
    });
    let task = PluginTask {
        context,
        name,
        store,
        webhooks,
    };
    let answering =
        OptionFuture::from(task.webhooks.as_ref().map(|each| each.serve(specs.clone())));
    tokio::join!(answering, task.run_while_ours(specs));

    // At shutdown, a controller that is still draining may yet use this renderer or these webhooks.
    if !shutdown.is_cancelled() {
        environment.renderers.set(&task.name, None);
        task.webhooks.iter().for_each(PluginWebhooks::remove);
    }
}

impl PluginTask {
    async fn run_while_ours(&self, mut specs: watch::Receiver<Desired>) {
        let environment = &self.context.environment;
        while let Some((status, head_start)) = self.stand_by(&mut specs).await {
            self.serve(&mut specs, status, head_start).await;
            let is_closed = specs.has_changed().is_err();
            if is_closed {
                if !self.context.shutdown.is_cancelled() {
                    let desired = specs.borrow().clone();
                    rollout::remove_copies(environment, &self.name, &desired).await;
                    warn_of_finalizers(environment.cluster.clone(), &self.name, desired).await;
                }
                break;
            }
        }
    }

    /// Waits until this host leads, selects the Plugin, and has claimed it. Gives the status to go
    /// on from, or nothing once `specs` is closed.
    async fn stand_by(
        &self,
        specs: &mut watch::Receiver<Desired>,
    ) -> Option<(PluginStatus, HeadStart)> {
        let environment = &self.context.environment;
        let head_start = HeadStart::default();
        let status = loop {
            let desired = specs.borrow_and_update().clone();
            let may_run = self.context.leadership.borrow().may_run(&self.name);
            let has_to_wait = !may_run || !self.is_selected(&desired);
            tokio::select! {
                biased;
                changed = specs.changed() => changed.ok()?,
                status = self.claim(&desired) => break status,
                () = rollout::stand_by(environment, &self.name, &desired, &head_start), if has_to_wait => {}
            }
        };
        Some((status, head_start))
    }

    /// Once this host leads, claims the Plugin. If that is not selected, it releases the Plugin
    /// instead, and never returns.
    async fn claim(&self, desired: &Desired) -> PluginStatus {
        let mut leadership = self.context.leadership.clone();
        let has_won = leadership
            .wait_for(|now| now.may_run(&self.name))
            .await
            .is_ok();
        if !has_won {
            // The supervisor is gone.
            return std::future::pending().await;
        }
        if !self.is_selected(desired) && !self.has_to_wind_up(desired).await {
            if let Some(store) = &self.store {
                store.release().await;
            }
            return std::future::pending().await;
        }
        let _listed = self.context.unclaimed.insert(&self.name);
        match &self.store {
            Some(store) => store.claim().await,
            None => PluginStatus::default(),
        }
    }

    /// A TenantPlugin that has lost its policy has no labels to be selected by. The installation
    /// that ran it keeps it, to unregister its hooks and to say why it has stopped.
    async fn has_to_wind_up(&self, desired: &Desired) -> bool {
        match (&desired.refusal, &self.store) {
            (Some(Refusal::NoPolicy(_)), Some(store)) => store.is_held_here().await,
            _ => false,
        }
    }

    /// Runs the plugin until it is removed or no longer selected, or has another ceiling. It then
    /// starts afresh, so that nothing goes on which was checked only against the old one.
    async fn serve(
        &self,
        specs: &mut watch::Receiver<Desired>,
        status: PluginStatus,
        head_start: HeadStart,
    ) {
        let desired = specs.borrow().clone();
        let environment = self.context.environment.for_plugin(&self.name, &desired);
        let plugin = environment.new_plugin(&self.name);
        self.context.running.insert(plugin.clone());

        let (spec_sender, selected_specs) = watch::channel(desired);
        self.webhooks
            .iter()
            .for_each(|webhooks| webhooks.resume(&status));
        let (status_sender, statuses) = watch::channel(status);
        let registering = self.webhooks.as_ref().map(|webhooks| {
            webhooks.register(selected_specs.clone(), specs.clone(), statuses.clone())
        });
        let holding = hold_until_running(head_start, statuses.clone());
        let forward = self.forward_while_selected(specs, spec_sender);
        let rollout = rollout::run(environment, plugin.clone(), selected_specs, status_sender);
        let forward = forward.then(|()| std::future::pending::<()>());
        let running = async {
            tokio::select! {
                () = rollout => {}
                () = forward => {}
                () = self.store_statuses(&plugin, statuses) => {}
            }
        };
        tokio::join!(running, holding, OptionFuture::from(registering));
        self.context.running.remove(&self.name);
    }

    /// It drops `output` when it returns, which stops the rollout.
    async fn forward_while_selected(
        &self,
        specs: &mut watch::Receiver<Desired>,
        output: watch::Sender<Desired>,
    ) {
        while specs.changed().await.is_ok() {
            let desired = specs.borrow().clone();
            if !self.is_selected(&desired) || desired.ceiling != output.borrow().ceiling {
                return;
            }
            output.send_replace(desired);
        }
    }

    /// Never returns.
    async fn store_statuses(&self, plugin: &PluginState, statuses: watch::Receiver<PluginStatus>) {
        if let Some(store) = &self.store {
            store.follow(statuses, &plugin.stored_trial).await;
        }
        std::future::pending().await
    }

    fn is_selected(&self, desired: &Desired) -> bool {
        self.context.installation.selects(&desired.labels)
    }
}

/// The first status is the earlier host's, so it does not count.
async fn hold_until_running(_head_start: HeadStart, mut statuses: watch::Receiver<PluginStatus>) {
    while statuses.changed().await.is_ok() && statuses.borrow().running.is_none() {}
}

/// Tells of objects that a removed Plugin leaves behind with its finalizers.
async fn warn_of_finalizers(cluster: Arc<Cluster>, name: &str, desired: Desired) {
    let Ok(plugin) = desired.plugin else { return };
    if desired.refusal.is_some() {
        return;
    }
    let server = cluster
        .server
        .as_account(plugin.spec.service_account.as_ref());
    let problem = match finalizers::find_through(&cluster, &server, &plugin).await {
        Ok(mut held) => {
            held.retain(|finalizer| !finalizer.is_anothers);
            let Some(first) = held.first() else { return };
            let count = held.len();
            format!("{count} objects cannot be deleted until they are released, such as {first}")
        }
        Err(error) => format!("cannot tell whether objects still carry its finalizers: {error}"),
    };
    let message = format!("{problem}; see `oarlock finalizers`");
    tracing::warn!(error = message, "finalizers remain");
    let event = Event {
        warning: true,
        reason: "FinalizersRemain".into(),
        message,
        ..Event::default()
    };
    rollout::record_event(cluster, name.into(), desired.uid, event).await;
}
