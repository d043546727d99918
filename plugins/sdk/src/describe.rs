//! Builds the reply of a controller's `describe`.

use crate::{Kind, Need, Resource, Rule, Verb, Watch};
use oarlock_contract::describe::{Access, Description};
use std::time::Duration;

/// What a controller watches and needs. Each watch adds the need to read what it watches.
#[derive(Clone, Debug)]
#[must_use]
pub struct Controller(pub(crate) Description);

impl Controller {
    /// Reconciles every object of a type.
    pub fn of<T: Resource>() -> Self {
        Self::new(Watch::of::<T>())
    }

    /// Reconciles the objects of a watch.
    pub fn new(primary: Watch) -> Self {
        let needs = primary.spec.needs();
        let description = Description {
            primary: primary.spec,
            ..Description::default()
        };
        needs.fold(Self(description), Self::needs)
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
    pub fn owns_with(self, mut watch: Watch) -> Self {
        watch.spec.access = Some(Access::Own);
        self.watches(watch.by_controller())
    }

    /// Caches more objects, and reacts to them as the watch says.
    pub fn watches(mut self, watch: Watch) -> Self {
        // Added now, so that needs stay in the order in which they are written.
        let needs = watch.spec.needs();
        self.0.watches.push(watch.spec);
        needs.fold(self, Self::needs)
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
    pub fn into_description(mut self) -> Description {
        self.0.expand();
        self.0
    }
}
