//! The revisions that have been good.

use jiff::Timestamp;
use oarlock_api::{GoodRevision, Module, Pinned};

const MOST_ENTRIES: usize = 10;
/// Each entry has its configuration, and the whole Plugin has to fit into one object.
const LARGEST_JSON: usize = 256 << 10;

/// The oldest is first.
#[derive(Clone, Debug, Default)]
pub struct History(pub Vec<GoodRevision>);

impl History {
    /// A revision that was good before moves to the end, under a new number.
    pub fn record(&mut self, pinned: &Pinned, since: Option<Timestamp>) {
        let latest = self.0.last().map_or(0, |entry| entry.number);
        self.0.retain(|entry| !entry.pinned.is_same_as(pinned));
        self.0.push(GoodRevision {
            number: latest.saturating_add(1),
            pinned: pinned.clone(),
            good_since: since.map(|time| format!("{time:.0}")),
        });
        while self.0.len() > MOST_ENTRIES || self.json_size() > LARGEST_JSON {
            self.0.remove(0);
        }
    }

    fn json_size(&self) -> usize {
        serde_json::to_vec(&self.0).map_or(0, |json| json.len())
    }

    /// Notes that a revision's module comes from another source now.
    pub fn relocate(&mut self, pinned: &Pinned) {
        for entry in &mut self.0 {
            if entry.pinned.is_same_as(pinned) {
                entry.pinned.module = pinned.module.clone();
            }
        }
    }

    /// The module that a spec names, if the spec pins it just as a good revision does. That one has
    /// been verified with the same signers, so its source is not needed.
    pub fn verified(&self, wanted: &Module) -> Option<&Module> {
        let mut modules = self.0.iter().map(|entry| &entry.pinned.module);
        modules.find(|module| *module == wanted || module.for_spec() == *wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn pinned(config: serde_json::Value) -> Pinned {
        let module = json!({"file": "a.wasm", "sha256": "aa"});
        let pinned = json!({"revision": "a", "version": "1", "module": module, "config": config});
        serde_json::from_value(pinned).unwrap()
    }

    fn numbers(history: &History) -> Vec<u64> {
        history.0.iter().map(|entry| entry.number).collect()
    }

    #[test]
    fn ten_are_kept_and_one_that_returns_gets_a_new_number() {
        let mut history = History::default();
        for number in (1..=12).chain([5]) {
            history.record(&pinned(json!({"n": number})), None);
        }
        assert_eq!(numbers(&history), [3, 4, 6, 7, 8, 9, 10, 11, 12, 13]);
        assert_eq!(history.0[9].pinned.config["n"], 5);
    }

    #[test]
    fn large_configurations_shorten_it() {
        let mut history = History::default();
        for letter in ["a", "b", "c"] {
            history.record(&pinned(json!({"text": letter.repeat(100_000)})), None);
        }
        assert_eq!(numbers(&history), [2, 3]);
    }
}
