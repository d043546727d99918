//! The steps that bring members back on their data. None of them needs quorum, or can cost it.

use crate::plan::{Goal, Step};
use crate::record::Record;
use crate::state::{Claim, Memory, Phase, Pod, Seen};
use crate::version::Version;
use oarlock_sdk::Timestamp;

pub fn next(goal: &Goal, seen: &Seen, memory: &Memory, now: Timestamp) -> Option<Step> {
    let claims = seen
        .claims
        .iter()
        .filter(|claim| !claim.is_terminating && may_be_member(claim, seen));
    let mut steps =
        Vec::from_iter(claims.filter_map(|claim| restart(&claim.name, goal, seen, memory)));
    for pod in seen
        .pods
        .iter()
        .filter(|pod| pod.is_alive() && memory.members.contains_key(&pod.name))
    {
        if let Some(version) = correction(pod, goal, memory) {
            steps.push(Step::SetVersion {
                name: pod.name.clone(),
                version: version.clone(),
            });
        }
    }
    // They take turns, so that one that keeps failing does not hold up the rest.
    let turn = now.subsec_microsecond().unsigned_abs() as usize;
    steps.get(turn.checked_rem(steps.len())?).cloned()
}

fn may_be_member(claim: &Claim, seen: &Seen) -> bool {
    if seen.membership.is_some() {
        return seen
            .members()
            .iter()
            .any(|member| member.name == claim.name);
    }
    // A claim with a record was a member's once. If the newest record lacks it, that member was removed.
    claim.record.is_none()
        || Record::newest(&seen.claims)
            .is_none_or(|newest| newest.members.contains_key(&claim.name))
}

fn restart(name: &str, goal: &Goal, seen: &Seen, memory: &Memory) -> Option<Step> {
    match seen.pod(name) {
        None => Some(Step::Start {
            name: name.into(),
            version: returning_version(name, goal, memory).clone(),
        }),
        // When a node restarts, so do the seed's init containers. Its next pod has no restore.
        Some(pod) if pod.phase == Phase::Finished || (pod.is_alive() && pod.fails_to_restore) => {
            Some(Step::DeletePod(name.into()))
        }
        Some(_) => None,
    }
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
    let image = pod
        .version
        .as_ref()
        .filter(|image| **image != goal.version)?;
    let wanted = &goal.version;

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
    (pod.is_failing && image.series() < newest.series() && wanted.series() >= newest.series())
        .then_some(newest)
}
