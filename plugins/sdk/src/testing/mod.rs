//! A fake host, for native unit tests.
//!
//! It stores objects and answers reads and writes as an API server would, and panics where it
//! cannot know the answer. It checks no grants and no schemas, adds no defaults, and does no
//! cryptography. The test supplies etcd, HTTP servers and renderers as functions.

mod handles;
pub(crate) mod imports;
pub(crate) mod kube;
mod module;
pub(crate) mod pki;
pub(crate) mod secrets;
mod servers;
mod state;
mod webhook;

use crate::telemetry::Level;
use crate::{Action, Change, Context, Key, Kind, Resource, Result};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use state::{PlannedFailure, STATE, State, with_state};
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::Duration;

pub use oarlock_contract::Failure;
pub use oarlock_contract::describe::{Description, Trigger};
pub use oarlock_contract::etcd::{
    Connection as EtcdConnection, Entry as EtcdEntry, Reply as EtcdReply, Request as EtcdRequest,
};
pub use oarlock_contract::grants::{Grants, KubeRule, Reveal};
pub use oarlock_contract::http::Request as HttpRequest;
pub use oarlock_contract::kube::Event;

pub use kube::FakeCluster;
pub use pki::{certificate, certificate_signing_request};
pub use webhook::{Admitted, Write};

/// Answers the host calls of the thread that made it, until it is dropped.
pub struct FakeHost(PhantomData<*const ()>);

impl Default for FakeHost {
    fn default() -> Self {
        Self::new()
    }
}

impl FakeHost {
    /// A host with no objects, whose clock stands at 2030-01-01T00:00:00Z.
    pub fn new() -> Self {
        STATE.set(Some(State {
            now: Timestamp::constant(1_893_456_000, 0),
            ..State::default()
        }));
        Self(PhantomData)
    }

    /// Stores an object, as another client would, and returns it with its UID and resource version.
    pub fn insert<T: Resource>(&self, object: impl Serialize) -> Value {
        FakeCluster::default().insert::<T>(object)
    }

    /// Like [`FakeHost::insert`], for a kind that is known only at run time.
    pub fn insert_of(&self, kind: &Kind, object: Value) -> Value {
        FakeCluster::default().insert_of(kind, object)
    }

    /// Removes an object at once, whatever its finalizers.
    pub fn remove(&self, kind: &Kind, key: &Key) {
        FakeCluster::default().remove(kind, key);
    }

    /// A stored object.
    pub fn object(&self, kind: &Kind, key: &Key) -> Option<Value> {
        FakeCluster::default().object(kind, key)
    }

    /// Every stored object of a kind.
    pub fn objects(&self, kind: &Kind) -> Vec<Value> {
        FakeCluster::default().objects(kind)
    }

    /// The cluster that calls with this kubeconfig reach. It starts empty.
    pub fn remote(&self, kubeconfig: impl Into<Vec<u8>>, context: Option<&str>) -> FakeCluster {
        FakeCluster {
            kubeconfig: Some(kubeconfig.into()),
            context: context.map(Into::into),
        }
    }

    /// Hides the other keys and annotations of Secrets, as the host does where no rule reveals them.
    pub fn reveal_only(&self, keys: &[&str], annotations: &[&str]) {
        let owned = |names: &[&str]| names.iter().copied().map(String::from).collect();
        with_state(|state| state.kube.revealed = Some([owned(keys), owned(annotations)]));
    }

    /// Answers each access review and token review with a status.
    pub fn on_review(&self, reviewer: impl Fn(&Value) -> Value + 'static) {
        with_state(|state| state.kube.reviewer = Some(Rc::new(reviewer)));
    }

    /// Calls `reconcile` on a stored object.
    pub fn reconcile<C, T: Resource + DeserializeOwned>(
        &self,
        reconcile: fn(T, &Context<C>) -> Result<Action>,
        config: C,
        key: &Key,
    ) -> Result<Action> {
        let object = self
            .object(&Kind::of::<T>(), key)
            .expect("the object to reconcile is stored")
            .to_string();
        let primary = crate::export::controller::decode_primary(&object)?;
        let cx = context_of(config, key, Some(&object));
        reconcile(primary, &cx)
    }

    /// Calls `map` on the states of a changed object.
    pub fn map<C>(
        &self,
        map: fn(&Change, &Context<C>) -> Result<Vec<Key>>,
        config: C,
        kind: &Kind,
        states: &[Value],
    ) -> Result<Vec<Key>> {
        let change = Change {
            kind: kind.clone(),
            states: states.iter().map(Value::to_string).collect(),
        };
        map(&change, &Context::new(config, Key::default(), None))
    }

    /// Makes the next call with this verb (`get`, `list`, `create`, `apply`, `patch`, `update`,
    /// `delete`, `finalize`, `evict`, `request-token`) fail.
    pub fn fail_next(&self, verb: &str, plural: &str, failure: Failure) {
        let planned = PlannedFailure {
            verb: verb.into(),
            plural: plural.into(),
            failure,
        };
        with_state(|state| state.planned_failures.push(planned));
    }

    /// Answers etcd calls.
    pub fn on_etcd(
        &self,
        server: impl Fn(&EtcdConnection, &EtcdRequest) -> Result<EtcdReply, Failure> + 'static,
    ) {
        with_state(|state| state.etcd = Some(Rc::new(server)));
    }

    /// Answers an HTTP request and its body with a status and a body.
    pub fn on_http(
        &self,
        server: impl Fn(&HttpRequest, &[u8]) -> Result<(u16, Vec<u8>), Failure> + 'static,
    ) {
        with_state(|state| state.http = Some(Rc::new(server)));
    }

    /// Answers render calls, given the renderer's name and the filled input.
    pub fn on_render(&self, renderer: impl Fn(&str, &Value) -> Result<Vec<u8>, Failure> + 'static) {
        with_state(|state| state.renderer = Some(Rc::new(renderer)));
    }

    /// The writes that succeeded since the last look, such as `apply configmaps team-a/settings`.
    /// One to another cluster begins with `remote`.
    pub fn take_writes(&self) -> Vec<String> {
        with_state(|state| std::mem::take(&mut state.writes))
    }

    /// The Events since the last look.
    pub fn take_events(&self) -> Vec<Event> {
        with_state(|state| std::mem::take(&mut state.events))
    }

    /// The log lines since the last look.
    pub fn take_logs(&self) -> Vec<(Level, String)> {
        with_state(|state| std::mem::take(&mut state.logs))
    }

    /// A counter's total over all labels, or a gauge's last value.
    pub fn metric(&self, name: &str) -> Option<f64> {
        with_state(|state| state.metrics.get(name).copied())
    }

    /// The time on the clock.
    pub fn now(&self) -> Timestamp {
        imports::now()
    }

    /// Moves the clock.
    pub fn advance(&self, by: Duration) {
        with_state(|state| state.now += by);
    }
}

impl Drop for FakeHost {
    fn drop(&mut self) {
        STATE.set(None);
    }
}

/// That of a reconcile.
fn context_of<C>(config: C, key: &Key, object: Option<&str>) -> Context<C> {
    let request = object.map(|object| format!(r#"{{"object":{object}}}"#));
    Context::new(config, key.clone(), request.as_deref())
}
