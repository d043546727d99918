//! A log that is kept in memory, for a command that shows it only when something has failed.

use parking_lot::Mutex;
use std::collections::{HashSet, VecDeque};

/// The latest are kept.
const MOST_ENTRIES: usize = 200;

static CAPTURED: Mutex<Captured> = Mutex::new(Captured::new());

pub struct Captured {
    pub entries: VecDeque<String>,
    /// How many came before these.
    pub dropped: usize,
}

impl Captured {
    const fn new() -> Self {
        Self {
            entries: VecDeque::new(),
            dropped: 0,
        }
    }

    /// All since the last call.
    pub fn take() -> Self {
        std::mem::replace(&mut *CAPTURED.lock(), Self::new())
    }

    /// Keeps only the first of the entries that differ in nothing but their time, as retries do.
    pub fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.entries.retain(|entry| {
            let (_time, rest) = entry.split_once(' ').unwrap_or_default();
            seen.insert(rest.to_owned())
        });
    }
}

pub(super) fn push(entry: String) {
    let mut captured = CAPTURED.lock();
    captured.entries.push_back(entry);
    if captured.entries.len() > MOST_ENTRIES {
        captured.entries.pop_front();
        captured.dropped += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_is_shown_once() {
        let mut log = Captured::new();
        log.entries = ["T1 WARN a", "T2 WARN b", "T3 WARN a"]
            .map(String::from)
            .into();
        log.drop_repeats();
        assert_eq!(log.entries, ["T1 WARN a", "T2 WARN b"]);
    }
}
