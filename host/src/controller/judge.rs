//! What a plugin's loop asks and tells the one who judges its revisions.

use super::active::Active;
use super::watched::Watched;
use crate::capability::DeleteGate;
use crate::cluster::Object;
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

/// How a reconcile ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Success,
    /// The object is gone or outside the revision's scope, so the plugin was not called.
    Skipped,
    /// The plugin returned an error.
    Error(String),
    /// It trapped or broke a limit.
    Fault(String),
    /// The host failed or stopped it, which says nothing about the plugin.
    Interrupted(String),
}

pub struct Report<'a> {
    pub revision: &'a str,
    pub key: &'a Arc<Key>,
    pub ending: Ending,
    pub purpose: Purpose,
    /// It is false for a reconcile of an object that was deleted.
    pub object_exists: bool,
    pub has_written: bool,
}

/// Who reconciles an object this time.
pub struct Assignment {
    pub active: Arc<Active>,
    pub purpose: Purpose,
    pub delete_gate: Option<Arc<dyn DeleteGate>>,
}

/// Why a revision reconciles an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// It is the newest revision, and has the object.
    Usual,
    /// It is the last good revision, and the one on trial has not been given the object.
    Remainder,
    /// It is the last good revision, and the one on trial has just failed on the object.
    Control,
}

/// What someone other than the plugin did to a primary object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    Status,
    /// It was deleted, or has left the watch.
    Deletion,
    /// It was created, or more than its status was changed.
    Edit,
}

pub trait Judge: Send + Sync {
    /// Gives nothing while the object's revision is being loaded.
    fn assign(self: Arc<Self>, key: &Key) -> Option<Assignment>;

    /// Tells whether the other revision is to reconcile the object next, as an experiment.
    fn finished(&self, report: Report) -> bool;

    /// The last host call of a reconcile that was denied.
    fn denied(&self, denial: String);

    /// These are all of a revision's objects, and they are about to be queued.
    fn pass_begins(&self, watched: &Watched, objects: &[Arc<Object>]);

    /// Only then does it want to hear of touches.
    fn is_trial_open(&self) -> bool;

    fn touched(&self, watched: &Watched, object: &Object, touch: Touch);

    /// The revision to compare this one with, if this one is on trial.
    fn control_for(&self, revision: &str) -> Option<Arc<Active>>;

    /// Its `map` kept failing on a change that the control kept handling.
    fn lost_in_map(&self, revision: &str, cause: String);
}
