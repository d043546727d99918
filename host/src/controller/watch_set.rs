//! The watches of one revision, in the namespaces that its plugin serves now.

use super::active::NotReady;
use super::revision::{Revision, selector, watch_access};
use crate::cluster::{Blindness, Query, View, ViewOptions, Views, WatchError};
use crate::plugin::PluginState;
use oarlock_api::Limits;
use oarlock_contract::describe::{Trigger, Watch};
use oarlock_contract::kube::group_of;
use oarlock_policy::{Policy, Rules, Scope};
use parking_lot::Mutex;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The primary watch's place among those of its controller.
pub const PRIMARY: usize = 0;
/// Indexes that were too large are built again after this, as a cache that was too large is.
const INDEX_RETRY_PERIOD: Duration = Duration::from_secs(300);

pub struct WatchSet {
    /// One for each of the description's watches, in order.
    pub views: Arc<Views>,
    /// Beside each view that an object can leave with the plugin's finalizer on it: the objects of
    /// that kind that are being deleted, whatever their labels and fields.
    pub finalizing: Vec<Option<Arc<View>>>,
    most_watches: usize,
    /// Why and when, while the indexes are dropped.
    indexes_dropped: Mutex<Option<(WatchError, Instant)>>,
    /// The grants that the views are in step with.
    grants: Mutex<Arc<Rules>>,
}

impl WatchSet {
    /// Plans every watch before it starts any, so that a faulty description starts none.
    pub async fn open(
        revision: &Revision,
        plugin: &PluginState,
        policy: &Policy,
        limits: &Limits,
    ) -> Result<Self, NotReady> {
        let client = &plugin.client;
        client.check_account().await.map_err(NotReady::Account)?;
        let account = client.watch_account(limits.cache.0);
        let mut views = Vec::new();
        let mut finalizing = Vec::new();
        for (place, watch) in revision.description.all_watches().enumerate() {
            let resolving =
                client.resolve(&watch.api_version, &watch.plural, limits.reads_per_second);
            let query = Query {
                labels: selector(watch).map_err(NotReady::Invalid)?,
                fields: watch.field_selector.clone().unwrap_or_default(),
                metadata_only: watch.metadata_only,
                ..Query::all(resolving.await?)
            };
            query.resource.collection_path(watch.namespace.as_deref())?;
            let triggers = revision.is_primary(place) || watch.trigger.is_some();
            let is_guarded = revision.has_strict_filter(place);
            let beside = finalizing_query(watch, is_guarded, &query, policy).filter(|_| triggers);
            finalizing
                .push(beside.map(|query| client.view(&account, query, ViewOptions::default())));
            let options = ViewOptions {
                index_paths: watch.indexes.clone(),
                ignores_own_writes: watch.ignore_own_writes,
            };
            views.push(client.view(&account, query, options));
        }
        check_namespace_placeholder(revision, &views, policy)?;

        let set = Self {
            views: Arc::new(Views(views)),
            finalizing,
            most_watches: limits.watches.get() as usize,
            indexes_dropped: Mutex::default(),
            grants: Mutex::new(policy.grants.clone()),
        };
        set.apply(revision, policy)?;
        for (_, view) in set.all() {
            view.synced().await?;
        }
        set.check_indexes()?;
        Ok(set)
    }

    /// Indexes are charged only to the plugins that ask for them, or one plugin's could take a
    /// shared cache beyond the limit of another.
    fn check_indexes(&self) -> Result<(), WatchError> {
        let views = &self.views.0;
        let mut dropped = self.indexes_dropped.lock();
        if let Some((error, dropped_at)) = &*dropped {
            if dropped_at.elapsed() < INDEX_RETRY_PERIOD {
                // A namespace that has joined since has its own.
                views.iter().for_each(|view| view.drop_indexes());
                return Err(error.clone());
            }
            *dropped = None;
            views.iter().for_each(|view| view.restore_indexes());
        }
        let size_of = |view: &&Arc<View>| View::index_bytes(std::slice::from_ref(view));
        let bytes = View::index_bytes(views);
        let Some(largest) = views.iter().max_by_key(size_of).filter(|_| bytes > 0) else {
            return Ok(());
        };
        largest.check_room(bytes).inspect_err(|error| {
            *dropped = Some((error.clone(), Instant::now()));
            views.iter().for_each(|view| view.drop_indexes());
        })
    }

