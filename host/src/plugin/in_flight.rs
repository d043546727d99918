//! The reconciles that are under way, and the host call that each waits in.

use super::queue_key::{QueueId, QueueKey};
use crate::traces;
use jiff::Timestamp;
use oarlock_api::InFlight;
use oarlock_text::{clip, plain};
use opentelemetry::trace::SpanKind;
use opentelemetry::{Context, KeyValue};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

const LONGEST_TARGET: usize = 512;

/// A host call in a few words. It holds no body, no header and no URL's path.
pub struct Summary {
    /// One of a fixed set, such as `kube patch`.
    pub operation: String,
    /// Such as `configmaps team/web`. It may be empty.
    pub target: String,
}

/// All of one plugin. They are few, since its concurrency is bounded.
#[derive(Default)]
pub struct Reconciles(Mutex<Vec<Arc<Reconcile>>>);

pub struct Reconcile {
    pub key: QueueKey,
    /// It holds the reconcile's span.
    pub trace: Context,
    revision: String,
    pub began: Instant,
    since: Timestamp,
    call: Mutex<Option<Summary>>,
}

/// The reconcile is listed until this is dropped.
pub struct Listed<'a> {
    pub reconcile: Arc<Reconcile>,
    all: &'a Reconciles,
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        let mut all = self.all.0.lock();
        all.retain(|other| !Arc::ptr_eq(other, &self.reconcile));
    }
}

impl Reconciles {
    pub fn begin(&self, plugin: &str, revision: &str, key: &QueueKey) -> Listed<'_> {
        let trace = traces::begin(&Context::new(), SpanKind::Internal, || {
            let mut attributes = vec![
                KeyValue::new("oarlock.plugin", plugin.to_owned()),
                KeyValue::new("oarlock.revision", revision.to_owned()),
                KeyValue::new("oarlock.object", key.object.to_string()),
            ];
            let queue = key.queue.name();
            attributes.extend(queue.map(|name| KeyValue::new("oarlock.queue", name.to_owned())));
            (format!("reconcile {plugin}"), attributes)
        });
        let reconcile = Arc::new(Reconcile {
            key: key.clone(),
            trace,
            revision: revision.to_owned(),
            began: Instant::now(),
            since: Timestamp::now(),
            call: Mutex::default(),
        });
        self.0.lock().push(reconcile.clone());
        Listed {
            reconcile,
            all: self,
        }
    }

    /// The oldest first.
    pub fn ages(&self, queue: &QueueId) -> Vec<Duration> {
        let all = self.0.lock();
        let of_queue = all
            .iter()
            .filter(|each| each.key.queue.name() == queue.name());
        of_queue.map(|each| each.began.elapsed()).collect()
    }

    /// The oldest first.
    pub fn older_than(&self, age: Duration) -> Vec<InFlight> {
        let all = self.0.lock().clone();
        let old = all.iter().filter(|each| each.began.elapsed() > age);
        old.map(|each| each.status()).collect()
    }
}

impl Reconcile {
    /// Notes a host call until [`Self::end_call`], and gives the context of its span.
    pub fn begin_call(&self, mut call: Summary) -> Context {
        call.target
            .truncate(clip(&call.target, LONGEST_TARGET).len());
        let trace = traces::begin(&self.trace, SpanKind::Client, || {
            let target = KeyValue::new("oarlock.target", plain(&call.target));
            (call.operation.clone(), vec![target])
        });
        *self.call.lock() = Some(call);
        trace
    }

    pub fn end_call(&self, trace: &Context, failure_reason: Option<&str>) {
        *self.call.lock() = None;
        traces::end(trace, failure_reason);
    }

    fn status(&self) -> InFlight {
        let in_words = |call: &Summary| {
            let words = format!("{} {}", call.operation, call.target);
            plain(words.trim_end())
        };
        InFlight {
            work: self.key.work(),
            revision: self.revision.clone(),
            since: format!("{:.0}", self.since),
            call: self.call.lock().as_ref().map(in_words),
        }
    }
}
