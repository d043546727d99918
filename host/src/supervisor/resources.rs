//! Plugins from the API server.

use super::source::Plugins;
use super::tenants::Tenants;
use crate::cluster::{Change, Cluster, Error, Object, Query, Subscription, Update, Watch, plugins};
use crate::rollout::Desired;
use crate::rollout::fetch::Folder;
use oarlock_api::documents;
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

/// How often a watch that cannot start is looked at. It retries by itself.
const SYNC_CHECK_PERIOD: Duration = Duration::from_millis(250);

/// The labels of a Plugin.
pub fn labels(document: &Value) -> BTreeMap<String, String> {
    serde_json::from_value(document["metadata"]["labels"].clone()).unwrap_or_default()
}

/// Keeps `output` equal to the cluster's Plugins, whatever their labels, and to those of
/// `tenants`. Never returns.
pub async fn follow(
    cluster: &Cluster,
    folder: Folder,
    tenants: Option<Tenants>,
    output: watch::Sender<Plugins>,
) {
    let watch = cluster.watches.join(Query::all(plugins().into()));
    wait_until_synced(&watch, "Plugins").await;
    // They come together if they can, so that a replica that is ready has the tenants' hooks too.
    let mut by_name = match &tenants {
        Some(tenants) => tenants.first_look().await,
        None => BTreeMap::new(),
    };

    let listener: Subscription = Arc::new({
        let output = output.clone();
        let folder = folder.clone();
        move |Update { change, .. }| {
            output.send_if_modified(|plugins| apply(change, &folder, plugins));
        }
    });
    // Subscribed first, and listed under the channel's lock, so that no change falls in between.
    watch.store.subscribe(&listener);
    output.send_modify(|plugins| {
        for object in watch.store.objects(None) {
            by_name.insert(object.key.name.clone(), desired(&object, &folder));
        }
        *plugins = Some(by_name);
    });
    match tenants {
        Some(tenants) => tenants.follow(output).await,
        None => std::future::pending().await,
    }
}

pub(super) async fn wait_until_synced(watch: &Watch, kinds: &str) {
    let mut last_logged = None;
    while let Err(error) = watch.synced().await {
        if last_logged.as_ref() != Some(&error) {
            let hint = match error {
                Error::UnknownKind(_) => "; install the CRD: oarlock crd | kubectl apply -f -",
                _ => "",
            };
            tracing::error!(error = format!("{error}{hint}"), "cannot watch {kinds}");
            last_logged = Some(error);
        }
        tokio::time::sleep(SYNC_CHECK_PERIOD).await;
    }
}

/// Tells whether `plugins` changed. A write of a Plugin's status does not change them.
fn apply(change: &Change, folder: &Folder, plugins: &mut Plugins) -> bool {
    let Some(plugins) = plugins else {
        return false;
    };
    match (&change.old, &change.new) {
        (_, Some(object)) => {
            let new = desired(object, folder);
            let old = plugins.insert(object.key.name.clone(), new.clone());
            old != Some(new)
        }
        (Some(deleted), None) => plugins.remove(&deleted.key.name).is_some(),
        (None, None) => false,
    }
}

pub(super) fn desired(object: &Object, folder: &Folder) -> Desired {
    let document = object.value();
    let generation = document["metadata"]["generation"].as_i64();
    let uid = Some(object.uid.to_string());
    let labels = labels(&document);
    let plugin = documents::plugin(document).map_err(|error| error.to_string());
    Desired {
        controls: match &plugin {
            Ok(plugin) => Some(plugin.spec.controls()),
            Err(_) => documents::controls(object.value()),
        },
        labels,
        ceiling: None,
        refusal: None,
        generation: generation.unwrap_or_default(),
        uid,
        folder: folder.clone(),
        plugin,
    }
}
