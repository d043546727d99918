//! Objects that carry a Plugin's finalizers, and so cannot be deleted without it.

use crate::cluster::{self, Cluster, Error, Object, Query, Request, Resource, Server};
use crate::controller::{is_added_only_by, is_for_plugin};
use http::Method;
use oarlock_api::{Plugin, PluginSpec};
use oarlock_contract::grants::KubeRule;
use oarlock_contract::reconcile::Key;
use oarlock_policy::{finalizer, rbac};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// How often a release is tried while others keep changing the object.
const MOST_ATTEMPTS: usize = 5;

/// One finalizer on one object.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    resource: Arc<Resource>,
    key: Key,
    finalizer: String,
    /// Controllers may share a finalizer, and this object seems to be another's.
    pub is_anothers: bool,
}

/// Finds the finalizers that a Plugin's grants name and, where those have `*`, the ones that it
/// alone has added. Names and selectors are not applied, since an object may have left a selector
/// after it got the finalizer.
pub async fn find(cluster: &Cluster, plugin: &Plugin) -> Result<BTreeSet<Held>, Error> {
    find_through(cluster, &cluster.server, plugin).await
}

/// The same, with `server` listing the objects.
pub(super) async fn find_through(
    cluster: &Cluster,
    server: &Server,
    plugin: &Plugin,
) -> Result<BTreeSet<Held>, Error> {
    let spec = &plugin.spec;
    let id = plugin.id();
    let mut held = BTreeSet::new();
    let Some(served) = served_namespaces(cluster, spec).await? else {
        return Ok(held);
    };
    for rule in &spec.grants.kube {
        if rule.finalizers.is_empty() {
            continue;
        }
        let namespaces = rbac::namespaces(rule, &served);
        for (group, plural) in rbac::kinds(rule) {
            if group == "*" || plural == "*" {
                return Err(Error::invalid(
                    "a rule with finalizers has `*`: name its groups and resources",
                ));
            }
            let resource = match cluster.discovery.resolve_any_version(group, plural).await {
                Ok(resource) => resource,
                Err(Error::UnknownKind(_)) => continue,
                Err(error) => return Err(error),
            };
            if id.is_tenant() && !resource.namespaced {
                continue;
            }
            let search = Search {
                resource,
                namespaces: namespaces.as_ref(),
                rule,
                plugin: &id.to_string(),
            };
            held.extend(search.run(server).await?);
        }
    }
    Ok(held)
}

/// Empty for all. Gives none if the plugin has a selector, and no namespace now.
async fn served_namespaces(
    cluster: &Cluster,
    spec: &PluginSpec,
) -> Result<Option<Vec<String>>, Error> {
    let mut served = spec.namespaces.clone();
    let Ok(Some(labels)) = spec.controls().selector() else {
        return Ok(Some(served));
    };
    let query = Query {
        labels,
        metadata_only: true,
        ..Query::all(cluster::namespaces().into())
    };
    let add = |json: &[u8]| {
        served.push(Object::parse(json, &query.resource)?.key.name.clone());
        Ok(())
    };
    cluster::list(&cluster.server, &query, add).await?;
    Ok((!served.is_empty()).then_some(served))
}

/// The search of one kind for the finalizers of one rule.
struct Search<'a> {
    resource: Arc<Resource>,
    /// Unset for all namespaces.
    namespaces: Option<&'a BTreeSet<String>>,
    rule: &'a KubeRule,
    plugin: &'a str,
}

impl Search<'_> {
    async fn run(&self, server: &Server) -> Result<Vec<Held>, Error> {
        let mut held = Vec::new();
        for query in self.queries() {
            cluster::list(server, &query, |json| {
                let object = Object::parse(json, &self.resource)?;
                held.extend(self.held_on(object, json));
                Ok(())
            })
            .await?;
        }
        Ok(held)
    }

    fn queries(&self) -> Vec<Query> {
        let query = |namespace| Query {
            namespace,
            metadata_only: true,
            ..Query::all(self.resource.clone())
        };
        match self.namespaces {
            Some(names) if self.resource.namespaced => {
                names.iter().map(|name| query(Some(name.clone()))).collect()
            }
            _ => vec![query(None)],
        }
    }

    fn held_on(&self, object: Object, json: &[u8]) -> Vec<Held> {
        let Object { key, meta, .. } = object;
        // Namespaces are listed across the cluster, but a rule reaches only those that it names.
        if self.resource.is_namespace()
            && let Some(names) = self.namespaces
            && !names.contains(&key.name)
        {
            return Vec::new();
        }
        if meta.finalizers.is_empty() {
            return Vec::new();
        }
        let stored: Value = serde_json::from_slice(json).unwrap_or_default();
        let is_granted = |name: &String| {
            finalizer::names(self.rule, name)
                || (finalizer::allows_any(self.rule)
                    && is_added_only_by(&stored, name, self.plugin))
        };
        // Without `managedFields`, nothing points to another controller.
        let is_tracked = stored["metadata"]["managedFields"].is_array();
        let manager = cluster::manager::of_plugin(self.plugin, None);
        meta.finalizers
            .into_iter()
            .filter(is_granted)
            .map(|finalizer| Held {
                resource: self.resource.clone(),
                key: Key::clone(&key),
                is_anothers: is_tracked && !is_for_plugin(&stored, &finalizer, &manager),
                finalizer,
            })
            .collect()
    }
}

impl Held {
    /// Removes the finalizer. An object that is gone counts as released.
    pub async fn release(&self, cluster: &Cluster) -> Result<(), Error> {
        let mut attempts = 1;
        loop {
            match self.try_release(&cluster.server).await {
                Err(Error::Conflict(_)) if attempts < MOST_ATTEMPTS => attempts += 1,
                Err(Error::NotFound(_)) => return Ok(()),
                result => return result,
            }
        }
    }

    async fn try_release(&self, server: &Server) -> Result<(), Error> {
        let object = server.get(&self.resource, &self.key).await?;
        let metadata = &object["metadata"];
        let finalizers = metadata["finalizers"].as_array();
        let mut others = finalizers.cloned().unwrap_or_default();
        others.retain(|name| *name != self.finalizer);
        let patch = json!({
            "metadata": {"resourceVersion": metadata["resourceVersion"], "finalizers": others},
        });
        let path = self.resource.object_path(&self.key, None)?;
        let request = Request::new(Method::PATCH, path)
            .body("application/merge-patch+json", patch.to_string());
        server.send(&request).await?;
        Ok(())
    }
}

impl serde::Serialize for Held {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "namespace": self.key.namespace,
            "name": self.key.name,
            "finalizer": self.finalizer,
        });
        fields.serialize(serializer)
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = &self.resource.plural;
        write!(f, "{plural} {} ({})", self.key, self.finalizer)
    }
}
