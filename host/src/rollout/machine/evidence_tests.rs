//! Verdicts over simulated trials, with the pauses and the backoff of the real queue.

use super::evidence::{Evidence, Gap};
use super::trial::Role;
use crate::controller::{Ending, Purpose, Report, Touch};
use crate::plugin::QueueKey;
use fastrand::Rng;
use std::collections::BTreeSet;

const PROBATION_MS: u64 = 30_000;
const LONGEST_MS: u64 = 600_000;

/// One reconcile.
struct Run {
    role: Role,
    object: usize,
    time_ms: u64,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Good,
    Bad,
    Open(Gap),
}

fn trap_if(fails: bool) -> Ending {
    match fails {
        true => Ending::Fault("it trapped".into()),
        false => Ending::Success,
    }
}

/// The objects come `gap_ms` apart, and each success writes.
fn judge(objects: usize, gap_ms: u64, behave: impl FnMut(Run) -> Ending) -> Verdict {
    judge_from(Evidence::default(), objects, gap_ms, behave)
}

fn key(object: usize) -> QueueKey {
    QueueKey::parse(&object.to_string())
}

fn judge_from(
    mut evidence: Evidence,
    objects: usize,
    gap_ms: u64,
    mut behave: impl FnMut(Run) -> Ending,
) -> Verdict {
    let keys = Vec::from_iter((0..objects).map(key));
    evidence.listed(keys.iter().cloned().collect());
    let mut due = BTreeSet::from_iter((0..objects).map(|object| (object as u64 * gap_ms, object)));
    let mut backoffs_ms = vec![100; objects];
    while let Some((time_ms, object)) = due.pop_first().filter(|(time, _)| *time < LONGEST_MS) {
        if time_ms >= PROBATION_MS {
            evidence.close();
            if evidence.gap(true).is_none() {
                return Verdict::Good;
            }
        }
        let key = &keys[object];
        let (role, purpose) = match evidence.is_control_next(key) {
            true => (Role::Fallback, Purpose::Control),
            false => (Role::Candidate, Purpose::Usual),
        };
        let ending = behave(Run {
            role,
            object,
            time_ms,
        });
        let has_succeeded = ending == Ending::Success;
        let report = Report {
            revision: role.name(),
            key,
            ending,
            purpose,
            object_exists: true,
            has_written: has_succeeded,
        };
        match role {
            Role::Candidate => evidence.candidate_finished(&report),
            Role::Fallback => evidence.control_finished(&report),
        }
        if evidence.take_verdict().is_some() {
            return Verdict::Bad;
        }
        let backoff_ms = &mut backoffs_ms[object];
        if has_succeeded {
            *backoff_ms = 100;
        }
        if evidence.is_mid_round(key) {
            due.insert((time_ms + 100, object));
        } else if !has_succeeded {
            due.insert((time_ms + *backoff_ms, object));
            *backoff_ms *= 2;
        }
    }
    evidence.gap(true).map_or(Verdict::Good, Verdict::Open)
}

#[test]
fn one_object_on_which_only_the_candidate_fails_rejects_it() {
    for objects in [1, 1000] {
        let behave = |run: Run| trap_if(run.role == Role::Candidate && run.object == 0);
        assert_eq!(judge(objects, 1, behave), Verdict::Bad);
    }
}

#[test]
fn objects_on_which_both_fail_count_for_nothing() {
    assert_eq!(judge(100, 1, |run| trap_if(run.object > 0)), Verdict::Good);
    let hides_a_bug =
        |run: Run| trap_if(run.object > 1 || (run.object, run.role) == (1, Role::Candidate));
    assert_eq!(judge(100, 1, hides_a_bug), Verdict::Bad);
}

#[test]
fn an_outage_decides_nothing_until_it_ends() {
    let waits = Verdict::Open(Gap::Success("on 0, it trapped".into()));
    assert_eq!(judge(10, 1, |_| trap_if(true)), waits);
    for end_ms in [50, 150, 250, 60_000] {
        assert_eq!(
            judge(100, 1, |run| trap_if(run.time_ms < end_ms)),
            Verdict::Good
        );
        let wrong_port = |run: Run| trap_if(run.time_ms < end_ms || run.role == Role::Candidate);
        assert_eq!(judge(100, 1, wrong_port), Verdict::Bad);
    }
}

