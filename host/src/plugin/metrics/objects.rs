//! The gauges that belong to primary objects.

use super::error::Error;
use super::sample::{OBJECT_CONTROLLER, OBJECT_NAME, OBJECT_NAMESPACE, SeriesId};
use crate::plugin::QueueKey;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;
use tokio::time::Instant;

pub const MOST_PER_OBJECT: usize = 32;
/// Of a scrape's text, which bounds both memory and the work of a scrape.
pub const MOST_BYTES: usize = 8 << 20;
/// What a line has besides the plugin's own text and the object's name.
const LINE_OVERHEAD: usize = 96;
const LABEL_OVERHEAD: usize = r#"="","#.len();

/// While an object's reconciles fail and set no gauges, its old ones are believed for this long.
pub const LONGEST_DOUBT: Duration = Duration::from_secs(300);

/// An object. One that is made again under its name is another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub key: QueueKey,
    pub uid: Box<str>,
}

impl Owner {
    pub(super) fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        let namespace = self.key.object.namespace.as_deref();
        let namespace = namespace.map(|namespace| (OBJECT_NAMESPACE, namespace));
        let controller = self.key.queue.controller();
        let controller = controller.map(|name| (OBJECT_CONTROLLER, name));
        [(OBJECT_NAME, self.key.object.name.as_str())]
            .into_iter()
            .chain(namespace)
            .chain(controller)
    }
}

/// The gauges of one object.
#[derive(Default)]
pub struct ObjectGauges(BTreeMap<SeriesId, f64>);

impl ObjectGauges {
    pub(super) fn set(&mut self, id: SeriesId, value: f64) -> Result<(), Error> {
        if self.0.len() >= MOST_PER_OBJECT && !self.0.contains_key(&id) {
            return Err(Error::TooManyForObject);
        }
        self.0.insert(id, value);
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    fn bytes(&self, owner: &Owner) -> usize {
        let owner_bytes: usize = owner.labels().map(|(_, value)| value.len()).sum();
        let mut bytes = 0;
        for id in self.0.keys() {
            bytes += LINE_OVERHEAD + owner_bytes + id.name.len();
            for (name, value) in &id.labels {
                bytes += LABEL_OVERHEAD + name.len() + value.len();
            }
        }
        bytes
    }
}

/// The gauges of all of a plugin's objects.
#[derive(Default)]
pub struct Objects {
    /// By key alone, so that two objects of one name can never give the same series.
    entries: HashMap<QueueKey, (Owner, ObjectGauges)>,
    /// Since when each has been in doubt, if it is.
    doubts: HashMap<QueueKey, Instant>,
    bytes: usize,
}

impl Objects {
    /// Gives an object these gauges in place of those that it had. If there is no room, it has none.
    pub fn replace(&mut self, owner: Owner, gauges: ObjectGauges) -> Result<(), Error> {
        self.take(&owner.key);
        if gauges.0.is_empty() {
            return Ok(());
        }
        let bytes = self.bytes + gauges.bytes(&owner);
        if bytes > MOST_BYTES {
            return Err(Error::TooManyObjects);
        }
        self.bytes = bytes;
        self.entries.insert(owner.key.clone(), (owner, gauges));
        Ok(())
    }

    pub fn remove(&mut self, owner: &Owner) {
        let entry = self.entries.get(&owner.key);
        if entry.is_some_and(|(present, _)| present == owner) {
            self.take(&owner.key);
        }
    }

    /// A reconcile of the object has failed before it set any gauge.
    pub fn doubt(&mut self, key: QueueKey) {
        if self.entries.contains_key(&key) {
            self.doubts.entry(key).or_insert_with(Instant::now);
        }
    }

    pub fn remove_stale(&mut self) {
        let stale = (self.doubts).extract_if(|_, since| since.elapsed() > LONGEST_DOUBT);
        for (key, _) in Vec::from_iter(stale) {
            self.take(&key);
        }
    }

    fn take(&mut self, key: &QueueKey) {
        self.doubts.remove(key);
        if let Some((owner, gauges)) = self.entries.remove(key) {
            self.bytes -= gauges.bytes(&owner);
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn owners(&self) -> Vec<Owner> {
        let entries = self.entries.values();
        entries.map(|(owner, _)| owner.clone()).collect()
    }

    pub fn series(&self) -> impl Iterator<Item = (&Owner, &SeriesId, f64)> {
        self.entries.values().flat_map(|(owner, gauges)| {
            let series = gauges.0.iter();
            series.map(move |(id, value)| (owner, id, *value))
        })
    }
}
