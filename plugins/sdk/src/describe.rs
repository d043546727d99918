//! Builds the reply of a controller's `describe`.

use crate::{Kind, Need, Resource, Rule, Verb, Watch};
use oarlock_contract::describe::{Description, Trigger};
use std::time::Duration;

const READ: [Verb; 3] = [Verb::Get, Verb::List, Verb::Watch];

/// What a controller watches and needs. Each watch adds the need to read what it watches.
#[derive(Clone, Debug)]
#[must_use]
pub struct Controller(Description);

impl Controller {
    /// Reconciles every object of a type.
    pub fn of<T: Resource>() -> Self {
        Self::new(Watch::of::<T>())
    }

    /// Reconciles the objects of a watch.
    pub fn new(primary: Watch) -> Self {
        let read = primary.rule(READ);
        let description = Description {
            primary: primary.spec,
            ..Description::default()
        };
        Self(description).needs(read)
    }

    /// Creates and changes objects of a type that the reconciled object controls, and reacts when
    /// they change.
    ///
    /// It caches every object of the type. To cache only yours, label them and use
    /// [`Controller::owns_with`].
    pub fn owns<T: Resource>(self) -> Self {
        self.owns_with(Watch::of::<T>())
    }

    /// Like [`Controller::owns`], for the objects of a watch.
    pub fn owns_with(self, watch: Watch) -> Self {
        let write = watch.rule([Verb::Create, Verb::Patch]).owned();
        self.watches(watch.by_controller()).needs(write)
    }

    /// Caches more objects, and reacts to them as the watch says.
    pub fn watches(mut self, watch: Watch) -> Self {
        if let Some(Trigger::Index { path }) = &watch.spec.trigger
            && !self.0.primary.indexes.contains(path)
        {
            self.0.primary.indexes.push(path.clone());
        }
        let read = watch.rule(READ);
        self.0.watches.push(watch.spec);
        self.needs(read)
    }

    /// Asks for more than the watches imply.
    pub fn needs(mut self, need: impl Need) -> Self {
        need.add_to(&mut self.0.needs);
        self
    }

    /// Asks to record Events.
    pub fn records_events(self) -> Self {
        let events = Kind::new("events.k8s.io/v1", "events");
        self.needs(Rule::of_kind(&events, [Verb::Create]))
    }

    /// Reconciles every object this often, even if nothing changed.
    pub fn resync(mut self, period: Duration) -> Self {
        self.0.resync_ms = Some(crate::time::millis(period));
        self
    }

    /// The description that the host reads.
    pub fn into_description(self) -> Description {
        self.0
    }
}
