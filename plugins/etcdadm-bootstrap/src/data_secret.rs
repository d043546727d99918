//! The Secret from which a machine gets its bootstrap data.

use crate::capi::{Cluster, SECRET_TYPE};
use crate::config::Config;
use crate::setback::{Reason, Setback};
use crate::spec::{EtcdadmConfig, Format};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::render::Rendered;
use serde_json::json;

const VALUE: &str = "value";
const FORMAT: &str = "format";

pub fn store(
    rendered: &Rendered,
    asked: Format,
    config: &EtcdadmConfig,
    cluster: &Cluster,
    cx: &Context<Config>,
) -> Result<(), Setback> {
    let name = config.name();
    let metadata = cluster.part(name, cx.controller_reference());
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
    let Some(present) = api
        .get(name)
        .found()
        .context("cannot read the data Secret")?
    else {
        return Ok(api
            .create(&wanted)
            .map(drop)
            .context("cannot create the data Secret")?);
    };
    if let Some(objection) = objection(&present, config.uid()) {
        return Err(Reason::SecretConflict.because(format!(
            "Secret {name} {objection}; delete it or rename the config"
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
    Ok(api
        .patch(name, &Patch::Merge(patch))
        .map(drop)
        .context("cannot update the data Secret")?)
}

/// False only if the config is known to have no data stored.
pub fn may_exist(config: &EtcdadmConfig, cx: &Context<Config>) -> bool {
    match cx
        .api::<Secret>(config.namespace())
        .get(config.name())
        .found()
    {
        Ok(Some(secret)) => objection(&secret, config.uid()).is_none(),
        Ok(None) => false,
        Err(_) => true,
    }
}

/// Why a Secret that is already there may not be overwritten.
fn objection(secret: &Secret, config_uid: &str) -> Option<String> {
    let holds_only_bootstrap_data = secret.secret_type.as_deref() == Some(SECRET_TYPE)
        && secret
            .data
            .keys()
            .chain(&secret.hidden_keys)
            .all(|key| key == VALUE || key == FORMAT);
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
