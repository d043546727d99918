//! All that the fake host remembers. Each thread has its own, so tests can run side by side.

use super::kube::store::Objects;
use crate::telemetry::Level;
use jiff::Timestamp;
use oarlock_contract::kube::Event;
use oarlock_contract::{Failure, etcd, http};
use serde_json::Value;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

type EtcdServer = dyn Fn(&etcd::Connection, &etcd::Request) -> Result<etcd::Reply, Failure>;
type HttpServer = dyn Fn(&http::Request, &[u8]) -> Result<(u16, Vec<u8>), Failure>;
type Renderer = dyn Fn(&str, &Value) -> Result<Vec<u8>, Failure>;

thread_local! {
    pub static STATE: RefCell<Option<State>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct State {
    pub objects: Objects,
    /// A handle is an index into these.
    pub handle_values: Vec<Vec<u8>>,
    pub etcd: Option<Rc<EtcdServer>>,
    pub http: Option<Rc<HttpServer>>,
    pub renderer: Option<Rc<Renderer>>,
    pub writes: Vec<String>,
    pub events: Vec<Event>,
    pub logs: Vec<(Level, String)>,
    pub metrics: BTreeMap<String, f64>,
    pub planned_failures: Vec<PlannedFailure>,
    pub now: Timestamp,
    pub last_random_byte: u8,
}

/// The failure that the next host call with this verb and plural gets.
pub struct PlannedFailure {
    pub verb: String,
    pub plural: String,
    pub failure: Failure,
}

pub fn with_state<T>(access: impl FnOnce(&mut State) -> T) -> T {
    STATE.with_borrow_mut(|state| {
        let state = state
            .as_mut()
            .expect("outside a component, make a testing::FakeHost first");
        access(state)
    })
}
