//! Tells how a rollout stands: in status, in Events on the Plugin, and in the log.

use super::desired::Desired;
use super::error::Error;
use super::outcomes::{Outcomes, SHOWN_OBJECTS};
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
/// At most one denial becomes an Event in this time.
const DENIAL_PERIOD: Duration = Duration::from_secs(10);
const LONGEST_MESSAGE: usize = 4096;
const LONGEST_REJECTION: usize = 1024;

pub struct Reporter {
    cluster: Arc<Cluster>,
    name: String,
    uid: Option<String>,
    generation: i64,
    /// What the next [`Self::publish`] sends.
    pub status: PluginStatus,
    output: watch::Sender<PluginStatus>,
    problem: Option<Problem>,
    denial_reported_at: Option<Instant>,
}

/// Why `Ready` is false.
#[derive(PartialEq)]
struct Problem {
    reason: &'static str,
    message: String,
}

#[derive(PartialEq)]
enum EventType {
    Normal,
    Warning,
}

/// Records an Event on a Plugin, unless that comes from a file.
pub async fn record_event(cluster: Arc<Cluster>, name: String, uid: Option<String>, event: Event) {
    if uid.is_none() {
        return;
    }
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

impl Reporter {
    /// It goes on from the status that `output` holds.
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

    /// From now on, reports are about this spec.
    pub fn begin(&mut self, desired: &Desired) {
        self.uid = desired.uid.clone();
        self.generation = desired.generation;
    }

    /// Awaits `loading`, and says so in status if it is slow.
    pub async fn while_loading<T>(&mut self, loading: impl Future<Output = T>) -> T {
        let mut loading = std::pin::pin!(loading);
        if let Ok(loaded) = tokio::time::timeout(QUICK_LOAD, &mut loading).await {
            return loaded;
        }
        if self.status.observed_generation != self.generation {
            self.status.observed_generation = self.generation;
            let reason = Error::Loading.reason();
            let message = Error::Loading.to_string();
            self.status.set_condition("Ready", false, reason, &message);
            self.status
                .set_condition("Settled", false, reason, &message);
            self.output.send_replace(self.status.clone());
        }
        loading.await
    }

    /// Notes why the spec's revision does not run, if it does not. `fallback` is why no earlier
    /// revision could stand in.
    pub fn set_problem(&mut self, error: Option<&Error>, fallback: Option<&Error>) {
        let Some(error) = error else {
            self.problem = None;
            return;
        };
        let problem = Problem::new(error, fallback);
        if self.problem.as_ref() == Some(&problem) {
            return;
        }
        let reason = problem.reason;
        let message = problem.message.clone();
        if matches!(error, Error::Suspended) {
            tracing::info!(error = message, "plugin suspended");
            self.event(EventType::Normal, reason, message);
        } else {
            tracing::error!(reason, error = message, "cannot run the revision");
            self.event(EventType::Warning, reason, message);
        }
        self.problem = Some(problem);
    }

    /// Records the Event for a revision that has begun to run.
    pub fn switched(&self, to: &Pinned) {
        let new = format!("revision {} (version {})", to.revision, to.version);
        match &self.status.running {
            Some(old) if old.revision == to.revision => {}
            Some(old) => {
                let message = format!("{new} replaced {} (version {})", old.revision, old.version);
                self.event(EventType::Normal, "Swapped", message);
            }
            None => self.event(EventType::Normal, "Started", format!("{new} started")),
        }
    }

    /// Notes that a revision failed its probation.
    pub fn reject(&mut self, revision: &Pinned, reason: String) {
        tracing::error!(revision = revision.revision, error = reason, "rolling back");
        self.status.rejected = Some(Rejected {
            revision: revision.revision.clone(),
            version: revision.version.clone(),
            reason: clip(&reason, LONGEST_REJECTION).into(),
        });
    }

    /// Lists a few of the objects that are throttled, and warns when throttling begins.
    pub fn set_throttled(&mut self, mut objects: Vec<Key>) {
        objects.sort_unstable();
        objects.truncate(SHOWN_OBJECTS);
        let shown: Vec<_> = objects.iter().map(Key::to_string).collect();
        if self.status.throttled.is_empty() && !shown.is_empty() {
            let objects = shown.join(", ");
            tracing::warn!(objects, "reconciles are throttled");
            let message = format!("the plugin keeps writing or failing for {objects}");
            self.event(EventType::Warning, "Throttled", message);
        }
        self.status.throttled = shown
            .into_iter()
            .map(|object| Throttled { object })
            .collect();
    }

    /// Brings the status up to date, and sends it if it has changed.
    pub fn publish(&mut self, running: Option<&Pinned>, outcomes: &Outcomes) {
        let on_probation = outcomes.probation.lock().is_some();
        let failures = outcomes.failures();
        self.status.observed_generation = self.generation;
        self.status.running = running.map(|pinned| Running {
            revision: pinned.revision.clone(),
            version: pinned.version.clone(),
            on_probation,
        });
        self.status.failing_objects = failures.count;
        self.status.failures = failures.latest;
        self.set_conditions(running, on_probation);

        let has_changed = *self.output.borrow() != self.status;
        if has_changed {
            self.output.send_replace(self.status.clone());
        }

        let denial = outcomes.denial.lock().take();
        if let Some(denial) = denial {
            self.report_denial(denial);
        }
    }

    fn set_conditions(&mut self, running: Option<&Pinned>, on_probation: bool) {
        let status = &mut self.status;
        let is_running = running.map(|pinned| format!("revision {} is running", pinned.revision));

        match &self.problem {
            Some(problem) => status.set_condition("Ready", false, problem.reason, &problem.message),
            None => {
                let message = is_running.as_deref().unwrap_or_default();
                status.set_condition("Ready", true, "Running", message);
            }
        }

        let problem_reason = self.problem.as_ref().map(|problem| problem.reason);
        match &is_running {
            Some(message) => status.set_condition("Serving", true, "Running", message),
            None => {
                let reason = problem_reason.unwrap_or("Stopped");
                status.set_condition("Serving", false, reason, "no revision is running");
            }
        }

        if let Some(reason) = problem_reason {
            status.set_condition("Settled", false, reason, "the plugin is not ready");
        } else if on_probation {
            let message = "it may still be rolled back";
            status.set_condition("Settled", false, "OnProbation", message);
        } else {
            status.set_condition("Settled", true, "Running", "the probation is over");
        }
    }

    fn report_denial(&mut self, denial: String) {
        let is_due = self
            .denial_reported_at
            .is_none_or(|reported_at| reported_at.elapsed() > DENIAL_PERIOD);
        if is_due {
            self.denial_reported_at = Some(Instant::now());
            self.event(EventType::Warning, "Denied", denial);
        }
    }

    /// It is sent in the background, so that the rollout does not wait for the API server.
    fn event(&self, event_type: EventType, reason: &str, message: String) {
        let event = Event {
            warning: event_type == EventType::Warning,
            reason: reason.into(),
            message,
        };
        let cluster = self.cluster.clone();
        let recording = record_event(cluster, self.name.clone(), self.uid.clone(), event);
        tokio::spawn(recording.in_current_span());
    }
}

impl Problem {
    fn new(error: &Error, fallback: Option<&Error>) -> Self {
        let mut message = error.to_string();
        if let Some(cause) = fallback
            && cause.to_string() != message
        {
            message += &format!("; the last good revision cannot run either: {cause}");
        }
        Self {
            reason: error.reason(),
            message: clip(&message, LONGEST_MESSAGE).to_owned(),
        }
    }
}
