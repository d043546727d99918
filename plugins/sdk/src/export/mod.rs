//! What the export macros expand to. It is no part of the public interface.

pub mod controller;
#[cfg(feature = "crd")]
pub mod crds;
pub mod module;
pub mod renderer;
pub mod webhook;

#[cfg(target_arch = "wasm32")]
pub use crate::host::bindings;

use crate::Action;
use oarlock_contract::reconcile::Outcome;
use std::io::Write;

/// Runs an export whose result is JSON or an error's text.
fn reply<T: serde::Serialize>(run: impl FnOnce() -> crate::Result<T>) -> Result<String, String> {
    let _call = Call::begin();
    let value = run().map_err(|error| error.to_string())?;
    serde_json::to_string(&value).map_err(|error| error.to_string())
}

/// Runs an export whose result is a value or an error's text.
fn attempt<T>(run: impl FnOnce() -> crate::Result<T>) -> Result<T, String> {
    let _call = Call::begin();
    run().map_err(|error| error.to_string())
}

/// Runs a reconcile, whose result is always JSON.
fn outcome(run: impl FnOnce() -> crate::Result<Action>) -> String {
    let _call = Call::begin();
    let outcome = run().map_or_else(Outcome::from, Outcome::from);
    serde_json::to_string(&outcome).expect("an outcome serializes")
}

/// Lasts as long as one call of an export.
struct Call;

impl Call {
    fn begin() -> Self {
        // On stderr, a panic's text would be only a warning, and missing from recordings.
        #[cfg(target_arch = "wasm32")]
        std::panic::set_hook(Box::new(|panic| crate::error!("{panic}")));
        Self
    }
}

impl Drop for Call {
    /// The instance is dropped with no exit, which would lose a `print!` that has no newline.
    fn drop(&mut self) {
        let _or_is_closed = std::io::stdout().flush();
    }
}
