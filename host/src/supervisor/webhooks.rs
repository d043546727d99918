//! One Plugin's webhooks on this host: served from start to end, and registered while this host
//! runs the Plugin.

use super::plugin_task::Context;
use crate::cluster::{Query, Subscription, Update, plugin_object};
use crate::rollout::{self, Desired};
use crate::webhook::{Endpoint, Leftover, Registrar, Registration, Webhooks};
use oarlock_api::PluginStatus;
use oarlock_contract::kube::Event;
use serde::Deserialize;
use std::sync::Arc;
use tokio::sync::{Notify, watch};
use tracing::Instrument;

pub struct PluginWebhooks {
    context: Context,
    webhooks: Arc<Webhooks>,
    endpoint: Arc<Endpoint>,
    uid: Option<String>,
    /// The status that says which revisions answer.
    status: watch::Sender<PluginStatus>,
}

impl PluginWebhooks {
    /// Gives the Plugin its endpoint at once, so that this host is not ready without it. Gives none
    /// if this host serves no webhooks.
    pub fn add(context: &Context, name: &str, desired: &Desired) -> Option<Self> {
        let webhooks = context.environment.webhooks.clone()?;
        let plugin = context.environment.new_plugin(name);
        Some(Self {
            endpoint: webhooks.add(plugin, desired.uid.as_deref()),
            webhooks,
            context: context.clone(),
            uid: desired.uid.clone(),
            status: watch::Sender::default(),
        })
    }

    /// Returns once `specs` is closed. A host that is stopping still answers after that.
    pub async fn serve(&self, specs: watch::Receiver<Desired>) {
        let environment = self.context.environment.clone();
        let endpoint = self.endpoint.clone();
        let statuses = self.status.subscribe();
        tokio::select! {
            biased;
            () = self.follow_stored_status(specs.clone()) => {}
            () = rollout::keep_responders(environment, endpoint, specs, statuses) => {}
        }
    }

    /// For a Plugin that was removed.
    pub fn remove(&self) {
        self.webhooks.remove(&self.endpoint.plugin.name);
    }

    /// Every replica goes by what is stored, so that they agree. Never returns.
    async fn follow_stored_status(&self, mut specs: watch::Receiver<Desired>) {
        let Some(uid) = self.uid.as_deref() else {
            return std::future::pending().await;
        };
        let (resource, key) = plugin_object(self.endpoint.plugin.id());
        let cluster = &self.context.environment.cluster;
        let watch = cluster.watches.join(Query::all(resource.into()));
        let changed = Arc::new(Notify::new());
        let listener: Subscription = Arc::new({
            let changed = changed.clone();
            let key = key.clone();
            move |Update { change, .. }| {
                if change.new.as_ref().is_some_and(|object| *object.key == key) {
                    changed.notify_one();
                }
            }
        });
        watch.store.subscribe(&listener);

        // When another installation takes the Plugin over, requests come here until that one has
        // registered itself.
        let mut is_ours = false;
        loop {
            let object = watch.store.get(&key).filter(|object| *object.uid == *uid);
            let status = object.map(|object| PluginStatus::deserialize(&object.value()["status"]));
            if let Some(Ok(status)) = status {
                let is_abandoned = status.holder.is_none() && status.webhooks.is_some();
                is_ours |=
                    is_abandoned || self.context.installation.selects(&specs.borrow().labels);
                if is_ours {
                    self.status.send_replace(status);
                }
            }
            tokio::select! {
                () = changed.notified() => {}
                Ok(()) = specs.changed() => {}
            }
        }
    }

    /// Call it before the rollout begins, which reads the registration.
    pub fn resume(&self, status: &PluginStatus) {
        self.endpoint
            .registration
            .send_replace(Registration::resume(status));
    }

    /// Keeps the webhooks registered until `specs` is closed, and unregisters them if the Plugin is
    /// gone by then. `all_specs` is closed only in that case, and when the host stops.
    pub async fn register(
        &self,
        mut specs: watch::Receiver<Desired>,
        all_specs: watch::Receiver<Desired>,
        statuses: watch::Receiver<PluginStatus>,
    ) {
        let mut registrar = Registrar::new(
            self.webhooks.clone(),
            self.endpoint.clone(),
            self.uid.clone(),
            self.warner(),
        );
        tokio::select! {
            () = registrar.run() => {}
            () = self.follow_own_status(statuses) => {}
            () = async { while specs.changed().await.is_ok() {} } => {}
        }
        let is_stopping = self.context.shutdown.is_cancelled();
        let is_removed = all_specs.has_changed().is_err() && !is_stopping;
        if is_removed || self.webhooks.settings.is_temporary {
            registrar.withdraw().await;
        }
        if !is_stopping {
            self.endpoint
                .registration
                .send_replace(Registration::default());
        }
    }

    /// A Plugin from a file has no other. Never returns.
    async fn follow_own_status(&self, mut statuses: watch::Receiver<PluginStatus>) {
        while self.uid.is_none() && statuses.changed().await.is_ok() {
            self.status.send_replace(statuses.borrow().clone());
        }
        std::future::pending().await
    }

    fn warner(&self) -> impl Fn(Leftover) + Send + Sync + use<> {
        let cluster = self.context.environment.cluster.clone();
        let name = self.endpoint.plugin.name.clone();
        let uid = self.uid.clone();
        move |leftover| {
            let (reason, message) = match leftover {
                Leftover::Conversion(message) => {
                    tracing::warn!(error = message, "conversion remains");
                    ("ConversionRemains", message)
                }
                Leftover::Hooks(message) => {
                    tracing::warn!(error = message, "hooks remain");
                    ("HooksRemain", message)
                }
            };
            let event = Event {
                warning: true,
                reason: reason.into(),
                message,
                ..Event::default()
            };
            let recording =
                rollout::record_event(cluster.clone(), name.clone(), uid.clone(), event);
            tokio::spawn(recording.in_current_span());
        }
    }
}
