//! The queue under random use, beside a plain record of what it owes.

use super::queue::{FIRST_BACKOFF, Next, Priority, Queue};
use crate::plugin::QueueMeters;
use oarlock_contract::reconcile::Key;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

struct Model {
    queue: Queue,
    now: Instant,
    running: BTreeSet<Arc<Key>>,
    /// Added since they last started.
    added: BTreeSet<Arc<Key>>,
    /// With the earliest time at which they may start for that reason.
    timed: BTreeMap<Arc<Key>, Instant>,
    /// The same for lasting requeues, which only a start at that time or later settles.
    lasting: BTreeMap<Arc<Key>, Instant>,
}

impl Model {
    fn start(&mut self) -> bool {
        let Some(key) = self.queue.start(self.now) else {
            return false;
        };
        let was_added = self.added.remove(&key);
        let due = self.timed.remove(&key);
        let is_lasting_due = self.lasting.get(&key).is_some_and(|due| *due <= self.now);
        if is_lasting_due {
            self.lasting.remove(&key);
        }
        assert!(
            was_added || is_lasting_due || due.is_some_and(|due| due <= self.now),
            "{key} started for no reason"
        );
        assert!(
            self.running.insert(key),
            "two reconciles of one object overlap"
        );
        true
    }

    fn finish(&mut self, key: Arc<Key>, next: Next, is_costly: bool) {
        self.running.remove(&key);
        match next {
            Next::AwaitChange => {}
            Next::Lasting(delay) => {
                let due = self.now + delay.max(FIRST_BACKOFF);
                let earliest = self.lasting.entry(key.clone()).or_insert(due);
                *earliest = due.min(*earliest);
            }
            Next::After(delay) => {
                self.timed.insert(key.clone(), self.now + delay);
            }
            Next::Retry | Next::Experiment { .. } => {
                self.timed.insert(key.clone(), self.now);
            }
        }
        if is_costly {
            self.queue.throttle.charge(Key::clone(&key), self.now);
        }
        self.queue.finish(key, next, self.now);
    }

    fn act(&mut self, random: &mut fastrand::Rng, keys: u8) {
        match random.u8(..10) {
            0..3 => {
                let key = Arc::new(Key::new(None, &random.u8(..keys).to_string()));
                self.added.insert(key.clone());
                self.queue.add(
                    key,
                    if random.bool() {
                        Priority::Change
                    } else {
                        Priority::Resync
                    },
                    self.now,
                );
            }
            3..6 => {
                self.start();
            }
            6..9 => {
                let nexts = [
                    Next::AwaitChange,
                    Next::Retry,
                    Next::Experiment {
                        has_failed: random.bool(),
                    },
                    Next::After(Duration::from_millis(random.u64(..500))),
                    Next::Lasting(Duration::from_millis(random.u64(..500))),
                ];
                if let Some(key) = random.choice(&self.running).cloned() {
                    self.finish(key, nexts[random.usize(..nexts.len())], random.u8(..10) > 0);
                }
            }
            _ => self.now += Duration::from_millis(random.u64(..100)),
        }
    }

    /// Does as the loop does: sleeps only until the queue's next timer, and for ever if it has
    /// none.
    fn drain(&mut self) {
        loop {
            for key in self.running.clone() {
                self.finish(key, Next::AwaitChange, false);
            }
            if !self.start() {
                let Some(due) = self.queue.next_due() else {
                    return;
                };
                assert!(due > self.now, "the loop would spin");
                self.now = due;
            }
        }
    }
}

#[test]
fn no_wake_up_is_lost_and_no_object_overlaps_itself() {
    let mut throttled = 0;
    for seed in 0..300 {
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let meters = Arc::new(QueueMeters::new("test", &Default::default()));
        let [running, added] = Default::default();
        let mut model = Model {
            queue: Queue::new(meters.clone()),
            now: Instant::now(),
            running,
            added,
            timed: BTreeMap::new(),
            lasting: BTreeMap::new(),
        };
        let keys = random.u8(1..8);
        for _ in 0..2000 {
            model.act(&mut random, keys);
        }
        model.drain();
        assert!(
            model.added.is_empty() && model.timed.is_empty(),
            "lost: {:?} {:?}",
            model.added,
            model.timed
        );
        assert_eq!(model.lasting, BTreeMap::new());
        assert_eq!((model.queue.unsettled(), meters.depth.get()), (vec![], 0));
        throttled += u32::from(meters.throttles.get() > 0);
    }
    assert!(
        (50..300).contains(&throttled),
        "{throttled} runs met the throttle"
    );
}
