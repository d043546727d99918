//! Keeps a ConfigMap in every namespace.

use futures::{StreamExt, future, stream};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::{ObjectMeta, Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher;
use kube::{Api, Client, Resource, ResourceExt};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

struct Context {
    client: Client,
    config_maps: Store<ConfigMap>,
    name: String,
    data: Option<BTreeMap<String, String>>,
    always_applies: bool,
}

pub async fn run(client: Client, name: String, resync: Option<Duration>) {
    let named = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let (config_maps, changes) = super::cached(Api::<ConfigMap>::all(client.clone()), named);
    let (namespaces, primary) = super::cached(
        Api::<Namespace>::all(client.clone()),
        watcher::Config::default(),
    );
    let data = Some([("message".into(), "hello".into())].into());
    let context = Arc::new(Context {
        client,
        config_maps,
        name,
        data,
        always_applies: resync.is_some(),
    });

    // Drops the echo of each write, as the plugin's watch does.
    let known = context.clone();
    let mut changes = Box::pin(changes.filter(move |change| {
        let is_echo = change
            .as_ref()
            .is_ok_and(|changed| known.is_current(&changed.namespace().unwrap_or_default()));
        future::ready(!is_echo)
    }));
    // The controller waits only for its primary cache. Its first pass covers what changes
    // meanwhile.
    tokio::select! {
        _ = context.config_maps.wait_until_ready() => {}
        _ = changes.by_ref().count() => {}
    }
    let resyncs = stream::unfold(resync, async |period| {
        tokio::time::sleep(period?).await;
        Some(((), period))
    });
    let controller = Controller::for_stream(primary, namespaces)
        .owns_stream(changes)
        .reconcile_all_on(resyncs)
        .with_config(super::config());
    super::count(controller.run(reconcile, super::retry, context)).await;
}

impl Context {
    fn is_current(&self, namespace: &str) -> bool {
        let existing = self
            .config_maps
            .get(&ObjectRef::new(&self.name).within(namespace));
        existing.is_some_and(|existing| existing.data == self.data)
    }
}

async fn reconcile(namespace: Arc<Namespace>, context: Arc<Context>) -> kube::Result<Action> {
    let home = namespace.name_any();
    let is_due = context.always_applies || !context.is_current(&home);
    if is_due && namespace.metadata.deletion_timestamp.is_none() {
        let owner_references = namespace.controller_owner_ref(&()).map(|owner| vec![owner]);
        let metadata = ObjectMeta {
            name: Some(context.name.clone()),
            owner_references,
            ..Default::default()
        };
        let desired = ConfigMap {
            metadata,
            data: context.data.clone(),
            ..Default::default()
        };
        let api = Api::<ConfigMap>::namespaced(context.client.clone(), &home);
        api.patch(
            &context.name,
            &PatchParams::apply("publisher").force(),
            &Patch::Apply(desired),
        )
        .await?;
    }
    Ok(Action::await_change())
}
