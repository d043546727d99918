//! A log that is kept in memory, for a command that shows it only when something has failed.

use parking_lot::Mutex;
use std::collections::VecDeque;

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
}

pub(super) fn push(entry: String) {
    let mut captured = CAPTURED.lock();
    captured.entries.push_back(entry);
    if captured.entries.len() > MOST_ENTRIES {
        captured.entries.pop_front();
        captured.dropped += 1;
    }
}
