//! One Plugin's webhooks on this replica: picks the revision that answers a request.

use super::News;
use super::evidence::{Case, Trial};
use super::lineup::Lineup;
use super::meters::Meters;
use super::password::Password;
use super::registration::{Obstacle, Registration};
use super::responder::Responder;
use super::roster::Service;
use crate::controller::InvokeError;
use crate::plugin::PluginState;
use parking_lot::Mutex;
use prometheus::proto::MetricFamily;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::Instant;

/// Of a request that is remembered, in bytes.
const LARGEST_SAMPLE: usize = 64 << 10;
const REGISTRATION_PATIENCE: Duration = Duration::from_secs(20);

/// A request for one webhook.
pub trait Question: Case {
    type Answer: Send;

    /// Whether a revision that lacks the webhook can be said to have no objection.
    const NEEDS_NO_ANSWER: bool;

    fn put_to(
        &self,
        responder: &Responder,
        patience: Duration,
    ) -> impl Future<Output = Result<Self::Answer, InvokeError>> + Send;
}

pub struct Endpoint {
    /// It is apart from that of the controllers, which only the leader has.
    pub plugin: Arc<PluginState>,
    pub(super) password: Password,
    lineup: watch::Sender<Arc<Lineup>>,
    /// Only the leader fills it in.
    pub registration: watch::Sender<Registration>,
    /// The latest request that each webhook has answered, for a candidate to be tried on.
    samples: Mutex<HashMap<String, Arc<dyn Case>>>,
    pub(super) meters: Meters,
    news: News,
}

/// How one question is to be answered.
pub struct Occasion<'a> {
    pub lineup: &'a Lineup,
    /// The webhook's path, for metrics.
    pub path: &'a str,
    /// Whether the steps of a trial give its object to the candidate.
    pub is_candidates: bool,
    pub deadline: Instant,
}

impl Endpoint {
    pub(super) fn new(plugin: Arc<PluginState>, password: Password, news: News) -> Self {
        let lineup = Lineup {
            is_loading: true,
            ..Lineup::default()
        };
        Self {
            meters: Meters::new(&plugin.name),
            plugin,
            password,
            lineup: watch::Sender::new(lineup.into()),
            registration: watch::Sender::default(),
            samples: Mutex::default(),
            news,
        }
    }

    pub fn lineup(&self) -> Arc<Lineup> {
        self.lineup.borrow().clone()
    }

    pub fn set_lineup(&self, lineup: Lineup) {
        self.meters.follow(&self.plugin.name, &lineup);
        if !lineup.is_loading {
            let is_known = |case: &dyn Case| lineup.responders().any(|each| case.is_for(each));
            self.samples.lock().retain(|_, case| is_known(&**case));
        }
        self.lineup.send_replace(lineup.into());
        self.news.announce();
    }

    /// The trial that is under way, if it has this id, or else a new one.
    pub fn trial(
        &self,
        id: String,
        candidate: &Arc<Responder>,
        control: Option<&Arc<Responder>>,
    ) -> Arc<Trial> {
        if let Some(trial) = self.lineup().trial.as_ref().filter(|trial| trial.id == id) {
            return trial.clone();
        }
        let trial = Arc::new(Trial::new(id, candidate.clone(), self.news.clone()));
        if let Some(control) = control {
            let samples = self.samples.lock().values().cloned().collect();
            trial.rehearse(samples, control);
        }
        trial
    }

    /// Waits a while until a revision's conversions are in place, or says why they are not.
    pub async fn converts_with(&self, revision: &str) -> Result<(), Obstacle> {
        let is_decided = |registration: &Registration| {
            let is_stuck = !matches!(registration.obstacle, None | Some(Obstacle::Waiting(_)));
            is_stuck || registration.converters.contains(revision)
        };
        let mut registrations = self.registration.subscribe();
        let decided = registrations.wait_for(is_decided);
        let _or_is_late = tokio::time::timeout(REGISTRATION_PATIENCE, decided)
            .await
            .is_ok();
        let registration = self.registration.borrow();
        match &registration.obstacle {
            _ if registration.converters.contains(revision) => Ok(()),
            Some(obstacle) => Err(obstacle.clone()),
            None => Err(Obstacle::Waiting("this host to load them".into())),
        }
    }

