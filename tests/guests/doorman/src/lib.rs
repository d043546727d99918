//! Admission hooks and conversions that do what the object's label `doorman/do` tells them.
//!
//! It implements the WIT exports directly, so that a test can answer what the SDK never would.
#![cfg(target_arch = "wasm32")]

mod admission;
mod calls;
mod conversion;
mod fault;

use oarlock_contract::describe::{Access, Description, Watch};
use oarlock_contract::grants::{Grants, Verb};
use oarlock_contract::webhook::{AdmissionHook, Conversion};
use oarlock_sdk::export::{self, bindings};
use oarlock_sdk::objects::PartialObject;
use oarlock_sdk::{Action, Context, Kind, Patch, Result};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    hooks: Vec<AdmissionHook>,
    conversions: Vec<Conversion>,
    /// Tells one revision's answers from another's.
    tag: String,
    /// What every `admit` and `convert` does, whatever the object says.
    fault: Option<fault::Fault>,
    /// For the order `patch`.
    patch: json_patch::Patch,
    /// They only fill the cache.
    watches: Vec<Watch>,
    /// The objects that get the annotation `doorman/reconciled`.
    controller: Option<Watch>,
    /// Besides those that the rest implies.
    needs: Grants,
}

fn describe(config: &str) -> Result<String> {
    let config: Config = serde_json::from_str(config)?;
    let mut needs = config.needs;
    let annotate = config
        .controller
        .iter()
        .map(|watch| watch.rule([Verb::Patch]));
    needs.kube.extend(annotate);
    let description = Description {
        name: env!("CARGO_PKG_NAME").into(),
        version: env!("CARGO_PKG_VERSION").into(),
        primary: config.controller.map(readable).unwrap_or_default(),
        watches: config.watches.into_iter().map(readable).collect(),
        admission: config.hooks,
        conversions: config.conversions,
        needs,
        ..Description::default()
    };
    Ok(serde_json::to_string(&description)?)
}

fn readable(mut watch: Watch) -> Watch {
    watch.access.get_or_insert(Access::Read);
    watch
}

fn reconcile(_: PartialObject, cx: &Context<Config>) -> Result<Action> {
    let Config {
        controller, tag, ..
    } = cx.config();
    let watch = controller.as_ref().expect("only a controller reconciles");
    let kind = Kind::new(&watch.api_version, &watch.plural);
    let patch = json!({"metadata": {"annotations": {"doorman/reconciled": tag}}});
    let objects = cx.api_of::<PartialObject>(&kind, cx.key().namespace.as_deref());
    objects.patch(&cx.key().name, &Patch::Merge(patch))?;
    Ok(Action::await_change())
}

/// What an object tells the doorman to do.
fn order_of(object: &Value) -> &str {
    let label = &object["metadata"]["labels"]["doorman/do"];
    label.as_str().unwrap_or_default()
}

struct Doorman;

impl bindings::Reconciler for Doorman {
    fn describe(config: String) -> Result<String, String> {
        describe(&config).map_err(|error| error.to_string())
    }

    fn reconcile(request: String) -> String {
        export::controller::reconcile(reconcile, None, &request)
    }
}

impl bindings::Admission for Doorman {
    fn admit(request: String) -> Result<String, String> {
        admission::admit(&request).map_err(|error| error.to_string())
    }
}

impl bindings::Converter for Doorman {
    fn convert(request: String) -> Result<String, String> {
        conversion::convert(&request).map_err(|error| error.to_string())
    }
}

#[allow(unsafe_code, reason = "the export macros")]
const _: () = {
    bindings::controller::export_controller!(Doorman with_types_in bindings::controller);
    bindings::webhooks::export_webhooks!(Doorman with_types_in bindings::webhooks);
};
