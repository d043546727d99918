//! Loads a Plugin for a single pass that someone else drives.

use super::desired::{grant, spec_of};
use super::environment::Environment;
use super::error::Error;
use super::fetch::Folder;
use super::machine::pin;
use super::prepare::{Kind, describe};
use super::source::{compile_once, fetch_and_compile};
use crate::controller::Active;
use bytes::Bytes;
use oarlock_api::Plugin;

/// Where the Plugin's module comes from.
pub enum Supply {
    /// The source that its spec names.
    Source(Folder),
    /// The caller has it, or another in its place.
    Bytes(Bytes),
}

/// Gives a controller that is ready to reconcile. A renderer is only registered for controllers to
/// use.
pub async fn load(
    environment: &Environment,
    plugin: &Plugin,
    supply: Supply,
) -> Result<Option<Active>, Error> {
    let Plugin { name, spec, .. } = plugin;
    let (folder, compiled) = match supply {
        Supply::Source(folder) => {
            let compiled = fetch_and_compile(environment, &spec.module, &folder).await?;
            (folder, compiled)
        }
        Supply::Bytes(wasm) => (Folder::Within(None), compile_once(environment, wasm).await?),
    };
    let wanted = spec_of(plugin, &folder, 0);
    let pinned = pin(&wanted, &compiled.module, None);
    match describe(compiled.program, &pinned).await? {
        Kind::Renderer(renderer) => {
            environment.renderers.set(name, Some(renderer));
            Ok(None)
        }
        Kind::Controller(revision) => {
            let state = environment.new_plugin(name);
            grant(&state, &spec.controls(), false)?;
            let platform = &environment.platform;
            let active = Active::prepare(platform, &state, revision, spec.limits).await?;
            Ok(Some(active))
        }
    }
}
