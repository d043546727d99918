//! Tells how a rollout stands: in status, in Events on the Plugin, and in the log.

use super::arbiter::Arbiter;
use super::conditions;
use super::desired::Desired;
use super::failures::{Failures, SHOWN_OBJECTS};
use super::keeper;
use super::machine::{News, PATIENCE, Phase, Problem, Remedy};
use crate::cluster::{Cluster, ObjectReference};
use crate::plugin::{PluginState, QueueKey};
use jiff::Timestamp;
use oarlock_api::{PluginId, PluginStatus, Running, Throttled, Unserved, WebhookStatus};
use oarlock_contract::kube::Event;
use oarlock_text::clip;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tracing::Instrument;

/// A load that takes longer than this shows in status.
const QUICK_LOAD: Duration = Duration::from_secs(1);
/// At most one denial becomes an Event in this time.
const DENIAL_PERIOD: Duration = Duration::from_secs(10);
const SHOWN_NAMESPACES: usize = 20;
/// Status leaves out quicker reconciles, which would have it written all the time.
const SLOW_RECONCILE: Duration = Duration::from_secs(2);

pub struct Reporter {
    cluster: Arc<Cluster>,
    plugin: Arc<PluginState>,
    uid: Option<String>,
    generation: i64,
    /// What the next [`Self::publish`] sends.
    status: PluginStatus,
    output: watch::Sender<PluginStatus>,
    /// The revision that ran last, here or on an earlier host.
    last_run: Option<Running>,
    /// The revision that the log says is running.
    logged: Option<String>,
    has_run: bool,
    has_published: bool,
    is_suspended: bool,
    /// With the time since which there has been one for this reason.
    problem: Option<(Problem, Instant)>,
    loading_since: Option<Instant>,
    /// Whether the cluster has a copy, by the module's digest.
    copies: HashMap<String, Result<(), keeper::Error>>,
    denial_reported_at: Option<Instant>,
    unserved_count: usize,
    /// Set while the webhooks are not as they should be.
    webhook_phase: Option<Phase>,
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
    let plugin = ObjectReference::to_plugin(PluginId::parse(&name), uid);
    if let Err(error) = cluster.events.record(&name, &plugin, &event).await {
        tracing::warn!(%error, "cannot record an Event on the Plugin");
    }
}

impl Reporter {
    /// It goes on from the status that `output` holds.
    pub fn new(
        cluster: Arc<Cluster>,
        plugin: Arc<PluginState>,
        output: watch::Sender<PluginStatus>,
    ) -> Self {
        let status = output.borrow().clone();
        let was_kept = (status.condition("ModuleKept")).is_some_and(|kept| kept.is_true());
        let kept_digest = conditions::digest_to_keep(&status).filter(|_| was_kept);
        Self {
            cluster,
            plugin,
            uid: None,
            generation: 0,
            last_run: status.running.clone(),
            copies: HashMap::from_iter(kept_digest.map(|digest| (digest, Ok(())))),
            status,
            output,
            logged: None,
            has_run: false,
            has_published: false,
            is_suspended: false,
            problem: None,
            loading_since: None,
            denial_reported_at: None,
            unserved_count: 0,
            webhook_phase: None,
        }
    }

    /// From now on, reports are about this spec.
    pub fn begin(&mut self, desired: &Desired) {
        self.uid = desired.uid.clone();
        self.generation = desired.generation;
        let ceiling = desired.ceiling.as_ref();
        self.status.tenant_policy = ceiling.and_then(|ceiling| ceiling.policy.clone());
    }

    /// A revision has been prepared anew, so the log says again when it runs.
    pub fn expect_restart(&mut self, revision: &str) {
        self.logged.take_if(|logged| logged == revision);
    }

    pub fn set_running(&mut self, running: Option<Running>) {
        let revision = running.as_ref().map(|running| running.revision.clone());
        let is_logged = std::mem::replace(&mut self.logged, revision) == self.logged;
        let Some(running) = running.filter(|_| !is_logged) else {
            return;
        };
        let Running {
            revision, version, ..
        } = &running;
        tracing::info!(revision, version, "revision is running");

        let new = format!("revision {revision} (version {version})");
        match &self.last_run {
            Some(old) if old.revision == *revision => {}
            Some(old) => {
                self.plugin.meters.swaps.inc_by(self.has_run.into());
                let message = format!("{new} replaced {} (version {})", old.revision, old.version);
                self.event(EventType::Normal, "Swapped", message);
            }
            None => self.event(EventType::Normal, "Started", format!("{new} started")),
        }
        self.last_run = Some(running);
        self.has_run = true;
    }

    pub fn announce(&self, news: News) {
        match news {
            News::Step { revision, step } => {
                let stage = match step {
                    Some(step) => format!("begins step {step}"),
                    None => "has every object".into(),
                };
                tracing::info!(revision, step, "revision {stage}");
                let message = format!("revision {revision} {stage}");
                self.event(EventType::Normal, "Staged", message);
            }
            News::Held {
                revision,
                deletions,
            } => {
                tracing::error!(revision, deletions, "revision is held");
                let message = format!(
                    "revision {revision} is held: it has deleted {deletions} objects for primary \
                     objects that nobody changed"
                );
                self.event(EventType::Warning, "Held", message);
            }
            News::Good { revision } => tracing::info!(revision, "probation is over"),
            News::Rejected { revision, reason } => {
                self.plugin.meters.rollbacks.inc();
                tracing::error!(revision, error = reason, "rolling back");
            }
        }
    }

    pub fn set_copy(&mut self, digest: String, result: Result<(), keeper::Error>) {
        let had_failed = self.copies.get(&digest).is_some_and(Result::is_err);
        if let (Err(error), false) = (&result, had_failed) {
            tracing::warn!(digest, %error, "cannot keep the module in the cluster");
        }
        self.copies.insert(digest, result);
    }

