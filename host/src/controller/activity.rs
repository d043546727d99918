//! What a plugin's loop answers when it is asked whether it has work.

use std::time::Instant;

#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// An invocation is running, or waits for its turn.
    pub is_busy: bool,
    /// When the next retry, requeue, resync or timer is.
    pub next_due: Option<Instant>,
}

impl Activity {
    /// That of two loops together.
    pub fn and(self, other: Self) -> Self {
        Self {
            is_busy: self.is_busy || other.is_busy,
            next_due: self.next_due.into_iter().chain(other.next_due).min(),
        }
    }
}
