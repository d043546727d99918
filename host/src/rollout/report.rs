//! Tells how a rollout stands: in status, in Events on the Plugin, and in the log.

use super::outcomes::{Outcomes, SHOWN_OBJECTS};
use super::{Desired, Error};
use crate::cluster::{Cluster, ObjectReference};
use oarlock_api::{self as api, Pinned, PluginStatus, Rejected, Running, Throttled};
use oarlock_contract::kube::Event;
use oarlock_contract::reconcile::Key;
use oarlock_text::clip;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tracing::Instrument;

/// A load that takes longer than this shows in status.
const QUICK_LOAD: Duration = Duration::from_secs(1);
const DENIAL_PERIOD: Duration = Duration::from_secs(10);
const LONGEST_MESSAGE: usize = 4096;

pub struct Reporter {
    cluster: Arc<Cluster>,
    name: String,
    uid: Option<String>,
    generation: i64,
    pub status: PluginStatus,
    output: watch::Sender<PluginStatus>,
    /// The reason and the message of a `Ready` that is false.
    problem: Option<(&'static str, String)>,
    denial_reported_at: Option<Instant>,
}

/// Records an Event on a Plugin, unless that comes from a file.
pub async fn announce(cluster: Arc<Cluster>, name: String, uid: Option<String>, event: Event) {
    if uid.is_some() {
        let plugin = ObjectReference {
            api_version: api::API_VERSION.into(),
            kind: api::KIND.into(),
            namespace: None,
            name,
            uid,
        };
        if let Err(error) = cluster.events.record(&plugin.name, &plugin, &event).await {
            tracing::warn!(%error, "cannot record an Event on the Plugin");
        }
    }
}

impl Reporter {
    pub fn new(cluster: Arc<Cluster>, name: String, output: watch::Sender<PluginStatus>) -> Self {
        let status = output.borrow().clone();
        Self {
            cluster,
            name,
            uid: None,
            generation: 0,
            status,
            output,
            problem: None,
            denial_reported_at: None,
        }
    }

    pub fn begin(&mut self, desired: &Desired) {
        (self.uid, self.generation) = (desired.uid.clone(), desired.generation);
    }

    pub async fn while_loading<T>(&mut self, loading: impl Future<Output = T>) -> T {
        let mut loading = std::pin::pin!(loading);
        if let Ok(loaded) = tokio::time::timeout(QUICK_LOAD, &mut loading).await {
            return loaded;
        }
        if self.status.observed_generation != self.generation {
            self.status.observed_generation = self.generation;
            for condition in ["Ready", "Settled"] {
                self.status.set_condition(
                    condition,
                    false,
                    Error::Loading.reason(),
                    &Error::Loading.to_string(),
                );
            }
            self.output.send_replace(self.status.clone());
        }
        loading.await
    }

    /// `fallback` is why no earlier revision could stand in.
    pub fn conclude(&mut self, problem: Option<&Error>, fallback: Option<&Error>) {
        let now = problem.map(|problem| {
            let mut message = problem.to_string();
            if let Some(cause) = fallback
                .map(Error::to_string)
                .filter(|cause| *cause != message)
            {
                message += &format!("; the last good revision cannot run either: {cause}");
            }
            (problem.reason(), clip(&message, LONGEST_MESSAGE).to_owned())
        });
        if let Some((reason, error)) = now.as_ref().filter(|_| now != self.problem) {
            match problem {
                Some(Error::Suspended) => tracing::info!(error, "plugin suspended"),
                _ => tracing::error!(reason, error, "cannot run the revision"),
            }
            self.event(
                !matches!(problem, Some(Error::Suspended)),
                reason,
                error.clone(),
            );
        }
        self.problem = now;
    }

    pub fn switched(&self, to: &Pinned) {
        let new = format!("{} (version {})", to.revision, to.version);
        match &self.status.running {
            Some(old) if old.revision == to.revision => {}
            Some(old) => self.event(
                false,
                "Swapped",
                format!(
                    "revision {new} replaced {} (version {})",
                    old.revision, old.version
                ),
            ),
            None => self.event(false, "Started", format!("revision {new} started")),
        }
    }

    pub fn reject(&mut self, revision: &Pinned, reason: String) {
        tracing::error!(revision = revision.revision, error = reason, "rolling back");
        let reason = clip(&reason, 1024).into();
        self.status.rejected = Some(Rejected {
            revision: revision.revision.clone(),
            version: revision.version.clone(),
            reason,
        });
    }

    pub fn note_throttled(&mut self, mut objects: Vec<Key>) {
        objects.sort_unstable();
        let shown = Vec::from_iter(objects.iter().take(SHOWN_OBJECTS).map(Key::to_string));
        if self.status.throttled.is_empty() && !shown.is_empty() {
            let objects = shown.join(", ");
            tracing::warn!(objects, "reconciles are throttled");
            self.event(
                true,
                "Throttled",
                format!("the plugin keeps writing or failing for {objects}"),
            );
        }
        self.status.throttled = shown
            .into_iter()
            .map(|object| Throttled { object })
            .collect();
    }

    pub fn publish(&mut self, running: Option<&Pinned>, outcomes: &Outcomes) {
        let on_probation = outcomes.probation.lock().is_some();
        let status = &mut self.status;
        status.observed_generation = self.generation;
        status.running = running.map(|pinned| Running {
            revision: pinned.revision.clone(),
            version: pinned.version.clone(),
            on_probation,
        });
        (status.failing_objects, status.failures) = outcomes.failures();
        let runs = running.map(|pinned| format!("revision {} is running", pinned.revision));
        match &self.problem {
            Some((reason, message)) => status.set_condition("Ready", false, reason, message),
            None => status.set_condition(
                "Ready",
                true,
                "Running",
                runs.as_deref().unwrap_or_default(),
            ),
        }
        match (&runs, &self.problem) {
            (Some(runs), _) => status.set_condition("Serving", true, "Running", runs),
            (None, problem) => status.set_condition(
                "Serving",
                false,
                problem.as_ref().map_or("Stopped", |(reason, _)| reason),
                "no revision is running",
            ),
        }
        match (&self.problem, on_probation) {
            (Some((reason, _)), _) => {
                status.set_condition("Settled", false, reason, "the plugin is not ready")
            }
            (None, true) => status.set_condition(
                "Settled",
                false,
                "OnProbation",
                "it may still be rolled back",
            ),
            (None, false) => {
                status.set_condition("Settled", true, "Running", "the probation is over")
            }
        }
        self.output.send_if_modified(|published| {
            std::mem::replace(published, self.status.clone()) != self.status
        });

        let denial = outcomes.denial.lock().take();
        if let Some(denial) = denial.filter(|_| {
            self.denial_reported_at
                .is_none_or(|at| at.elapsed() > DENIAL_PERIOD)
        }) {
            self.denial_reported_at = Some(Instant::now());
            self.event(true, "Denied", denial);
        }
    }

    fn event(&self, warning: bool, reason: &str, message: String) {
        let event = Event {
            warning,
            reason: reason.into(),
            message,
        };
        tokio::spawn(
            announce(
                self.cluster.clone(),
                self.name.clone(),
                self.uid.clone(),
                event,
            )
            .in_current_span(),
        );
    }
}
