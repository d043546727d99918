//! Which revisions answer webhook requests. Every replica reads that from the status.

use super::policy::{Item, Share};
use super::trial::Trial;
use jiff::Timestamp;
use oarlock_api::{Converter, Pinned, PluginStatus};
use oarlock_contract::grants::Grants;
use oarlock_policy::webhook::{allows_any, may_convert};

#[derive(Clone, Default, PartialEq)]
pub struct Plan {
    /// Unset if there is none, or it may not run again.
    pub good: Option<Pinned>,
    pub candidate: Option<Pinned>,
    /// Tells a candidate's trial from an earlier one.
    pub trial_id: String,
    pub is_candidate_registered: bool,
    /// Unset if the candidate has every object.
    pub steps: Option<Steps>,
    /// These only convert, and only what the others cannot.
    pub upcoming: Option<Pinned>,
    pub converters: Vec<Pinned>,
}

/// Those that a trial has reached.
#[derive(Clone, Default, PartialEq)]
pub struct Steps(Vec<Share>);

impl Plan {
    pub fn of(status: &PluginStatus, grants: &Grants) -> Self {
        if !allows_any(grants) {
            return Self::default();
        }
        let is_granted =
            |converter: &&Converter| converter.crds().any(|crd| may_convert(grants, crd));
        let converters = status.converters.iter().filter(is_granted);
        let mut plan = Self {
            good: status.last_good.clone(),
            upcoming: status.upcoming.clone(),
            converters: converters.map(|each| each.pinned.clone()).collect(),
            ..Self::default()
        };
        let Some(stored) = &status.trial else {
            return plan;
        };
        let trial = Trial::resume(stored, status.last_good.clone(), Timestamp::UNIX_EPOCH);
        let revision = &trial.candidate.revision;
        let is_rejected = (status.rejected.iter()).any(|rejected| rejected.revision == *revision);
        plan.steps = match trial.step {
            _ if is_rejected || trial.is_held() => Some(Steps::default()),
            Some(index) => Some(Steps(
                trial.policy.steps.iter().take(index + 1).cloned().collect(),
            )),
            None => None,
        };
        let mut registered = status
            .webhooks
            .iter()
            .flat_map(|webhooks| &webhooks.revisions);
        plan.is_candidate_registered = registered.any(|other| other == revision);
        plan.good.take_if(|_| !trial.policy.rollback);
        plan.trial_id = trial_id(revision, status.observed_reconcile.as_deref());
        plan.candidate = Some(trial.candidate);
        plan
    }

    /// Those that run, or are about to.
    pub fn principals(&self) -> impl Iterator<Item = &Pinned> {
        [&self.good, &self.candidate, &self.upcoming]
            .into_iter()
            .flatten()
    }

    pub fn revisions(&self) -> impl Iterator<Item = &Pinned> {
        self.principals().chain(&self.converters)
    }
}

impl Steps {
    pub fn hold(&self, item: Item) -> bool {
        self.0.iter().any(|share| share.holds(item))
    }
}

/// `retry` is the value of the annotation that gives a rejected revision another trial.
pub fn trial_id(revision: &str, retry: Option<&str>) -> String {
    let retry = oarlock_sandbox::digest(retry.unwrap_or_default().as_bytes());
    format!("{revision}/{}", oarlock_text::clip(&retry, 8))
}
