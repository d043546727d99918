//! Marks the Pods that run an unpinned image.

use oarlock_sdk::prelude::*;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Config {}

#[derive(Deserialize)]
struct Pod {
    metadata: ObjectMeta,
    spec: Spec,
}
oarlock_sdk::resource!(Pod, "v1", "Pod", "pods");

#[derive(Deserialize)]
struct Spec {
    containers: Vec<Container>,
}

#[derive(Deserialize)]
struct Container {
    image: String,
}

fn describe(_: &Config) -> Controller {
    Controller::of::<Pod>().needs(Rule::of::<Pod>([Verb::Patch]))
}

fn reconcile(pod: Pod, cx: &Context<Config>) -> Result<Action> {
    let is_unpinned = pod
        .spec
        .containers
        .iter()
        .any(|container| container.image.ends_with(":latest"));
    if is_unpinned && pod.metadata.label("unpinned").is_none() {
        let mark = Patch::Merge(json!({"metadata": {"labels": {"unpinned": "true"}}}));
        cx.api::<Pod>(pod.namespace()).patch(pod.name(), &mark)?;
    }
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);
