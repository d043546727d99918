//! Objects that carry a Plugin's finalizers, and so cannot be deleted without it.

use crate::cluster::Error;
use crate::cluster::{self, Cluster, Object, Query, Request, Resource};
use http::Method;
use oarlock_api::PluginSpec;
use oarlock_contract::reconcile::Key;
use oarlock_policy::rbac;
use serde_json::json;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

const TRIES: usize = 5;

/// One finalizer on one object.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    resource: Arc<Resource>,
    key: Key,
    finalizer: String,
}

impl serde::Serialize for Held {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            resource,
            key,
            finalizer,
        } = self;
        let fields = serde_json::json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "namespace": key.namespace,
            "name": key.name,
            "finalizer": finalizer,
        });
        fields.serialize(serializer)
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} ({})",
            self.resource.plural, self.key, self.finalizer
        )
    }
}

/// Names and selectors are not applied, since an object may have left a selector after it got the finalizer.
pub async fn find(cluster: &Cluster, spec: &PluginSpec) -> Result<BTreeSet<Held>, Error> {
    let mut held = BTreeSet::new();
    for rule in spec
        .grants
        .kube
        .iter()
        .filter(|rule| !rule.finalizers.is_empty())
    {
        let places = rbac::namespaces(rule, &spec.namespaces);
        for (group, plural) in rbac::kinds(rule) {
            if group == "*" || plural == "*" {
                return Err(Error::invalid(
                    "a rule with finalizers has `*`: name its groups and resources",
                ));
            }
            let resource = match cluster.discovery.resolve_any_version(group, plural).await {
                Err(Error::UnknownKind(_)) => continue,
                resource => resource?,
            };
            let namespaces = places.clone().filter(|_| resource.namespaced);
            for namespace in
                namespaces.map_or(vec![None], |names| names.into_iter().map(Some).collect())
            {
                let query = Query {
                    namespace,
                    metadata_only: true,
                    ..Query::all(resource.clone())
                };
                cluster::list(&cluster.server, &query, |json| {
                    let Object { key, meta, .. } = Object::parse(json, &resource)?;
                    let is_served = !resource.is_namespace()
                        || places
                            .as_ref()
                            .is_none_or(|names| names.contains(&key.name));
                    let own = meta
                        .finalizers
                        .into_iter()
                        .filter(|finalizer| is_served && rule.finalizers.contains(finalizer));
                    held.extend(own.map(|finalizer| Held {
                        resource: resource.clone(),
                        key: Key::clone(&key),
                        finalizer,
                    }));
                    Ok(())
                })
                .await?;
            }
        }
    }
    Ok(held)
}

impl Held {
    pub async fn release(&self, cluster: &Cluster) -> Result<(), Error> {
        let attempt = async || {
            let metadata = cluster.server.get(&self.resource, &self.key).await?["metadata"].take();
            let others: Vec<_> = metadata["finalizers"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|name| **name != self.finalizer)
                .collect();
            let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "finalizers": others}});
            let request = Request::new(Method::PATCH, self.resource.object_path(&self.key, None)?);
            cluster
                .server
                .send(&request.body("application/merge-patch+json", patch.to_string()))
                .await
                .map(drop)
        };
        let mut result = attempt().await;
        for _ in 1..TRIES {
            if matches!(result, Err(Error::Conflict(_))) {
                result = attempt().await;
            }
        }
        result.or_else(|error| {
            if matches!(error, Error::NotFound(_)) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}
