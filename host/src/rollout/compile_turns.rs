//! Has each tenant compile one module at a time, so that none takes every compiler.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use tokio::sync::{Mutex as Turn, OwnedMutexGuard};

/// By namespace.
#[derive(Default)]
pub struct CompileTurns(Mutex<HashMap<String, Weak<Turn<()>>>>);

impl CompileTurns {
    pub async fn take(&self, namespace: &str) -> OwnedMutexGuard<()> {
        self.of(namespace).lock_owned().await
    }

    fn of(&self, namespace: &str) -> Arc<Turn<()>> {
        let mut turns = self.0.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        let known = turns.get(namespace).and_then(Weak::upgrade);
        let turn = known.unwrap_or_default();
        turns.insert(namespace.to_owned(), Arc::downgrade(&turn));
        turn
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::FutureExt;

    #[tokio::test]
    async fn a_tenant_waits_only_for_itself() {
        let turns = CompileTurns::default();
        let first = turns.take("busy").await;
        assert!(turns.take("busy").now_or_never().is_none());
        assert!(turns.take("other").now_or_never().is_some());
        drop(first);
        assert!(turns.take("busy").now_or_never().is_some());
    }
}
