//! What the export macros expand to. It is no part of the public interface.

pub mod controller;
pub mod renderer;

#[cfg(target_arch = "wasm32")]
pub use crate::host::bindings;

/// Runs an export whose result is JSON or an error's text.
fn reply<T: serde::Serialize>(run: impl FnOnce() -> crate::Result<T>) -> Result<String, String> {
    log_panics();
    let value = run().map_err(|error| error.to_string())?;
    serde_json::to_string(&value).map_err(|error| error.to_string())
}

/// On stderr, a panic's text would be only a warning, and missing from recordings.
fn log_panics() {
    #[cfg(target_arch = "wasm32")]
    std::panic::set_hook(Box::new(|panic| crate::error!("{panic}")));
}
