//! The objects that the workloads start from, and what the API server says about its watches.

use crate::{process, wait};
use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::api::{ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const WRITERS: usize = 16;
/// One Pod in this many runs an unpinned image.
const UNPINNED_EVERY: usize = 1000;

pub struct Cluster {
    pub client: Client,
    /// The uid of each, by name.
    pub namespaces: BTreeMap<String, String>,
}

/// The Pods of one namespace.
pub struct Pods {
    pub namespace: String,
    /// In order.
    pub unpinned: Vec<String>,
}

impl Cluster {
    /// The server's own namespaces count too.
    pub async fn with_namespaces(count: usize) -> Result<Self> {
        let client = Client::try_default().await?;
        let api = Api::<Namespace>::all(client.clone());
        let list = async || Ok::<_, kube::Error>(api.list(&ListParams::default()).await?.items);
        let missing = list().await?.len()..count;
        create(
            &api,
            missing.map(|index| json!({"metadata": {"name": format!("team-{index:04}")}})),
        )
        .await?;
        let namespaces = list()
            .await?
            .into_iter()
            .map(|it| (it.name_any(), it.uid().unwrap_or_default()))
            .collect();
        Ok(Self { client, namespaces })
    }

    /// Fills the last namespace but `skip`.
    pub async fn with_pods(&self, skip: usize, count: usize) -> Result<Pods> {
        let namespace = self
            .namespaces
            .keys()
            .nth_back(skip)
            .cloned()
            .unwrap_or_default();
        let api = Api::<Pod>::namespaced(self.client.clone(), &namespace);
        let first = api.list_metadata(&ListParams::default().limit(1)).await?;
        let present =
            first.items.len() + first.metadata.remaining_item_count.unwrap_or_default() as usize;
        let template: Value = serde_json::from_str(include_str!("pod.json"))?;
        let name = |index| format!("storefront-7d9c6b5f4-{index:06}");
        let pod = |index| {
            let mut pod = template.clone();
            pod["metadata"]["name"] = name(index).into();
            if index % UNPINNED_EVERY == 0 {
                pod["spec"]["containers"][0]["image"] =
                    "registry.example/shop/storefront:latest".into();
            }
            pod
        };
        create(&api, (present..count).map(pod)).await?;
        Ok(Pods {
            namespace,
            unpinned: (0..count).step_by(UNPINNED_EVERY).map(name).collect(),
        })
    }

    /// The watches of Namespaces and ConfigMaps that are open.
    pub async fn watches(&self) -> Result<u64> {
        wait::steady("the count of watches to settle", 0, async || {
            let metrics = self
                .client
                .request_text(http::Request::get("/metrics").body(vec![])?)
                .await?;
            let of = |kind| {
                process::total(
                    &metrics,
                    "apiserver_longrunning_requests",
                    &format!(r#"resource="{kind}""#),
                )
            };
            Ok(of("namespaces") + of("configmaps"))
        })
        .await
    }
}

async fn create<K>(api: &Api<K>, objects: impl Iterator<Item = Value>) -> Result<()>
where
    K: Clone + Serialize + DeserializeOwned + std::fmt::Debug,
{
    let create = async |object| {
        Ok(api
            .create(&PostParams::default(), &serde_json::from_value(object)?)
            .await
            .map(drop)?)
    };
    stream::iter(objects)
        .map(create)
        .buffer_unordered(WRITERS)
        .try_collect()
        .await
}
