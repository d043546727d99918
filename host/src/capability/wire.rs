//! What the bindings of all capabilities share: parsing arguments, and turning answers into WIT
//! values.

use super::definition::Capability;
use super::dispatcher::Dispatcher;
use super::error::Error;
use crate::record::Reply;
use oarlock_contract::Failure;
use oarlock_sandbox::Instance;
use oarlock_text::clip;
use oarlock_text::json::check_size;
use serde::de::DeserializeOwned;

pub use generated::oarlock::plugin::types;

/// A failure's text may quote the arguments.
const LONGEST_FAILURE: usize = 8 << 10;

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "import oarlock:plugin/types@0.1.1;",
        imports: { default: async | trappable },
    });
}

impl types::Host for Instance {}

/// Generates the bindings for one `import` line of WIT. They appear under `oarlock::plugin` in the
/// calling module.
macro_rules! bindings {
    ($import:tt) => {
        wasmtime::component::bindgen!({
            path: "wit",
            interfaces: $import,
            imports: { default: async | trappable },
            with: { "oarlock:plugin/types": crate::capability::wire::types },
        });
    };
}
pub(super) use bindings;

/// The outer error traps the guest; the inner one is its to handle.
pub type Answer<T> = wasmtime::Result<Result<T, types::Failure>>;

/// Dispatches a host call within the instance's limits. One whose arguments did not parse counts
/// against them too, and goes no further.
pub async fn answer<C: Capability, T: FromReply>(
    instance: &mut Instance,
    argument_bytes: usize,
    call: Result<C::Call, Error>,
) -> Answer<T> {
    instance.begin_host_call(argument_bytes).await?;
    // They are held as they came, and parsed.
    instance.meter().hold(2 * argument_bytes);
    let dispatcher = instance.host::<Dispatcher>();
    let dispatcher =
        dispatcher.ok_or_else(|| wasmtime::format_err!("the instance has no dispatcher"))?;
    let answer = match call {
        Ok(call) => dispatcher.dispatch::<C>(call).await,
        Err(error) => Err(error.into()),
    };
    let held = dispatcher.held_bytes();
    instance.meter().set_held(held)?;
    match answer {
        Ok(reply) => {
            instance.charge(reply.size())?;
            T::from_reply(reply).map(Ok).ok_or_else(wrong_reply)
        }
        Err(Failure { reason, message }) => {
            let message = clip(&message, LONGEST_FAILURE).to_owned();
            instance.charge(message.len())?;
            Ok(Err(types::Failure { reason, message }))
        }
    }
}

/// Parses an argument that crosses as JSON.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    check_size(json)?;
    serde_json::from_str(json)
        .map_err(|error| Error::invalid(format!("an argument: {}", clip(&error.to_string(), 512))))
}

/// Only a damaged recording gives one.
pub fn wrong_reply() -> wasmtime::Error {
    wasmtime::format_err!("a host call got a reply of the wrong type")
}

/// A WIT function's result.
pub trait FromReply: Sized {
    fn from_reply(reply: Reply) -> Option<Self>;
}

macro_rules! from_reply {
    ($($type:ty: $pattern:pat => $value:expr,)*) => {$(
        impl FromReply for $type {
            fn from_reply(reply: Reply) -> Option<Self> {
                if let $pattern = reply { Some($value) } else { None }
            }
        }
    )*};
}
from_reply! {
    (): Reply::Nothing => (),
    u32: Reply::Handle(handle) => handle.0,
    u64: Reply::Number(number) => number,
    Vec<u8>: Reply::Bytes(bytes) => bytes,
    String: Reply::Json(json) => json.to_string(),
    Vec<String>: Reply::List(items) => items.iter().map(|item| item.to_string()).collect(),
}
