//! A watch's task: it lists, and then follows events from the list's resource version.
//!
//! The store always holds the server's state as of one version, which only moves forward within
//! one list: a list replaces the store in one step once its last page is in, and a line counts only
//! when it is whole.
//!
//! When a connection ends, breaks or is silent for too long, the next one goes on from the last
//! version heard, if the server has reached that version. One that has not has had its etcd
//! restored, and would accept the watch and say nothing. After any other failure but a 429 it lists
//! again: the server may have been away for a restore, and have passed the old version since. What
//! a new list lacks was deleted.
//!
//! kube's `watcher` is not used because it hides the resource versions of lists and bookmarks,
//! which tell when the cache has caught up with a plugin's writes.

use super::Health;
use super::account::Usage;
use super::lines::{Lines, pieces_of_lines};
use crate::cluster::discovery::Discovery;
use crate::cluster::error::Error;
use crate::cluster::list::{Page, Pages, Query, current_version};
use crate::cluster::object::Object;
use crate::cluster::outline::{self, Outline};
use crate::cluster::server::{Server, unreachable_server};
use crate::cluster::store::{Objects, Store};
use crate::cluster::transport::ReplyBody;
use crate::rate_limiter::RateLimiter;
use http_body_util::BodyExt;

use serde::Deserialize;
use serde_json::Value;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// For all watches together, at their start and when they reconnect.
const STARTS_PER_SECOND: NonZeroU32 = NonZeroU32::new(200).unwrap();
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// After a failure that took longer, the pause is as long as that took.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE_AFTER_SLOW_FAILURE: Duration = Duration::from_secs(60);
const PAUSE_WHEN_FULL: Duration = Duration::from_secs(300);
/// A connection has shown that it works once it has given a line, or stayed open this long.
const TIME_TO_PROVE: Duration = Duration::from_secs(1);

pub(super) struct Follower {
    pub server: Server,
    pub discovery: Arc<Discovery>,
    pub starts: Arc<RateLimiter>,
    pub query: Query,
    pub store: Arc<Store>,
    pub usage: Arc<Usage>,
    pub report: watch::Sender<Health>,
}

