//! The replicas of one installation, and what each can serve.
//!
//! Each keeps a report in an annotation of one Lease. Clocks are never compared: a replica counts as
//! gone when its report has not changed for a while, as seen from here.

use super::News;
use super::evidence::Findings;
use super::followed::Followed;
use crate::cluster::{Cluster, Error, Request, Server, host_name, leases};
use http::Method;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

const ANNOTATION_PREFIX: &str = "replica.oarlock.dev/";
const BEAT_PERIOD: Duration = Duration::from_secs(5);
const GONE_AFTER: Duration = Duration::from_secs(15);
const REMOVED_AFTER: Duration = Duration::from_secs(60);
const LEAVE_PATIENCE: Duration = Duration::from_secs(1);

/// What one replica says of itself.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
    pub host: String,
    /// Whether the API server may be sending it requests.
    pub is_ready: bool,
    /// The CA that vouches for its certificate, in PEM.
    pub authority: Option<String>,
    /// From the leader: the digest of a CA that every registration has had for long enough.
    pub published: Option<String>,
    pub plugins: BTreeMap<String, Service>,
}

/// What it can do for one Plugin.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Service {
    /// Those that it has loaded.
    pub revisions: Vec<String>,
    pub can_answer: bool,
    /// Its hooks can read their cache.
    pub is_warm: bool,
    pub findings: Option<Findings>,
}

/// A host with no Lease is alone, and its roster is always empty.
pub struct Roster {
    lease: Option<Followed>,
    server: Server,
    annotation: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By annotation. This replica's own is among them.
    seen: BTreeMap<String, Seen>,
    sent: Option<(Report, Instant)>,
    beats: u64,
    /// Unset until the first exchange has ended.
    outcome: Option<Result<(), Error>>,
}

struct Seen {
    text: Value,
    report: Arc<Report>,
    changed_at: Instant,
}

impl Roster {
    pub(super) fn new(cluster: &Cluster, lease: Option<Key>, news: &News) -> Self {
        Self {
            lease: lease.map(|key| Followed::new(cluster, leases(), key, news)),
            server: cluster.unguarded.clone(),
            annotation: format!("{ANNOTATION_PREFIX}{:016x}", fastrand::u64(..)),
            state: Mutex::default(),
        }
    }

    pub fn own_name(&self) -> String {
        host_name()
    }

    /// The other replicas that are alive.
    pub fn peers(&self) -> Vec<Arc<Report>> {
        let state = self.state.lock();
        let others = state
            .seen
            .iter()
            .filter(|(name, _)| **name != self.annotation);
        let alive = others.filter(|(_, seen)| seen.changed_at.elapsed() < GONE_AFTER);
        alive.map(|(_, seen)| seen.report.clone()).collect()
    }

    pub fn ready_peers(&self) -> Vec<Arc<Report>> {
        let mut peers = self.peers();
        peers.retain(|peer| peer.is_ready);
        peers
    }

    /// Whether its own reports come back, so that it can trust what it sees of the others.
    pub fn is_current(&self) -> bool {
        let state = self.state.lock();
        let own = state.seen.get(&self.annotation);
        self.lease.is_none() || own.is_some_and(|own| own.changed_at.elapsed() < GONE_AFTER)
    }

    pub fn has_looked(&self) -> bool {
        self.lease.is_none() || self.state.lock().outcome.is_some()
    }

    pub fn failure(&self) -> Option<Error> {
        self.state.lock().outcome.clone()?.err()
    }

    /// Reads the others' reports, and sends this one if it is new or due. Tells whether anything is
    /// seen otherwise than before.
    pub async fn exchange(&self, report: Report) -> bool {
        let Some(lease) = &self.lease else {
            return false;
        };
        let view = || {
            (
                self.peers(),
                self.is_current(),
                self.has_looked(),
                self.failure(),
            )
        };
        let before = view();
        let outcome = match self.look(lease).await {
            Ok(()) => self.send(lease, report).await,
            failed => failed,
        };
        if let Err(error) = &outcome
            && self.failure().is_none()
        {
            tracing::warn!(%error, lease = %lease.key, "cannot report to the other replicas");
        }
        self.state.lock().outcome = Some(outcome);
        view() != before
    }

    async fn look(&self, lease: &Followed) -> Result<(), Error> {
        let mut object = lease
            .get()
            .await?
            .map(|object| object.value())
            .unwrap_or_default();
        let annotations = match object.pointer_mut("/metadata/annotations").map(Value::take) {
            Some(Value::Object(annotations)) => annotations,
            _ => Map::new(),
        };
        let seen = &mut self.state.lock().seen;
        // A Lease that was deleted says nothing about who is alive.
        if !object.is_null() {
            seen.retain(|name, _| annotations.contains_key(name));
        }
        for (name, text) in annotations {
            let is_known = seen.get(&name).is_some_and(|known| known.text == text);
            if !is_known && name.starts_with(ANNOTATION_PREFIX) {
                let report = serde_json::from_str::<Report>(text.as_str().unwrap_or_default());
                let news = Seen {
                    report: report.unwrap_or_default().into(),
                    text,
                    changed_at: Instant::now(),
                };
                seen.insert(name, news);
            }
        }
        Ok(())
    }

    async fn send(&self, lease: &Followed, report: Report) -> Result<(), Error> {
        let Some(annotations) = self.changes_for(&report) else {
            return Ok(());
        };
        let sent_at = Instant::now();
        match self.patch(lease, &annotations).await {
            Err(Error::NotFound(_)) => {
                self.create(lease).await?;
                self.patch(lease, &annotations).await?;
            }
            result => result?,
        }
        self.state.lock().sent = Some((report, sent_at));
        Ok(())
    }

    /// The annotations to set and to remove, if it is time for any.
    fn changes_for(&self, report: &Report) -> Option<Map<String, Value>> {
        let is_current = self.is_current();
        let mut state = self.state.lock();
        let is_fresh =
            |(sent, at): &(Report, Instant)| sent == report && at.elapsed() < BEAT_PERIOD;
        if state.sent.as_ref().is_some_and(is_fresh) {
            return None;
        }
        let long_gone = (state.seen.iter())
            .filter(|(_, seen)| is_current && seen.changed_at.elapsed() > REMOVED_AFTER);
        let mut changes = Map::from_iter(long_gone.map(|(name, _)| (name.clone(), Value::Null)));
        state.beats += 1;
        let mut text = json!(report);
        text["beat"] = state.beats.into();
        changes.insert(self.annotation.clone(), text.to_string().into());
        Some(changes)
    }

    async fn patch(&self, lease: &Followed, annotations: &Map<String, Value>) -> Result<(), Error> {
        let patch = json!({"metadata": {"annotations": annotations}});
        let request = Request::new(Method::PATCH, lease.path()?)
            .query("fieldManager", "oarlock")
            .body("application/merge-patch+json", patch.to_string());
        self.server.send(&request).await.map(drop)
    }

    async fn create(&self, lease: &Followed) -> Result<(), Error> {
        let object = json!({"metadata": {"name": lease.key.name}});
        let request = Request::new(Method::POST, leases().parent_path(&lease.key)?)
            .query("fieldManager", "oarlock")
            .body("application/json", object.to_string());
        match self.server.send(&request).await {
            Ok(_) | Err(Error::AlreadyExists(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Spares the others the wait until this replica counts as gone.
    pub async fn leave(&self) {
        if let Some(lease) = &self.lease {
            let removal = Map::from_iter([(self.annotation.clone(), Value::Null)]);
            let _or_it_expires =
                tokio::time::timeout(LEAVE_PATIENCE, self.patch(lease, &removal)).await;
        }
    }
}
