//! A controller that does what a script tells it, and logs what happened as JSON.
//!
//! It calls the WIT imports directly, so that a test can send what the SDK never would.
#![cfg(target_arch = "wasm32")]

mod bulk;
mod kube;
mod outside;
mod reply;
mod script;
mod several;
mod step;

use oarlock_sdk::export::bindings::controller::exports::oarlock::plugin::reconciler;
use oarlock_sdk::export::bindings::mapper::exports::oarlock::plugin::mapper;
use oarlock_sdk::export::bindings::predicate::exports::oarlock::plugin::predicate;
use oarlock_sdk::export::{self, bindings};
use oarlock_sdk::{Action, Change, Context, Key, Result};
use script::Script;
use serde::Deserialize;
use serde_json::{Value, json};

/// Tests edit these bytes in the module to get one that behaves differently.
static BUILD: &str = "probe-build-1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Config {
    /// The reply of `describe`.
    description: Value,
    /// For objects with no `script` annotation.
    #[serde(default)]
    on_reconcile: Vec<Value>,
    #[serde(default)]
    on_describe: Vec<Value>,
    #[serde(default)]
    on_map: Vec<Value>,
    #[serde(default)]
    on_filter: Vec<Value>,
    /// In the place of `on_reconcile`, by the name of a controller or timer.
    #[serde(default, rename = "stepsOf")]
    _steps_of: Value,
}

fn describe(config: &str) -> Result<String> {
    let config: Config = serde_json::from_str(config)?;
    let mut script = Script::new(json!("describe"), json!({}));
    script.run(&config.on_describe)?;
    Ok(script.substitute(&config.description).to_string())
}

fn reconcile(object: Value, cx: &Context<Config>) -> Result<Action> {
    let annotations = &object["metadata"]["annotations"];
    let steps = match annotations["script"].as_str() {
        Some(steps) => serde_json::from_str(steps)?,
        None => {
            oarlock_sdk::info!("{}", json!({"saw": object}));
            cx.config().on_reconcile.clone()
        }
    };
    let Key { namespace, name } = cx.key();
    let build = std::hint::black_box(BUILD);
    let scope = json!({"object": object, "namespace": namespace, "name": name, "build": build});
    Script::new(annotations["run"].clone(), scope).run(&steps)
}

fn deleted(cx: &Context<Config>) -> Result<Action> {
    reconcile(Value::Null, cx)
}

/// Maps an object, old and new, to the neighbours that its `targets` annotation names.
fn map(change: &Change, cx: &Context<Config>) -> Result<Vec<Key>> {
    let states: Vec<Value> = change.states()?;
    Script::new(json!("map"), json!({"object": states.last()})).run(&cx.config().on_map)?;
    let mut keys = Vec::new();
    for state in &states {
        let metadata = &state["metadata"];
        let targets = metadata["annotations"]["targets"].as_str();
        for name in targets.unwrap_or_default().split_whitespace() {
            keys.push(Key::new(metadata["namespace"].as_str(), name));
        }
    }
    Ok(keys)
}

struct Probe;

impl reconciler::Guest for Probe {
    fn describe(config: String) -> Result<String, String> {
        describe(&config).map_err(|error| error.to_string())
    }

    fn reconcile(request: String) -> String {
        let request = several::with_own_steps(request);
        let outcome = export::controller::reconcile(reconcile, Some(deleted), &request);
        bulk::RESULT.take().unwrap_or(outcome)
    }
}

impl mapper::Guest for Probe {
    fn map(request: String) -> Result<String, String> {
        export::controller::map(map, &request)
    }
}

impl predicate::Guest for Probe {
    fn filter(request: String) -> Result<bool, String> {
        export::controller::filter(several::filter, &request)
    }
}

#[allow(unsafe_code, reason = "the export macros")]
const _: () = {
    bindings::controller::export_controller!(Probe with_types_in bindings::controller);
    bindings::mapper::export_mapper!(Probe with_types_in bindings::mapper);
    bindings::predicate::export_predicate!(Probe with_types_in bindings::predicate);
};