    /// Each with the place of its watch in the description.
    fn all(&self) -> impl Iterator<Item = (usize, &Arc<View>)> {
        let finalizing = self.finalizing.iter().enumerate();
        let finalizing = finalizing.filter_map(|(place, view)| Some((place, view.as_ref()?)));
        self.views.0.iter().enumerate().chain(finalizing)
    }

    /// Follows the namespaces that the policy serves, if they have changed. If that takes too many
    /// watches, they all stay as they are.
    pub fn rescope(&self, revision: &Revision, policy: &Policy) -> Result<(), NotReady> {
        let before = self.grants.lock().clone();
        if Arc::ptr_eq(&before, &policy.grants) {
            return Ok(());
        }
        self.apply(revision, policy)?;
        *self.grants.lock() = policy.grants.clone();

        // Namespaces themselves are watched all together, so none of these changes its watch.
        for (_, view) in self
            .all()
            .filter(|(_, view)| view.query.resource.is_namespace())
        {
            for namespace in view.objects() {
                let name = &namespace.key.name;
                if policy.grants.serves(name) && !before.serves(name) {
                    view.announce(&namespace.key);
                }
            }
        }
        Ok(())
    }

    fn apply(&self, revision: &Revision, policy: &Policy) -> Result<(), NotReady> {
        let watches = revision.description.all_watches().zip(&self.views.0);
        let scopes = Vec::from_iter(watches.map(|(watch, view)| scope_of(watch, view, policy)));
        let queries = (self.all()).flat_map(|(place, view)| view.watches_for(&scopes[place]));
        let needed = HashSet::<Query>::from_iter(queries).len();
        if needed > self.most_watches {
            let most = self.most_watches;
            return Err(NotReady::TooManyWatches { needed, most });
        }
        for (place, view) in self.all() {
            view.set_scope(&scopes[place]);
        }
        Ok(())
    }

    pub fn blindness(&self) -> Blindness {
        let mut blindness = Blindness {
            broken: self.check_indexes().err(),
            ..Blindness::default()
        };
        for (_, view) in self.all() {
            view.find_blindness(&mut blindness);
        }
        blindness
    }
}

/// A rule with `{namespace}` allows nothing to a timer or for a cluster-scoped object. If that is
/// all there is, the rule is a mistake.
fn check_namespace_placeholder(
    revision: &Revision,
    views: &[Arc<View>],
    policy: &Policy,
) -> Result<(), NotReady> {
    let controllers = revision.controllers.iter();
    let mut primaries = controllers.map(|declared| &views[declared.first_watch].query.resource);
    let first = primaries.clone().next();
    let is_filled = primaries.any(|primary| primary.namespaced || primary.is_namespace());
    if is_filled || !policy.uses_namespace_placeholder() {
        return Ok(());
    }
    Err(NotReady::Invalid(match first {
        Some(primary) => format!(
            "a rule has {{namespace}}, but {} are cluster-scoped",
            primary.plural
        ),
        None => "a rule has {namespace}, but a timer has none: name the namespace".into(),
    }))
}

fn scope_of(watch: &Watch, view: &View, policy: &Policy) -> Scope {
    match policy.permit(watch_access(watch)) {
        Ok(permit) if view.query.resource.namespaced => permit.scope(),
        Ok(_) => Scope::All,
        // A watch that is optional stays empty.
        Err(_) => Scope::Only([].into()),
    }
}

/// Gives none if no object that the plugin may see and finalize can be outside the watch.
fn finalizing_query(
    watch: &Watch,
    is_guarded: bool,
    query: &Query,
    policy: &Policy,
) -> Option<Query> {
    let permit = policy.permit(watch_access(watch)).ok()?;
    let is_fixed = |term: &str| term.is_empty() || term.starts_with("metadata.name");
    let can_leave = !permit.requires(&query.labels) || !query.fields.split(',').all(is_fixed);
    if !can_leave || !policy.may_own_finalizer(group_of(&watch.api_version), &watch.plural) {
        return None;
    }
    let is_given_to_plugin = is_guarded || watch.trigger == Some(Trigger::Map {});
    Some(Query {
        metadata_only: watch.metadata_only || !is_given_to_plugin,
        finalizing_only: true,
        ..Query::all(query.resource.clone())
    })
}
