//! What goes into the machine, and what comes out of it.

use super::policy::{Item, Policy};
use crate::controller::{Report, Touch};
use crate::plugin::QueueId;
use crate::rollout::fetch::Folder;
use oarlock_api::{Converter, Limits, Module, Pinned};
use serde_json::{Map, Value};
use std::time::Duration;

/// A missing role, CRD or module often comes a moment later. After this long, it needs a person.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub enum Input<'a> {
    /// The Plugin has changed, or is seen for the first time.
    Edited(Edit),
    /// The spec's module has been fetched, verified and compiled, and is now pinned by digest. It
    /// comes again whenever the source has another module.
    Fetched(Result<Box<Module>, Problem>),
    /// A revision can run, with watches for the grants as they are now.
    Prepared {
        revision: &'a str,
        described: Described,
    },
    /// A revision cannot be prepared or has a broken watch, or that watch has recovered.
    Health {
        revision: &'a str,
        problem: Option<Problem>,
    },
    /// The server no longer serves a version that was chosen for a watch, and may have another.
    VersionGone {
        revision: &'a str,
    },
    /// A revision that is being prepared has conversions.
    Upcoming(Box<Pinned>),
    /// They have been registered.
    Converting(Box<Converter>),
    /// The grants have changed, and now list these CRDs for conversion.
    MayConvert(&'a [String]),
    Observed(Observation<'a>),
    /// Time has passed.
    Tick(Census),
}

pub struct Edit {
    pub spec: Result<Box<Spec>, Problem>,
    pub is_suspended: bool,
    /// Whether its grants are valid, whatever else is not.
    pub has_grants: bool,
    /// Set if the grants have changed, to the revisions that no longer fit them.
    pub unfit: Option<Vec<String>>,
}

/// The parts of a valid Plugin that decide what runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub generation: i64,
    pub origin: Origin,
    pub config: Map<String, Value>,
    pub limits: Limits,
    pub policy: Policy,
    /// The values of the two annotations.
    pub reconcile: Option<String>,
    pub promote: Option<String>,
}

impl Spec {
    pub fn asks_for_the_same(&self, other: &Self) -> bool {
        self.origin == other.origin && self.config == other.config && self.limits == other.limits
    }
}

/// Where a module is fetched.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub module: Module,
    pub folder: Folder,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Described {
    pub version: String,
    pub is_renderer: bool,
    /// Whether a revision that serves has any object.
    pub predecessor_has_objects: bool,
}

/// What the plugin's loop has seen.
pub enum Observation<'a> {
    /// A revision's objects and timers, which are about to be queued.
    Listed {
        revision: &'a str,
        items: &'a [Item<'a>],
    },
    Touched(Item<'a>, Touch),
    Finished(&'a Report<'a>),
    LostInHook {
        revision: &'a str,
        cause: String,
    },
    /// A revision has deleted an object for a primary object that nobody changed.
    Deleted {
        revision: &'a str,
        primary: String,
        object: String,
    },
    /// It was not allowed to.
    DeleteRefused {
        revision: &'a str,
        primary: String,
    },
}

/// How the objects are divided during a trial.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Census {
    pub candidate: usize,
    pub fallback: usize,
    /// Whether the fallback's watch holds any object, whoever has it.
    pub fallback_sees_any: bool,
    /// The candidate's controllers whose counterparts in the fallback see any object. While no
    /// fallback can run, all of them.
    pub expected: Vec<QueueId>,
    pub webhooks: WebhookEvidence,
}

/// What requests have shown about a candidate, on all replicas together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WebhookEvidence {
    /// What has to happen before the rest can be relied on. It completes "waiting for".
    pub pending: Option<String>,
    /// Of a webhook that only fails.
    pub failure: Option<String>,
    /// It has nothing but webhooks, and has answered no request.
    pub is_untried: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Fetch from here and report each result, in place of any earlier origin.
    Follow(Option<Origin>),
    /// Make this revision ready to run, and keep trying. It starts afresh if it comes again.
    Prepare(Pinned),
    Release(String),
    /// These revisions have objects, the newest first. Reconcile every object.
    Serve(Vec<String>),
    /// Reconcile every object, and send every apply.
    Pass,
    /// Hold on to these revisions' modules, and to no others.
    Keep(Vec<Pinned>),
    Announce(News),
}

#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// The candidate begins a step, counted from 1, or else gets every object.
    Step {
        revision: String,
        step: Option<usize>,
    },
    Held {
        revision: String,
        deletions: usize,
    },
    Good {
        revision: String,
    },
    Rejected {
        revision: String,
        reason: String,
    },
}

/// Why a revision does not run as it should.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The reason of the `Ready` condition.
    pub reason: &'static str,
    pub message: String,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// It passes, as an outage does.
    Time,
    /// It is retried, but needs a person if it outlasts [`PATIENCE`].
    Retry,
    Person,
}
