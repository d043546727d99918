//! Notices when a source has another module under the same spec.

use super::{Folder, Sources, config_map, oci, stamp};
use crate::cluster::{Cluster, Query, Watch};
use oarlock_api::{Module, Oci, Source};
use oarlock_contract::reconcile::Key;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

const LOCAL_PERIOD: Duration = Duration::from_millis(250);
const SHORTEST_POLL: Duration = Duration::from_secs(1);

pub struct Follower {
    probe: Arc<Probe>,
    looking: Option<AbortOnDropHandle<Option<String>>>,
    /// What the source looked like when it was last read.
    known: String,
    /// What it looked like last time.
    previous: String,
    period: Duration,
    next: Instant,
}

enum Probe {
    Fixed,
    File(Folder, PathBuf),
    ConfigMap(Arc<Watch>, Key),
    Tag(Oci, String),
}

impl Follower {
    /// Call it before fetching, so that no change falls in between.
    pub async fn start(
        sources: &Sources,
        cluster: &Cluster,
        module: &Module,
        folder: &Folder,
    ) -> Self {
        let (probe, period) = match module.source() {
            Ok(Source::File(path)) => (Probe::File(folder.clone(), path.into()), LOCAL_PERIOD),
            Ok(Source::ConfigMap(source)) => {
                let key = Key::new(Some(&sources.namespace), &source.name);
                let watch = cluster.watches.join(Query {
                    metadata_only: true,
                    ..Query::all(config_map::config_maps().into()).of(&key)
                });
                // If the watch cannot work, the fetch says why.
                let _ = watch.synced().await;
                (Probe::ConfigMap(watch, key), LOCAL_PERIOD)
            }
            Ok(Source::Oci(
                source @ Oci {
                    poll_interval: Some(period),
                    ..
                },
            )) => (
                Probe::Tag(source.clone(), sources.namespace.clone()),
                period.0.max(SHORTEST_POLL),
            ),
            _ => (Probe::Fixed, Duration::ZERO),
        };
        let known = if matches!(probe, Probe::Tag(..)) {
            None
        } else {
            probe.look(cluster).await
        }
        .unwrap_or_default();
        Self {
            probe: probe.into(),
            looking: None,
            previous: known.clone(),
            known,
            period,
            next: Instant::now() + period,
        }
    }

    /// Notes which manifest a tag led to.
    pub fn pulled(&mut self, manifest: String) {
        self.known = manifest;
    }

    /// It can be dropped and called again without losing its place.
    pub async fn changed(&mut self, cluster: &Arc<Cluster>) {
        if matches!(*self.probe, Probe::Fixed) {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep_until(self.next).await;
            let looking = self.looking.get_or_insert_with(|| {
                let (probe, cluster) = (self.probe.clone(), cluster.clone());
                AbortOnDropHandle::new(tokio::spawn(
                    async move { probe.look(&cluster).await }.in_current_span(),
                ))
            });
            let seen = looking.await.ok().flatten();
            (self.looking, self.next) = (None, Instant::now() + self.period);
            let Some(seen) = seen else { continue };
            // A file that differs from one look to the next is still being written.
            let is_steady = std::mem::replace(&mut self.previous, seen.clone()) == seen
                || !matches!(*self.probe, Probe::File(..));
            if is_steady && seen != self.known {
                self.known = seen;
                return;
            }
        }
    }
}

impl Probe {
    async fn look(&self, cluster: &Cluster) -> Option<String> {
        match self {
            Self::Fixed => None,
            Self::File(folder, path) => Some(
                folder
                    .locate(path)
                    .map(|path| stamp(&path))
                    .unwrap_or_default(),
            ),
            Self::ConfigMap(watch, key) => watch
                .store
                .get(key)
                .map(|object| object.version.to_string()),
            Self::Tag(source, namespace) => {
                let resolve = async {
                    oci::Repository::for_pull(cluster, namespace, source)
                        .await?
                        .resolve()
                        .await
                };
                resolve
                    .await
                    .inspect_err(|error| tracing::warn!(%error, "cannot poll the tag"))
                    .ok()
            }
        }
    }
}
