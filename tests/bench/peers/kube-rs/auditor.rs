//! Marks the Pods of one namespace that run an unpinned image.

use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use std::sync::Arc;

pub async fn run(client: Client, namespace: &str) {
    let api = Api::<Pod>::namespaced(client, namespace);
    let (pods, changes) = super::cached(api.clone(), watcher::Config::default());
    let controller = Controller::for_stream(changes, pods).with_config(super::config());
    super::count(controller.run(reconcile, super::retry, Arc::new(api))).await;
}

async fn reconcile(pod: Arc<Pod>, api: Arc<Api<Pod>>) -> kube::Result<Action> {
    let mut images = pod
        .spec
        .iter()
        .flat_map(|spec| &spec.containers)
        .flat_map(|container| &container.image);
    if !pod.labels().contains_key("unpinned") && images.any(|image| image.ends_with(":latest")) {
        let mark = Patch::Merge(json!({"metadata": {"labels": {"unpinned": "true"}}}));
        api.patch(&pod.name_any(), &PatchParams::default(), &mark)
            .await?;
    }
    Ok(Action::await_change())
}
