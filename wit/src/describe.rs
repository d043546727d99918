//! What a module says about its controllers, timers and webhooks.

use crate::grants::Grants;
use crate::is_default;
use crate::webhook::{AdmissionHook, Conversion};
use std::num::NonZeroU32;

string_enum! {
    /// What a plugin does with the objects of a watch.
    pub enum Access {
        /// It gets, lists and watches them.
        Read = "read",
        /// It also creates and patches those that the reconciled object owns. Unless the watch has a trigger, a change leads to the controlling owner.
        Own = "own",
    }
}

sent_by_plugin! {
    /// The reply of a controller's `describe`. `primary`, `deletions`, `resyncMs` and `watches` make up a controller that has no name.
    #[derive(Default)]
    pub struct Description {
        /// The controller's name, which `oarlock inspect` suggests as the Plugin's name.
        pub name: String,
        /// Its version, for people.
        pub version: String,
        /// The kind that it reconciles. A module that has `controllers`, `timers` or webhooks may leave it out.
        #[serde(default, skip_serializing_if = "is_default")]
        pub primary: Watch,
        /// Whether `reconcile` is also called, with no object, after a primary object is deleted.
        #[serde(default, skip_serializing_if = "is_default")]
        pub deletions: bool,
        /// How often every object is reconciled even if nothing changed. At least 1000; never, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub resync_ms: Option<u64>,
        /// Other kinds to cache and to react to. With no `primary`, they only fill the cache.
        #[serde(default, skip_serializing_if = "is_default")]
        pub watches: Vec<Watch>,
        /// Controllers that have names.
        #[serde(default, skip_serializing_if = "is_default")]
        pub controllers: Vec<Controller>,
        /// Work that has no object.
        #[serde(default, skip_serializing_if = "is_default")]
        pub timers: Vec<Timer>,
        /// Hooks that the API server asks before it carries out a write. The host adds the needs that they imply.
        #[serde(default, skip_serializing_if = "is_default")]
        pub admission: Vec<AdmissionHook>,
        /// The custom resources that it converts between their versions. The host adds the needs that they imply.
        #[serde(default, skip_serializing_if = "is_default")]
        pub conversions: Vec<Conversion>,
        /// The `limits.cpuTime` that a printed Plugin gets, if it is more than the default. A host goes only by the Plugin.
        #[serde(default, skip_serializing_if = "is_default")]
        pub suggested_cpu_time_ms: Option<u64>,
        /// The most that any of them will ask for, beside what the `access` of each watch implies.
        #[serde(default)]
        pub needs: Grants,
    }

    /// Reconciles the objects of one watch, from a queue of its own. It may read the caches of the whole module.
    #[derive(Default)]
    pub struct Controller {
        /// A DNS label that no other controller or timer of the module has.
        pub name: String,
        /// The kind that it reconciles.
        pub primary: Watch,
        /// Whether `reconcile` is also called, with no object, after a primary object is deleted.
        #[serde(default, skip_serializing_if = "is_default")]
        pub deletions: bool,
        /// How often every object is reconciled even if nothing changed. At least 1000; never, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub resync_ms: Option<u64>,
        /// Other kinds to cache and to react to.
        #[serde(default, skip_serializing_if = "is_default")]
        pub watches: Vec<Watch>,
        /// The most objects that it reconciles at once, if that is less than the Plugin's `limits.concurrency`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub concurrency: Option<NonZeroU32>,
        /// The finalizers that it looks after. One that no controller lists is every controller's.
        #[serde(default, skip_serializing_if = "is_default")]
        pub finalizers: Vec<String>,
        /// Whether a key from `map` is reconciled, with no object, even if it names none. A pass over every object then asks `map` too, and a primary watch with that trigger gives only the keys of `map`. It implies `deletions`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub any_key: bool,
        /// Whether its filters are guards. Where a change would count without their word, the objects are put to them as new instead.
        #[serde(default, skip_serializing_if = "is_default")]
        pub strict_filter: bool,
        /// Whether a requeue stays due when its object is reconciled earlier. Of several, the earliest counts.
        #[serde(default, skip_serializing_if = "is_default")]
        pub keeps_requeues: bool,
    }

    /// Has `reconcile` called with no object, again and again, and never twice at once.
    #[derive(Default)]
    pub struct Timer {
        /// A DNS label that no other timer or controller of the module has.
        pub name: String,
        /// The time from the end of one run to the start of the next: from a second to a year.
        pub period_ms: u64,
    }

    /// A set of objects that the host keeps in its cache.
    #[derive(Default)]
    pub struct Watch {
        /// Such as `apps/v1`. `GROUP/*` and `GROUP/v1|v2` stand for the version, of any or of those, that the server prefers.
        pub api_version: String,
        /// Such as `deployments`.
        pub plural: String,
        /// One namespace. If unset, every namespace that the Plugin serves.
        #[serde(default, skip_serializing_if = "is_default")]
        pub namespace: Option<String>,
        /// A label selector, as kubectl writes it.
        #[serde(default, skip_serializing_if = "is_default")]
        pub label_selector: Option<String>,
        /// A field selector, as kubectl writes it.
        #[serde(default, skip_serializing_if = "is_default")]
        pub field_selector: Option<String>,
        /// Whether only `metadata` is fetched and kept.
        #[serde(default, skip_serializing_if = "is_default")]
        pub metadata_only: bool,
        /// JSON pointers. If any are given, an update triggers only when the value at one of them changed. A `*` stands for each item of an array.
        #[serde(default, skip_serializing_if = "is_default")]
        pub on_change_of: Vec<String>,
        /// JSON pointers to strings that lists and `index` triggers look up. A `*` stands for each item of an array.
        #[serde(default, skip_serializing_if = "is_default")]
        pub indexes: Vec<String>,
        /// Whether a version of an object that one of the plugin's own writes returned triggers nothing.
        #[serde(default, skip_serializing_if = "is_default")]
        pub ignore_own_writes: bool,
        /// Whether the plugin's `filter` export is asked about each change that would trigger.
        #[serde(default, skip_serializing_if = "is_default")]
        pub filter: bool,
        /// Patterns for names. The host caches the other objects too, but they trigger nothing and are not reconciled.
        #[serde(default, skip_serializing_if = "is_default")]
        pub names: Vec<String>,
        /// The host adds the needs that this implies, for just the watched objects. If unset, `needs` must allow the watch.
        #[serde(default, skip_serializing_if = "is_default")]
        pub access: Option<Access>,
        /// Which primary objects a change concerns. If unset, the watch only fills the cache.
        #[serde(default, skip_serializing_if = "is_default")]
        pub trigger: Option<Trigger>,
    }

    /// How a watched object leads to primary objects. Both its old and its new state count.
    #[serde(tag = "by")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    pub enum Trigger {
        /// Its owners of the primary kind.
        Owner {
            /// Whether only the controlling owner counts.
            #[serde(default, skip_serializing_if = "is_default")]
            controller: bool,
        },
        /// The primary object, in the same namespace, whose name is the value of a label.
        Label {
            /// The label's key.
            key: String,
        },
        /// The primary objects whose indexed field holds its name. If both kinds are namespaced, in its namespace.
        Index {
            /// A JSON pointer into the primary objects. The host adds it to the primary watch's `indexes`.
            path: String,
        },
        /// Whatever the plugin's `map` export returns.
        Map {},
    }
}

