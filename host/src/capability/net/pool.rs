//! Keeps clients between host calls, so that their connections are used again.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::time::Instant;

const IDLE_TIME: Duration = Duration::from_secs(30);
const MOST_CLIENTS: usize = 128;

struct Entry<C> {
    client: C,
    used_at: Instant,
}

type Entries<R, C> = Mutex<HashMap<R, Entry<C>>>;

/// Clients by route. One that is dropped from here closes its connections once its requests have
/// ended.
#[derive(Clone)]
pub struct Pool<R, C>(Arc<Entries<R, C>>);

impl<R: Send + 'static, C: Send + 'static> Default for Pool<R, C> {
    fn default() -> Self {
        let entries = Arc::default();
        tokio::spawn(drop_idle_clients(Arc::downgrade(&entries)));
        Self(entries)
    }
}

async fn drop_idle_clients<R, C>(entries: Weak<Entries<R, C>>) {
    loop {
        tokio::time::sleep(IDLE_TIME).await;
        let Some(entries) = entries.upgrade() else {
            return;
        };
        entries
            .lock()
            .retain(|_, entry| entry.used_at.elapsed() < IDLE_TIME);
    }
}

impl<R: Clone + Eq + Hash, C: Clone> Pool<R, C> {
    pub fn get(&self, route: &R) -> Option<C> {
        self.0.lock().get(route).map(|entry| entry.client.clone())
    }

    /// Keeps a client whose server has answered, and drops one whose connection may be dead.
    pub fn give_back(&self, route: R, client: C, has_answered: bool) {
        let mut entries = self.0.lock();
        entries.remove(&route);
        if !has_answered {
            return;
        }
        if entries.len() >= MOST_CLIENTS {
            let oldest = entries.iter().min_by_key(|(_, entry)| entry.used_at);
            if let Some(route) = oldest.map(|(route, _)| route.clone()) {
                entries.remove(&route);
            }
        }
        entries.insert(
            route,
            Entry {
                client,
                used_at: Instant::now(),
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_goes_when_it_is_idle_or_got_no_answer() {
        let pool = Pool::default();
        pool.give_back("idle", 1, true);
        pool.give_back("dead", 2, false);
        assert_eq!([pool.get(&"idle"), pool.get(&"dead")], [Some(1), None]);

        tokio::time::sleep(IDLE_TIME / 2).await;
        pool.give_back("busy", 3, true);
        tokio::time::sleep(IDLE_TIME).await;
        assert_eq!([pool.get(&"idle"), pool.get(&"busy")], [None, Some(3)]);
    }
}
