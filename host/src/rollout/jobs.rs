//! The slow work of one rollout. A job that is replaced or stopped reports nothing more, so no
//! result is ever stale.

use super::error::Error;
use super::finder::Finder;
use super::keeper;
use super::machine::Origin;
use super::prepare::{Preparation, Prepared};
use super::source::{Compiled, Following};
use crate::plugin::PluginState;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use oarlock_api::{Converter, Pinned};
use std::sync::Arc;
use tokio_stream::StreamMap;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Job {
    Follow,
    Prepare(String),
    Keep,
}

pub enum Outcome {
    Fetched(Result<Box<Compiled>, Error>),
    /// With the revision.
    Prepared(String, Result<Prepared, Error>),
    /// This revision, which is being prepared, has conversions.
    Upcoming(Box<Pinned>),
    /// They have been registered.
    Converting(Box<Converter>),
    /// With the module's digest.
    Kept(String, Result<(), keeper::Error>),
}

#[derive(Default)]
pub struct Jobs(StreamMap<Job, BoxStream<'static, Outcome>>);

/// A job's way to report.
struct Reports(UnboundedSender<Outcome>);

impl Reports {
    fn send(&self, outcome: Outcome) {
        // The receiver is dropped only together with the job.
        let _ = self.0.unbounded_send(outcome);
    }
}

impl Jobs {
    pub fn follow(&mut self, finder: Finder, origin: Origin) {
        self.start(Job::Follow, |reports| async move {
            let mut following = Following::start(&finder.environment, origin).await;
            loop {
                reports.send(Outcome::Fetched(following.next().await.map(Box::new)));
            }
        });
    }

    pub fn prepare(&mut self, finder: Finder, plugin: Arc<PluginState>, pinned: Pinned) {
        self.start(Job::Prepare(pinned.revision.clone()), |reports| {
            let preparation = Preparation {
                finder,
                plugin,
                pinned,
                report: move |outcome| reports.send(outcome),
            };
            preparation.run()
        });
    }

    pub fn keep(&mut self, finder: Finder, revisions: Vec<Pinned>) {
        let Some(copies) = finder.copies.clone() else {
            return;
        };
        self.start(Job::Keep, |reports| {
            let report = move |digest, result| reports.send(Outcome::Kept(digest, result));
            keeper::keep(finder, copies, revisions, report)
        });
    }

    pub fn stop(&mut self, job: &Job) {
        self.0.remove(job);
    }

    pub fn is_running(&self, job: &Job) -> bool {
        self.0.contains_key(job)
    }

    /// The jobs advance only while this is awaited. It is cancel safe.
    pub async fn next(&mut self) -> Outcome {
        match self.0.next().await {
            Some((_, outcome)) => outcome,
            None => std::future::pending().await,
        }
    }

    fn start<F>(&mut self, job: Job, work: impl FnOnce(Reports) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (sender, outcomes) = unbounded();
        let working = work(Reports(sender)).into_stream();
        let silent = working.filter_map(|()| std::future::ready(None));
        self.0.insert(job, stream::select(outcomes, silent).boxed());
    }
}