impl Description {
    /// Whether it has a controller with no name.
    pub fn has_primary(&self) -> bool {
        self.primary != Watch::default()
    }

    /// Whether it has an admission hook or a conversion.
    pub fn has_webhooks(&self) -> bool {
        !self.admission.is_empty() || !self.conversions.is_empty()
    }

    /// The controller that has no name, if there is one, then the others.
    pub fn all_controllers(&self) -> Vec<Controller> {
        let unnamed = self.has_primary().then(|| Controller {
            primary: self.primary.clone(),
            deletions: self.deletions,
            resync_ms: self.resync_ms,
            watches: self.watches.clone(),
            ..Controller::default()
        });
        let named = self.controllers.iter().cloned();
        unnamed.into_iter().chain(named).collect()
    }

    /// The primary watch, the others, and then those of each controller that has a name.
    pub fn all_watches(&self) -> impl Iterator<Item = &Watch> {
        let primary = self.has_primary().then_some(&self.primary);
        let of_named = self.controllers.iter().flat_map(Controller::all_watches);
        primary.into_iter().chain(&self.watches).chain(of_named)
    }
}

impl Controller {
    /// The primary watch, then the others.
    pub fn all_watches(&self) -> impl Iterator<Item = &Watch> {
        std::iter::once(&self.primary).chain(&self.watches)
    }
}