    pub fn retain_copies(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.copies.retain(|digest, _| is_kept(digest));
    }

    pub fn set_failures(&mut self, failures: &Failures) {
        self.status.failing_objects = failures.count();
        self.status.failures = failures.latest();
        self.status.not_recorded = self.plugin.recording.read().refusal.clone();
    }

    /// Lists a few of the objects that are throttled, and warns when throttling begins.
    pub fn set_throttled(&mut self, mut objects: Vec<QueueKey>) {
        (self.plugin.meters.state.throttled_objects).set(objects.len() as i64);
        objects.sort_unstable();
        objects.truncate(SHOWN_OBJECTS);
        let rivalries = &self.plugin.rivalries;
        rivalries.follow(&objects);
        let shown: Vec<_> = objects.iter().map(QueueKey::to_string).collect();
        if self.status.throttled.is_empty() && !shown.is_empty() {
            let objects = shown.join(", ");
            tracing::warn!(objects, "reconciles are throttled");
            let message = format!("the plugin keeps writing or failing for {objects}");
            self.event(EventType::Warning, "Throttled", message);
        }
        let with_rivals = |key: &QueueKey| Throttled {
            work: key.work(),
            rivals: rivalries
                .of(key)
                .map(|found| found.rivals())
                .unwrap_or_default(),
        };
        self.status.throttled = objects.iter().map(with_rivals).collect();
    }

    pub fn set_webhooks(&mut self, status: Option<WebhookStatus>, phase: Option<Phase>) {
        self.status.webhooks = status;
        self.webhook_phase = phase;
    }

    pub fn set_timers(&mut self) {
        self.status.timers = self.plugin.timers.to_status();
    }

    pub fn set_in_flight(&mut self) {
        self.status.in_flight = self.plugin.in_flight.older_than(SLOW_RECONCILE);
        self.status.in_flight.truncate(SHOWN_OBJECTS);
    }

    /// Lists some of the namespaces that are not served, each with its cause, and warns of new ones.
    pub fn set_unserved(&mut self, causes: BTreeMap<String, String>) {
        self.unserved_count = causes.len();
        let before = std::mem::take(&mut self.status.unserved);
        for (namespace, cause) in causes.into_iter().take(SHOWN_NAMESPACES) {
            let error = clip(&cause, 512).to_owned();
            if before.iter().all(|known| known.namespace != namespace) {
                tracing::warn!(namespace, error, "a namespace is not served");
                let message = format!("the namespace {namespace} is not served: {error}");
                self.event(EventType::Warning, "Unserved", message);
            }
            self.status.unserved.push(Unserved { namespace, error });
        }
    }

    /// Brings the status up to date, and sends it if it has changed. Tells whether the spec's
    /// revision is still loading.
    pub fn publish(&mut self, arbiter: &Arbiter) -> bool {
        let now = Timestamp::now();
        let mut phase = arbiter.read(|machine| {
            machine.store(&mut self.status, now);
            machine.phase(now)
        });
        self.note_suspension(phase == Phase::Suspended);
        if let (Phase::OnTrial { .. } | Phase::Settled, Some(other)) = (&phase, &self.webhook_phase)
        {
            phase = other.clone();
        }
        if phase == Phase::Loading {
            let since = self.loading_since.get_or_insert_with(Instant::now);
            // The replicas learn of an upcoming revision from the status.
            if since.elapsed() < QUICK_LOAD && self.status.upcoming.is_none() {
                return true;
            }
        } else {
            self.loading_since = None;
            self.note_problem(&mut phase);
        }

        self.status.observed_generation = self.generation;
        conditions::set(&mut self.status, &phase);
        conditions::set_degraded(&mut self.status, self.unserved_count);
        if let Some(digest) = conditions::digest_to_keep(&self.status) {
            conditions::set_kept(&mut self.status, &digest, self.copies.get(&digest));
        }
        self.plugin
            .meters
            .state
            .set(&self.status, self.is_suspended);
        // The claim names this host, which the stored status may not do yet.
        let is_first = !std::mem::replace(&mut self.has_published, true);
        if is_first || *self.output.borrow() != self.status {
            self.output.send_replace(self.status.clone());
        }
        phase == Phase::Loading
    }

    fn note_suspension(&mut self, is_suspended: bool) {
        if is_suspended && !self.is_suspended {
            let message = conditions::SUSPENDED;
            tracing::info!(error = message, "plugin suspended");
            self.event(EventType::Normal, "Suspended", message.into());
        }
        self.is_suspended = is_suspended;
    }

    /// Tells of a new problem, and gives up on one that has been retried for long.
    fn note_problem(&mut self, phase: &mut Phase) {
        let known = self.problem.take();
        let Phase::Troubled(problem) = phase else {
            return;
        };
        if known.as_ref().is_none_or(|(known, _)| known != problem) {
            let Problem {
                reason, message, ..
            } = &*problem;
            tracing::error!(reason, error = message, "cannot run the revision");
            self.event(EventType::Warning, reason, message.clone());
        }
        let same_reason = known.filter(|(known, _)| known.reason == problem.reason);
        let since = same_reason.map_or_else(Instant::now, |(_, since)| since);
        self.problem = Some((problem.clone(), since));
        if problem.remedy == Remedy::Retry && since.elapsed() >= PATIENCE {
            problem.remedy = Remedy::Person;
        }
    }

    pub fn report_denial(&mut self, denial: String) {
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
            ..Event::default()
        };
        let cluster = self.cluster.clone();
        let recording = record_event(cluster, self.plugin.name.clone(), self.uid.clone(), event);
        tokio::spawn(recording.in_current_span());
    }
}
