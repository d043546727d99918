//! A plugin's own counters and gauges.
//!
//! Most last as long as the plugin, and are few. An object's gauges last as long as the plugin has
//! that object, and have a bound of their own, so that there can be some for each of thousands.

mod error;
mod families;
mod objects;
mod sample;
#[cfg(test)]
mod tests;

pub use objects::{ObjectGauges, Owner};
pub use sample::{MetricKind, Sample};

use error::Error;
use families::Families;
use objects::Objects;
use parking_lot::Mutex;
use prometheus::proto::MetricFamily;
use sample::SeriesId;
use std::collections::{BTreeMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::sync::{Arc, Weak};

const MOST_SERIES: usize = 256;
/// If nobody scrapes, objects that are gone are looked for after every so many new ones, at least.
const SWEEP_SLACK: usize = 256;

/// Knows which objects a plugin has now.
pub trait Scope: Send + Sync {
    fn holds(&self, owner: &Owner) -> bool;
}

/// The series that a plugin has reported.
#[derive(Default)]
pub struct Metrics(Mutex<State>);

#[derive(Default)]
struct State {
    kinds: BTreeMap<String, MetricKind>,
    series: BTreeMap<SeriesId, f64>,
    objects: Objects,
    /// Weak, since what knows the objects also holds the plugin.
    scope: Option<Weak<dyn Scope>>,
    objects_after_sweep: usize,
    dropped: usize,
    logged_errors: HashSet<Discriminant<Error>>,
}

impl Metrics {
    /// From now on, an object's gauges go once this no longer holds the object, or is dropped.
    pub fn follow(&self, scope: &Arc<dyn Scope>) {
        self.0.lock().scope = Some(Arc::downgrade(scope));
    }

    /// An object's gauge goes into `pending`, which only a reconcile has.
    pub fn record(&self, sample: &Sample, pending: Option<&mut ObjectGauges>) {
        let mut state = self.0.lock();
        match state.record(sample, pending) {
            Ok(value) => tracing::debug!(metric = sample.name, value, "metric recorded"),
            Err(error) => state.note_dropped(1, &error),
        }
    }

    /// What a reconcile has set replaces all gauges of its object, so a scrape never sees half of
    /// them. One that failed before it set any changes nothing.
    pub fn publish(&self, owner: impl FnOnce() -> Owner, gauges: ObjectGauges, has_failed: bool) {
        let count = gauges.len();
        let mut state = self.0.lock();
        if count == 0 && (has_failed || state.objects.len() == 0) {
            return;
        }
        if let Err(error) = state.objects.replace(owner(), gauges) {
            state.note_dropped(count, &error);
        }
        let slack = SWEEP_SLACK.max(state.objects_after_sweep / 8);
        let is_sweep_due = state.objects.len() > state.objects_after_sweep + slack;
        drop(state);
        if is_sweep_due {
            self.sweep();
        }
    }

    pub fn collect(&self, plugin: &str) -> Vec<MetricFamily> {
        self.sweep();
        let state = self.0.lock();
        let mut families = Families::of(plugin);
        for (id, value) in &state.series {
            families.add(id, state.kinds[&id.name], None, *value);
        }
        for (owner, id, value) in state.objects.series() {
            families.add(id, MetricKind::ObjectGauge, Some(owner), value);
        }
        families.finish(state.dropped)
    }

    /// Asking, and not being told of deletions, also covers an object that has left the plugin's
    /// namespaces or its watch, and a plugin that is suspended.
    fn sweep(&self) {
        let state = self.0.lock();
        let scope = state.scope.as_ref().and_then(Weak::upgrade);
        let mut gone = state.objects.owners();
        // The scope takes other locks.
        drop(state);
        if let Some(scope) = scope {
            gone.retain(|owner| !scope.holds(owner));
        }

        let mut state = self.0.lock();
        for owner in &gone {
            state.objects.remove(owner);
        }
        state.objects_after_sweep = state.objects.len();
    }
}

impl State {
    /// Gives the new value of the series.
    fn record(
        &mut self,
        sample: &Sample,
        pending: Option<&mut ObjectGauges>,
    ) -> Result<f64, Error> {
        let id = sample.series_id()?;
        if sample.kind == MetricKind::ObjectGauge {
            let pending = pending.ok_or(Error::NoObject)?;
            self.claim_name(&id.name, sample.kind)?;
            pending.set(id, sample.value)?;
            return Ok(sample.value);
        }
        if self.series.len() >= MOST_SERIES && !self.series.contains_key(&id) {
            return Err(Error::TooManySeries);
        }
        self.claim_name(&id.name, sample.kind)?;
        let value = self.series.entry(id).or_default();
        if sample.kind == MetricKind::Counter {
            *value += sample.value;
        } else {
            *value = sample.value;
        }
        Ok(*value)
    }

    fn claim_name(&mut self, name: &str, kind: MetricKind) -> Result<(), Error> {
        match self.kinds.get(name) {
            Some(known) if *known == kind => Ok(()),
            Some(_) => Err(Error::KindChanged(name.to_owned())),
            None if self.kinds.len() >= MOST_SERIES => Err(Error::TooManyNames),
            None => {
                self.kinds.insert(name.to_owned(), kind);
                Ok(())
            }
        }
    }

    /// All are counted, and the first for each cause is logged.
    fn note_dropped(&mut self, count: usize, error: &Error) {
        self.dropped += count;
        if self.logged_errors.insert(discriminant(error)) {
            tracing::warn!(error = error.to_string(), "metric dropped");
        }
    }
}
