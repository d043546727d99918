//! What a script can ask for. Host calls have modules of their own.

use crate::reply::Reply;
use crate::{bulk, kube, outside};
use oarlock_sdk::export::bindings::controller::oarlock::plugin::telemetry;
use oarlock_sdk::export::bindings::controller::wasi;
use oarlock_sdk::{Action, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Kube(kube::Call),
    Outside(outside::Call),
    Bulk(bulk::Call),
    /// Does a step up to this often, with the round's number for each `#`. Replies with the rounds
    /// that succeeded, and with the failure that ended them.
    Repeat(u32, Value),
    /// Repeats a call while it fails for this reason, or succeeds if there is none. So a test
    /// decides when a reconcile goes on.
    While(Option<String>, kube::Call),
    /// Replies with the wall clock's seconds.
    Now,
    /// Replies with this many random bytes.
    Random(u64),
    /// Replies with how often this instance has done this step.
    Count,
    /// Replies with its argument.
    Echo(Value),
    /// Takes this many MiB and keeps them.
    Allocate(usize),
    /// A name, labels, and the amount to add.
    Counter(String, Vec<(String, String)>, u64),
    Gauge(String, Vec<(String, String)>, f64),
    Panic(String),
    /// Panics unless the two are equal.
    Expect(Value, Value),
    Loop,
    /// Ends the reconcile, and asks for another after this many milliseconds.
    Requeue(u64),
    Fail(String),
    FailPermanently(String),
}

/// Whether the script goes on after a step.
pub enum Flow {
    Reply(Reply),
    End(Result<Action>),
}

impl Step {
    pub fn perform(self) -> Flow {
        static COUNT: AtomicU32 = AtomicU32::new(1);
        Flow::Reply(match self {
            Self::Kube(call) => call.send(),
            Self::Outside(call) => call.send(),
            Self::Bulk(call) => call.send(),
            Self::Repeat(rounds, step) => Ok(repeat(rounds, &step.to_string())),
            Self::While(reason, call) => send_while(reason.as_ref(), &call),
            Self::Now => Ok(json!(wasi::clocks::wall_clock::now().seconds)),
            Self::Random(length) => Ok(json!(wasi::random::random::get_random_bytes(length))),
            Self::Count => Ok(json!(COUNT.fetch_add(1, Ordering::Relaxed))),
            Self::Echo(value) => Ok(value),
            Self::Allocate(mebibytes) => {
                let kept = black_box(vec![1_u8; mebibytes << 20].leak());
                Ok(json!(kept.len()))
            }
            Self::Counter(name, labels, amount) => {
                telemetry::add_to_counter(&name, &labels, amount);
                Ok(Value::Null)
            }
            Self::Gauge(name, labels, value) => {
                telemetry::set_gauge(&name, &labels, value);
                Ok(Value::Null)
            }
            Self::Expect(actual, expected) => {
                assert_eq!(actual, expected);
                Ok(Value::Null)
            }
            Self::Panic(text) => panic!("{text}"),
            Self::Loop => loop {
                black_box(());
            },
            Self::Requeue(delay) => {
                return Flow::End(Ok(Action::requeue(Duration::from_millis(delay))));
            }
            Self::Fail(message) => return Flow::End(Err(Error::new(message))),
            Self::FailPermanently(message) => return Flow::End(Err(Error::permanent(message))),
        })
    }
}

fn repeat(rounds: u32, step: &str) -> Value {
    for round in 0..rounds {
        let step: Step =
            serde_json::from_str(&step.replace('#', &round.to_string())).expect("it is a step");
        if let Flow::Reply(Err(failure)) = step.perform() {
            return json!({"rounds": round, "reason": failure.reason, "message": failure.message});
        }
    }
    json!({"rounds": rounds})
}

fn send_while(reason: Option<&String>, call: &kube::Call) -> Reply {
    loop {
        let reply = call.send();
        let failed_for = reply.as_ref().err().map(|failure| &failure.reason);
        if failed_for != reason {
            return reply;
        }
        pause();
    }
}

/// Burns some milliseconds, so that polling stays within the limit on host calls. This world cannot
/// sleep.
fn pause() {
    for round in 0..20_000_000_u32 {
        black_box(round);
    }
}
