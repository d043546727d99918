//! What a controller says about itself.

use crate::grants::Grants;
use crate::is_default;

sent_by_plugin! {
    /// The reply of a controller's `describe`.
    #[derive(Default)]
    pub struct Description {
        /// The controller's name, which `oarlock inspect` suggests as the Plugin's name.
        pub name: String,
        /// Its version, for people.
        pub version: String,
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
        /// The most that the controller will ask for, its watches included.
        pub needs: Grants,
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
            /// One of the primary watch's `indexes`.
            path: String,
        },
        /// Whatever the plugin's `map` export returns.
        Map {},
    }
}

impl Description {
    /// The primary watch, then the others.
    pub fn all_watches(&self) -> impl Iterator<Item = &Watch> {
        std::iter::once(&self.primary).chain(&self.watches)
    }
}
