//! Reads and writes a scenario's objects, as the cluster's administrator.

use super::manifest::{Manifest, Reference};
use crate::cluster::{self, Cluster, Remarks, Request, Resource};
use crate::crds;
use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use oarlock_contract::kube::Subresource;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

const MANAGER: &str = "oarlock-test";
const APPLY: &str = "application/apply-patch+yaml";
const MERGE: &str = "application/merge-patch+json";
const POLL_INTERVAL: Duration = Duration::from_millis(20);
pub const SERVER_PATIENCE: Duration = Duration::from_secs(60);

pub struct Objects<'a> {
    pub cluster: &'a Cluster,
    /// Of the objects that name none.
    pub namespace: &'a str,
    /// What the API server has said to applies, patches and deletes.
    pub remarks: Arc<Mutex<Remarks>>,
}

/// Where an object is, or with an empty name, where those of its kind are.
struct Place {
    resource: Arc<Resource>,
    key: Key,
}

impl Objects<'_> {
    /// Applies an object with its status. It makes the namespace, and looks up the owners' uids.
    pub async fn apply(&self, manifest: &Manifest) -> Result<()> {
        let reference = &manifest.reference;
        let applying = async {
            let place = self.place(reference).await?;
            if let Some(namespace) = &place.key.namespace {
                self.ensure_namespace(namespace).await?;
            }
            let mut body = manifest.body.clone();
            // An object that was saved from a cluster has these, and they mean nothing in this one.
            if let Some(metadata) = body["metadata"].as_object_mut() {
                for field in ["uid", "resourceVersion", "managedFields"] {
                    metadata.remove(field);
                }
            }
            self.write(&place, APPLY, body).await?;
            if reference.kind == crds::KIND {
                self.wait_until_served(&place.key.name).await?;
            }
            anyhow::Ok(())
        };
        let result = applying.await;
        result.with_context(|| format!("cannot apply the {reference}"))
    }

    /// Merges fields, and a status, into an object that exists.
    pub async fn patch(&self, manifest: &Manifest) -> Result<()> {
        let reference = &manifest.reference;
        let patching = async {
            let place = self.place(reference).await?;
            self.write(&place, MERGE, manifest.body.clone()).await
        };
        let result = patching.await;
        result.with_context(|| format!("cannot patch the {reference}"))
    }

    pub async fn delete(&self, reference: &Reference) -> Result<()> {
        let found = self.find(reference).await?;
        ensure!(!found.is_empty(), "there is no {reference} to delete");
        // No kubelet would end a pod's grace period, and nothing would orphan a Job's pods.
        let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        for object in found {
            let named = reference.named(name_of(&object));
            let Place { resource, key } = self.place(&named).await?;
            let request = Request::new(Method::DELETE, resource.object_path(&key, None)?);
            let request = request.body("application/json", options.to_string());
            match self.send(&request.noting(&self.remarks)).await {
                // The plugin may have deleted it with an earlier one.
                Ok(_) | Err(cluster::Error::NotFound(_)) => {}
                Err(error) => bail!("cannot delete the {named}: {error}"),
            }
        }
        Ok(())
    }

    /// Those since the last call.
    pub fn take_remarks(&self) -> Remarks {
        std::mem::take(&mut self.remarks.lock())
    }

    /// The objects that a reference means. A Secret also has its values as text, in `stringData`.
    pub async fn find(&self, reference: &Reference) -> Result<Vec<Value>> {
        let Place { resource, key } = self.place(reference).await?;
        let mut found = if reference.metadata.name.is_some() {
            match self.cluster.server.get(&resource, &key).await {
                Err(cluster::Error::NotFound(_)) => Vec::new(),
                result => vec![result?],
            }
        } else {
            self.list(&resource, key.namespace.as_deref()).await?
        };
        found.retain(|object| {
            let mut labels = reference.metadata.labels.iter();
            labels.all(|(key, value)| object["metadata"]["labels"][key] == *value)
        });
        if reference.is_secret() {
            found.iter_mut().for_each(add_string_data);
        }
        Ok(found)
    }

    /// The path of a field in this patch that the kind does not have. Nothing is written.
    pub async fn unknown_field(
        &self,
        existing: &Reference,
        patch: &Value,
    ) -> Result<Option<String>> {
        let Place { resource, key } = self.place(existing).await?;
        let request = Request::new(Method::PATCH, resource.object_path(&key, None)?)
            .query("fieldValidation", "Strict")
            .body(MERGE, patch.to_string())
            .dry_run();
        // Any other refusal is about the made-up value.
        let refusal = self
            .send(&request)
            .await
            .err()
            .map(|error| error.to_string());
        let path = refusal
            .as_ref()
            .and_then(|text| text.split("unknown field \"").nth(1)?.split('"').next());
        Ok(path.map(str::to_owned))
    }

    /// In all namespaces.
    pub async fn events(&self) -> Result<Vec<Value>> {
        let events = Resource::namespaced("events.k8s.io/v1", "events", "Event");
        self.list(&events, None).await
    }

    pub async fn ensure_namespace(&self, name: &str) -> Result<()> {
        let namespaces = cluster::namespaces();
        let key = Key::new(None, name);
        // Hooks are asked about a create before the API server finds that the object exists.
        if self.cluster.server.get(&namespaces, &key).await.is_ok() {
            return Ok(());
        }
        let path = namespaces.collection_path(None)?;
        let body = json!({"metadata": {"name": name}}).to_string();
        let request = Request::new(Method::POST, path).body("application/json", body);
        match self.send(&request).await {
            Ok(_) | Err(cluster::Error::AlreadyExists(_)) => Ok(()),
            Err(error) => bail!("cannot make the namespace {name}: {error}"),
        }
    }

    /// The API server takes a moment over a new CRD.
    pub async fn wait_until_served(&self, name: &str) -> Result<()> {
        let discovery = &self.cluster.discovery;
        let crds = discovery.resolve_kind(crds::API_VERSION, crds::KIND);
        let crds = crds.await?;
        let crd = self
            .cluster
            .server
            .get(&crds, &Key::new(None, name))
            .await?;
        let spec = &crd["spec"];
        let group = spec["group"].as_str().unwrap_or_default();
        let plural = spec["names"]["plural"].as_str().unwrap_or_default();
        let versions = spec["versions"].as_array().into_iter().flatten();
        for version in versions.filter(|version| version["served"] == true) {
            let api_version = format!("{group}/{}", version["name"].as_str().unwrap_or_default());
            let is_served = async || Ok(discovery.resolve(&api_version, plural).await.is_ok());
            wait_until(is_served, &format!("serve the CRD {name}")).await?;
        }
        Ok(())
    }

    pub async fn send(&self, request: &Request) -> Result<Value, cluster::Error> {
        let reply = self.cluster.server.send(request).await?;
        Ok(serde_json::from_slice(&reply)?)
    }

    async fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Value>> {
        let request = Request::get(resource.collection_path(namespace)?);
        let mut list = self.send(&request).await?;
        match list.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => Ok(items),
            _ => Ok(Vec::new()),
        }
    }

    async fn place(&self, reference: &Reference) -> Result<Place> {
        let Reference {
            api_version,
            kind,
            metadata,
        } = reference;
        let discovery = &self.cluster.discovery;
        let resource = discovery.resolve_kind(api_version, kind).await?;
        let namespace = metadata.namespace.as_deref().unwrap_or(self.namespace);
        let name = metadata.name.as_deref().unwrap_or_default();
        Ok(Place {
            key: Key::new(resource.namespaced.then_some(namespace), name),
            resource,
        })
    }

    async fn write(
        &self,
        place: &Place,
        content_type: &'static str,
        mut body: Value,
    ) -> Result<()> {
        self.fill_in_owners(place, &mut body).await?;
        if place.resource.is_secret() {
            encode_string_data(&mut body)?;
        }
        let request = |subresource, body: &Value| {
            let path = place.resource.object_path(&place.key, subresource)?;
            let request = Request::new(Method::PATCH, path)
                .query("fieldManager", MANAGER)
                .query("fieldValidation", "Strict")
                .query("force", if content_type == APPLY { "true" } else { "" })
                .body(content_type, body.to_string())
                .noting(&self.remarks);
            anyhow::Ok(request)
        };
        self.send(&request(None, &body)?).await?;

        let Some(status) = body.get("status") else {
            return Ok(());
        };
        let status = json!({
            "apiVersion": place.resource.api_version,
            "kind": place.resource.kind,
            "metadata": {"name": place.key.name},
            "status": status,
        });
        match self
            .send(&request(Some(Subresource::Status), &status)?)
            .await
        {
            // A kind with no such subresource has taken the status with the rest.
            Ok(_) | Err(cluster::Error::NotFound(_) | cluster::Error::UnknownKind(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// No file can know the uid that an owner will get.
    async fn fill_in_owners(&self, place: &Place, body: &mut Value) -> Result<()> {
        let Some(Value::Array(owners)) = body.pointer_mut("/metadata/ownerReferences") else {
            return Ok(());
        };
        for owner in owners.iter_mut().filter(|owner| owner["uid"].is_null()) {
            let reference = Reference::to(&json!({
                "apiVersion": owner["apiVersion"],
                "kind": owner["kind"],
                "metadata": {"name": name_in(owner)?, "namespace": place.key.namespace},
            }))?;
            let found = self.find(&reference).await?;
            let Some(found) = found.first() else {
                bail!("its owner, the {reference}, does not exist: put that first, or give a uid");
            };
            owner["uid"] = found["metadata"]["uid"].clone();
        }
        Ok(())
    }
}

fn name_in(owner: &Value) -> Result<&str> {
    owner["name"].as_str().context("an owner needs a `name`")
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// Polls until the API server has done what it does in the background.
pub async fn wait_until(is_done: impl AsyncFn() -> Result<bool>, task: &str) -> Result<()> {
    let deadline = Instant::now() + SERVER_PATIENCE;
    while !is_done().await? {
        ensure!(Instant::now() < deadline, "the API server does not {task}");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

fn add_string_data(secret: &mut Value) {
    let Some(data) = secret["data"].as_object() else {
        return;
    };
    let decode = |(key, value): (&String, &Value)| {
        let bytes = BASE64_STANDARD.decode(value.as_str()?).ok()?;
        Some((key.clone(), String::from_utf8_lossy(&bytes).into()))
    };
    secret["stringData"] = Value::Object(data.iter().filter_map(decode).collect());
}

/// The API server would not remove a key that `stringData` drops or sets to null.
fn encode_string_data(secret: &mut Value) -> Result<()> {
    let texts = secret
        .as_object_mut()
        .and_then(|fields| fields.remove("stringData"));
    let texts = match texts {
        None | Some(Value::Null) => return Ok(()),
        Some(Value::Object(texts)) => texts,
        Some(_) => bail!("stringData must be a map"),
    };
    let data = &mut secret["data"];
    ensure!(data.is_object() || data.is_null(), "data must be a map");
    for (key, text) in texts {
        data[&key] = match text {
            Value::String(text) => BASE64_STANDARD.encode(text).into(),
            Value::Null => Value::Null,
            _ => bail!("stringData.{key} must be text: put it in quotes"),
        };
    }
    Ok(())
}
