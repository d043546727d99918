//! Reads the object that a reconcile is about.

use super::deletions::{Deletion, Noted};
use super::finalizer_owner::is_for_plugin;
use super::walk;
use super::watch_set::PRIMARY;
use super::watched::Watched;
use crate::cluster::{Error, Lookup, Object, Query, Seen};
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::MemoryMeter;
use serde_json::Value;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

pub enum Primary {
    Present(Arc<Object>),
    /// The plugin is called with no object. One that was deleted may have a successor by now.
    Absent,
    /// Outside the watch or the grants, or deleted when the plugin does not ask about that.
    Ignored,
}

pub struct Reader<'a> {
    pub watched: &'a Watched,
    pub key: &'a Key,
    pub reads_per_second: NonZeroU32,
}

impl Reader<'_> {
    /// The primary object, never older than the plugin's own writes to it. A deletion that the
    /// plugin has yet to hear of comes before it.
    pub async fn read(&self, noted: &Noted<'_>) -> Result<Primary, Error> {
        let deletion = noted.deletion.as_ref();
        let primary = self.read_after(deletion).await?;
        let is_early =
            matches!(&primary, Primary::Present(object) if self.precedes_a_deletion(object));
        let has_news = noted.all.oldest(self.key).as_ref() != deletion;
        // In both cases, the watch queues the key again.
        Ok(if has_news || is_early {
            Primary::Ignored
        } else {
            primary
        })
    }

    /// Whether the watch has yet to tell that an earlier object of this name was deleted.
    fn precedes_a_deletion(&self, object: &Object) -> bool {
        let cached = || self.watched.view(PRIMARY).cached(self.key);
        self.watched.controller().deletions
            && cached().is_some_and(|cached| cached.uid != object.uid)
    }

    /// For a pass that hears of no deletions.
    pub async fn read_once(&self) -> Result<Primary, Error> {
        self.read_after(None).await
    }

    async fn read_after(&self, deletion: Option<&Deletion>) -> Result<Primary, Error> {
        let Self { watched, key, .. } = self;
        let controller = watched.controller();
        let view = watched.view(PRIMARY);
        let resource = &view.query.resource;
        let could_exist = watched.could_exist(key);
        if controller.any_key && !could_exist && !walk::is_end_marker(key) {
            return Ok(Primary::Absent);
        }
        if !view.covers(key) || !could_exist {
            watched
                .plugin
                .meters
                .forgotten_deletions
                .inc_by(deletion.is_some().into());
            return Ok(Primary::Ignored);
        }
        let hears_of_deletion = || controller.deletions && watched.may_see_name(key);
        let is_successor = |object: &Object| {
            let replaces = |deleted: &Deletion| {
                deleted.resource.is_same_kind(resource) && deleted.uid != object.uid
            };
            deletion.is_some_and(replaces) && hears_of_deletion()
        };

        let object = match self.in_watch().await? {
            Some(object) => Some(object),
            None => self.held_up_outside_watch().await?,
        };
        if let Some(object) = object {
            return Ok(if is_successor(&object) {
                Primary::Absent
            } else if watched.visibility(&controller.primary)(&object) {
                Primary::Present(object)
            } else {
                Primary::Ignored
            });
        }

        if !hears_of_deletion() {
            return Ok(Primary::Ignored);
        }
        // Such keys can be many. An object that has yet to reach the cache is queued when it does.
        let is_unfiltered = view.query.labels.selects_all() && view.query.fields.is_empty();
        if controller.any_key && is_unfiltered {
            return Ok(Primary::Absent);
        }
        // A key that only `map` gives need not mean the object that happens to have its name.
        let is_unrelated = |object: &Object| {
            watched.has_only_mapped_keys() && watched.visibility(&controller.primary)(object)
        };
        // It may only have left a filtered watch, or not have reached the cache yet.
        Ok(match self.find(self.unfiltered(true), |_, _| true).await? {
            Some(object) if !is_successor(&object) && !is_unrelated(&object) => Primary::Ignored,
            _ => Primary::Absent,
        })
    }

    async fn in_watch(&self) -> Result<Option<Arc<Object>>, Error> {
        let client = &self.watched.client;
        let view = self.watched.view(PRIMARY);
        let lookup = match client.preview() {
            // A preview's writes never reach a watch.
            Some(_) => Lookup::Unknown,
            None => view.get(self.key, Some(client.writes())),
        };
        match lookup {
            Lookup::Unknown => self.find(view.query.clone(), |_, _| true).await,
            known => Ok(known.found()),
        }
    }

    /// The object, if its deletion waits for this plugin.
    async fn held_up_outside_watch(&self) -> Result<Option<Arc<Object>>, Error> {
        let watched = self.watched;
        if watched.held_up(PRIMARY, self.key).is_none() {
            return Ok(None);
        }
        let watch = watched.watch(PRIMARY);
        let manager = watched.client.field_manager(None);
        let is_ours = |object: &Object, json: &[u8]| {
            let stored: Value = serde_json::from_slice(json).unwrap_or_default();
            let awaited = watched.awaited_finalizers(watch, object);
            let is_ours = (awaited.iter()).any(|name| is_for_plugin(&stored, name, &manager));
            if !is_ours {
                tracing::info!("its finalizer seems to be another controller's, so it is left");
            }
            is_ours
        };
        self.find(self.unfiltered(watch.metadata_only), is_ours)
            .await
    }

    fn unfiltered(&self, metadata_only: bool) -> Query {
        Query {
            metadata_only,
            ..Query::all(self.watched.view(PRIMARY).query.resource.clone())
        }
    }

    /// Lists by name, so that the server applies the query's selectors.
    async fn find(
        &self,
        query: Query,
        is_wanted: impl Fn(&Object, &[u8]) -> bool,
    ) -> Result<Option<Arc<Object>>, Error> {
        let client = &self.watched.client;
        let query = query.of(self.key);
        let began = Instant::now();
        let mut found = None;
        let keep = |json: &[u8]| {
            let object = Object::parse(json, &query.resource)?;
            let seen = Seen::version_of(&object);
            client
                .writes()
                .observe(&query.resource, self.key, seen, began);
            found = is_wanted(&object, json).then(|| Arc::new(object));
            Ok(())
        };
        let meter = MemoryMeter::default();
        // Boxed, so that it adds nothing to the size of every reconcile's future.
        Box::pin(client.list(&query, self.reads_per_second, &meter, keep)).await?;
        Ok(found)
    }
}