#[test]
fn a_dependency_that_fails_at_random_rejects_next_to_nothing() {
    let mut trials = 0;
    let mut rejections = 0;
    for percent in [1, 10, 30, 50, 70, 90] {
        for (objects, gap_ms, seeds) in [(1, 1, 500), (20, 1, 100), (50, 500, 30), (500, 1, 4)] {
            for seed in 0..seeds {
                let mut random = Rng::with_seed(seed);
                let verdict = judge(objects, gap_ms, |_| trap_if(random.u8(..100) < percent));
                trials += 1;
                rejections += u32::from(verdict == Verdict::Bad);
            }
        }
    }
    println!("{rejections} of {trials} sound candidates were rejected");
    assert!(rejections * 1000 <= trials, "{rejections} of {trials}");
}

#[test]
fn a_dependency_that_fails_every_nth_request_rejects_nothing() {
    for period in 2..8 {
        for objects in 1..8 {
            let mut requests = 0..;
            let behave = |_| trap_if(requests.next().unwrap() % period == 0);
            assert_ne!(
                judge(objects, 1, behave),
                Verdict::Bad,
                "{period} {objects}"
            );
        }
    }
}

#[test]
fn a_flaky_dependency_does_not_hide_a_candidate_that_always_fails() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let behave = |run: Run| trap_if(run.role == Role::Candidate || random.u8(..100) < 30);
        assert_eq!(judge(5, 1, behave), Verdict::Bad, "seed {seed}");
    }
}

#[test]
fn a_candidate_that_alone_fails_at_random_is_rejected() {
    let mut random = Rng::with_seed(0);
    let behave = |run: Run| trap_if(run.role == Role::Candidate && random.bool());
    assert_eq!(judge(200, 100, behave), Verdict::Bad);
}

#[test]
fn a_candidate_that_traps_until_the_control_has_done_its_work_is_rejected() {
    let mut done = BTreeSet::new();
    let behave = |run: Run| {
        if run.role == Role::Fallback {
            done.insert(run.object);
        }
        trap_if(!done.contains(&run.object))
    };
    assert_eq!(judge(10, 1000, behave), Verdict::Bad);
}

#[test]
fn only_a_returned_error_is_excused_and_only_by_an_edit() {
    let verdict = |touch, failure: Ending| {
        let mut evidence = Evidence::default();
        evidence.touch(key(0), touch);
        judge_from(evidence, 2, 1, |run| match (run.object, run.role) {
            (0, Role::Candidate) => failure.clone(),
            _ => Ending::Success,
        })
    };
    let error = || Ending::Error("no such size".into());
    assert_eq!(verdict(Touch::Edit, error()), Verdict::Good);
    assert_eq!(verdict(Touch::Status, error()), Verdict::Bad);
    assert_eq!(verdict(Touch::Edit, trap_if(true)), Verdict::Bad);
}

#[test]
fn the_hosts_trouble_neither_rejects_nor_proves() {
    let behave = |run: Run| match run.object {
        0 => Ending::Success,
        _ => Ending::Interrupted("no memory".into()),
    };
    let waits = Gap::Visits(2, Some("no memory".into()));
    assert_eq!(judge(3, 1, behave), Verdict::Open(waits));
}

#[test]
fn a_success_for_an_absent_object_proves_nothing() {
    let mut evidence = Evidence::default();
    evidence.listed(Default::default());
    evidence.candidate_finished(&Report {
        revision: Role::Candidate.name(),
        key: &key(0),
        ending: Ending::Success,
        purpose: Purpose::Usual,
        object_exists: false,
        has_written: true,
    });
    assert_eq!(evidence.gap(true), Some(Gap::Objects));
}

#[test]
fn the_writes_of_another_controller_do_not_hide_a_run_of_takeovers() {
    let mut evidence = Evidence::default();
    let healthy = QueueKey::parse("a (controller healthy)");
    for object in 0..7 {
        assert_eq!(evidence.take_verdict(), None);
        let broken = QueueKey::parse(&format!("{object} (controller broken)"));
        let success = |key| Report {
            ending: Ending::Success,
            object_exists: true,
            has_written: true,
            ..Report::skipped("any", key, Purpose::Usual)
        };
        evidence.candidate_finished(&success(&healthy));
        evidence.candidate_finished(&Report {
            ending: trap_if(true),
            has_written: false,
            ..success(&broken)
        });
        evidence.control_finished(&success(&broken));
    }
    let verdict = evidence.take_verdict();
    assert_eq!(
        verdict.as_deref(),
        Some("on 6 (controller broken), it trapped")
    );
}
