//! Plugins and TenantPlugins as they are in the cluster.

use super::name::Name;
use crate::cluster::{self, Cluster, Query, plugin_object, plugins, tenant_plugins};
use anyhow::{Context, Result, bail};
use oarlock_api::{PluginId, PluginStatus};
use serde_json::Value;

pub const NO_CRD: &str = "the cluster has no Plugins, since Oarlock's CRD is not installed: check \
    the kubeconfig's context";
pub const NO_TENANT_CRD: &str = "the cluster has no TenantPlugins, since their CRD is not \
    installed: check the kubeconfig's context";

pub struct Snapshot {
    pub object: Value,
    pub status: PluginStatus,
    /// Where the stored status is malformed, so that `status` is empty. Only a list gives such a one.
    pub malformed_at: Option<String>,
}

/// Whether the API server refused the caller.
pub fn is_forbidden(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(cluster::Error::Forbidden(_)))
}

impl Snapshot {
    /// For a command whose `--namespace` is never the host's, and so must agree with the name.
    pub async fn find_in(cluster: &Cluster, name: &Name, namespace: Option<&str>) -> Result<Self> {
        let found = name.id(namespace, &cluster.namespace).namespace;
        if let (Some(flag), Some(found)) = (namespace, found)
            && flag != found
        {
            bail!("{name} is not in the namespace {flag}: leave out --namespace");
        }
        Self::find(cluster, name, namespace).await
    }

    /// To someone who may not read that Plugin, a bare name means a TenantPlugin of their context.
    pub async fn find(cluster: &Cluster, name: &Name, namespace: Option<&str>) -> Result<Self> {
        let id = name.id(namespace, &cluster.namespace);
        let is_open = matches!(name, Name::Bare(_)) && !id.is_tenant();
        let refusal = match Self::read(cluster, id).await {
            Err(refusal) if is_open && is_forbidden(&refusal) => refusal,
            result => return result,
        };
        let own = name.id(Some(&cluster.namespace), &cluster.namespace);
        let tenants = Self::read(cluster, own).await;
        tenants.with_context(|| format!("{refusal:#}; so a TenantPlugin was looked for"))
    }

    pub async fn read(cluster: &Cluster, id: PluginId<'_>) -> Result<Self> {
        let kind = id.kind();
        let name = id.name;
        let (resource, key) = plugin_object(id);
        let snapshot = match (cluster.server.get(&resource, &key).await, id.namespace) {
            (Ok(object), _) => Self::of(object),
            (Err(cluster::Error::NotFound(_)), None) => bail!(
                "the cluster has no Plugin {name}: `kubectl get plugins` lists them, and a \
                 TenantPlugin is written tenantplugin/{name}"
            ),
            (Err(cluster::Error::NotFound(_)), Some(namespace)) => bail!(
                "the namespace {namespace} has no TenantPlugin {name}: write \
                 tenantplugin/{name}.NAMESPACE for one in another"
            ),
            (Err(cluster::Error::UnknownKind(_)), None) => bail!(NO_CRD),
            (Err(cluster::Error::UnknownKind(_)), Some(_)) => bail!(NO_TENANT_CRD),
            (Err(error), _) => return Err(error).context(format!("cannot read the {kind} {id}")),
        };
        if let Some(place) = &snapshot.malformed_at {
            bail!("the status of the {kind} {id} is malformed at {place}: correct or remove that");
        }
        Ok(snapshot)
    }

    /// The Plugins. Gives none if the cluster lacks the CRD.
    pub async fn list(cluster: &Cluster) -> Result<Option<Vec<Self>>> {
        let listed = Self::query(cluster, &Query::all(plugins().into())).await;
        listed.context("cannot list the Plugins")
    }

    /// The same for the TenantPlugins of one namespace, or of all.
    pub async fn list_tenants(
        cluster: &Cluster,
        namespace: Option<&str>,
    ) -> Result<Option<Vec<Self>>> {
        let query = Query {
            namespace: namespace.map(str::to_owned),
            ..Query::all(tenant_plugins().into())
        };
        let listed = Self::query(cluster, &query).await;
        listed.context("cannot list the TenantPlugins")
    }

    async fn query(cluster: &Cluster, query: &Query) -> Result<Option<Vec<Self>>, cluster::Error> {
        let mut all = Vec::new();
        let keep = |json: &[u8]| {
            all.push(Self::of(serde_json::from_slice(json)?));
            Ok(())
        };
        match cluster::list(&cluster.server, query, keep).await {
            Ok(_) => Ok(Some(all)),
            Err(cluster::Error::UnknownKind(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn of(object: Value) -> Self {
        let stored = serde_path_to_error::deserialize::<_, Option<PluginStatus>>(&object["status"]);
        Self {
            malformed_at: stored.as_ref().err().map(|error| error.path().to_string()),
            status: stored.ok().flatten().unwrap_or_default(),
            object,
        }
    }

    /// The API server has checked its parts, so it is safe in a shell's line.
    pub fn id(&self) -> PluginId<'_> {
        let metadata = &self.object["metadata"];
        PluginId {
            name: metadata["name"].as_str().unwrap_or_default(),
            namespace: metadata["namespace"].as_str(),
        }
    }

    /// Whether the status is about the spec as it is now.
    pub fn is_current(&self) -> bool {
        self.object["metadata"]["generation"] == self.status.observed_generation
    }
}
