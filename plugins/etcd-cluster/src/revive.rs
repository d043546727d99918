//! The steps that bring members back on their data. None of them needs quorum, or can cost it.

use crate::outdated;
use crate::state::{Claim, Memory, Observed, Phase, Pod, newest_record};
use crate::step::{Goal, Step};
use crate::version::Version;
use oarlock_sdk::Timestamp;

/// Unset if no member needs to be brought back.
pub fn next(goal: &Goal, observed: &Observed, memory: &Memory, now: Timestamp) -> Option<Step> {
    let mut steps = Vec::new();
    for claim in &observed.claims {
        if !claim.is_terminating
            && may_be_member(claim, observed)
            && let Some(step) = restart(&claim.name, goal, observed, memory)
        {
            steps.push(step);
        }
    }
    for pod in &observed.pods {
        if pod.is_alive()
            && memory.members.contains_key(&pod.name)
            && let Some(version) = correction(pod, goal, memory)
        {
            steps.push(Step::SetVersion {
                name: pod.name.clone(),
                version: version.clone(),
            });
        }
    }
    any_of(steps, now)
}

/// The clock picks one, so that a step that keeps failing does not hold up the rest.
pub fn any_of(mut steps: Vec<Step>, now: Timestamp) -> Option<Step> {
    let microsecond = now.subsec_microsecond().unsigned_abs() as usize;
    let index = microsecond.checked_rem(steps.len())?;
    Some(steps.swap_remove(index))
}

fn may_be_member(claim: &Claim, observed: &Observed) -> bool {
    if observed.membership.is_some() {
        return observed
            .members()
            .iter()
            .any(|member| member.name == claim.name);
    }
    // A claim with a record was a member's once. If the newest record lacks it, that member was
    // removed.
    claim.record.is_none()
        || newest_record(&observed.claims)
            .is_none_or(|newest| newest.members.contains_key(&claim.name))
}

fn restart(name: &str, goal: &Goal, observed: &Observed, memory: &Memory) -> Option<Step> {
    match observed.pod(name) {
        None => Some(Step::Start {
            name: name.into(),
            version: returning_version(name, goal, memory).clone(),
        }),
        // When a node restarts, so do the seed's init containers. Its next pod has no restore.
        Some(pod) if pod.phase == Phase::Finished || (pod.is_alive() && pod.fails_to_restore) => {
            Some(Step::DeletePod(name.into()))
        }
        // An edit is how a user mends settings with which it cannot start.
        Some(pod) if is_down(pod) && outdated::has_old_template(pod, goal, memory) => {
            Some(Step::DeletePod(name.into()))
        }
        Some(_) => None,
    }
}

/// By the kubelet's word, since it may be only the controller that cannot reach it.
fn is_down(pod: &Pod) -> bool {
    let cannot_run = pod.is_failing || (pod.phase == Phase::Pending && pod.problem.is_some());
    pod.is_alive() && cannot_run && !pod.is_ready && pod.running_version.is_none()
}

/// A version that has run, since the wanted one may not start.
fn returning_version<'a>(name: &str, goal: &'a Goal, memory: &'a Memory) -> &'a Version {
    let Some(newest) = memory.versions().max() else {
        return &goal.version;
    };
    match memory.version_of(name) {
        // It may be the last member to hold the way back open.
        Some(own) if goal.goes_back(memory) && own.series() == goal.version.series() => own,
        _ if goal.version.series() == newest.series() && memory.has_run(&goal.version) => {
            &goal.version
        }
        // Its own may be too old: it could have run a newer one unseen, and the cluster moved on.
        _ => newest,
    }
}

/// The version for a pod whose image should change without waiting for its turn.
fn correction<'a>(pod: &Pod, goal: &'a Goal, memory: &'a Memory) -> Option<&'a Version> {
    let image = pod.version.as_ref()?;
    let wanted = &goal.version;
    if image == wanted {
        return None;
    }

    // The member has yet to run an image that is no longer wanted, so it stays with what it ran.
    if let Some(own) = memory.version_of(&pod.name).filter(|own| *own != image) {
        let would_close_the_way_back =
            own.series() == wanted.series() && image.series() > wanted.series();
        if own == wanted || would_close_the_way_back {
            return Some(own);
        }
    }
    if pod.running_version.is_some() {
        return None;
    }
    // A version that never ran, and is no longer wanted, was a mistake.
    if !memory.has_run(image) {
        return Some(wanted);
    }
    // It was sent back too late, and the spec now names the new minor release again.
    let newest = memory.versions().max()?;
    let went_back_too_late = pod.is_failing && image.series() < newest.series();
    if went_back_too_late && wanted.series() >= newest.series() {
        return Some(newest);
    }
    None
}
