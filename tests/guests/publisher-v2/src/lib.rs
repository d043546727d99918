//! Like configmap-publisher, but writes its values in upper case, so that the demo's swap can be
//! seen.

use oarlock_sdk::objects::{ConfigMap, Namespace};
use oarlock_sdk::prelude::*;
use std::collections::BTreeMap;

#[derive(serde::Deserialize)]
struct Config {
    name: String,
    data: BTreeMap<String, String>,
}

fn describe(config: &Config) -> Controller {
    Controller::of::<Namespace>().owns_with(
        Watch::of::<ConfigMap>()
            .named(&config.name)
            .ignore_own_writes(),
    )
}

fn reconcile(namespace: Namespace, cx: &Context<Config>) -> Result<Action> {
    let Config { name, data } = cx.config();
    let data = data
        .iter()
        .map(|(key, value)| (key.clone(), value.to_uppercase()))
        .collect();
    let wanted = ConfigMap {
        metadata: cx.owned_metadata(name),
        data,
        ..Default::default()
    };
    cx.api::<ConfigMap>(namespace.name())
        .force()
        .apply(&wanted)?;
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);
