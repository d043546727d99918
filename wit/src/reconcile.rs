//! The arguments and results of a controller's `reconcile`, `map` and `filter` exports.

use crate::is_default;
use serde_json::value::RawValue;
use std::fmt;

sent_by_plugin! {
    /// Names an object of a known kind.
    #[derive(Eq, Hash, PartialOrd, Ord, Default)]
    pub struct Key {
        /// Unset for a cluster-scoped object.
        #[serde(default, skip_serializing_if = "is_default")]
        pub namespace: Option<String>,
        /// The object's name.
        pub name: String,
    }

    /// How a reconcile ended.
    #[serde(tag = "result", rename_all_fields = "camelCase")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    pub enum Outcome {
        /// Nothing is left to do until something changes.
        Done {},
        /// Reconcile again later, or sooner if something changes.
        Requeue {
            /// The delay.
            after_ms: u64,
        },
        /// Reconcile again with the backoff of a failure, though nothing failed.
        Retry {},
        /// It failed.
        Error {
            /// The cause, for a person.
            message: String,
            /// If true, there is no retry until the next event or change of grants.
            #[serde(default, skip_serializing_if = "is_default")]
            permanent: bool,
        },
    }
}

sent_by_host! {
    /// The argument of `reconcile`.
    pub struct Request<'a> {
        /// The Plugin's `spec.config`.
        #[serde(borrow)]
        pub config: &'a RawValue,
        /// The controller whose object it is, unless that has no name.
        #[serde(default, skip_serializing_if = "is_default")]
        pub controller: Option<String>,
        /// The timer to run. There is then no object, and the name is empty.
        #[serde(default, skip_serializing_if = "is_default")]
        pub timer: Option<String>,
        /// The primary object's namespace, if it has one.
        pub namespace: Option<String>,
        /// The primary object's name.
        pub name: String,
        /// The object, or null after its deletion.
        #[serde(borrow)]
        pub object: Option<&'a RawValue>,
    }

    /// The argument of `map` and of `filter`.
    pub struct MapRequest<'a> {
        /// The Plugin's `spec.config`.
        #[serde(borrow)]
        pub config: &'a RawValue,
        /// The controller whose watch it is, unless that has no name.
        #[serde(default, skip_serializing_if = "is_default")]
        pub controller: Option<String>,
        /// Which of its watches: 0 is the primary one, and the others count from 1.
        #[serde(default, skip_serializing_if = "is_default")]
        pub watch: usize,
        /// Whether a pass over every object asks, and no change: the object only seems to be new.
        #[serde(default, skip_serializing_if = "is_default")]
        pub in_pass: bool,
        /// The watch's API version, as the description has it.
        pub api_version: String,
        /// The watched kind's plural.
        pub plural: String,
        /// The object before the change, or null if it is new to the watch.
        #[serde(borrow)]
        pub old: Option<&'a RawValue>,
        /// The object after the change, or null if it left the watch.
        #[serde(borrow)]
        pub new: Option<&'a RawValue>,
    }
}

impl Key {
    /// The key of an object in a namespace, or of a cluster-scoped one.
    pub fn new(namespace: Option<&str>, name: &str) -> Self {
        Self {
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
