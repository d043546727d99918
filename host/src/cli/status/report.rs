//! How Plugins and hosts stand. Serialized, it is the output of `oarlock status -o json`.

use super::advice::fix_for;
use super::hosts::Host;
use crate::cli::live::Snapshot;
use jiff::Timestamp;
use oarlock_api::{
    self as api, ObjectFailure, PluginId, PluginStatus, Rejected, Running, Throttled, TimerStatus,
    Unserved, WebhookStatus,
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub hosts: Vec<Host>,
    pub plugins: Vec<Plugin>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Healthy,
    /// It loads, registers its webhooks, is on trial, or is suspended.
    Waiting,
    Unhealthy,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plugin {
    /// A TenantPlugin's is NAME.NAMESPACE.
    pub name: String,
    /// Set for a TenantPlugin.
    pub namespace: Option<String>,
    /// `spec.serviceAccount`, as NAMESPACE/NAME.
    pub service_account: Option<String>,
    pub tenant_policy: Option<String>,
    pub health: Health,
    /// What matters most, in one word.
    pub reason: String,
    /// Why the rest may be out of date.
    pub stale: Option<String>,
    pub lease: Option<String>,
    pub conditions: Vec<Condition>,
    pub running: Option<Running>,
    pub trial: Option<Trial>,
    pub rejected: Option<Rejected>,
    pub failing_objects: usize,
    pub failures: Vec<ObjectFailure>,
    pub throttled: Vec<Throttled>,
    pub in_flight: Vec<InFlight>,
    pub timers: Vec<TimerStatus>,
    pub unserved: Vec<Unserved>,
    pub webhooks: Option<WebhookStatus>,
    /// `spec.record`.
    pub record: bool,
    pub not_recorded: Option<String>,
}

#[derive(Serialize)]
pub struct Condition {
    #[serde(flatten)]
    pub reported: api::Condition,
    /// Whether it is as it is when all is well.
    pub normal: bool,
    pub fix: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub candidate: String,
    pub last_good: Option<String>,
    pub step: Option<usize>,
    pub candidate_objects: usize,
    pub fallback_objects: usize,
    pub waiting_for: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InFlight {
    #[serde(flatten)]
    pub reported: api::InFlight,
    pub age_seconds: i64,
}

impl Report {
    pub fn new(plugins: &[Snapshot], hosts: Vec<Host>, now: Timestamp) -> Self {
        let plugins = plugins
            .iter()
            .map(|plugin| Plugin::new(plugin, &hosts, now));
        Self {
            plugins: plugins.collect(),
            hosts,
        }
    }
}

impl Plugin {
    fn new(snapshot: &Snapshot, hosts: &[Host], now: Timestamp) -> Self {
        let id = snapshot.id();
        let status = snapshot.status.clone();
        let lease = status.lease().map(str::to_owned);
        let host = hosts
            .iter()
            .find(|host| Some(&host.lease) == lease.as_ref());
        let (health, reason, stale) = if snapshot.malformed_at.is_some() {
            let stale = "its status is malformed: `oarlock status` with its name says where";
            (Health::Unhealthy, "MalformedStatus", Some(stale))
        } else if status.conditions.is_empty() && id.is_tenant() {
            let stale = "no host has seen it: ask an administrator whether one runs with \
                         --tenants, and has a TenantPolicy for this namespace";
            (Health::Unhealthy, "NoHost", Some(stale))
        } else if status.conditions.is_empty() {
            let stale = "no host has seen it: check that one runs, and that its --selector matches";
            (Health::Unhealthy, "NoHost", Some(stale))
        } else if host.is_some_and(|host| host.alive == Some(false)) {
            let stale = "its host is not alive, so this is what that last reported";
            (Health::Unhealthy, "NoHost", Some(stale))
        } else if !snapshot.is_current() {
            let stale = "no host has seen its latest change yet";
            (Health::Waiting, "Pending", Some(stale))
        } else {
            let (health, reason) = verdict(&snapshot.status);
            (health, reason, None)
        };
        let with_age = |reported: api::InFlight| InFlight {
            age_seconds: (reported.since.parse::<Timestamp>())
                .map_or(0, |since| now.duration_since(since).as_secs().max(0)),
            reported,
        };
        let with_fix = |condition| Condition::new(condition, id);
        Self {
            name: id.to_string(),
            namespace: id.namespace.map(str::to_owned),
            service_account: account_of(snapshot),
            health,
            reason: reason.to_owned(),
            stale: stale.map(str::to_owned),
            lease,
            trial: Trial::of(&status),
            tenant_policy: status.tenant_policy,
            conditions: status.conditions.into_iter().map(with_fix).collect(),
            running: status.running,
            rejected: status.rejected,
            failing_objects: status.failing_objects,
            failures: status.failures,
            throttled: status.throttled,
            in_flight: status.in_flight.into_iter().map(with_age).collect(),
            timers: status.timers,
            unserved: status.unserved,
            webhooks: status.webhooks,
            not_recorded: status.not_recorded,
            record: snapshot.object["spec"]["record"] == true,
        }
    }
}

/// It is read by itself, since the spec may have a mistake elsewhere.
fn account_of(snapshot: &Snapshot) -> Option<String> {
    let account = &snapshot.object["spec"]["serviceAccount"];
    let namespace = snapshot.id().namespace.or(account["namespace"].as_str())?;
    Some(format!("{namespace}/{}", account["name"].as_str()?))
}

fn verdict(status: &PluginStatus) -> (Health, &str) {
    let is_true = |r#type| {
        status
            .condition(r#type)
            .is_some_and(api::Condition::is_true)
    };
    let reason = |r#type| status.condition(r#type).map_or("", |found| &found.reason);
    if is_true("Stalled") {
        (Health::Unhealthy, reason("Stalled"))
    } else if matches!(reason("Ready"), "Loading" | "Registering" | "Suspended") {
        (Health::Waiting, reason("Ready"))
    } else if !is_true("Ready") {
        (Health::Unhealthy, reason("Ready"))
    } else if is_true("Degraded") {
        (Health::Unhealthy, reason("Degraded"))
    } else if status.failing_objects > 0 {
        (Health::Unhealthy, "ObjectsFail")
    } else if !status.throttled.is_empty() {
        (Health::Unhealthy, "Throttled")
    } else if !is_true("Settled") {
        (Health::Waiting, reason("Settled"))
    } else {
        (Health::Healthy, "Running")
    }
}

impl Condition {
    fn new(reported: api::Condition, plugin: PluginId) -> Self {
        let means_trouble = matches!(&*reported.r#type, "Reconciling" | "Stalled" | "Degraded");
        let normal = reported.is_true() != means_trouble;
        Self {
            fix: fix_for(&reported.reason, plugin).filter(|_| !normal),
            normal,
            reported,
        }
    }
}

impl Trial {
    fn of(status: &PluginStatus) -> Option<Self> {
        let trial = status.trial.as_ref()?;
        Some(Self {
            candidate: trial.candidate.revision.clone(),
            last_good: (status.last_good.as_ref()).map(|good| good.revision.clone()),
            step: trial.step,
            candidate_objects: trial.candidate_objects,
            fallback_objects: trial.fallback_objects,
            waiting_for: trial.waiting_for.clone(),
        })
    }
}
