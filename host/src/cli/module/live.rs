//! A Plugin or a TenantPlugin in the cluster, and the module that it runs.

use super::{RegistryOptions, tenant};
use crate::cli::live::Snapshot;
use crate::cli::name::Name;
use crate::cluster::Cluster;
use crate::rollout::Copies;
use crate::rollout::fetch::{Folder, Sources};
use anyhow::{Context, Result, bail};
use bytes::Bytes;
use oarlock_api::{Pinned, Plugin, PluginStatus, documents};

pub struct Live {
    /// As it was applied.
    pub plugin: Plugin,
    status: PluginStatus,
    uid: String,
    /// Whether the status is about the spec as it is now.
    is_observed: bool,
}

impl Live {
    pub async fn read(cluster: &Cluster, name: &Name, namespace: Option<&str>) -> Result<Self> {
        let snapshot = Snapshot::find(cluster, name, namespace).await?;
        let id = snapshot.id();
        let failure = format!("cannot use the {} {id}", id.kind());
        Self::parse(snapshot).context(failure)
    }

    /// The valid Plugins, or else one namespace's TenantPlugins. Without the CRD there are none.
    pub async fn list(cluster: &Cluster, tenant: Option<&str>) -> Result<Vec<Self>> {
        let listed = match tenant {
            Some(_) => Snapshot::list_tenants(cluster, tenant).await?,
            None => Snapshot::list(cluster).await?,
        };
        let all = listed.into_iter().flatten();
        Ok(all.filter_map(|each| Self::parse(each).ok()).collect())
    }

    fn parse(snapshot: Snapshot) -> Result<Self> {
        let uid = snapshot.object["metadata"]["uid"].as_str();
        Ok(Self {
            uid: uid.unwrap_or_default().to_owned(),
            is_observed: snapshot.is_current(),
            status: snapshot.status,
            plugin: documents::plugin(snapshot.object)?,
        })
    }

    /// The revision that runs, which is the one on trial if two do. None, if no host has loaded one.
    fn revision(&self) -> Option<&Pinned> {
        let status = &self.status;
        let candidate = status.trial.as_ref().map(|trial| &trial.candidate);
        let known = [candidate, status.last_good.as_ref()].into_iter().flatten();
        let running = status.running.as_ref().map(|running| &running.revision);
        known.min_by_key(|pinned| Some(&pinned.revision) != running)
    }

    /// The Plugin, with the module, configuration and limits of the revision that runs.
    pub fn running(&self) -> Plugin {
        let mut plugin = self.plugin.clone();
        if let Some(revision) = self.revision() {
            let spec = &mut plugin.spec;
            spec.module = revision.module.clone();
            spec.config = revision.config.clone();
            spec.limits = revision.limits.unwrap_or(spec.limits);
        }
        plugin
    }

    /// The name of the revision that runs, if the spec may ask for another.
    pub fn lagging_revision(&self) -> Option<&str> {
        let ready = self.status.condition("Ready");
        let is_ready = self.is_observed && ready.is_some_and(|ready| ready.is_true());
        let revision = self.revision().filter(|_| !is_ready)?;
        let is_first_trial = self.is_observed && self.status.last_good.is_none();
        (!is_first_trial).then_some(&revision.revision)
    }

    /// The module of [`Self::running`]. The cluster's copy comes first, since the source may be in
    /// the reach of the host alone.
    pub async fn module(
        &self,
        cluster: &Cluster,
        host_namespace: Option<&str>,
        registry: &RegistryOptions,
    ) -> Result<Bytes> {
        let namespace = match &self.plugin.namespace {
            Some(own) => own.clone(),
            None => self.host_namespace(cluster, host_namespace).await,
        };
        let no_copy = match self.copy(cluster, &namespace).await {
            Ok(wasm) => return Ok(wasm),
            Err(cause) => cause,
        };
        let module = self.running().spec.module;
        if let Some(file) = &module.file {
            bail!(
                "its module is the file {} on its host, and {no_copy:#}",
                file.display()
            );
        }
        let failure = || format!("{no_copy:#}, so its source was tried");
        if self.plugin.id().is_tenant() {
            let fetched = tenant::fetch(cluster, &namespace, &module, None, registry).await;
            return fetched.with_context(failure);
        }
        let sources = Sources {
            namespace,
            ceiling: None,
            require_signatures: false,
            home: None,
            uses_docker_logins: true,
        };
        let fetched = sources.fetch(cluster, &module, &Folder::Within(None)).await;
        Ok(fetched.with_context(failure)?.wasm)
    }

    async fn copy(&self, cluster: &Cluster, namespace: &str) -> Result<Bytes> {
        let name = &self.plugin.id().to_string();
        let revision = self.revision().with_context(|| {
            format!("no host has loaded that yet: see `oarlock rollout status {name}`")
        })?;
        let copies = Copies::new(cluster, namespace, name, &self.uid);
        let copy = copies.read(revision.digest()).await;
        let copy = copy.context("the cluster's copy of that cannot be read")?;
        copy.with_context(|| match self.status.condition("ModuleKept") {
            Some(kept) if !kept.is_true() => kept.message.clone(),
            _ if self.plugin.id().is_tenant() => format!("the namespace {namespace} has no copy"),
            _ => format!("the namespace {namespace} has no copy: give the host's with --namespace"),
        })
    }

    /// The flag's, else that of the host's Lease, else that of the copies, else the context's.
    async fn host_namespace(&self, cluster: &Cluster, flag: Option<&str>) -> String {
        let of_lease = (self.status.lease()).and_then(|lease| Some(lease.split_once('/')?.0));
        if let Some(namespace) = flag.or(of_lease) {
            return namespace.to_owned();
        }
        // Anyone can make what looks like a copy, so this is trusted only with a digest to check.
        let of_copies = match self.revision() {
            Some(_) => Copies::find_namespace(cluster, &self.plugin.name, &self.uid).await,
            None => None,
        };
        of_copies.unwrap_or_else(|| cluster.namespace.clone())
    }
}
