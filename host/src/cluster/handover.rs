//! Notes on a Lease by which a leader that stops keeps back the plugins whose calls still run.
//!
//! It releases the Lease at once, so that all others move to the standby, and removes its note when
//! those calls have ended. Should it die first, the note expires after the time that it states,
//! counted from when each reader first saw it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// Each host has an annotation of its own, since its successor may stop meanwhile.
const PREFIX: &str = "draining.oarlock.dev/";

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub plugins: BTreeSet<String>,
    pub seconds: u64,
}

/// Sets or removes the note of one host.
pub fn set(lease: &mut Value, host: &str, note: Option<&Note>) {
    let name = format!("{PREFIX}{host}");
    match note {
        Some(note) => {
            let text = serde_json::json!(note).to_string();
            lease["metadata"]["annotations"][name] = text.into();
        }
        None => {
            if let Some(Value::Object(annotations)) = lease.pointer_mut("/metadata/annotations") {
                annotations.remove(&name);
            }
        }
    }
}

/// The notes on one Lease, as seen over time.
#[derive(Default)]
pub struct Notes {
    first_seen: BTreeMap<String, Instant>,
    pub draining: BTreeSet<String>,
}

impl Notes {
    /// Reads the Lease's notes, and removes those that have expired from it.
    pub fn review(&mut self, lease: &mut Value, now: Instant) {
        let seen_before = std::mem::take(&mut self.first_seen);
        self.draining.clear();
        let Some(Value::Object(annotations)) = lease.pointer_mut("/metadata/annotations") else {
            return;
        };
        annotations.retain(|name, text| {
            if !name.starts_with(PREFIX) {
                return true;
            }
            let Ok(note) = serde_json::from_str::<Note>(text.as_str().unwrap_or_default()) else {
                return false;
            };
            let since = seen_before.get(name).copied().unwrap_or(now);
            self.first_seen.insert(name.clone(), since);
            let holds = now - since <= Duration::from_secs(note.seconds);
            if holds {
                self.draining.extend(note.plugins);
            }
            holds
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_note_of_a_host_that_died_expires_and_others_stay() {
        let mut lease = json!({"metadata": {"annotations": {"other": "kept"}}});
        for (host, seconds) in [("early", 10), ("late", 30)] {
            let plugins = [format!("of-{host}")].into();
            set(&mut lease, host, Some(&Note { plugins, seconds }));
        }
        let start = Instant::now();
        let mut notes = Notes::default();
        notes.review(&mut lease, start);
        assert_eq!(Vec::from_iter(&notes.draining), ["of-early", "of-late"]);
        notes.review(&mut lease, start + Duration::from_secs(11));
        assert_eq!(Vec::from_iter(&notes.draining), ["of-late"]);

        set(&mut lease, "late", None);
        notes.review(&mut lease, start + Duration::from_secs(12));
        assert!(notes.draining.is_empty());
        assert_eq!(lease["metadata"]["annotations"], json!({"other": "kept"}));
    }
}
