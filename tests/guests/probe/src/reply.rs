//! What a step answers with.

use oarlock_sdk::export::bindings::controller::oarlock::plugin::types::Failure;
use serde_json::Value;

pub type Reply = Result<Value, Failure>;

pub fn parse(json: String) -> Value {
    serde_json::from_str(&json).expect("the host replies with JSON")
}
