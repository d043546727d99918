//! Watches, shared by query and stopped when their last user is gone.
//!
//! A watch lists, and then follows events from the list's resource version. Its store always
//! holds the server's state as of one version, which only moves forward within one list: a list
//! replaces the store in one step once its last page is in, and a line counts only when it is
//! whole. When a connection ends, is silent for too long or gets no answer, the next one goes on
//! from the last version heard. After any refusal, such as that of a version that has expired, it
//! lists again, and what that list lacks was deleted. Connections that end early are retried with
//! a growing pause.
//!
//! kube's `watcher` is not used because it hides the resource versions of lists and bookmarks,
//! which tell when the cache has caught up with a plugin's writes.

#[cfg(test)]
mod model;
#[cfg(test)]
mod tests;

use super::discovery::Discovery;
use super::error::Error;
use super::list::ListMeta;
use super::list::Query;
use super::list::list;
use super::object::Object;
use super::server::Server;
use super::server::unreachable_server;
use super::store::Store;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Watches {
    server: Server,
    discovery: Arc<Discovery>,
    runtime: tokio::runtime::Handle,
    running: Mutex<HashMap<Query, Weak<Watch>>>,
}

pub struct Watch {
    pub query: Query,
    pub store: Arc<Store>,
    health: watch::Receiver<Health>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone, Debug, PartialEq)]
enum Health {
    /// The first attempt has not ended.
    Starting,
    Following,
    Down(Error),
}

impl Watches {
    pub fn new(server: Server, discovery: Arc<Discovery>) -> Self {
        Self {
            server,
            discovery,
            runtime: tokio::runtime::Handle::current(),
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

    /// Joins the watch for this query, or starts it.
    pub fn join(&self, query: Query) -> Arc<Watch> {
        let mut running = self.running.lock();
        if let Some(watch) = running.get(&query).and_then(Weak::upgrade) {
            return watch;
        }
        tracing::info!(parent: None, watch = %query, "watch started");
        let store = Arc::new(Store::default());
        let (report, health) = watch::channel(Health::Starting);
        let server = self.server.clone();
        let discovery = self.discovery.clone();
        let follower = Follower {
            server,
            discovery,
            query: query.clone(),
            store: store.clone(),
            report,
        };
        let task = AbortOnDropHandle::new(self.runtime.spawn(follower.run()));
        let watch = Arc::new(Watch {
            query: query.clone(),
            store,
            health,
            _task: task,
        });
        running.retain(|_, watch| watch.strong_count() > 0);
        running.insert(query, Arc::downgrade(&watch));
        watch
    }
}

impl Watch {
    /// Why the watch is down, unless it is up or the server is merely away.
    pub fn refusal(&self) -> Option<Error> {
        match &*self.health.borrow() {
            Health::Down(error) if !error.is_unanswered() => Some(error.clone()),
            _ => None,
        }
    }

    /// Waits until the cache is filled and followed, or says why it is not. A filled cache is good
    /// enough while the server is away, so that an outage blocks no swap.
    pub async fn synced(&self) -> Result<(), Error> {
        let mut receiver = self.health.clone();
        let started = receiver
            .wait_for(|health| *health != Health::Starting)
            .await;
        let error = match started.as_deref() {
            Ok(Health::Down(error)) => error.clone(),
            Ok(Health::Following | Health::Starting) => return Ok(()),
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

/// A watch's task.
struct Follower {
    server: Server,
    discovery: Arc<Discovery>,
    query: Query,
    store: Arc<Store>,
    report: watch::Sender<Health>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Bookmark {
    metadata: ListMeta,
}

impl Follower {
    async fn run(self) {
        let mut version = None;
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            self.attempt(&mut version).await;
            pause = if started.elapsed() > LONGEST_PAUSE {
                Duration::ZERO
            } else {
                pause.max(FIRST_PAUSE)
            };
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Follows one connection, and decides where the next one begins.
    async fn attempt(&self, version: &mut Option<String>) {
        let Err(error) = self.follow(version).await else {
            return;
        };
        // After an outage the old version may still do. If not, the server says so.
        if !error.is_unanswered() {
            *version = None;
        }
        match error {
            Error::Expired(_) => return tracing::debug!(watch = %self.query, "watch expired"),
            Error::UnknownKind(_) => self.discovery.forget(&self.query.resource.api_version),
            _ => {}
        }
        let before = self.report.send_replace(Health::Down(error.clone()));
        if before == Health::Following {
            tracing::warn!(watch = %self.query, %error, "watch failed");
        }
    }

    /// Lists if there is no version to go on from, then follows one connection to its end.
    async fn follow(&self, version: &mut Option<String>) -> Result<(), Error> {
        let version = match version {
            Some(version) => version,
            None => version.insert(self.relist().await?),
        };
        let mut body = self
            .server
            .stream(
                &self
                    .query
                    .watch_request()?
                    .query("resourceVersion", &version),
            )
            .await?;
        let before = self.report.send_replace(Health::Following);
        if matches!(before, Health::Down(_)) {
            tracing::info!(watch = %self.query, "watch resumed");
        }
        let mut line = Vec::new();
        while let Ok(Some(frame)) =
            tokio::time::timeout(self.server.timeouts.watch_idle, body.frame()).await
        {
            let Ok(data) = frame
                .map_err(|error| unreachable_server(&error))?
                .into_data()
            else {
                continue;
            };
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    *version = self.take_in(&std::mem::take(&mut line))?;
                }
            }
        }
        Ok(())
    }

    async fn relist(&self) -> Result<String, Error> {
        let mut objects = BTreeMap::new();
        let version = list(&self.server, &self.query, |json| {
            let object = Object::parse(json, &self.query.resource)?;
            // Sharing what is unchanged keeps a relist from doubling the cache.
            let known = self
                .store
                .get(&object.key)
                .filter(|known| known.json == object.json);
            objects.insert(
                object.key.clone(),
                known.unwrap_or_else(|| Arc::new(object)),
            );
            Ok(())
        })
        .await?;
        self.store.replace(objects, &version);
        Ok(version)
    }

    /// Returns the event's resource version.
    fn take_in(&self, line: &[u8]) -> Result<String, Error> {
        let event: Event = serde_json::from_slice(line)?;
        let json = event.object.get();
        match event.r#type {
            "BOOKMARK" => {
                let version = serde_json::from_str::<Bookmark>(json)?
                    .metadata
                    .resource_version;
                self.store.advance(&version);
                Ok(version)
            }
            "ERROR" => {
                // Also "resource version too large", after etcd was restored: only a new list
                // helps.
                Err(Error::expired("the server ended the watch"))
            }
            kind => {
                let object = Arc::new(Object::parse(json.as_bytes(), &self.query.resource)?);
                self.store.update(object.clone(), kind != "DELETED");
                Ok(object.version.to_string())
            }
        }
    }
}
