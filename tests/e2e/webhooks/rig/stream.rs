//! A steady stream of writes, each of which a doorman must answer and allow.

use super::{tag_of, wait_until_asked};
use crate::support::*;
use futures::future::join_all;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::task::JoinHandle;

/// They are written at once, so that the API server opens several connections.
const OBJECTS: [&str; 3] = ["stream-a", "stream-b", "stream-c"];
const INTERVAL: Duration = Duration::from_millis(50);

type Attempts = Arc<Mutex<Vec<Attempt>>>;

pub struct Stream {
    attempts: Attempts,
    task: JoinHandle<()>,
}

impl Stream {
    pub async fn start(maps: &Api) -> Self {
        wait_until_asked(maps, json!({})).await;
        for name in OBJECTS {
            maps.create(name, json!({})).await;
        }
        let attempts = Attempts::default();
        let task = tokio::spawn(write(maps.clone(), attempts.clone()));
        Self { attempts, task }
    }

    /// Waits until the doorman with this tag has answered several further writes.
    pub async fn flows_through(&self, tag: &str) {
        let start = self.attempts.lock().unwrap().len();
        eventually(async || {
            assert!(!self.task.is_finished(), "the stream has ended");
            let attempts = self.attempts.lock().unwrap();
            let tags = attempts[start..].iter().map(tag_of);
            let answered = tags.filter(|found| *found == Some(tag)).count();
            let state = format!("the latest write is {:#?}", attempts.last());
            ensure(answered >= 3 * OBJECTS.len(), state)
        })
        .await;
    }

    /// Ends the stream. No write failed or got past the hook, and just these tags answered.
    pub fn finish(self, tags: &[&str]) {
        self.task.abort();
        let attempts = self.attempts.lock().unwrap();
        let is_bad = |attempt: &&Attempt| !attempt.succeeded() || tag_of(attempt).is_none();
        let bad = Vec::from_iter(attempts.iter().filter(is_bad));
        assert!(
            bad.is_empty(),
            "{} of {} writes went wrong, first {:#?}",
            bad.len(),
            attempts.len(),
            bad[0]
        );
        let answered = BTreeSet::from_iter(attempts.iter().filter_map(tag_of));
        assert_eq!(answered, BTreeSet::from_iter(tags.iter().copied()));
    }
}

async fn write(maps: Api, attempts: Attempts) {
    for round in 0_u64.. {
        let patch = data("round", &round.to_string());
        let writes = OBJECTS.map(|name| maps.try_patch(name, patch.clone()));
        let answers = join_all(writes).await;
        attempts.lock().unwrap().extend(answers);
        tokio::time::sleep(INTERVAL).await;
    }
}