/// Why an attempt failed.
struct Interruption {
    error: Error,
    can_resume: bool,
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self {
            // A list would only add to the server's load.
            can_resume: matches!(&error, Error::Unavailable(status) if status.code == 429),
            error,
        }
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: Outline<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bookmark {
    resource_version: String,
}

/// The pauses between attempts.
#[derive(Default)]
pub(super) struct Backoff(Duration);

impl Backoff {
    /// `followed` is how long the attempt's connection was open, and `took` all of its time.
    pub fn after(&mut self, followed: Duration, took: Duration) -> Duration {
        if followed > LONGEST_PAUSE {
            self.0 = Duration::ZERO;
        }
        self.0 = (self.0 * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let time_lost = if followed.is_zero() {
            took
        } else {
            Duration::ZERO
        };
        let pause = self.0.max(time_lost.min(LONGEST_PAUSE_AFTER_SLOW_FAILURE));
        // Watches that failed together do not return together.
        pause.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

impl Follower {
    pub async fn run(self) {
        let mut version = None;
        let mut backoff = Backoff::default();
        loop {
            self.wait_for_start().await;
            let began = Instant::now();
            let followed = self.attempt(&mut version).await;
            let pause = backoff.after(followed, began.elapsed());
            tokio::time::sleep(pause).await;
            let mut health = self.report.subscribe();
            let has_new_user = health.wait_for(|health| !health.is_full());
            let _or_is_due = tokio::time::timeout(PAUSE_WHEN_FULL, has_new_user).await;
        }
    }

    async fn wait_for_start(&self) {
        let Some(account) = self.usage.newest_user() else {
            return;
        };
        let _head_of_line = account.start_line.lock().await;
        self.starts.wait(STARTS_PER_SECOND).await;
    }

    /// Follows one connection, and decides where the next one begins. Gives the time for which it
    /// was open.
    pub async fn attempt(&self, version: &mut Option<String>) -> Duration {
        let mut followed = Duration::ZERO;
        let result = match self.open(version).await {
            Ok(body) => {
                let opened_at = Instant::now();
                let result = self.follow(body, version).await;
                followed = opened_at.elapsed();
                self.note_reconnecting();
                result
            }
            Err(error) => Err(error.into()),
        };
        if let Err(Interruption { error, can_resume }) = result {
            version.take_if(|_| !can_resume);
            self.note_failure(error);
        }
        followed
    }

    fn note_failure(&self, error: Error) {
        match error {
            Error::Expired(_) => return tracing::debug!(watch = %self.query, "watch expired"),
            Error::UnknownKind(_) => self.discovery.forget(&self.query.resource.api_version),
            Error::CacheFull(_) => self.store.discard(),
            _ => {}
        }
        // A list that failed has been charged.
        let _cannot_grow = self.usage.set(self.store.bytes());
        let before = self.report.borrow().clone();
        if matches!(before, Health::Reconnecting(_)) {
            tracing::warn!(watch = %self.query, %error, "watch failed");
        }
        let since = match before {
            Health::Down { since, .. } | Health::Reconnecting(since) => since,
            Health::Starting | Health::Following => Instant::now(),
        };
        self.report.send_replace(Health::Down { error, since });
    }

    /// The server has just been heard from, though no connection is open.
    fn note_reconnecting(&self) {
        if matches!(
            *self.report.borrow(),
            Health::Following | Health::Reconnecting(_)
        ) {
            self.report
                .send_replace(Health::Reconnecting(Instant::now()));
        }
    }

    fn note_proof(&self) {
        if self.report.send_replace(Health::Following) != Health::Following {
            tracing::info!(watch = %self.query, "watch resumed");
        }
    }

    /// Lists if there is no version to go on from, and opens a connection.
    async fn open(&self, version: &mut Option<String>) -> Result<ReplyBody, Error> {
        if let Some(known) = version
            && !self.can_go_on_from(known).await?
        {
            *version = None;
        }
        let version = match version {
            Some(version) => version,
            None => version.insert(self.relist().await?),
        };
        let request = self
            .query
            .watch_request()?
            .query("resourceVersion", &version);
        let body = self.server.stream(&request).await?;
        if !matches!(*self.report.borrow(), Health::Down { .. }) {
            self.report.send_replace(Health::Following);
        }
        Ok(body)
    }

    async fn can_go_on_from(&self, version: &str) -> Result<bool, Error> {
        // The versions of an aggregated API need not be numbers.
        let Ok(ours) = version.parse::<u64>() else {
            return Ok(true);
        };
        let theirs = match current_version(&self.server, &self.query).await {
            Ok(theirs) => theirs,
            Err(error) if error.is_unanswered() => return Err(error),
            Err(_) => return Ok(false),
        };
        let is_restored = theirs.parse().is_ok_and(|theirs: u64| theirs < ours);
        if is_restored {
            tracing::warn!(watch = %self.query, ours, theirs, "the API server has gone back to an earlier version");
        }
        Ok(!is_restored)
    }

    async fn relist(&self) -> Result<String, Error> {
        let began = Instant::now();
        let mut objects = Objects::new();
        let mut bytes = 0;
        let mut keep = |object: Object| {
            if !self.query.keeps(&object) {
                return Ok(());
            }
            bytes += object.size();
            self.usage.set(bytes.max(self.store.bytes()))?;
            // Sharing what is unchanged keeps a relist from doubling the cache.
            let known = self.store.get(&object.key);
            let known = known.filter(|known| known.is_same_as(&object));
            objects.insert(
                object.key.clone(),
                known.unwrap_or_else(|| Arc::new(object)),
            );
            Ok(())
        };
        let mut pages = Pages::new(&self.server, &self.query);
        let version = loop {
            let page = pages.next_objects(&mut keep).await?;
            if page != Page::TooLarge {
                self.note_reconnecting();
            }
            if let Page::Last(version) = page {
                break version;
            }
        };

        // Indexing a long list, and telling every listener of it, would hold up other watches.
        let store = self.store.clone();
        let replacing = tokio::task::spawn_blocking(move || {
            store.replace(objects, &version, began);
            version
        });
        let version = replacing.await.map_err(|_| Error::Stopping)?;
        self.usage.set(self.store.bytes())?;
        Ok(version)
    }

    /// Follows a connection to its end.
    async fn follow(
        &self,
        mut body: ReplyBody,
        version: &mut Option<String>,
    ) -> Result<(), Interruption> {
        let mut lines = Lines::default();
        let mut is_proven = false;
        loop {
            let patience = if is_proven {
                self.server.timeouts.watch_idle
            } else {
                TIME_TO_PROVE
            };
            let frame = match tokio::time::timeout(patience, body.frame()).await {
                Ok(Some(frame)) => frame.map_err(|error| Interruption {
                    error: unreachable_server(&*error),
                    can_resume: true,
                })?,
                Ok(None) | Err(_) if is_proven => return Ok(()),
                Ok(None) => {
                    return Err(Error::Unreachable("it closed the watch at once".into()).into());
                }
                Err(_) => {
                    is_proven = true;
                    self.note_proof();
                    continue;
                }
            };
            let data = frame.into_data().unwrap_or_default();
            for piece in pieces_of_lines(&data) {
                let Some(line) = lines.complete(piece)? else {
                    continue;
                };
                *version = Some(self.take_in(&line)?);
                if !std::mem::replace(&mut is_proven, true) {
                    self.note_proof();
                }
                // A busy watch always has more, and would keep its thread.
                tokio::task::coop::consume_budget().await;
            }
        }
    }

    /// Returns the event's resource version.
    fn take_in(&self, line: &[u8]) -> Result<String, Error> {
        let event: Event = outline::parse(line)?;
        match event.r#type {
            "BOOKMARK" => {
                let bookmark: Bookmark = event.object.metadata.parse(&["resourceVersion"])?;
                let version = bookmark.resource_version;
                self.store.advance(&version);
                Ok(version)
            }
            "ERROR" => {
                let status: Value = serde_json::from_str(&event.object.rest.rewrite(&[], &[]))?;
                let code = status["code"]
                    .as_u64()
                    .and_then(|code| code.try_into().ok());
                Err(Error::from_refusal(code.unwrap_or(500), &status, false))
            }
            kind => {
                let object = Arc::new(Object::of(&event.object, &self.query.resource)?);
                let is_present = kind != "DELETED" && self.query.keeps(&object);
                self.store.update(object.clone(), is_present);
                self.usage.set(self.store.bytes())?;
                Ok(object.version.to_string())
            }
        }
    }
}
