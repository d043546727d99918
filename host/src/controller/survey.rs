//! Finds out whether a controller's filter lets any of its objects pass.
//!
//! A trial asks this of the last good revision, to tell a candidate that is blind from one that has
//! nothing to do. That revision hears of no changes meanwhile, so its filter is asked on purpose.

use super::hooks::Hooks;
use super::watch_set::PRIMARY;
use oarlock_sandbox::SchedulingGroup;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

const SHORTEST_REST: Duration = Duration::from_secs(5);
/// A survey of many objects is followed by a rest of this many times its length.
const REST_FACTOR: u32 = 10;

/// What is known of one filter.
#[derive(Default)]
pub struct Survey {
    pub admits_any: bool,
    is_running: bool,
    rests_until: Option<Instant>,
}

pub fn start_if_due(hooks: &Arc<Hooks>) {
    let began = Instant::now();
    let mut survey = hooks.survey.lock();
    let is_resting = survey.rests_until.is_some_and(|time| time > began);
    if !hooks.watched.watch(PRIMARY).filter || survey.is_running || is_resting {
        return;
    }
    survey.is_running = true;
    // No candidate may be accepted for want of an answer.
    survey.admits_any |= survey.rests_until.is_none();

    let weak = Arc::downgrade(hooks);
    hooks.invoker.platform.sandbox.runtime().spawn(async move {
        let admits_any = finds_any(&weak).await?;
        let rest = SHORTEST_REST.max(REST_FACTOR * began.elapsed());
        *weak.upgrade()?.survey.lock() = Survey {
            admits_any,
            is_running: false,
            rests_until: Some(Instant::now() + rest),
        };
        Some(())
    });
}

/// Gives nothing once the revision has been released.
async fn finds_any(hooks: &Weak<Hooks>) -> Option<bool> {
    let group = SchedulingGroup::default();
    let keys = hooks.upgrade()?.watched.everything();
    for key in keys {
        if hooks.upgrade()?.admits(&key, &group, None).await {
            return Some(true);
        }
    }
    Some(false)
}
