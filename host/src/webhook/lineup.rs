//! Which revisions answer for a Plugin, and on what terms.

use super::evidence::Trial;
use super::responder::Responder;
use crate::controller::WorkItem;
use oarlock_api::Controls;
use oarlock_contract::selector::Selector;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A cluster could not recover if a hook that is down blocked writes in these.
const SYSTEM_NAMESPACES: [&str; 2] = ["kube-system", "kube-node-lease"];

/// Tells whether an object is the candidate's.
pub type Share = Arc<dyn Fn(&WorkItem) -> bool + Send + Sync>;

/// Of the revisions that should answer, it holds those that are loaded.
#[derive(Clone, Default)]
pub struct Lineup {
    /// Unset until valid grants have been seen.
    pub terms: Option<Terms>,
    pub is_suspended: bool,
    /// Whether any revision should answer.
    pub has_plan: bool,
    /// Some revision has not been tried yet.
    pub is_loading: bool,
    /// Why one could not be loaded that runs, or is about to.
    pub problem: Option<String>,
    /// Why one of the converters could not. That holds up no other revision.
    pub converter_problem: Option<String>,
    /// The last good revision.
    pub good: Option<Arc<Responder>>,
    /// `good` only bridges the time until the candidate's hooks are registered.
    pub is_stand_in: bool,
    pub trial: Option<Arc<Trial>>,
    /// Unset if the candidate has every object.
    pub share: Option<Share>,
    /// It is about to run, and so far converts what the others cannot.
    pub upcoming: Option<Arc<Responder>>,
    /// They may have been taken back, and go on converting what the others cannot.
    pub converters: Vec<Arc<Responder>>,
}

/// The namespaces that a Plugin's spec gives it.
#[derive(Clone, Default)]
pub struct Terms {
    pub namespaces: Vec<String>,
    pub selector: Option<Selector>,
}

impl Lineup {
    /// Whether a hook that no revision here has is known not to exist.
    pub fn is_complete(&self) -> bool {
        self.has_plan && !self.is_loading && self.problem.is_none()
    }

    /// The same for a conversion.
    pub fn has_all_conversions(&self) -> bool {
        self.is_complete() && self.converter_problem.is_none()
    }

    pub fn any_problem(&self) -> Option<&String> {
        self.problem.as_ref().or(self.converter_problem.as_ref())
    }

    pub fn candidate(&self) -> Option<&Arc<Responder>> {
        self.trial.as_ref().map(|trial| &trial.candidate)
    }

    /// Those whose admission hooks count.
    pub fn running(&self) -> impl Iterator<Item = &Arc<Responder>> {
        self.good.iter().chain(self.candidate())
    }

    pub fn reserves(&self) -> impl Iterator<Item = &Arc<Responder>> {
        self.upcoming.iter().chain(&self.converters)
    }

    /// One may come twice.
    pub fn responders(&self) -> impl Iterator<Item = &Arc<Responder>> {
        self.running().chain(self.reserves())
    }

    pub fn is_candidates(&self, item: impl FnOnce() -> WorkItem) -> bool {
        self.share.as_ref().is_none_or(|holds| holds(&item()))
    }
}

impl Terms {
    /// The spec must be valid.
    pub fn of(controls: &Controls) -> Self {
        Self {
            namespaces: controls.namespaces.clone(),
            selector: controls.selector().unwrap_or_default(),
        }
    }

    /// The namespaces whose writes no hook is asked about. `own` is the host's.
    pub fn exempt<'a>(&self, own: Option<&'a str>) -> BTreeSet<&'a str> {
        let system = SYSTEM_NAMESPACES.into_iter();
        let unlisted = system.filter(|name| !self.lists(name));
        unlisted.chain(own).collect()
    }

    /// False only if it is known not to be served. A selector is left to the API server, which is
    /// the first to know a namespace's labels.
    pub fn may_serve(&self, namespace: &str, own: Option<&str>) -> bool {
        let is_unconfined = self.namespaces.is_empty() || self.selector.is_some();
        let may_be_selected = is_unconfined && !SYSTEM_NAMESPACES.contains(&namespace);
        own != Some(namespace) && (may_be_selected || self.lists(namespace))
    }

    fn lists(&self, namespace: &str) -> bool {
        self.namespaces.iter().any(|listed| listed == namespace)
    }
}
