//! How a call ends without an object.

use oarlock_contract::Failure;

pub fn invalid(message: impl ToString) -> Failure {
    Failure::invalid(message.to_string())
}

/// Panics, so that a plugin does not take it for the server's answer.
macro_rules! unknowable {
    ($($what:tt)*) => {
        panic!(
            "the fake host cannot know {}. `oarlock test` runs a plugin on a real API server",
            format_args!($($what)*)
        )
    };
}
pub(super) use unknowable;