    /// What other replicas hear of it.
    pub(super) fn service(&self) -> Service {
        let lineup = self.lineup();
        let revisions = lineup
            .responders()
            .map(|each| each.revision_id().to_owned());
        let lead = lineup.running().next();
        Service {
            revisions: revisions.collect(),
            can_answer: lead.is_some(),
            is_warm: !lineup.is_suspended && lead.is_some_and(|lead| lead.is_warm()),
            findings: lineup.trial.as_ref().map(|trial| trial.findings()),
        }
    }

    pub fn collect_metrics(&self) -> Vec<MetricFamily> {
        self.meters.collect()
    }

    /// Waits, for half of the time that is left, until a lineup is good enough. Then any will do.
    pub(super) async fn lineup_when(
        &self,
        deadline: Instant,
        will_do: impl Fn(&Lineup) -> bool,
    ) -> Arc<Lineup> {
        let lineup = self.lineup();
        if will_do(&lineup) {
            return lineup;
        }
        let mut lineups = self.lineup.subscribe();
        let waiting = lineups.wait_for(|lineup| will_do(lineup));
        let _or_is_late = tokio::time::timeout(time_until(deadline) / 2, waiting)
            .await
            .is_ok();
        self.lineup()
    }

    /// Gives no answer if the revision whose turn it is lacks the webhook.
    pub(super) async fn answer<Q: Question>(
        &self,
        question: Arc<Q>,
        occasion: Occasion<'_>,
    ) -> Result<Option<Q::Answer>, InvokeError> {
        let lineup = occasion.lineup;
        let good = lineup.good.as_ref();
        // Another replica may have let go of its stand-in, and count on the candidate's hooks.
        let may_lack_it = Q::NEEDS_NO_ANSWER && !lineup.is_stand_in;
        let control = good.filter(|good| may_lack_it || question.is_for(good));
        let trial = lineup.trial.as_ref();
        let trial = trial.filter(|trial| question.is_for(&trial.candidate));
        let time_left = time_until(occasion.deadline);
        let ask = |responder, patience| self.ask(&question, responder, patience, occasion.path);

        match (trial, control) {
            (Some(trial), Some(control))
                if occasion.is_candidates && trial.may_answer(&*question, control) =>
            {
                let error = match ask(&trial.candidate, time_left / 2).await {
                    Ok(answer) => {
                        trial.succeeded(&*question);
                        return Ok(answer);
                    }
                    Err(error) => error,
                };
                self.meters
                    .fallbacks
                    .with_label_values(&[occasion.path])
                    .inc();
                let result = ask(control, time_until(occasion.deadline)).await;
                match &result {
                    Ok(_) => trial.lost(question.clone(), &error, control),
                    Err(_) => trial.both_failed(),
                }
                result
            }
            (_, Some(control)) => ask(control, time_left).await,
            (Some(trial), None) => {
                let result = ask(&trial.candidate, time_left).await;
                match &result {
                    Ok(_) => trial.succeeded(&*question),
                    Err(error) => trial.failed_alone(&*question, error),
                }
                result
            }
            (None, None) => match lineup.reserves().find(|each| question.is_for(each)) {
                Some(reserve) if !Q::NEEDS_NO_ANSWER => ask(reserve, time_left).await,
                _ => Ok(None),
            },
        }
    }

    async fn ask<Q: Question>(
        &self,
        question: &Arc<Q>,
        responder: &Responder,
        patience: Duration,
        path: &str,
    ) -> Result<Option<Q::Answer>, InvokeError> {
        if !question.is_for(responder) {
            return Ok(None);
        }
        let result = question.put_to(responder, patience).await;
        match &result {
            Ok(_) => self.remember(question.clone()),
            Err(error) if error.is_trap() => self.meters.panics.with_label_values(&[path]).inc(),
            Err(_) => {}
        }
        result.map(Some)
    }

    fn remember(&self, case: Arc<dyn Case>) {
        if case.size() <= LARGEST_SAMPLE {
            let webhook = case.webhook().to_owned();
            self.samples.lock().insert(webhook, case);
        }
    }
}

fn time_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
