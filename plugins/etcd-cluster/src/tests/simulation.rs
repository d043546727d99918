//! Runs many schedules. `SCHEDULES=100000` runs more.

use super::schedule::Schedule;
use std::collections::BTreeMap;

/// A member that returns on too old a release, and a learner that is about to restart.
const RARE: [u64; 2] = [10263, 39201];

#[test]
fn no_step_costs_quorum_or_data_and_the_cluster_converges_once_failures_stop() {
    let count = std::env::var("SCHEDULES")
        .map_or(6000, |text| text.parse().expect("SCHEDULES is a number"));
    let mut reached = BTreeMap::<_, u64>::new();
    let mut faults = BTreeMap::<_, Vec<u64>>::new();
    for seed in (0..count).chain(RARE) {
        let mut schedule = Schedule::new(seed);
        if let Err(fault) = schedule.run() {
            faults.entry(fault).or_default().push(seed);
        }
        for kind in schedule.reached {
            *reached.entry(kind).or_default() += 1;
        }
    }
    for (fault, seeds) in &faults {
        let mut schedule = Schedule::new(seeds[0]);
        schedule.trace = Some(vec![]);
        assert_eq!(schedule.run(), Err(*fault), "a seed must repeat");
        let mut trace = schedule.trace.unwrap_or_default();
        trace.dedup();
        println!("{}\nseed {}: {fault}\n", trace.join("\n"), seeds[0]);
    }
    assert!(faults.is_empty(), "faults and their seeds: {faults:?}");
    // Thirty kinds of step, two endings, going back, returning on claims, and two rescues.
    assert!(
        reached.len() == 36 && reached.values().all(|times| *times >= count / 100),
        "too narrow: {reached:?}"
    );
}
