//! Plugins as they are in the cluster.

use crate::cluster::{self, Cluster, Query, plugins};
use anyhow::{Context, Result, bail};
use oarlock_api::PluginStatus;
use oarlock_contract::names::is_dns_label;
use oarlock_contract::reconcile::Key;
use serde_json::Value;

pub const NO_CRD: &str = "the cluster has no Plugins, since Oarlock's CRD is not installed: check \
    the kubeconfig's context";

pub struct Snapshot {
    pub object: Value,
    pub status: PluginStatus,
    /// Where the stored status is malformed, so that `status` is empty. Only a list gives such a one.
    pub malformed_at: Option<String>,
}

/// The name in `plugin/NAME`, or in what `kubectl get -o name` prints.
pub fn plugin_name(text: &str) -> Option<&str> {
    match text.split_once('/')? {
        ("plugin" | "plugin.oarlock.dev" | "plugins.oarlock.dev", name) if is_dns_label(name) => {
            Some(name)
        }
        _ => None,
    }
}

/// For an argument that can only be a Plugin, and so needs no prefix.
pub fn parse_name(text: &str) -> Result<String, String> {
    let name = plugin_name(text).or(text.strip_prefix("plugins/"));
    match name.unwrap_or(text) {
        name if name.contains('/') => {
            Err(format!("{text:?} is no Plugin: write NAME or plugin/NAME"))
        }
        name => Ok(name.to_owned()),
    }
}

impl Snapshot {
    pub async fn read(cluster: &Cluster, name: &str) -> Result<Self> {
        let snapshot = match cluster.server.get(&plugins(), &Key::new(None, name)).await {
            Ok(object) => Self::of(object),
            Err(cluster::Error::NotFound(_)) => {
                bail!("the cluster has no Plugin {name}: `kubectl get plugins` lists them")
            }
            Err(cluster::Error::UnknownKind(_)) => bail!(NO_CRD),
            Err(error) => return Err(error).context(format!("cannot read the Plugin {name}")),
        };
        if let Some(place) = &snapshot.malformed_at {
            bail!(
                "the status of the Plugin {name} is malformed at {place}: correct or remove that"
            );
        }
        Ok(snapshot)
    }

    /// Gives none if the cluster lacks the CRD.
    pub async fn list(cluster: &Cluster) -> Result<Option<Vec<Self>>> {
        let mut all = Vec::new();
        let keep = |json: &[u8]| {
            all.push(Self::of(serde_json::from_slice(json)?));
            Ok(())
        };
        match cluster::list(&cluster.server, &Query::all(plugins().into()), keep).await {
            Ok(_) => Ok(Some(all)),
            Err(cluster::Error::UnknownKind(_)) => Ok(None),
            Err(error) => Err(error).context("cannot list the Plugins"),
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

    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// Whether the status is about the spec as it is now.
    pub fn is_current(&self) -> bool {
        self.object["metadata"]["generation"] == self.status.observed_generation
    }
}
