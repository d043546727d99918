//! The finalizer helper, on the fake host.
#![cfg(not(target_arch = "wasm32"))]

use oarlock_sdk::objects::ConfigMap;
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::FakeHost;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

const FINALIZER: &str = "a.test/clean";

/// What the clean-up returns, and a place to note what ran.
type Script = (Result<Action>, Rc<RefCell<Vec<String>>>);

fn reconcile(map: ConfigMap, cx: &Context<Script>) -> Result<Action> {
    let (outcome, steps) = cx.config();
    let apply = |map: &ConfigMap| {
        let finalizers = map.metadata.finalizers.join(",");
        steps.borrow_mut().push(format!("apply under {finalizers}"));
        Ok(Action::await_change())
    };
    let cleanup = |_: &ConfigMap| {
        steps.borrow_mut().push("cleanup".into());
        outcome.clone()
    };
    let maps = cx.api::<ConfigMap>(map.namespace());
    maps.with_finalizer(&map, FINALIZER, apply, cleanup)
}

fn delete(map: ConfigMap, cx: &Context<()>) -> Result<Action> {
    cx.api::<ConfigMap>(map.namespace()).delete(map.name())?;
    Ok(Action::await_change())
}

#[test]
fn the_finalizer_comes_before_any_work_and_goes_only_after_a_finished_cleanup() {
    let host = FakeHost::new();
    let metadata = json!({"name": "a", "namespace": "n", "finalizers": ["b.test/other"]});
    host.insert::<ConfigMap>(json!({"metadata": metadata}));
    let key = Key::new(Some("n"), "a");
    let run = |outcome: Result<Action>| {
        let steps = Rc::default();
        let result = host.reconcile(reconcile, (outcome, Rc::clone(&steps)), &key);
        (result, steps.take().join("; "))
    };
    let finalizers = || -> Value {
        let mut stored = host.object(&Kind::of::<ConfigMap>(), &key).unwrap();
        stored["metadata"]["finalizers"].take()
    };
    let done = || Ok(Action::await_change());

    let applied = format!("apply under b.test/other,{FINALIZER}");
    assert_eq!(run(done()), (done(), applied.clone()));
    host.take_writes();
    assert_eq!(run(done()), (done(), applied));
    assert_eq!(host.take_writes(), [""; 0]);

    host.reconcile(delete, (), &key).unwrap();
    let later = Action::requeue(Duration::from_secs(1));
    for unfinished in [Err(Error::new("it failed")), Ok(later)] {
        assert_eq!(run(unfinished.clone()), (unfinished, "cleanup".into()));
        assert_eq!(finalizers(), json!(["b.test/other", FINALIZER]));
    }
    assert_eq!(run(done()), (done(), "cleanup".into()));
    assert_eq!(finalizers(), json!(["b.test/other"]));
    assert_eq!(run(done()), (done(), String::new()));
}
