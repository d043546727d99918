//! A Plugin in the cluster, as the subcommands read and edit it.

use crate::cli::module::unreadable;
use crate::cli::options::ClusterOptions;
use crate::cluster::{self, Cluster, Request, plugins};
use anyhow::{Context, Result, bail};
use http::Method;
use oarlock_api::{GoodRevision, PluginStatus};
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};

/// The host writes status up to once a second, which can come between a read and an edit.
const EDIT_TRIES: usize = 5;

#[derive(clap::Args)]
pub struct Target {
    /// The Plugin's name, with or without `plugin/`.
    name: String,
    #[command(flatten)]
    cluster: ClusterOptions,
}

pub struct LivePlugin {
    cluster: Cluster,
    key: Key,
}

pub struct Snapshot {
    pub object: Value,
    pub status: PluginStatus,
}

impl Target {
    pub async fn connect(&self) -> Result<LivePlugin> {
        let name = match self.name.split_once('/') {
            None => &self.name,
            Some(("plugin" | "plugins" | "plugin.oarlock.dev" | "plugins.oarlock.dev", name)) => {
                name
            }
            Some(_) => bail!("{:?} is no Plugin: write NAME or plugin/NAME", self.name),
        };
        Ok(LivePlugin {
            key: Key::new(None, name),
            cluster: self.cluster.connect().await?,
        })
    }
}

impl LivePlugin {
    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub async fn read(&self) -> Result<Snapshot> {
        let reading = self.cluster.server.get(&plugins(), &self.key).await;
        let object = reading.map_err(|error| unreadable(self.name(), error))?;
        let status = match &object["status"] {
            Value::Null => PluginStatus::default(),
            status => serde_path_to_error::deserialize(status)
                .with_context(|| format!("the status of the Plugin {} is malformed", self.key))?,
        };
        Ok(Snapshot { object, status })
    }

    /// Applies what `change` does to the Plugin, unless that has changed since it was read.
    pub async fn edit<T>(
        &self,
        is_dry_run: bool,
        change: impl Fn(&mut Snapshot) -> Result<T>,
    ) -> Result<T> {
        for _ in 0..EDIT_TRIES {
            let mut snapshot = self.read().await?;
            let before = snapshot.object.clone();
            let outcome = change(&mut snapshot)?;

            let same_version = json!({
                "op": "replace",
                "path": "/metadata/resourceVersion",
                "value": before["metadata"]["resourceVersion"],
            });
            let changes = json_patch::diff(&before, &snapshot.object).0;
            let mut operations = vec![same_version];
            operations.extend(changes.iter().map(|change| json!(change)));
            let request = Request::new(Method::PATCH, plugins().object_path(&self.key, None)?)
                .query("fieldManager", "oarlock-rollout")
                .query("dryRun", if is_dry_run { "All" } else { "" })
                .body("application/json-patch+json", json!(operations).to_string());
            match self.cluster.server.send(&request).await {
                Ok(_) => return Ok(outcome),
                Err(cluster::Error::Conflict(_)) => {}
                Err(error) => bail!("cannot edit the Plugin {}: {error}", self.key),
            }
        }
        bail!("the Plugin {} keeps changing: try again", self.key)
    }
}

impl Snapshot {
    /// Whether the status is about the spec as it is now.
    pub fn is_current(&self) -> bool {
        self.object["metadata"]["generation"] == self.status.observed_generation
    }

    /// Gives an annotation a value that it has not had.
    pub fn renew_annotation(&mut self, name: &str, prefix: &str) {
        let value = format!("{prefix}{}", jiff::Timestamp::now());
        self.object["metadata"]["annotations"][name] = value.into();
    }

    /// A good revision, by its number or its name.
    pub fn good_revision(&self, wanted: &str) -> Result<&GoodRevision> {
        let is_wanted = |entry: &&GoodRevision| {
            entry.number.to_string() == wanted || entry.pinned.revision == wanted
        };
        let found = self.status.history.iter().find(is_wanted);
        found.with_context(|| {
            format!("the history has no revision {wanted:?}: see `oarlock rollout history`")
        })
    }
}
