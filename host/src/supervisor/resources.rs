//! Plugins from the API server.

use super::Plugins;
use crate::cluster::Error;
use crate::cluster::{Cluster, Object, Query, Resource, Subscription};
use crate::rollout::Desired;
use crate::rollout::fetch::Folder;
use oarlock_api::{self as api, documents};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

pub fn plugins() -> Resource {
    Resource {
        namespaced: false,
        ..Resource::namespaced(api::API_VERSION, api::PLURAL, api::KIND)
    }
}

/// Keeps `output` equal to the cluster's Plugins, whatever their labels. Never returns.
pub async fn follow(
    cluster: &Cluster,
    plugin_dir: Option<PathBuf>,
    output: watch::Sender<Plugins>,
) {
    let watch = cluster.watches.join(Query::all(plugins().into()));
    let mut reported = None;
    while let Err(error) = watch.synced().await {
        if reported.replace(error.clone()).as_ref() != Some(&error) {
            let hint = if matches!(error, Error::UnknownKind(_)) {
                "; install the CRD: oarlock crd | kubectl apply -f -"
            } else {
                ""
            };
            tracing::error!(error = format!("{error}{hint}"), "cannot watch Plugins");
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    let folder = Folder::Within(plugin_dir);
    let (updates, for_updates) = (output.clone(), folder.clone());
    let listener: Subscription = Arc::new(move |change| {
        updates.send_if_modified(|plugins| {
            let (Some(plugins), Some(object)) = (plugins, change.states().next()) else {
                return false;
            };
            let name = object.key.name.clone();
            match change
                .new
                .as_deref()
                .map(|object| desired(object, &for_updates))
            {
                Some(new) => plugins.insert(name, new.clone()) != Some(new),
                None => plugins.remove(&name).is_some(),
            }
        });
    });
    watch.store.subscribe(&listener);
    output.send_modify(|plugins| {
        *plugins = Some(
            watch
                .store
                .objects(None)
                .iter()
                .map(|object| (object.key.name.clone(), desired(object, &folder)))
                .collect(),
        );
    });
    std::future::pending().await
}

fn desired(object: &Object, folder: &Folder) -> Desired {
    let document = object.value();
    Desired {
        labels: serde_json::from_value(document["metadata"]["labels"].clone()).unwrap_or_default(),
        generation: document["metadata"]["generation"]
            .as_i64()
            .unwrap_or_default(),
        uid: Some(object.uid.to_string()),
        folder: folder.clone(),
        plugin: documents::plugin(document),
    }
}
