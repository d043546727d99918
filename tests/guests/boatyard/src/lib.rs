//! Keeps a ConfigMap for each Boat, under a finalizer, and reports that in a condition.

mod types;

use oarlock_sdk::Condition;
use oarlock_sdk::objects::ConfigMap;
use oarlock_sdk::prelude::*;
use serde_json::json;
use types::Boat;

const FINALIZER: &str = "boatyard.test/berth";

#[derive(serde::Deserialize)]
struct Config {}

fn describe(_: &Config) -> Controller {
    Controller::of::<Boat>()
        .needs(Rule::of::<Boat>([Verb::Finalize]).finalizer(FINALIZER))
        .needs(Rule::of::<Boat>([Verb::Patch]).status())
        .needs(Rule::of::<ConfigMap>([
            Verb::Create,
            Verb::Patch,
            Verb::Delete,
        ]))
}

fn reconcile(boat: Boat, cx: &Context<Config>) -> Result<Action> {
    let boats = cx.api::<Boat>(boat.namespace());
    let moor = |boat: &Boat| moor(boat, cx);
    let unmoor = |boat: &Boat| {
        let berths = cx.api::<ConfigMap>(boat.namespace());
        berths.delete(boat.name()).found()?;
        Ok(Action::await_change())
    };
    boats.with_finalizer(&boat, FINALIZER, moor, unmoor)
}

/// The berth holds the spec as the plugin's types read and write it.
fn moor(boat: &Boat, cx: &Context<Config>) -> Result<Action> {
    let berth = ConfigMap {
        metadata: ObjectMeta::named(boat.name()),
        data: [("spec".into(), json!(boat.spec).to_string())].into(),
        ..Default::default()
    };
    cx.api::<ConfigMap>(boat.namespace()).apply(&berth)?;

    let mut status = boat.status.clone().unwrap_or_default();
    let moored = Condition::new("Moored", true, "HasBerth", "").observing(boat.metadata.generation);
    if status.conditions.set(moored, cx.now()) {
        let version = &boat.metadata.resource_version;
        let fields = json!({"metadata": {"resourceVersion": version}, "status": status});
        let boats = cx.api::<Boat>(boat.namespace()).status();
        boats.apply_to(boat.name(), &fields)?;
    }
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);
oarlock_sdk::crds!(Boat, types::older::Boat, types::Ferry);
