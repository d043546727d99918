//! Tells a plugin's metrics which objects it still has.

use super::scheduler::Lineup;
use crate::plugin::{Owner, Scope};
use std::sync::Arc;
use tokio::sync::watch;

/// The revisions that have objects now. A plugin that is suspended has none.
pub struct Revisions(pub watch::Receiver<Arc<Lineup>>);

impl Scope for Revisions {
    fn holds(&self, owner: &Owner) -> bool {
        let lineup = self.0.borrow().clone();
        lineup.watched(&owner.key.queue).any(|watched| {
            let object = watched.object(&owner.key.object);
            object.is_some_and(|object| object.uid == owner.uid)
        })
    }
}
