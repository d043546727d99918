//! Two controllers of one kind and a timer, as an author writes them.

use oarlock_sdk::objects::{ConfigMap, Secret};
use oarlock_sdk::prelude::*;
use std::time::Duration;

#[derive(serde::Deserialize)]
struct Config {
    namespace: String,
}

fn describe(config: &Config) -> Module<Config> {
    let inputs = Controller::new(Watch::of::<ConfigMap>().names(["in-*"]));
    let copier = inputs.owns::<Secret>().reconcile(copy).filter(is_wanted);
    let checker = Controller::new(Watch::of::<ConfigMap>().labels("check")).reconcile(refuse);
    let totals = Rule::of::<ConfigMap>([Verb::Create, Verb::Patch]).names(["total"]);
    Module::new()
        .controller("copier", copier)
        .controller("checker", checker.concurrency(1))
        .timer("census", Duration::from_secs(3600), count)
        .watches(Watch::of::<ConfigMap>().in_namespace(&config.namespace))
        .needs(totals)
}

fn is_wanted(event: &WatchEvent<ConfigMap>, _: &Context<Config>) -> Result<bool> {
    Ok(!event.object().data.is_empty())
}

fn copy(input: ConfigMap, cx: &Context<Config>) -> Result<Action> {
    let copy = Secret {
        metadata: cx.owned_metadata(input.name()),
        ..Secret::default()
    };
    cx.api::<Secret>(input.namespace()).apply(&copy)?;
    Ok(Action::await_change())
}

fn refuse(_: ConfigMap, _: &Context<Config>) -> Result<Action> {
    Err(Error::permanent("it does not check out"))
}

fn count(cx: &Context<Config>) -> Result<Action> {
    let maps = cx.api::<ConfigMap>(&cx.config().namespace);
    let total = ConfigMap {
        metadata: ObjectMeta::named("total"),
        data: [("count".into(), maps.list()?.len().to_string())].into(),
        ..ConfigMap::default()
    };
    maps.apply(&total)?;
    Ok(Action::await_change())
}

oarlock_sdk::module!(describe);
