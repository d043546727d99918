//! Watches, shared by query and stopped when their last user is gone.

mod account;
mod currency;
mod follower;
mod lines;
#[cfg(test)]
mod model;
#[cfg(test)]
mod tests;

pub use account::{Account, CACHE_LIMIT};

use super::discovery::Discovery;
use super::error::Error;
use super::list::Query;
use super::server::Server;
use super::store::Store;
use crate::rate_limiter::RateLimiter;
use account::{Budget, Usage};
use follower::Follower;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

/// A watch that gets no usable answer counts as dead after this long.
const GRACE: Duration = Duration::from_secs(10);

pub struct Watches {
    server: Server,
    discovery: Arc<Discovery>,
    pub(super) runtime: tokio::runtime::Handle,
    starts: Arc<RateLimiter>,
    host_account: Arc<Account>,
    pub budget: Arc<Budget>,
    running: Mutex<HashMap<Query, Weak<Watch>>>,
}

pub struct Watch {
    pub query: Query,
    pub store: Arc<Store>,
    usage: Arc<Usage>,
    health: watch::Sender<Health>,
    _task: AbortOnDropHandle<()>,
}

/// One user's hold on a watch.
pub struct Membership {
    watch: Arc<Watch>,
    account: Arc<Account>,
}

#[derive(Clone, Debug, PartialEq)]
enum Health {
    /// The first attempt has not ended.
    Starting,
    Following,
    /// It has no connection, and last heard from the server then.
    Reconnecting(Instant),
    Down {
        error: Error,
        since: Instant,
    },
}

impl Watches {
    pub fn new(server: Server, discovery: Arc<Discovery>) -> Self {
        Self {
            server,
            discovery,
            runtime: tokio::runtime::Handle::current(),
            starts: Arc::default(),
            host_account: Account::of_host(),
            budget: Arc::default(),
            running: Mutex::default(),
        }
    }

    pub fn running(&self) -> Vec<Arc<Watch>> {
        self.running
            .lock()
            .values()
            .filter_map(Weak::upgrade)
            .collect()
    }

    /// Joins a watch for the host's own needs.
    pub fn join(&self, query: Query) -> Membership {
        self.join_on(&self.host_account, query)
    }

    /// Joins the watch for this query, or starts it.
    pub(super) fn join_on(&self, account: &Arc<Account>, query: Query) -> Membership {
        let mut running = self.running.lock();
        let watch = match running.get(&query).and_then(Weak::upgrade) {
            Some(watch) => {
                watch.usage.add_user(account);
                watch.retry_if_full();
                watch
            }
            None => {
                if running.len() == running.capacity() {
                    running.retain(|_, watch| watch.strong_count() > 0);
                }
                let watch = Arc::new(self.start(account, query.clone()));
                running.insert(query, Arc::downgrade(&watch));
                watch
            }
        };
        Membership {
            watch,
            account: account.clone(),
        }
    }

    fn start(&self, account: &Arc<Account>, query: Query) -> Watch {
        tracing::info!(parent: None, watch = %query, "watch started");
        let follower = Follower {
            server: self.server.clone(),
            discovery: self.discovery.clone(),
            starts: self.starts.clone(),
            query: query.clone(),
            store: Arc::default(),
            usage: Arc::new(Usage::within(self.budget.clone())),
            report: watch::Sender::new(Health::Starting),
        };
        follower.usage.add_user(account);
        Watch {
            query,
            store: follower.store.clone(),
            usage: follower.usage.clone(),
            health: follower.report.clone(),
            _task: AbortOnDropHandle::new(self.runtime.spawn(follower.run())),
        }
    }
}

impl Health {
    fn is_full(&self) -> bool {
        matches!(
            self,
            Self::Down {
                error: Error::CacheFull(_),
                ..
            }
        )
    }
}

impl Watch {
    /// For a new user, which may have a higher limit.
    fn retry_if_full(&self) {
        self.health.send_if_modified(|health| {
            let is_full = health.is_full();
            if is_full {
                *health = Health::Starting;
            }
            is_full
        });
    }

    /// Why its cache no longer follows the server, unless that may be a moment's trouble.
    pub fn failure(&self) -> Option<Error> {
        match &*self.health.borrow() {
            Health::Reconnecting(since) if since.elapsed() >= GRACE => Some(Error::Timeout(GRACE)),
            Health::Down { error, since } if !error.is_unanswered() || since.elapsed() >= GRACE => {
                Some(error.clone())
            }
            _ => None,
        }
    }

    /// Waits until the cache is filled and followed, or says why it is not. A filled cache is good
    /// enough while the server is away, so that an outage blocks no swap.
    pub async fn synced(&self) -> Result<(), Error> {
        let mut receiver = self.health.subscribe();
        let started = receiver
            .wait_for(|health| *health != Health::Starting)
            .await;
        let error = match started.as_deref() {
            Ok(Health::Down { error, .. }) => error.clone(),
            Ok(_) => return Ok(()),
            Err(_) => Error::Stopping,
        };
        if error.is_unanswered() && self.store.progress().is_some() {
            return Ok(());
        }
        Err(error)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        tracing::info!(parent: None, watch = %self.query, "watch stopped");
    }
}

impl std::ops::Deref for Membership {
    type Target = Watch;

    fn deref(&self) -> &Watch {
        &self.watch
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.watch.usage.remove_user(&self.account);
    }
}
