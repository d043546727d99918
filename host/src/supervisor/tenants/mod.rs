//! TenantPlugins from the API server, each under the TenantPolicy of its namespace.
//!
//! The watches' listeners only note which namespaces are out of date. Those are worked out again on
//! another thread, one at a time, so that no tenant's edits hold up a watch.

mod admit;
mod head;
mod policy;

use super::resources::wait_until_synced;
use super::source::Plugins;
use crate::cluster::{self, Cluster, Membership, Query, Subscription, Update};
use crate::rollout::Desired;
use crate::rollout::fetch::Folder;
use crate::webhook::Webhooks;
use head::Head;
use oarlock_api::PluginId;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use policy::Policies;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, watch};

/// How long the Plugins wait for a first answer about tenants.
const PATIENCE: Duration = Duration::from_secs(10);
/// Edits in this time are taken in together.
const PAUSE: Duration = Duration::from_millis(100);
const ORPHAN_PERIOD: Duration = Duration::from_secs(60);

pub struct Tenants {
    plugins: Membership,
    policies: Membership,
    namespaces: Membership,
    folder: Folder,
    webhooks: Option<Arc<Webhooks>>,
}

/// What has to be worked out again.
#[derive(Default)]
struct Backlog {
    stale: Mutex<Stale>,
    has_news: Notify,
}

#[derive(Default)]
struct Stale {
    policies: bool,
    namespaces: BTreeSet<String>,
}

impl Backlog {
    /// `note` is given each change, and tells whether that matters.
    fn listener(self: &Arc<Self>, note: fn(&Update, &mut Stale) -> bool) -> Subscription {
        let backlog = self.clone();
        Arc::new(move |update| {
            if note(update, &mut backlog.stale.lock()) {
                backlog.has_news.notify_one();
            }
        })
    }
}

impl Tenants {
    pub fn watch(cluster: &Cluster, folder: Folder, webhooks: Option<Arc<Webhooks>>) -> Self {
        if let Some(webhooks) = &webhooks {
            webhooks.set_lacks_tenants(true);
        }
        let watches = &cluster.watches;
        Self {
            plugins: watches.join(Query::all(cluster::tenant_plugins().into())),
            policies: watches.join(Query::all(cluster::tenant_policies().into())),
            namespaces: watches.join(Query {
                metadata_only: true,
                ..Query::all(cluster::namespaces().into())
            }),
            folder,
            webhooks,
        }
    }

    /// Gives none if they cannot be read now, which must not keep the Plugins from running.
    pub(super) async fn first_look(&self) -> BTreeMap<String, Desired> {
        let all_synced = async {
            self.plugins.synced().await?;
            self.policies.synced().await?;
            self.namespaces.synced().await
        };
        let mut by_id = BTreeMap::new();
        if let Ok(Ok(())) = tokio::time::timeout(PATIENCE, all_synced).await {
            let policies = self.read_policies();
            for namespace in self.occupied_namespaces() {
                by_id.extend(self.admit(&namespace, &policies).await);
            }
        }
        by_id
    }

    /// Keeps the TenantPlugins in `output` up to date. Never returns.
    pub(super) async fn follow(self, output: watch::Sender<Plugins>) {
        wait_until_synced(&self.plugins, "TenantPlugins").await;
        wait_until_synced(&self.policies, "TenantPolicies").await;
        wait_until_synced(&self.namespaces, "Namespaces").await;
        tokio::join!(self.publish_changes(output), self.remove_orphaned_hooks());
    }

    async fn publish_changes(&self, output: watch::Sender<Plugins>) {
        let backlog = Arc::<Backlog>::default();
        let listeners = [
            (&self.plugins, backlog.listener(note_plugin)),
            (&self.policies, backlog.listener(note_policy)),
            (&self.namespaces, backlog.listener(note_namespace)),
        ];
        for (watch, listener) in &listeners {
            watch.store.subscribe(listener);
        }
        // Anything may have changed since the first look.
        let mut stale = Stale {
            policies: true,
            namespaces: published_namespaces(&output),
        };
        let mut policies = Arc::default();
        let mut is_first = true;
        loop {
            if stale.policies {
                policies = self.read_policies();
                stale.namespaces.extend(self.occupied_namespaces());
            }
            for namespace in &stale.namespaces {
                let admitted = self.admit(namespace, &policies).await;
                output.send_if_modified(|all| replace(all, namespace, admitted));
            }
            if std::mem::take(&mut is_first) {
                self.await_endpoints(&output).await;
            }
            tokio::time::sleep(PAUSE).await;
            backlog.has_news.notified().await;
            stale = std::mem::take(&mut backlog.stale.lock());
        }
    }

