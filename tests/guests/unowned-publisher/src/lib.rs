//! Like configmap-publisher, but it may write to ConfigMaps that the Namespace does not own.

use oarlock_sdk::objects::{ConfigMap, Namespace};
use oarlock_sdk::prelude::*;
use std::collections::BTreeMap;

#[derive(serde::Deserialize)]
struct Config {
    name: String,
    data: BTreeMap<String, String>,
}

fn describe(config: &Config) -> Controller {
    let watch = Watch::of::<ConfigMap>()
        .named(&config.name)
        .ignore_own_writes();
    Controller::of::<Namespace>()
        .needs(watch.rule([Verb::Create, Verb::Patch]))
        .watches(watch.by_controller())
}

fn reconcile(namespace: Namespace, cx: &Context<Config>) -> Result<Action> {
    let Config { name, data } = cx.config();
    let api = cx.api::<ConfigMap>(namespace.name()).force().no_reply();
    let existing = api.get(name).found()?;
    if existing.is_none_or(|existing| existing.data != *data) {
        api.apply(&ConfigMap {
            metadata: cx.owned_metadata(name),
            data: data.clone(),
            ..Default::default()
        })?;
    }
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);
