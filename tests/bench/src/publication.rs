//! The ConfigMaps of one name, as a watch of our own sees them, and a stream of changes to them.

use crate::cluster::Cluster;
use crate::wait;
use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ListParams, Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime};
use tokio::sync::watch;
use tokio::task::JoinSet;

pub struct Publication<'a> {
    pub name: String,
    cluster: &'a Cluster,
    state: watch::Sender<State>,
    _follower: JoinSet<()>,
}

#[derive(Default)]
struct State {
    /// By namespace.
    current: HashSet<String>,
    stale_since: HashMap<String, Instant>,
    repairs: Vec<Repair>,
    version: u64,
}

/// When our watch saw a change, and when it saw the write that undid it.
pub struct Repair {
    pub changed_at: Instant,
    pub written_at: Instant,
}

/// What a change does to a ConfigMap.
#[derive(Clone, Copy)]
pub enum Change {
    Data,
    /// An `owned` rule cannot tell locally what an apply does to a label that it leaves out.
    DataAndLabel,
}

impl Change {
    fn patch(self) -> Patch<Value> {
        let labels = match self {
            Self::Data => Value::Null,
            Self::DataAndLabel => json!({"edited": "true"}),
        };
        Patch::Merge(json!({"metadata": {"labels": labels}, "data": {"message": "edited"}}))
    }
}

impl State {
    fn observe(&mut self, config_map: &ConfigMap) {
        let namespace = config_map.namespace().unwrap_or_default();
        let now = Instant::now();
        self.version = version(config_map);
        if is_current(config_map) {
            if let Some(changed_at) = self.stale_since.remove(&namespace) {
                self.repairs.push(Repair {
                    changed_at,
                    written_at: now,
                });
            }
            self.current.insert(namespace);
        } else {
            self.current.remove(&namespace);
            self.stale_since.entry(namespace).or_insert(now);
        }
    }
}

fn version(config_map: &ConfigMap) -> u64 {
    config_map
        .resource_version()
        .and_then(|version| version.parse().ok())
        .unwrap_or_default()
}

fn is_current(config_map: &ConfigMap) -> bool {
    config_map.data == Some([("message".into(), "hello".into())].into())
}

impl<'a> Publication<'a> {
    /// Under a name that no ConfigMap has yet.
    pub fn new(cluster: &'a Cluster) -> Result<Self> {
        let name = format!(
            "greeting-{:x}",
            SystemTime::UNIX_EPOCH.elapsed()?.as_millis()
        );
        let named = watcher::Config::default().fields(&format!("metadata.name={name}"));
        let changes = watcher(Api::<ConfigMap>::all(cluster.client.clone()), named)
            .default_backoff()
            .applied_objects();
        let state = watch::Sender::new(State::default());
        let mut follower = JoinSet::new();
        let report = state.clone();
        follower.spawn(async move {
            let mut changes = std::pin::pin!(changes);
            while let Some(change) = changes.next().await {
                if let Ok(config_map) = change {
                    report.send_modify(|state| state.observe(&config_map));
                }
            }
        });
        Ok(Self {
            name,
            cluster,
            state,
            _follower: follower,
        })
    }

    /// Waits until every namespace has the right ConfigMap.
    pub async fn complete(&self) -> Result<()> {
        self.complete_after(0).await
    }

    async fn complete_after(&self, version: u64) -> Result<()> {
        let is_complete = |state: &State| {
            state.version >= version && state.current.len() == self.cluster.namespaces.len()
        };
        let mut state = self.state.subscribe();
        wait::with_deadline("every ConfigMap", async {
            state.wait_for(is_complete).await?;
            Ok(())
        })
        .await
    }

    /// Changes one ConfigMap after another until `end`, without waiting for replies, then waits for
    /// the repairs.
    pub async fn keep_changing(
        &self,
        change: Change,
        rate: u32,
        end: impl Future<Output = Result<()>>,
    ) -> Result<Vec<Repair>> {
        let mut ticks = tokio::time::interval(Duration::from_secs(1) / rate);
        let ticks = stream::poll_fn(|cx| ticks.poll_tick(cx).map(Some));
        let mut namespaces = stream::iter(self.cluster.namespaces.keys().cycle())
            .zip(ticks)
            .take_until(Box::pin(end));
        let edit = async |namespace| {
            let api = Api::<ConfigMap>::namespaced(self.cluster.client.clone(), namespace);
            api.patch(&self.name, &PatchParams::default(), &change.patch())
                .await
                .map(|edited| version(&edited))
        };
        let edits = namespaces
            .by_ref()
            .map(|(namespace, _)| edit(namespace))
            .buffer_unordered(rate as usize);
        let latest = edits
            .try_fold(0, async |latest, version| Ok(version.max(latest)))
            .await?;
        namespaces.take_result().transpose()?;
        self.complete_after(latest).await?;
        let mut repairs = Vec::new();
        self.state
            .send_modify(|state| repairs = std::mem::take(&mut state.repairs));
        Ok(repairs)
    }

    /// The end state that every contender must reach, read afresh.
    pub async fn check(&self) -> Result<()> {
        let named = ListParams::default().fields(&format!("metadata.name={}", self.name));
        let all = Api::<ConfigMap>::all(self.cluster.client.clone())
            .list(&named)
            .await?
            .items;
        ensure!(
            all.len() == self.cluster.namespaces.len(),
            "only {} namespaces have the ConfigMap",
            all.len()
        );
        for config_map in &all {
            let name = config_map.namespace().unwrap_or_default();
            let Some(uid) = self.cluster.namespaces.get(&name) else {
                continue;
            };
            let owner = json!({
                "apiVersion": "v1",
                "kind": "Namespace",
                "name": name,
                "uid": uid,
                "controller": true,
            });
            let is_right =
                is_current(config_map) && json!(config_map.owner_references()) == json!([owner]);
            ensure!(is_right, "the end state is wrong: {}", json!(config_map));
        }
        Ok(())
    }
}
