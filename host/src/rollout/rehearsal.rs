//! Loads a Plugin for a single pass that someone else drives.

use super::candidate::{Loader, Role};
use super::{Environment, Error, Folder};
use crate::api::Plugin;
use crate::capability::Tenant;
use crate::controller::Active;
use crate::policy::Rules;
use std::sync::Arc;

/// A renderer is only made ready for controllers to call.
pub async fn load(environment: &Environment, plugin: &Plugin, folder: &Folder) -> Result<Option<Active>, Error> {
    let Plugin { name, spec, .. } = plugin;
    match Loader::default().load(environment, spec, folder).await?.role {
        Role::Renderer(renderer) => {
            environment.renderers.set(name, Some(renderer));
            Ok(None)
        }
        Role::Controller(revision) => {
            let tenant = Arc::new(Tenant::new(name.clone()));
            *tenant.grants.write() = Arc::new(Rules::new(spec.grants.clone(), spec.namespaces.clone())?);
            Ok(Some(Active::prepare(&environment.platform, &tenant, revision, spec.limits).await?))
        }
    }
}
