//! Finds out whether a controller's filter lets any of its objects pass or, if `map` gives all of
//! its keys, whether that gives any.
//!
//! A trial asks this of the last good revision, to tell a candidate that is blind from one that has
//! nothing to do. That revision hears of no changes meanwhile, so its filter is asked on purpose.

use super::hooks::{Hooks, Question};
use super::walk::Walk;
use oarlock_sandbox::SchedulingGroup;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A survey is followed by a rest of this many times its length.
const REST_FACTOR: u32 = 10;

/// What is known of one filter.
#[derive(Default)]
pub struct Survey {
    pub admits_any: bool,
    is_running: bool,
    latest: Option<Finished>,
}

#[derive(Clone, Copy)]
struct Finished {
    at: Instant,
    rest: Duration,
    /// The watch's latest news when the survey began.
    heard_at: Option<Instant>,
}

impl Survey {
    pub fn finished_at(&self) -> Option<Instant> {
        self.latest.map(|latest| latest.at)
    }
}

/// One is due if the objects have changed since the last.
pub fn start_if_due(hooks: &Arc<Hooks>) {
    if !hooks.is_selective() {
        return;
    }
    let heard_at = hooks.watched.heard_at();
    let is_stale =
        |latest: Finished| latest.heard_at != heard_at && latest.at.elapsed() >= latest.rest;
    let mut survey = hooks.survey.lock();
    if survey.is_running || !survey.latest.is_none_or(is_stale) {
        return;
    }
    survey.is_running = true;
    // No candidate may be accepted for want of an answer.
    survey.admits_any |= survey.latest.is_none();

    let weak = Arc::downgrade(hooks);
    hooks.invoker.platform.sandbox.runtime().spawn(async move {
        let began = Instant::now();
        let admits_any = finds_any(&weak).await?;
        let latest = Finished {
            at: Instant::now(),
            rest: REST_FACTOR * began.elapsed(),
            heard_at,
        };
        *weak.upgrade()?.survey.lock() = Survey {
            admits_any,
            is_running: false,
            latest: Some(latest),
        };
        Some(())
    });
}

/// Gives nothing once the revision has been released.
async fn finds_any(hooks: &Weak<Hooks>) -> Option<bool> {
    let group = hooks.upgrade()?.watched.plugin.scheduling_group();
    if hooks.upgrade()?.watched.has_only_mapped_keys() {
        return maps_to_any(hooks, &group).await;
    }
    let keys = hooks.upgrade()?.watched.everything();
    for key in keys {
        if let Ok(true) = hooks.upgrade()?.admits(&key, &group, None).await {
            return Some(true);
        }
    }
    Some(false)
}

async fn maps_to_any(hooks: &Weak<Hooks>, group: &SchedulingGroup) -> Option<bool> {
    let mut walk = Walk::of(&hooks.upgrade()?.watched, Vec::new())?;
    loop {
        let hooks = hooks.upgrade()?;
        let Some((watch, change)) = walk.next(&hooks.watched) else {
            return Some(false);
        };
        let question = Question {
            watch,
            change: &change,
            group,
            is_in_pass: true,
        };
        let mapped = hooks.map_in_pass(question, None).await;
        if mapped.keys().next().is_some() {
            return Some(true);
        }
    }
}
