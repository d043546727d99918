//! Several controllers, a timer and filters, on the fake host.
#![cfg(not(target_arch = "wasm32"))]

use oarlock_sdk::export;
use oarlock_sdk::objects::{ConfigMap, Namespace};
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::FakeHost;
use serde_json::{Value, json};
use std::time::Duration;

#[derive(serde::Deserialize)]
struct Config {}

const MINUTE: Duration = Duration::from_secs(60);

fn greeter(_: &Config) -> Controller {
    let finalize = Rule::of::<Namespace>([Verb::Finalize]).finalizer("example.com/greeted");
    let controller = Controller::of::<Namespace>().owns::<ConfigMap>();
    controller.needs(finalize)
}

fn describe(config: &Config) -> Module<Config> {
    let greeter = greeter(config).reconcile(greet).filter(labels_changed);
    let waiter = Controller::of::<Namespace>().reconcile(wait).deleted(mourn);
    Module::new()
        .controller("greeter", greeter)
        .controller("waiter", waiter.concurrency(2))
        .timer("census", MINUTE, count)
}

fn labels_changed(event: &WatchEvent<Namespace>, _: &Context<Config>) -> Result<bool> {
    Ok(event.changes(|namespace| &namespace.metadata.labels))
}

fn greet(namespace: Namespace, cx: &Context<Config>) -> Result<Action> {
    let greeting = ConfigMap {
        metadata: cx.owned_metadata("greeting"),
        ..Default::default()
    };
    cx.api::<ConfigMap>(namespace.name()).apply(&greeting)?;
    Ok(Action::await_change())
}

fn wait(_: Namespace, _: &Context<Config>) -> Result<Action> {
    Ok(Action::requeue(MINUTE))
}

fn mourn(cx: &Context<Config>) -> Result<Action> {
    Err(Error::new(format!("{} is gone", cx.key())))
}

fn count(cx: &Context<Config>) -> Result<Action> {
    let namespaces = cx.cluster_api::<Namespace>().list()?;
    oarlock_sdk::telemetry::gauge("namespaces", &[], namespaces.len() as f64);
    Ok(Action::await_change())
}

oarlock_sdk::module!(describe);
oarlock_sdk::controller!(greeter, greet, deleted = mourn, filter = labels_changed);

#[test]
fn each_name_leads_to_its_own_functions() {
    let host = FakeHost::new();
    host.insert::<Namespace>(json!({"metadata": {"name": "shop"}}));
    let run = |controller, name| {
        let result = host.run_controller(describe, Config {}, controller, &Key::new(None, name));
        result.map_err(|error| error.to_string())
    };
    assert_eq!(run("waiter", "shop"), Ok(Action::requeue(MINUTE)));
    assert_eq!(host.take_writes(), [""; 0]);
    assert_eq!(run("greeter", "shop"), Ok(Action::await_change()));
    assert_eq!(host.take_writes(), ["apply configmaps shop/greeting"]);
    assert_eq!(run("waiter", "bank"), Err("bank is gone".into()));
    assert!(run("census", "shop").unwrap_err().contains("no controller"));

    host.run_timer(describe, Config {}, "census").unwrap();
    assert_eq!(host.metric("namespaces"), Some(1.0));
}

#[test]
fn a_filter_sees_both_states() {
    let host = FakeHost::new();
    let state = |tier| json!({"metadata": {"name": "shop", "labels": {"tier": tier}}});
    let passes = |controller, old: Option<Value>, new: Option<Value>| {
        let result = host.run_filter(describe, Config {}, controller, old.as_ref(), new.as_ref());
        result.unwrap()
    };
    assert!(passes("greeter", None, Some(state("a"))));
    assert!(passes("greeter", Some(state("a")), Some(state("b"))));
    assert!(!passes("greeter", Some(state("a")), Some(state("a"))));
    assert!(passes("greeter", Some(state("a")), None));
    assert!(passes("waiter", Some(state("a")), Some(state("a"))));

    let same = WatchEvent::Updated {
        old: Namespace::default(),
        new: Namespace::default(),
    };
    assert_eq!(host.filter(labels_changed, Config {}, &same), Ok(false));
}

#[test]
fn the_description_has_each_need_once_and_says_whose_finalizer_it_is() {
    let description = describe(&Config {}).into_description();
    assert_eq!(
        description.needs,
        greeter(&Config {}).into_description().needs
    );
    let namespaces = json!({"apiVersion": "v1", "plural": "namespaces"});
    let [greeter, waiter] = &description.controllers[..] else {
        panic!("{description:?}")
    };
    assert!(greeter.primary.filter);
    assert_eq!(greeter.finalizers, ["example.com/greeted"]);
    assert_eq!(
        json!(waiter),
        json!({"name": "waiter", "primary": namespaces, "deletions": true, "concurrency": 2})
    );
}

#[test]
fn a_watch_by_map_needs_a_function() {
    fn forgetful(config: &Config) -> Module<Config> {
        let controller = greeter(config).watches(Watch::of::<ConfigMap>().by_map());
        Module::new().controller("greeter", controller.reconcile(greet))
    }
    let refusal = export::module::describe("a", "1", forgetful, "{}").unwrap_err();
    assert!(
        refusal.contains("greeter has a watch `by_map`"),
        "{refusal}"
    );
}
