//! Finds out which kinds the API server serves, and remembers that.

use super::catalog::Documents;
use super::error::Error;
use super::request::Request;
use super::resource::{Resource, root_path, segment};
use super::server::Server;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use oarlock_contract::kube::group_of;
use oarlock_contract::webhook::HookResource;
use parking_lot::{Mutex, RwLock};
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// What is kept of another cluster's answers, beside the latest. That server is not trusted.
pub(super) const MOST_REMOTE_BYTES: usize = 256 << 10;
/// Of one group, when looking for any that has a kind.
const MOST_VERSIONS: usize = 32;

/// Asks only about the group versions in use, so that a broken aggregated API holds up nothing
/// else.
pub struct Discovery {
    server: Server,
    known: RwLock<HashMap<String, Vec<Arc<Resource>>>>,
    /// The size of the replies that `known` was made from, or more.
    known_bytes: AtomicUsize,
    /// Plugins that start together wait for one answer.
    asking: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    pub(super) documents: Documents,
}

impl Discovery {
    pub fn new(server: Server) -> Self {
        Self {
            server,
            known: RwLock::default(),
            known_bytes: AtomicUsize::new(0),
            asking: Mutex::default(),
            documents: Documents::default(),
        }
    }

    /// What has been found out before.
    pub fn known(&self, api_version: &str, plural: &str) -> Option<Arc<Resource>> {
        let known = self.known.read();
        let mut kinds = known.get(api_version)?.iter();
        kinds.find(|kind| kind.plural == plural).cloned()
    }

    pub async fn resolve(&self, api_version: &str, plural: &str) -> Result<Arc<Resource>, Error> {
        if let Some(resource) = self.served(api_version, plural).await? {
            return Ok(resource);
        }
        let advice = Box::pin(self.advice(api_version, plural)).await;
        Err(Error::unknown_kind(format!(
            "the API server does not serve {plural} in {api_version}: {advice}"
        )))
    }

    /// By the name that an object has in `kind`.
    pub async fn resolve_kind(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Arc<Resource>, Error> {
        let find = || {
            let found = self.known_by_kind(api_version, kind);
            found.filter(|resource| resource.kind == kind)
        };
        if find().is_none() {
            self.refresh(api_version).await?;
        }
        find().ok_or_else(|| {
            Error::unknown_kind(format!(
                "the API server has no kind {kind} in {api_version}: check both, or add its CRD"
            ))
        })
    }

    /// What to do about a kind that is not served.
    async fn advice(&self, api_version: &str, plural: &str) -> String {
        if let Some(meant) = self.known_by_kind(api_version, plural) {
            return format!("write its plural, {}", meant.plural);
        }
        let group = group_of(api_version);
        if let Ok(Some(other)) = self.served_in_group(group, plural, Some(api_version)).await {
            return format!("it has them in {}", other.api_version);
        }
        // The group of a CRD must have a dot.
        if group.contains('.') {
            "install its CRD".into()
        } else {
            "`kubectl api-resources` lists what it has".into()
        }
    }

    fn known_by_kind(&self, api_version: &str, name: &str) -> Option<Arc<Resource>> {
        let known = self.known.read();
        let is_meant = |kind: &&Arc<Resource>| {
            kind.kind.eq_ignore_ascii_case(name) || kind.plural.eq_ignore_ascii_case(name)
        };
        known.get(api_version)?.iter().find(is_meant).cloned()
    }

    async fn served(
        &self,
        api_version: &str,
        plural: &str,
    ) -> Result<Option<Arc<Resource>>, Error> {
        let find = || self.known(api_version, plural);
        if let Some(resource) = find() {
            return Ok(Some(resource));
        }
        let lock = self.lock_for(api_version);
        // Whoever waits asks again if the first got no answer, but not in turn: each may take a
        // timeout.
        let first = lock.try_lock();
        if first.is_err() {
            drop(lock.lock().await);
        }
        if find().is_none() {
            self.refresh(api_version).await?;
        }
        Ok(find())
    }

    /// The kind that a hook names, or whose subresource it names.
    pub async fn resolve_hooked(&self, kind: &HookResource) -> Result<Arc<Resource>, Error> {
        let group = group_of(&kind.api_version);
        let plural = kind.plural.split('/').next().unwrap_or_default();
        match kind.version() {
            "*" => self.resolve_any_version(group, plural).await,
            _ => self.resolve(&kind.api_version, plural).await,
        }
    }

    /// Rules name no version, and any will do for metadata.
    pub async fn resolve_any_version(
        &self,
        group: &str,
        plural: &str,
    ) -> Result<Arc<Resource>, Error> {
        let resource = self.served_in_group(group, plural, None).await?;
        resource.ok_or_else(|| {
            Error::unknown_kind(format!(
                "the API server does not serve {plural} in {group:?}"
            ))
        })
    }

    /// The kind in the first version that has it, but for one that is known to lack it.
    async fn served_in_group(
        &self,
        group: &str,
        plural: &str,
        lacking: Option<&str>,
    ) -> Result<Option<Arc<Resource>>, Error> {
        for api_version in self.versions(group).await? {
            if lacking != Some(&api_version)
                && let Some(resource) = self.served(&api_version, plural).await?
            {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    async fn versions(&self, group: &str) -> Result<Vec<String>, Error> {
        if group.is_empty() {
            return Ok(vec!["v1".into()]);
        }
        let request = Request::get(format!("/apis/{}", segment(group)?));
        let served: APIGroup = serde_json::from_slice(&self.server.send(&request).await?)?;
        let versions = served.versions.into_iter().take(MOST_VERSIONS);
        Ok(versions.map(|version| version.group_version).collect())
    }

    /// For when a kind turned out to be gone: its CRD may return with another scope.
    pub fn forget(&self, api_version: &str) {
        self.known.write().remove(api_version);
        self.documents.clear();
    }

    fn lock_for(&self, api_version: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut asking = self.asking.lock();
        asking.retain(|_, lock| lock.strong_count() > 0);
        let lock = asking
            .get(api_version)
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        asking.insert(api_version.into(), Arc::downgrade(&lock));
        lock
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
        let kinds = list
            .resources
            .into_iter()
            .filter(|resource| !resource.name.contains('/'));
        let resources = kinds.map(|resource| {
            Arc::new(Resource {
                api_version: api_version.into(),
                plural: resource.name,
                kind: resource.kind,
                namespaced: resource.namespaced,
            })
        });
        let mut known = self.known.write();
        let earlier_bytes = self.known_bytes.fetch_add(reply.len(), Relaxed);
        if self.server.remote.is_some() && earlier_bytes > MOST_REMOTE_BYTES {
            known.clear();
            self.known_bytes.store(reply.len(), Relaxed);
        }
        known.insert(api_version.into(), resources.collect());
        Ok(())
    }
}
