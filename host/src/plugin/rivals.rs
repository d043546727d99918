//! Finds who else writes to the objects that a plugin keeps rewriting.
//!
//! A write takes its fields from their earlier manager, so its reply no longer names that one. While
//! a primary object is throttled, the host therefore reads each object before it is patched. A
//! manager whose entry is new or newer than in the reply to the plugin's last patch is a *rival*.

use super::queue_key::QueueKey;
use crate::cluster::manager;
use oarlock_text::{clip, plain};
use parking_lot::Mutex;
use serde::Deserialize;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// For one primary object.
const MOST_OBJECTS: usize = 32;
const MOST_RIVALS: usize = 5;

/// By primary object. Only the few that status shows are looked into.
#[derive(Default)]
pub struct Rivalries(Mutex<HashMap<QueueKey, Arc<Rivalry>>>);

#[derive(Default)]
pub struct Rivalry(Mutex<State>);

#[derive(Default)]
struct State {
    /// By the path of the object.
    after_last_write: HashMap<String, Vec<ManagedFields>>,
    rivals: BTreeSet<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ManagedFields {
    manager: String,
    operation: String,
    subresource: String,
    time: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    managed_fields: Vec<ManagedFields>,
}

#[derive(Default, Deserialize)]
struct Object {
    metadata: Metadata,
}

fn managed_fields(json: &[u8]) -> Vec<ManagedFields> {
    let object: Object = serde_json::from_slice(json).unwrap_or_default();
    object.metadata.managed_fields
}

impl Rivalries {
    /// From now on, only these are looked into.
    pub fn follow(&self, primaries: &[QueueKey]) {
        let mut all = self.0.lock();
        all.retain(|key, _| primaries.contains(key));
        for key in primaries {
            all.entry(key.clone()).or_default();
        }
    }

    pub fn of(&self, primary: &QueueKey) -> Option<Arc<Rivalry>> {
        self.0.lock().get(primary).cloned()
    }
}

impl Rivalry {
    pub fn rivals(&self) -> Vec<String> {
        self.0.lock().rivals.iter().cloned().collect()
    }

    /// Takes in an object as it was just before a patch by `plugin`, and just after.
    pub fn note_patch(&self, path: &str, plugin: &str, before: &[u8], after: &[u8]) {
        let before = managed_fields(before);
        let after = managed_fields(after);
        // The reply for a scale has no entries.
        if after.is_empty() {
            return;
        }
        // An object's own controller answers each change of the spec in the status.
        let is_of_status = path.ends_with("/status");
        let is_same_part = |entry: &&ManagedFields| (entry.subresource == "status") == is_of_status;
        let is_own = |manager: &str| manager::plugin_of(manager) == Some(plugin);

        let state = &mut *self.0.lock();
        if let Some(known) = state.after_last_write.get(path) {
            for entry in before.iter().filter(is_same_part) {
                let has_written = !is_own(&entry.manager) && !known.contains(entry);
                if has_written && state.rivals.len() < MOST_RIVALS {
                    state.rivals.insert(plain(clip(&entry.manager, 128)));
                }
            }
        } else if state.after_last_write.len() >= MOST_OBJECTS {
            return;
        }
        state.after_last_write.insert(path.to_owned(), after);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn object(entries: &[(&str, &str, &str)]) -> Vec<u8> {
        let entry = |(manager, subresource, time): &(&str, &str, &str)| json!({"manager": manager, "subresource": subresource, "time": time});
        let entries = Value::from_iter(entries.iter().map(entry));
        json!({"metadata": {"managedFields": entries}})
            .to_string()
            .into()
    }

    #[test]
    fn a_rival_is_one_who_wrote_to_the_same_part_between_two_patches() {
        let rivalry = Rivalry::default();
        let creator = ("creator", "", "1");
        let first = object(&[creator, ("oarlock/own", "", "2"), ("stamper", "", "2")]);
        rivalry.note_patch("/a", "own", &first, &first);
        assert_eq!(rivalry.rivals(), [""; 0]);

        let later = object(&[
            creator,
            ("oarlock/own", "", "3"),
            ("stamper", "", "3"),
            ("scaler", "scale", "3"),
            ("its-controller", "status", "3"),
        ]);
        rivalry.note_patch("/a", "own", &later, &later);
        assert_eq!(rivalry.rivals(), ["scaler", "stamper"]);
    }
}
