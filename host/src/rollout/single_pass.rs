//! Loads a Plugin for a single pass that someone else drives.

use super::candidate::{Loader, Role};
use super::{Environment, Error, Folder};
use crate::capability::CAPABILITIES;
use crate::controller::Active;
use oarlock_api::Plugin;
use std::sync::Arc;

/// A renderer is only made ready for controllers to call.
pub async fn load(
    environment: &Environment,
    plugin: &Plugin,
    folder: &Folder,
) -> Result<Option<Active>, Error> {
    let Plugin { name, spec, .. } = plugin;
    match Loader::default()
        .load(environment, spec, folder)
        .await?
        .role
    {
        Role::Renderer(renderer) => {
            environment.renderers.set(name, Some(renderer));
            Ok(None)
        }
        Role::Controller(revision) => {
            let state = environment.new_plugin(name);
            *state.grants.write() =
                Arc::new(CAPABILITIES.rules(spec.grants.clone(), spec.namespaces.clone())?);
            Ok(Some(
                Active::prepare(&environment.platform, &state, revision, spec.limits).await?,
            ))
        }
    }
}
