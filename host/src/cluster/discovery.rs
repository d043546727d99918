//! What the API server serves, and at which paths.

use super::{Request, Server};
use crate::cluster::error::Error;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use oarlock_contract::kube::{Subresource, group_of};
use oarlock_contract::reconcile::Key;
use parking_lot::{Mutex, RwLock};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// One version of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    pub api_version: String,
    pub plural: String,
    pub kind: String,
    pub namespaced: bool,
}

impl Resource {
    pub fn namespaced(api_version: &str, plural: &str, kind: &str) -> Self {
        Self {
            api_version: api_version.into(),
            plural: plural.into(),
            kind: kind.into(),
            namespaced: true,
        }
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn is_secret(&self) -> bool {
        self.plural == "secrets" && self.group().is_empty()
    }

    pub fn is_namespace(&self) -> bool {
        self.plural == "namespaces" && self.group().is_empty()
    }

    /// The kind that a subresource's bodies have.
    pub fn seen_through(&self, subresource: Option<Subresource>) -> Self {
        match subresource {
            Some(Subresource::Scale) => Self {
                api_version: "autoscaling/v1".into(),
                kind: "Scale".into(),
                ..self.clone()
            },
            _ => self.clone(),
        }
    }

    /// The path of the objects in one namespace, or of all.
    pub fn collection_path(&self, namespace: Option<&str>) -> Result<String, Error> {
        let root = root_path(&self.api_version)?;
        match namespace {
            None => Ok(format!("{root}/{}", self.plural)),
            Some(namespace) if self.namespaced => Ok(format!(
                "{root}/namespaces/{}/{}",
                segment(namespace)?,
                self.plural
            )),
            Some(_) => Err(Error::invalid(format!(
                "{} are cluster-scoped: give no namespace",
                self.plural
            ))),
        }
    }

    /// The path at which an object is created.
    pub fn parent_path(&self, key: &Key) -> Result<String, Error> {
        if self.namespaced && key.namespace.is_none() {
            return Err(Error::invalid(format!(
                "{} are namespaced: give a namespace",
                self.plural
            )));
        }
        self.collection_path(key.namespace.as_deref())
    }

    pub fn object_path(
        &self,
        key: &Key,
        subresource: Option<Subresource>,
    ) -> Result<String, Error> {
        let suffix = subresource
            .map(|subresource| format!("/{subresource}"))
            .unwrap_or_default();
        Ok(format!(
            "{}/{}{suffix}",
            self.parent_path(key)?,
            segment(&key.name)?
        ))
    }
}

/// Kubernetes allows any name that is one path segment. Its other characters are escaped.
fn segment(name: &str) -> Result<String, Error> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) || name.len() > 512 {
        let name = oarlock_text::clip(name, 100);
        return Err(Error::invalid(format!(
            "{name:?} is not the name of a Kubernetes object"
        )));
    }
    Ok(url::form_urlencoded::byte_serialize(name.as_bytes())
        .collect::<String>()
        .replace('+', "%20"))
}

fn root_path(api_version: &str) -> Result<String, Error> {
    let is_label = oarlock_contract::names::is_dns_label;
    match api_version.split_once('/') {
        None if is_label(api_version) => Ok(format!("/api/{api_version}")),
        Some((group, version)) if is_label(version) && group.split('.').all(is_label) => {
            Ok(format!("/apis/{api_version}"))
        }
        _ => Err(Error::invalid(format!(
            "{api_version:?} is not an apiVersion, such as v1 or apps/v1"
        ))),
    }
}

/// Asks only about the group versions in use, so that a broken aggregated API holds up nothing else.
pub struct Discovery {
    server: Server,
    known: RwLock<HashMap<String, Vec<Arc<Resource>>>>,
    /// Plugins that start together wait for one answer.
    asking: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Discovery {
    pub fn new(server: Server) -> Self {
        Self {
            server,
            known: RwLock::default(),
            asking: Mutex::default(),
        }
    }

    pub async fn resolve(&self, api_version: &str, plural: &str) -> Result<Arc<Resource>, Error> {
        let find = || {
            self.known
                .read()
                .get(api_version)?
                .iter()
                .find(|known| known.plural == plural)
                .cloned()
        };
        if let Some(resource) = find() {
            return Ok(resource);
        }
        let turns = self.turns(api_version);
        // Whoever waits asks again if the first got no answer, but not in turn: each may take a timeout.
        let first = turns.try_lock();
        if first.is_err() {
            drop(turns.lock().await);
        }
        if find().is_none() {
            self.refresh(api_version).await?;
        }
        find().ok_or_else(|| {
            Error::unknown_kind(format!(
                "the API server does not serve {plural} in {api_version}: install its CRD"
            ))
        })
    }

    /// Rules name no version, and any will do for metadata.
    pub async fn resolve_any_version(
        &self,
        group: &str,
        plural: &str,
    ) -> Result<Arc<Resource>, Error> {
        if group.is_empty() {
            return self.resolve("v1", plural).await;
        }
        let reply = self
            .server
            .send(&Request::get(format!("/apis/{}", segment(group)?)))
            .await?;
        let served: APIGroup = serde_json::from_slice(&reply)?;
        for version in served.versions {
            match self.resolve(&version.group_version, plural).await {
                Err(Error::UnknownKind(_)) => {}
                resource => return resource,
            }
        }
        Err(Error::unknown_kind(format!(
            "the API server does not serve {plural} in {group}"
        )))
    }

    /// For when a kind turned out to be gone: its CRD may return with another scope.
    pub fn forget(&self, api_version: &str) {
        self.known.write().remove(api_version);
    }

    fn turns(&self, api_version: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut asking = self.asking.lock();
        asking.retain(|_, turns| turns.strong_count() > 0);
        let turns = asking
            .get(api_version)
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        asking.insert(api_version.into(), Arc::downgrade(&turns));
        turns
    }

    async fn refresh(&self, api_version: &str) -> Result<(), Error> {
        let reply = match self
            .server
            .send(&Request::get(root_path(api_version)?))
            .await
        {
            Err(Error::UnknownKind(_)) => return Ok(()),
            reply => reply?,
        };
        let list: APIResourceList = serde_json::from_slice(&reply)?;
        let resources = list
            .resources
            .into_iter()
            .filter(|resource| !resource.name.contains('/'))
            .map(|resource| {
                let (plural, kind, namespaced) =
                    (resource.name, resource.kind, resource.namespaced);
                Arc::new(Resource {
                    api_version: api_version.into(),
                    plural,
                    kind,
                    namespaced,
                })
            });
        self.known
            .write()
            .insert(api_version.into(), resources.collect());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_path_segment() {
        let pods = Resource::namespaced("v1", "pods", "Pod");
        let path = |namespace, name| pods.object_path(&Key::new(namespace, name), None);
        assert_eq!(
            path(Some("a"), "b?c#d e").unwrap(),
            "/api/v1/namespaces/a/pods/b%3Fc%23d%20e"
        );
        for bad in ["", ".", "..", "b/exec", "%2e%2e"] {
            assert!(
                path(Some("a"), bad).is_err() && path(Some(bad), "b").is_err(),
                "{bad}"
            );
        }
        assert!(path(None, "b").is_err());
        for bad in ["v1/../x", "apps/v1/namespaces", "../v1", "v1?x", "/v1"] {
            assert!(root_path(bad).is_err(), "{bad}");
        }
    }
}
