//! For each ConfigMap labelled `oarlock.dev/machine=true`, has a renderer make that machine's
//! script, and stores it in a Secret.

use oarlock_sdk::objects::{ConfigMap, Secret};
use oarlock_sdk::prelude::*;
use oarlock_sdk::render::{RenderRule, render};
use oarlock_sdk::secrets::{self, Fill};
use serde_json::json;

/// `spec.config` in plugin.yaml.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// The name of the renderer's Plugin.
    renderer: String,
}

fn describe(config: &Config) -> Controller {
    Controller::new(Watch::of::<ConfigMap>().labels("oarlock.dev/machine=true"))
        .owns::<Secret>()
        .needs(RenderRule {
            renderers: vec![config.renderer.clone()],
            ..Default::default()
        })
}

fn reconcile(machine: ConfigMap, cx: &Context<Config>) -> Result<Action> {
    let name = format!("{}-user-data", machine.name());
    let api = cx.api::<Secret>(machine.namespace());
    // A machine boots only once.
    if api.get(&name).found()?.is_some() {
        return Ok(Action::await_change());
    }

    // The input is whatever the renderer takes. The host fills in the token, which stays hidden.
    let hostname = machine.data.get("hostname").cloned().unwrap_or_default();
    let input = json!({"hostname": hostname, "token": ""});
    let token = secrets::read(machine.namespace(), "join-token", "token")?;
    let rendered = render(&cx.config().renderer, &input, vec![Fill::text("/token", token)])?;

    api.fill("value", rendered.data).create(&Secret {
        metadata: cx.owned_metadata(&name),
        ..Default::default()
    })?;
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);
