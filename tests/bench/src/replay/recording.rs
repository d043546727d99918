//! What the real API server sent for a few objects, to be replayed under other names.

use crate::cluster::{Cluster, pod};
use anyhow::{Context, Result};
use http::Request;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

/// Names all the recorded objects, and stands for the name and the namespace of those replayed.
const NAME: &str = "recorded-0000000";
/// The name of the ConfigMap that is published.
pub const CONFIG_MAP: &str = "replayed";

/// One object, as the server encoded it.
pub struct Recorded {
    json: String,
    uid: String,
    version: String,
}

pub struct Recording {
    pub namespace: Recorded,
    /// The reply to a publisher's apply.
    pub config_map: Recorded,
    pub pod: Recorded,
    pub unpinned_pod: Recorded,
}

/// All are as long, so that each object costs the same.
pub fn name_of(index: usize) -> String {
    format!("replayed-{index:07}")
}

fn uid_of(index: usize) -> String {
    format!("00000000-0000-4000-8000-{index:012}")
}

pub fn version_of(step: usize) -> String {
    (10_000_000 + step).to_string()
}

impl Recorded {
    fn new(json: String) -> Result<Self> {
        let object: Value = serde_json::from_str(&json)?;
        let field = |name| {
            object["metadata"][name]
                .as_str()
                .context("it lacks a field")
        };
        Ok(Self {
            uid: field("uid")?.to_owned(),
            version: format!(r#""resourceVersion":"{}""#, field("resourceVersion")?),
            json: json.trim_end().to_owned(),
        })
    }

    /// As the object with this index, at this step of the stream.
    pub fn replay(&self, index: usize, step: usize) -> String {
        let version = format!(r#""resourceVersion":"{}""#, version_of(step));
        self.json
            .replace(NAME, &name_of(index))
            .replace(&self.uid, &uid_of(index))
            .replace(&self.version, &version)
    }
}

impl Recording {
    /// It adds a Namespace, so it comes after the workloads that count those.
    pub async fn make(cluster: &Cluster) -> Result<Self> {
        let apply = async |path: String, mut object: Value, kind: &str| {
            object["apiVersion"] = "v1".into();
            object["kind"] = kind.into();
            let request = Request::patch(format!("{path}?fieldManager=publisher"))
                .header(CONTENT_TYPE, "application/apply-patch+yaml")
                .body(object.to_string().into_bytes())?;
            Recorded::new(cluster.client.request_text(request).await?)
        };
        let named = |name: &str| json!({"metadata": {"name": name}});
        let home = format!("/api/v1/namespaces/{NAME}");
        let namespace = apply(home.clone(), named(NAME), "Namespace").await?;

        let mut published = named(CONFIG_MAP);
        published["data"] = json!({"message": "hello"});
        published["metadata"]["ownerReferences"] = json!([{
            "apiVersion": "v1",
            "kind": "Namespace",
            "name": NAME,
            "uid": namespace.uid,
            "controller": true,
        }]);
        let path = format!("{home}/configmaps/{CONFIG_MAP}");
        let mut config_map = apply(path, published, "ConfigMap").await?;
        // Its owner's uid has to be that of the replayed Namespace.
        config_map.json = config_map.json.replace(&namespace.uid, &config_map.uid);

        let record_pod = async |name: String, is_unpinned| {
            let path = format!("/api/v1/namespaces/default/pods/{name}");
            apply(path, pod(&name, is_unpinned), "Pod").await
        };
        Ok(Self {
            namespace,
            config_map,
            pod: record_pod(format!("a-{NAME}"), false).await?,
            unpinned_pod: record_pod(format!("b-{NAME}"), true).await?,
        })
    }
}
