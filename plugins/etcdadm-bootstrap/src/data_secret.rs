//! The Secret from which a machine gets its bootstrap data.

use crate::capi::{Cluster, SECRET_TYPE};
use crate::config::Config;
use crate::problem::{Problem, Reason};
use crate::spec::{EtcdadmConfig, Format};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::render::Rendered;
use serde_json::json;

const VALUE: &str = "value";
const FORMAT: &str = "format";

/// Creates the Secret, or takes over one that holds only bootstrap data.
pub fn store(
    rendered: &Rendered,
    asked: Format,
    config: &EtcdadmConfig,
    cluster: &Cluster,
    cx: &Context<Config>,
) -> Result<(), Problem> {
    let name = config.name();
    let metadata = cluster.part_metadata(name, cx.controller_reference());
    let mut wanted = Secret {
        metadata,
        secret_type: Some(SECRET_TYPE.into()),
        ..Secret::default()
    };
    // Infrastructure providers read this key to learn of a format that `spec.format` cannot name.
    if rendered.format != asked.name() {
        wanted.set_value(FORMAT, &rendered.format);
    }

    let api = cx
        .api::<Secret>(config.namespace())
        .fill(VALUE, rendered.data);
    let present = api
        .get(name)
        .found()
        .context("cannot read the data Secret")?;
    let Some(present) = present else {
        api.create(&wanted)
            .context("cannot create the data Secret")?;
        return Ok(());
    };
    if let Some(conflict) = conflict(&present, config.uid()) {
        return Err(Reason::SecretConflict.because(format!(
            "Secret {name} {conflict}; delete it or rename the config"
        )));
    }
    let others = present
        .metadata
        .owner_references
        .into_iter()
        .filter(|owner| owner.uid != config.uid());
    wanted.metadata.owner_references.extend(others);
    wanted.metadata.resource_version = present.metadata.resource_version;
    let patch = json!({"metadata": wanted.metadata, "data": {FORMAT: wanted.data.get(FORMAT)}});
    api.patch(name, &Patch::Merge(patch))
        .context("cannot update the data Secret")?;
    Ok(())
}

/// False only if the config is known to have no data stored.
pub fn may_exist(config: &EtcdadmConfig, cx: &Context<Config>) -> bool {
    let api = cx.api::<Secret>(config.namespace());
    match api.get(config.name()).found() {
        Ok(Some(secret)) => conflict(&secret, config.uid()).is_none(),
        Ok(None) => false,
        Err(_) => true,
    }
}

/// Why a Secret that is already there may not be overwritten.
fn conflict(secret: &Secret, config_uid: &str) -> Option<String> {
    let mut keys = secret.data.keys().chain(&secret.hidden_keys);
    let holds_only_bootstrap_data = secret.secret_type.as_deref() == Some(SECRET_TYPE)
        && keys.all(|key| key == VALUE || key == FORMAT);
    match secret.metadata.controller() {
        Some(owner) if owner.uid == config_uid => None,
        Some(owner) => Some(format!(
            "is controlled by another object, {} {}",
            owner.kind, owner.name
        )),
        None if holds_only_bootstrap_data => None,
        None => Some("holds something other than bootstrap data".into()),
    }
}
