//! What a rollout needs to know of its Plugin's webhooks.

use super::arbiter::Arbiter;
use super::environment::Environment;
use super::error::Error;
use super::machine::{Input, Machine, Observation, Phase, WebhookEvidence};
use crate::controller::Active;
use crate::webhook::{Endpoint, Obstacle, Registration, Webhooks};
use oarlock_api::WebhookStatus;
use std::sync::Arc;
use tokio::sync::watch;

pub struct WebhookWatch {
    webhooks: Arc<Webhooks>,
    endpoint: Arc<Endpoint>,
    registrations: watch::Receiver<Registration>,
}

impl WebhookWatch {
    /// Gives none if this host serves no webhooks.
    pub fn of(environment: &Environment, plugin: &str) -> Option<Self> {
        let endpoint = environment.endpoint(plugin)?;
        Some(Self {
            webhooks: environment.webhooks.clone()?,
            registrations: endpoint.registration.subscribe(),
            endpoint,
        })
    }

    /// Resolves when the registration has changed.
    pub async fn changed(watch: &mut Option<Self>) {
        match watch {
            Some(watch) => watch.registrations.changed().await.unwrap_or_default(),
            None => std::future::pending().await,
        }
    }

    pub fn status(&self) -> Option<WebhookStatus> {
        let registration = self.registrations.borrow();
        (!registration.is_empty()).then(|| registration.status.clone())
    }

    /// What keeps the webhooks from being as the newest revision that runs has them, if anything.
    pub fn phase(&self, lead: Option<&Arc<Active>>) -> Option<Phase> {
        let registration = self.registrations.borrow();
        let lead = lead.filter(|lead| lead.revision.description.has_webhooks());
        let is_missing = lead.is_some_and(|lead| !registration.covers(lead.revision_id()));
        match registration.obstacle.clone() {
            Some(waiting @ Obstacle::Waiting(_)) => {
                is_missing.then(|| Phase::Registering(waiting.to_string()))
            }
            Some(obstacle) => Some(Phase::Troubled(Error::Webhooks(obstacle).problem())),
            None => {
                is_missing.then(|| Phase::Registering("the webhooks are being registered".into()))
            }
        }
    }

    /// Gathers what the replicas have seen of the candidate, and tells the machine of any verdict.
    pub fn weigh(&self, arbiter: &Arbiter) -> WebhookEvidence {
        let mut evidence = WebhookEvidence::default();
        let [candidate, _] = arbiter.contenders();
        let candidate = candidate.filter(|active| active.revision.description.has_webhooks());
        let Some((candidate, trial)) = candidate.zip(arbiter.read(Machine::trial_id)) else {
            return evidence;
        };
        let revision = candidate.revision_id();
        evidence.is_untried = candidate.reconcilers.is_empty();
        for findings in self.webhooks.findings(&self.endpoint, &trial) {
            let findings = match findings {
                Ok(findings) => findings,
                Err(host) => {
                    evidence.pending = Some(format!("the replica {host} to load its webhooks"));
                    continue;
                }
            };
            if findings.is_experimenting {
                evidence.pending =
                    Some("its webhooks to be compared with the last good revision's".into());
            }
            if let Some(cause) = findings.verdict {
                arbiter.feed(Input::Observed(Observation::LostInHook { revision, cause }));
            }
            evidence.is_untried &= !findings.has_succeeded;
            evidence.failure = evidence.failure.or(findings.failure);
        }
        if self.phase(Some(&candidate)).is_some() {
            evidence.pending = Some("its webhooks to be registered".into());
        }
        evidence
    }
}
