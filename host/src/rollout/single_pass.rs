//! Loads a Plugin for a single pass that someone else drives.

use super::desired::{grant, spec_of};
use super::environment::Environment;
use super::error::Error;
use super::fetch::Folder;
use super::machine::pin;
use super::prepare::{Kind, describe};
use super::source::{compile_once, fetch_and_compile};
use crate::controller::{Active, Revision, check_grants};
use crate::plugin::PluginState;
use crate::webhook::Responder;
use bytes::Bytes;
use oarlock_api::{Limits, Plugin};
use std::sync::Arc;

/// Where the Plugin's module comes from.
pub enum Supply {
    /// The source that its spec names.
    Source(Folder),
    /// The caller has it, or another in its place.
    Bytes(Bytes),
}

/// A revision that fits its grants, and has yet to start its watches.
pub struct Granted {
    pub state: Arc<PluginState>,
    pub revision: Arc<Revision>,
    limits: Limits,
}

impl Granted {
    pub async fn start(self, environment: &Environment) -> Result<Active, Error> {
        Ok(Active::prepare(
            &environment.platform,
            &self.state,
            self.revision,
            self.limits,
        )
        .await?)
    }

    /// Its webhooks. Their cache has yet to be filled.
    pub fn responder(&self, environment: &Environment) -> Responder {
        Responder::new(
            &environment.platform,
            &self.state,
            self.revision.clone(),
            self.limits,
        )
    }
}

/// A renderer is only registered for controllers to use.
pub async fn load(
    environment: &Environment,
    plugin: &Plugin,
    supply: Supply,
) -> Result<Option<Granted>, Error> {
    let spec = &plugin.spec;
    let name = &plugin.id().to_string();
    let environment = &environment.at_home(plugin.id());
    let (folder, compiled) = match supply {
        Supply::Source(folder) => {
            let compiled = fetch_and_compile(environment, &spec.module, &folder).await?;
            (folder, compiled)
        }
        Supply::Bytes(wasm) => (Folder::Within(None), compile_once(environment, wasm).await?),
    };
    let wanted = spec_of(plugin, &folder, 0);
    let pinned = pin(&wanted, &compiled.module, None);
    match describe(environment, compiled.program, &pinned).await? {
        Kind::Renderer(renderer) => {
            environment.renderers.set(name, Some(renderer));
            Ok(None)
        }
        Kind::Controller(revision) => {
            let state = environment.new_plugin(name);
            grant(&state, &spec.controls(), false)?;
            check_grants(&revision, &state)?;
            Ok(Some(Granted {
                state,
                revision,
                limits: spec.limits,
            }))
        }
    }
}
