use super::Route;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

const IDLE_TIME: Duration = Duration::from_secs(30);
const MOST_CLIENTS: usize = 128;

type Clients<C> = Mutex<HashMap<Route, (C, Instant)>>;

/// Clients by route. One that is dropped from here closes its connections once its calls have ended.
pub struct Pool<C>(Arc<Clients<C>>);

impl<C: Clone + Send + 'static> Pool<C> {
    pub fn start() -> Self {
        let clients: Arc<Clients<C>> = Arc::default();
        let weak = Arc::downgrade(&clients);
        tokio::spawn(async move {
            while weak
                .upgrade()
                .map(|clients| clients.lock().retain(|_, (_, used)| used.elapsed() < IDLE_TIME))
                .is_some()
            {
                tokio::time::sleep(IDLE_TIME).await;
            }
        });
        Self(clients)
    }

    pub fn get(&self, route: &Route) -> Option<C> {
        self.0.lock().get(route).map(|(client, _)| client.clone())
    }

    /// Keeps a client whose server has answered, and drops one whose connection may be dead.
    pub fn settle(&self, route: Route, client: C, has_answered: bool) {
        let mut clients = self.0.lock();
        clients.remove(&route);
        if has_answered {
            let oldest = clients.iter().min_by_key(|(_, (_, used))| *used).filter(|_| clients.len() >= MOST_CLIENTS);
            if let Some(oldest) = oldest.map(|(route, _)| route.clone()) {
                clients.remove(&oldest);
            }
            clients.insert(route, (client, Instant::now()));
        }
    }
}
