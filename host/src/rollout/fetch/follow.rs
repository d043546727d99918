//! Notices when a source has another module under the same spec.

use super::config_map::config_maps;
use super::error::Error;
use super::file::Folder;
use super::sources::Sources;
use crate::cluster::{Cluster, Membership, Query, Watch};
use crate::file_poller::FilePoller;
use oarlock_api::{Module, Oci, Source};
use oarlock_contract::reconcile::Key;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// How often a ConfigMap is looked up in its watch's cache.
const CONFIG_MAP_PERIOD: Duration = Duration::from_millis(250);
const SHORTEST_TAG_PERIOD: Duration = Duration::from_secs(1);

/// Follows the source of one module.
pub enum Follower {
    /// A URL, a reference that is not polled, or parts that are pinned.
    Fixed,
    File(FilePoller),
    ConfigMap(ConfigMapFollower),
    Tag(Box<TagFollower>),
}

impl Follower {
    /// Call it before fetching, so that no change falls in between.
    pub async fn start(
        cluster: &Cluster,
        sources: &Sources,
        module: &Module,
        folder: &Folder,
    ) -> Self {
        match module.source() {
            Ok(Source::File(path)) => Self::File(file_poller(folder, path)),
            // Pinned parts change just before the spec does, and must not fail the old one meanwhile.
            Ok(Source::ConfigMap(source)) if source.parts.is_some() && module.sha256.is_some() => {
                Self::Fixed
            }
            Ok(Source::ConfigMap(source)) => {
                let last = source.names().pop().unwrap_or_default();
                let key = Key::new(Some(sources.own_namespace()), &last);
                Self::ConfigMap(ConfigMapFollower::start(cluster, key).await)
            }
            Ok(Source::Oci(source)) => match source.poll_interval {
                Some(interval) => Self::Tag(TagFollower::new(sources, source, interval.0).into()),
                None => Self::Fixed,
            },
            Ok(Source::Url(_)) | Err(_) => Self::Fixed,
        }
    }

    /// Notes which manifest a tag led to.
    pub fn pulled(&mut self, manifest: String) {
        if let Self::Tag(follower) = self {
            follower.manifest = Some(manifest);
        }
    }

    /// Waits for a change. It is cancel safe.
    pub async fn changed(&mut self, cluster: &Arc<Cluster>) {
        match self {
            Self::Fixed => std::future::pending().await,
            Self::File(poller) => poller.changed().await,
            Self::ConfigMap(follower) => follower.changed().await,
            Self::Tag(follower) => follower.changed(cluster).await,
        }
    }
}

/// The file is located at each poll, since a symlink may come to lead elsewhere.
fn file_poller(folder: &Folder, path: &Path) -> FilePoller {
    let folder = folder.clone();
    let path = path.to_owned();
    FilePoller::new(move || match folder.locate(&path) {
        Ok(file) => vec![file],
        Err(_) => Vec::new(),
    })
}

/// A ConfigMap that is deleted is no change: its module keeps running.
pub struct ConfigMapFollower {
    watch: Membership,
    key: Key,
    resource_version: Option<String>,
    next_poll: Instant,
}

impl ConfigMapFollower {
    async fn start(cluster: &Cluster, key: Key) -> Self {
        let watch = cluster.watches.join(Query {
            metadata_only: true,
            ..Query::all(config_maps().into()).of(&key)
        });
        // If the watch cannot work, the fetch says why.
        let _ = watch.synced().await;
        Self {
            resource_version: cached_version(&watch, &key),
            watch,
            key,
            next_poll: Instant::now() + CONFIG_MAP_PERIOD,
        }
    }

    async fn changed(&mut self) {
        loop {
            tokio::time::sleep_until(self.next_poll).await;
            self.next_poll = Instant::now() + CONFIG_MAP_PERIOD;
            let version = cached_version(&self.watch, &self.key);
            if version.is_some() && version != self.resource_version {
                self.resource_version = version;
                return;
            }
        }
    }
}

fn cached_version(watch: &Watch, key: &Key) -> Option<String> {
    let object = watch.store.get(key)?;
    Some(object.version.to_string())
}

/// Asks a registry where a tag leads.
pub struct TagFollower {
    sources: Sources,
    source: Oci,
    period: Duration,
    /// The digest that the tag last led to.
    manifest: Option<String>,
    next_poll: Instant,
    /// It is a task, so that a slow registry gets to answer however often the wait is cancelled.
    request: Option<AbortOnDropHandle<Result<String, Error>>>,
}

impl TagFollower {
    fn new(sources: &Sources, source: &Oci, interval: Duration) -> Self {
        let period = interval.max(SHORTEST_TAG_PERIOD);
        Self {
            sources: sources.clone(),
            source: source.clone(),
            period,
            manifest: None,
            next_poll: Instant::now() + period,
            request: None,
        }
    }

    async fn changed(&mut self, cluster: &Arc<Cluster>) {
        loop {
            tokio::time::sleep_until(self.next_poll).await;
            let request = self.request.get_or_insert_with(|| {
                let request = resolve(cluster.clone(), self.sources.clone(), self.source.clone());
                AbortOnDropHandle::new(tokio::spawn(request.in_current_span()))
            });
            let answer = request.await;
            self.request = None;
            self.next_poll = Instant::now() + self.period;
            match answer {
                Ok(Ok(manifest)) if self.manifest.as_ref() != Some(&manifest) => {
                    self.manifest = Some(manifest);
                    return;
                }
                Ok(Err(error)) => tracing::warn!(%error, "cannot poll the tag"),
                Ok(Ok(_)) | Err(_) => {}
            }
        }
    }
}

async fn resolve(cluster: Arc<Cluster>, sources: Sources, source: Oci) -> Result<String, Error> {
    let mut repository = sources.repository(&cluster, &source).await?;
    loop {
        let attempt = async {
            repository.log_in().await?;
            repository.resolve().await
        };
        match attempt.await {
            Ok(manifest) => return Ok(manifest),
            Err(error) => repository.try_next_login(error)?,
        }
    }
}
