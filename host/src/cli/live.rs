//! Plugins as they are in the cluster.

use crate::cluster::{self, Cluster, Query, plugins};
use anyhow::{Context, Result};
use oarlock_api::PluginStatus;
use oarlock_contract::reconcile::Key;
use serde_json::Value;

pub struct Snapshot {
    pub object: Value,
    pub status: PluginStatus,
}

/// A Plugin's name, with or without the `plugin/` that kubectl prints.
pub fn parse_name(text: &str) -> Result<String, String> {
    match text.split_once('/') {
        None => Ok(text.to_owned()),
        Some(("plugin" | "plugins" | "plugin.oarlock.dev" | "plugins.oarlock.dev", name)) => {
            Ok(name.to_owned())
        }
        Some(_) => Err(format!("{text:?} is no Plugin: write NAME or plugin/NAME")),
    }
}

impl Snapshot {
    pub async fn read(cluster: &Cluster, name: &str) -> Result<Self> {
        let reading = cluster.server.get(&plugins(), &Key::new(None, name)).await;
        Self::of(reading.with_context(|| format!("cannot read the Plugin {name}"))?)
    }

    pub async fn list(cluster: &Cluster) -> Result<Vec<Self>> {
        let mut objects = Vec::new();
        let keep = |json: &[u8]| {
            objects.push(serde_json::from_slice(json)?);
            Ok(())
        };
        let listing = cluster::list(&cluster.server, &Query::all(plugins().into()), keep).await;
        listing.context("cannot list the Plugins")?;
        objects.into_iter().map(Self::of).collect()
    }

    fn of(object: Value) -> Result<Self> {
        let mut snapshot = Self {
            object,
            status: PluginStatus::default(),
        };
        let stored = &snapshot.object["status"];
        if !stored.is_null() {
            let status = serde_path_to_error::deserialize(stored);
            let name = snapshot.name();
            snapshot.status =
                status.with_context(|| format!("the status of the Plugin {name} is malformed"))?;
        }
        Ok(snapshot)
    }

    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// Whether the status is about the spec as it is now.
    pub fn is_current(&self) -> bool {
        self.object["metadata"]["generation"] == self.status.observed_generation
    }
}
