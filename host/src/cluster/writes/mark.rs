//! What a plugin's writes have made of one object, and which of its versions are theirs.

use super::{Claim, Own, Proof, Seen};
use crate::cluster::object::Object;
use crate::cluster::store::Progress;
use crate::cluster::update::Change;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A watch that still hears from the server this long after a write is taken to have seen it.
pub const LONGEST_LAG: Duration = Duration::from_secs(300);
const MOST_OWN_VERSIONS: usize = 32;
/// Each holds two states of the object, and a write may hang.
const MOST_HELD_EVENTS: usize = 8;

pub type Reaction = Box<dyn FnOnce() + Send>;
/// One controller or timer. Unset, it is the whole plugin.
pub type Writer = Option<Arc<str>>;

/// Who wants to know whether a change is their own.
pub struct Asker {
    pub writer: Writer,
    pub proof: Proof,
}

/// An object as the server gave it.
pub struct Reply {
    pub api_version: String,
    pub object: Arc<Object>,
}

/// The latest that the server has said of the object.
pub enum Latest {
    /// No write has ended.
    Unwritten,
    /// The reply is kept only while there is room, and a cache lags.
    Present {
        version: u64,
        reply: Weak<Reply>,
    },
    Gone {
        uid: Option<Box<str>>,
    },
    Unknown,
}

pub struct Mark {
    pub in_flight: usize,
    pub latest: Latest,
    /// Of the latest write that may have changed something.
    pub ended_at: Instant,
    /// The versions that writes returned, whose events may be yet to come. The newest is first.
    own_versions: VecDeque<OwnVersion>,
    /// The events that came while a write was in flight, and so may be its echo.
    held_events: VecDeque<(Change, Asker, Reaction)>,
}

#[derive(PartialEq)]
struct OwnVersion {
    version: u64,
    writer: Writer,
    claim: Claim,
}

impl Latest {
    /// The version that a cache has to reach, for an outcome that can add an object to a list.
    pub fn rank(&self) -> Option<u64> {
        match self {
            Self::Present { version, .. } => Some(*version),
            Self::Unknown => Some(u64::MAX),
            Self::Unwritten | Self::Gone { .. } => None,
        }
    }
}

impl Mark {
    pub fn new() -> Self {
        Self {
            in_flight: 0,
            latest: Latest::Unwritten,
            ended_at: Instant::now(),
            own_versions: VecDeque::new(),
            held_events: VecDeque::new(),
        }
    }

    /// Whether a cache that has this for the key has yet to see the writes.
    pub fn is_ahead_of(&self, progress: Progress, cached: Option<&Object>) -> bool {
        // Versions would not tell, if the server's etcd was restored.
        let is_listed = progress.listed_at > Some(self.ended_at);
        if is_listed || progress.heard_at >= self.ended_at + LONGEST_LAG {
            return false;
        }
        match self.latest {
            Latest::Unwritten => false,
            Latest::Present { version, .. } => progress.version < Some(version),
            Latest::Gone { .. } => cached.is_some(),
            Latest::Unknown => true,
        }
    }

    /// What takes the place of a cache's entry that it is ahead of.
    pub fn own(&self, api_version: &str, cached: Option<&Object>) -> Own {
        match &self.latest {
            Latest::Present { reply, .. } => match reply.upgrade() {
                Some(reply) if reply.api_version == api_version => {
                    Own::Present(reply.object.clone())
                }
                _ => Own::Unknown,
            },
            // Another object of that name may be older than the deletion, or newer.
            Latest::Gone { uid } if uid.as_ref() == cached.map(|cached| &cached.uid) => Own::Gone,
            Latest::Gone { .. } | Latest::Unwritten | Latest::Unknown => Own::Unknown,
        }
    }

    /// What is known once a write ends that began at this time. `None` leaves it as it is.
    pub fn after_write(&self, seen: Seen, began: Instant) -> Option<Seen> {
        let has_overlapped = began < self.ended_at;
        // The replies to writes that overlap can arrive in any order.
        match (&self.latest, seen.version()) {
            _ if !has_overlapped => Some(seen),
            (Latest::Unwritten, _) => Some(seen),
            (Latest::Present { version, .. }, Some(other)) => (other > *version).then_some(seen),
            _ => Some(Seen::Unknown),
        }
    }

    pub fn note_own(&mut self, version: u64, writer: &Writer, claim: Claim) {
        let own = OwnVersion {
            version,
            writer: writer.clone(),
            claim,
        };
        if !self.own_versions.contains(&own) {
            self.own_versions.truncate(MOST_OWN_VERSIONS - 1);
            self.own_versions.push_front(own);
        }
    }

    pub fn is_own(&self, change: &Change, asker: &Asker) -> bool {
        let version = change.new.as_ref().and_then(|new| new.version.parse().ok());
        self.own_versions.iter().any(|own| {
            Some(own.version) == version
                && (asker.writer.is_none() || asker.writer == own.writer)
                && own.claim.covers(own.version, change, asker.proof)
        })
    }

    /// Gives back the oldest event if there are too many. That one is the least likely echo.
    pub fn hold(&mut self, change: Change, asker: Asker, react: Reaction) -> Option<Reaction> {
        self.held_events.push_back((change, asker, react));
        if self.held_events.len() <= MOST_HELD_EVENTS {
            return None;
        }
        self.held_events.pop_front().map(|(_, _, react)| react)
    }

    /// The held events that have turned out to be no echo.
    pub fn release_events(&mut self) -> Vec<Reaction> {
        let held = std::mem::take(&mut self.held_events).into_iter();
        let foreign = held.filter(|(change, asker, _)| !self.is_own(change, asker));
        foreign.map(|(_, _, react)| react).collect()
    }
}