    /// Until the supervisor has made them, a tenant's hook that is not known may still exist.
    async fn await_endpoints(&self, output: &watch::Sender<Plugins>) {
        let Some(webhooks) = &self.webhooks else {
            return;
        };
        let are_all_there = || {
            let all = output.borrow();
            let mut ids = all.iter().flat_map(BTreeMap::keys);
            ids.all(|id| webhooks.endpoint(id).is_some())
        };
        while !are_all_there() {
            tokio::time::sleep(PAUSE).await;
        }
        webhooks.set_lacks_tenants(false);
    }

    fn read_policies(&self) -> Arc<Policies> {
        Arc::new(Policies::read(self.policies.store.objects(None)))
    }

    fn occupied_namespaces(&self) -> BTreeSet<String> {
        let objects = self.plugins.store.objects(None).into_iter();
        objects
            .filter_map(|object| object.key.namespace.clone())
            .collect()
    }

    async fn admit(&self, name: &str, policies: &Arc<Policies>) -> BTreeMap<String, Desired> {
        let objects = self.plugins.store.objects(Some(name));
        if objects.is_empty() {
            return BTreeMap::new();
        }
        let namespace = self.namespaces.store.get(&Key::new(None, name));
        let name = name.to_owned();
        let policies = policies.clone();
        let folder = self.folder.clone();
        let admitting = tokio::task::spawn_blocking(move || {
            let policy = policies.for_namespace(&name, namespace.as_deref());
            admit::admit_all(&name, objects, policy, &folder)
        });
        match admitting.await {
            Ok(admitted) => admitted,
            // The host is stopping, and no TenantPlugin may seem to be deleted.
            Err(_) => std::future::pending().await,
        }
    }

    /// A webhook configuration cannot belong to a namespaced object, so the garbage collector leaves
    /// that of a TenantPlugin that was deleted while no host ran.
    async fn remove_orphaned_hooks(&self) {
        let Some(webhooks) = &self.webhooks else {
            return;
        };
        let is_gone = |text: &str| {
            let id = PluginId::parse(text);
            let key = Key::new(id.namespace, id.name);
            let is_current = self.plugins.failure().is_none();
            id.is_tenant() && is_current && self.plugins.store.get(&key).is_none()
        };
        loop {
            webhooks.remove_hooks_of(is_gone).await;
            tokio::time::sleep(ORPHAN_PERIOD).await;
        }
    }
}

fn note_plugin(update: &Update, stale: &mut Stale) -> bool {
    let change = &update.change;
    let [old, new] = [&change.old, &change.new].map(|state| state.as_deref().map(Head::of));
    let is_edit = old != new;
    let object = change.new.as_ref().or(change.old.as_ref());
    let namespace = object.and_then(|object| object.key.namespace.clone());
    stale.namespaces.extend(namespace.filter(|_| is_edit));
    is_edit
}

fn note_policy(_: &Update, stale: &mut Stale) -> bool {
    stale.policies = true;
    true
}

/// One that is deleted has no TenantPlugins left.
fn note_namespace(update: &Update, stale: &mut Stale) -> bool {
    let Some(namespace) = &update.change.new else {
        return false;
    };
    stale.namespaces.insert(namespace.key.name.clone());
    true
}

fn published_namespaces(output: &watch::Sender<Plugins>) -> BTreeSet<String> {
    let all = output.borrow();
    let ids = all.iter().flat_map(BTreeMap::keys);
    let namespaces = ids.filter_map(|id| PluginId::parse(id).namespace);
    namespaces.map(str::to_owned).collect()
}

/// Puts `admitted` in the place of a namespace's TenantPlugins. Tells whether that is a change.
fn replace(all: &mut Plugins, namespace: &str, admitted: BTreeMap<String, Desired>) -> bool {
    let Some(all) = all else {
        return false;
    };
    let is_there = |id: &String, _: &mut Desired| PluginId::parse(id).namespace == Some(namespace);
    let before = BTreeMap::from_iter(all.extract_if(.., is_there));
    let has_changed = before != admitted;
    all.extend(admitted);
    has_changed
}
