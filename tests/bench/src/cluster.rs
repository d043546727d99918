//! The objects that the workloads start from, and what the API server says about its watches.

use crate::{metrics, wait};
use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{Namespace, Pod, ServiceAccount};
use kube::api::{ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const WRITERS: usize = 16;
/// One Pod in this many runs an unpinned image.
pub const UNPINNED_EVERY: usize = 1000;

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
        let namespace = |index| json!({"metadata": {"name": format!("team-{index:04}")}});
        create(&api, missing.map(namespace)).await?;
        let namespaces = list()
            .await?
            .into_iter()
            .map(|namespace| (namespace.name_any(), namespace.uid().unwrap_or_default()))
            .collect();
        Ok(Self { client, namespaces })
    }

    /// Fills one namespace with Pods. `from_end` says which: 0 is the last.
    pub async fn with_pods(&self, from_end: usize, count: usize) -> Result<Pods> {
        let namespace = self
            .namespaces
            .keys()
            .nth_back(from_end)
            .cloned()
            .unwrap_or_default();
        let api = Api::<Pod>::namespaced(self.client.clone(), &namespace);
        let first = api.list_metadata(&ListParams::default().limit(1)).await?;
        let present =
            first.items.len() + first.metadata.remaining_item_count.unwrap_or_default() as usize;

        let name = |index| format!("storefront-7d9c6b5f4-{index:06}");
        let pod = |index| pod(&name(index), index % UNPINNED_EVERY == 0);
        create(&api, (present..count).map(pod)).await?;
        Ok(Pods {
            namespace,
            unpinned: (0..count).step_by(UNPINNED_EVERY).map(name).collect(),
        })
    }

    /// Makes a namespace that holds this many, and gives its name.
    pub async fn with_service_accounts(&self, count: usize) -> Result<String> {
        let namespace = serde_json::from_value(json!({"metadata": {"generateName": "extra-"}}))?;
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let name = namespaces
            .create(&PostParams::default(), &namespace)
            .await?
            .name_any();
        let api = Api::<ServiceAccount>::namespaced(self.client.clone(), &name);
        let account = |index| json!({"metadata": {"name": format!("account-{index}")}});
        create(&api, (0..count).map(account)).await?;
        Ok(name)
    }

    /// Changes how much the API server logs.
    pub async fn set_verbosity(&self, level: u8) -> Result<()> {
        let request = http::Request::put("/debug/flags/v").body(level.to_string().into_bytes())?;
        self.client.request_text(request).await?;
        Ok(())
    }

    pub async fn metrics(&self) -> Result<String> {
        let request = http::Request::get("/metrics").body(vec![])?;
        Ok(self.client.request_text(request).await?)
    }

    /// How many lists of a resource the server has answered.
    pub async fn lists_of(&self, resource: &str) -> Result<u64> {
        let labels = [
            &format!(r#"resource="{resource}""#),
            r#"verb="LIST""#,
            r#"scope="namespace""#,
        ];
        Ok(metrics::total(
            &self.metrics().await?,
            "apiserver_request_total",
            &labels,
        ))
    }

    /// How many applies of ConfigMaps the server has answered.
    pub async fn applies(&self) -> Result<u64> {
        let labels = [r#"resource="configmaps""#, r#"verb="APPLY""#];
        let text = self.metrics().await?;
        Ok(metrics::total(&text, "apiserver_request_total", &labels))
    }

    /// The watches of Namespaces and ConfigMaps that are open.
    pub async fn watches(&self) -> Result<u64> {
        wait::steady("the count of watches to settle", 0, async || {
            let text = self.metrics().await?;
            let watches_of = |resource| {
                let label = format!(r#"resource="{resource}""#);
                metrics::total(&text, "apiserver_longrunning_requests", &[&label])
            };
            Ok(watches_of("namespaces") + watches_of("configmaps"))
        })
        .await
    }
}

pub fn pod(name: &str, is_unpinned: bool) -> Value {
    let template = include_str!("pod.json");
    let mut pod: Value = serde_json::from_str(template).expect("pod.json is JSON");
    pod["metadata"]["name"] = name.into();
    if is_unpinned {
        pod["spec"]["containers"][0]["image"] = "registry.example/shop/storefront:latest".into();
    }
    pod
}

pub async fn create<K>(api: &Api<K>, objects: impl Iterator<Item = Value>) -> Result<()>
where
    K: Clone + Serialize + DeserializeOwned + std::fmt::Debug,
{
    let create = async |object| {
        let object = serde_json::from_value(object)?;
        api.create(&PostParams::default(), &object).await?;
        Ok(())
    };
    stream::iter(objects)
        .map(create)
        .buffer_unordered(WRITERS)
        .try_collect()
        .await
}
