//! What `reconcile`, `map`, `filter` and hooks are given besides the object.

use crate::json::decode;
use crate::{Api, Key, Kind, ObjectMeta, OwnerReference, Resource, Result, host};
use jiff::Timestamp;
use oarlock_contract::kube::Event;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The configuration and the host's services, for one invocation.
pub struct Context<C> {
    config: C,
    key: Key,
    /// That of a reconcile, as JSON. Only its `object` is read.
    request: Option<String>,
}

impl<C> Context<C> {
    pub(crate) fn new(config: C, key: Key, request: Option<&str>) -> Self {
        Self {
            config,
            key,
            request: request.map(str::to_owned),
        }
    }

    /// The Plugin's `spec.config`.
    pub fn config(&self) -> &C {
        &self.config
    }

    /// The key of the object being reconciled. It is empty in `map`, a filter, a timer and a hook.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Objects of a type in one namespace.
    pub fn api<T: Resource>(&self, namespace: &str) -> Api<T> {
        Api::new(&Kind::of::<T>(), Some(namespace))
    }

    /// Objects of a cluster-scoped type, or lists across namespaces.
    pub fn cluster_api<T: Resource>(&self) -> Api<T> {
        Api::new(&Kind::of::<T>(), None)
    }

    /// Objects of a kind that is known only at run time.
    pub fn api_of<T>(&self, kind: &Kind, namespace: Option<&str>) -> Api<T> {
        Api::new(kind, namespace)
    }

    /// A reference that makes the reconciled object another one's controller.
    ///
    /// # Panics
    /// In `map`, `deleted`, a filter, a timer and a hook, which have no such object.
    pub fn controller_reference(&self) -> OwnerReference {
        #[derive(Deserialize)]
        struct Request {
            object: Option<Object>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Object {
            api_version: String,
            kind: String,
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            #[serde(default)]
            uid: String,
        }
        let json = self.request.as_deref().unwrap_or("{}");
        let request: Request = serde_json::from_str(json).expect("the host sends whole objects");
        let object = request
            .object
            .expect("there is no reconciled object to be an owner");
        OwnerReference {
            api_version: object.api_version,
            kind: object.kind,
            name: self.key.name.clone(),
            uid: object.metadata.uid,
            controller: Some(true),
            block_owner_deletion: None,
        }
    }

    /// Metadata for an object that the reconciled object controls. It panics as
    /// [`Self::controller_reference`] does.
    pub fn owned_metadata(&self, name: impl Into<String>) -> ObjectMeta {
        ObjectMeta {
            owner_references: vec![self.controller_reference()],
            ..ObjectMeta::named(name)
        }
    }

    /// Records a Normal Event on the reconciled object or, in a timer, on the Plugin. Events need
    /// [`Controller::records_events`](crate::Controller::records_events). One that cannot be stored
    /// goes to the log.
    pub fn event(&self, reason: &str, message: impl Into<String>) {
        record(&Event {
            warning: false,
            reason: reason.into(),
            message: message.into(),
            ..Event::default()
        });
    }

    /// Like [`Context::event`], as a Warning.
    pub fn warning(&self, reason: &str, message: impl Into<String>) {
        record(&Event {
            warning: true,
            reason: reason.into(),
            message: message.into(),
            ..Event::default()
        });
    }

    /// The current time.
    pub fn now(&self) -> Timestamp {
        host::now()
    }

    /// Random bytes, fit for tokens.
    pub fn random<const N: usize>(&self) -> [u8; N] {
        crate::render::random()
    }
}

fn record(event: &Event) {
    if let Err(failure) = host::kube::record_event(event) {
        crate::warn!(
            "cannot record the Event {} ({}): {failure}",
            event.reason,
            event.message
        );
    }
}

/// A change of a watched object, as `map` gets it.
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) kind: Kind,
    pub(crate) states: Vec<String>,
}

impl Change {
    /// The kind that changed.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The object before and after the change. An object that entered or left the watch has only
    /// one state.
    pub fn states<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.states.iter().map(|state| decode(state)).collect()
    }
}
