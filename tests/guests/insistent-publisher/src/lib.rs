//! Like configmap-publisher, but it applies without a look at what is there, and has a resync.

use oarlock_sdk::objects::{ConfigMap, Namespace};
use oarlock_sdk::prelude::*;
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    name: String,
    data: BTreeMap<String, String>,
    resync_ms: u64,
}

fn describe(config: &Config) -> Controller {
    let config_maps = Watch::of::<ConfigMap>()
        .named(&config.name)
        .ignore_own_writes();
    Controller::of::<Namespace>()
        .owns_with(config_maps)
        .resync(Duration::from_millis(config.resync_ms))
}

fn reconcile(namespace: Namespace, cx: &Context<Config>) -> Result<Action> {
    let Config { name, data, .. } = cx.config();
    let api = cx.api::<ConfigMap>(namespace.name()).force().no_reply();
    api.apply(&ConfigMap {
        metadata: cx.owned_metadata(name),
        data: data.clone(),
        ..Default::default()
    })?;
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);
