//! Keeps a Plugin's webhook configurations and its CRDs' conversion settings in step with its
//! lineup. Only the leader has one.

mod applied;
mod configuration;
mod conversions;
mod crd;
mod hooks;
mod leftovers;

use super::Webhooks;
use super::endpoint::Endpoint;
use super::lineup::Lineup;
use super::registration::{Leftover, Obstacle, Registration};
use super::responder::Responder;
use applied::Applied;
use crd::Crd;
use oarlock_contract::grants::Grants;
use oarlock_contract::webhook::HookResource;
use oarlock_policy::webhook::allows_any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

const LOOK_PERIOD: Duration = Duration::from_secs(5);
/// After a write, so that the API server takes it up, and a fight with another writer stays slow.
const PAUSE: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Registrar {
    webhooks: Arc<Webhooks>,
    endpoint: Arc<Endpoint>,
    /// Unset for a Plugin from a file.
    uid: Option<String>,
    warn: Box<dyn Fn(Leftover) + Send + Sync>,
    state: Registration,
    /// By whether they are the mutating one.
    configurations: BTreeMap<bool, Applied>,
    crds: BTreeMap<String, Crd>,
    /// Those that the API server is known to have.
    served_kinds: Vec<HookResource>,
    /// Unset until it has been found out.
    while_installed: Option<Option<String>>,
    has_written: bool,
}

/// What one round goes by.
struct Round<'a> {
    lineup: &'a Lineup,
    grants: &'a Grants,
    bundle: &'a str,
}

impl Registrar {
    /// It goes on from what the endpoint's registration says.
    pub fn new(
        webhooks: Arc<Webhooks>,
        endpoint: Arc<Endpoint>,
        uid: Option<String>,
        warn: impl Fn(Leftover) + Send + Sync + 'static,
    ) -> Self {
        let state = endpoint.registration.borrow().clone();
        Self {
            webhooks,
            endpoint,
            uid,
            warn: Box::new(warn),
            state,
            configurations: BTreeMap::new(),
            crds: BTreeMap::new(),
            served_kinds: Vec::new(),
            while_installed: None,
            has_written: false,
        }
    }

    /// Never returns. It is cancel safe.
    pub async fn run(&mut self) {
        let mut news = self.webhooks.news.subscribe();
        loop {
            self.state.obstacle = self.align().await.err();
            let has_changed = self.endpoint.registration.send_if_modified(|published| {
                std::mem::replace(published, self.state.clone()) != self.state
            });
            if has_changed {
                self.webhooks.news.announce();
            }
            let failure = self
                .state
                .obstacle
                .as_ref()
                .and_then(Obstacle::cluster_error);
            let has_written = std::mem::take(&mut self.has_written);
            if failure.is_some() {
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
            if has_written {
                tokio::time::sleep(PAUSE).await;
                continue;
            }
            let _or_is_due = tokio::time::timeout(LOOK_PERIOD, news.changed()).await;
        }
    }

    /// For a Plugin that was deleted. What this fails to delete, the garbage collector does.
    pub async fn withdraw(&mut self) {
        let grants = self.endpoint.plugin.grants.read().clone();
        let removed = self.remove_hooks(&grants.spec).await;
        let released = self.release_all_but(&BTreeSet::new()).await;
        if let Err(error) = removed.and(released) {
            tracing::warn!(%error, "cannot unregister the webhooks");
        }
    }

    async fn align(&mut self) -> Result<(), Obstacle> {
        let lineup = &*self.endpoint.lineup();
        let grants = self.endpoint.plugin.grants.read().clone();
        let grants = &grants.spec;
        // These are an administrator's way out, and so depend on nothing else.
        if !may_admit(lineup, grants) {
            self.remove_hooks(grants).await?;
        }
        if lineup.terms.is_some() && !allows_any(grants) {
            self.release_all_but(&BTreeSet::new()).await?;
            self.state = Registration::default();
            return Ok(());
        }
        if !lineup.has_plan || lineup.is_loading {
            return Ok(());
        }
        let unloaded = lineup.problem.clone().map(Obstacle::Load);
        // With no good revision, what is registered may be that of the one that is missing.
        if unloaded.is_none() || lineup.good.is_some() {
            let bundle = &self.bundle()?;
            self.align_loaded(&Round {
                lineup,
                grants,
                bundle,
            })
            .await?;
        }
        let laggard = lineup
            .responders()
            .find_map(|each| self.laggard(lineup, each));
        let waiting = laggard.map(|host| {
            Obstacle::Waiting(format!(
                "the replica {host} to load the revision; if that lasts, see its log"
            ))
        });
        unloaded.or(waiting).map_or(Ok(()), Err)
    }

    /// Each part is tried whatever becomes of the others.
    async fn align_loaded(&mut self, round: &Round<'_>) -> Result<(), Obstacle> {
        let lineup = round.lineup;
        let is_servable = |each: &&Arc<Responder>| self.laggard(lineup, each).is_none();
        let servable = Vec::from_iter(lineup.responders().filter(is_servable));
        let mut running = Vec::from_iter(lineup.running().filter(is_servable));
        if servable.is_empty() {
            return Ok(());
        }
        let claims = self.align_conversions(round, &servable).await;
        if may_admit(lineup, round.grants) && !running.is_empty() {
            self.align_hooks(round, &running).await?;
        }
        let failed_claims = claims?;
        // A CRD that is missing or someone else's has no CA of ours that could be out of date.
        if failed_claims
            .values()
            .all(|obstacle| obstacle.cluster_error().is_none())
        {
            self.state.bundle = Some(round.bundle.to_owned());
        }
        let known_kinds = self.check_kinds(&running).await;
        running.retain(|each| self.state.converters.contains(each.revision_id()));
        // An earlier revision's hooks may end once these count as serving.
        if !self.has_written {
            self.note_serving(&running);
        }
        failed_claims.into_values().next().map_or(Ok(()), Err)?;
        Ok(known_kinds?)
    }

    fn bundle(&self) -> Result<String, Obstacle> {
        let Webhooks {
            roster,
            certificates,
            settings,
            ..
        } = &*self.webhooks;
        if !roster.is_current() {
            let waiting = || Obstacle::Waiting("the other replicas' reports".into());
            return Err(roster.failure().map_or_else(waiting, Obstacle::Roster));
        }
        certificates.bundle(&roster.peers()).ok_or_else(|| {
            match settings.certificates.secret().zip(certificates.failure()) {
                Some((secret, error)) => Obstacle::Certificate(secret.clone(), error),
                None => Obstacle::Waiting("a certificate".into()),
            }
        })
    }

    /// A replica that keeps a revision from being registered. What has been registered stays so, or
    /// a new replica's trouble would let writes past a hook.
    fn laggard(&self, lineup: &Lineup, responder: &Arc<Responder>) -> Option<String> {
        let revision = responder.revision_id().to_owned();
        let mut established = lineup.good.iter().chain(&lineup.converters);
        if established.any(|other| Arc::ptr_eq(other, responder))
            || self.state.covers(&revision)
            || self.state.converters.contains(&revision)
        {
            return None;
        }
        let peers = self.webhooks.roster.ready_peers();
        let lacking = peers.iter().find(|peer| {
            let service = peer.plugins.get(&self.endpoint.plugin.name);
            let has_it = service.is_some_and(|service| service.revisions.contains(&revision));
            !has_it || peer.authority.is_none()
        });
        lacking.map(|peer| peer.host.clone())
    }

    fn note_serving(&mut self, running: &[&Arc<Responder>]) {
        let revisions = running.iter().map(|each| each.revision_id().to_owned());
        self.state.status.revisions = revisions.collect();
        let roster = &self.webhooks.roster;
        let mut hosts = BTreeSet::from([roster.own_name()]);
        hosts.extend(roster.ready_peers().iter().map(|peer| peer.host.clone()));
        self.state.status.replicas = hosts.into_iter().collect();
    }
}

/// It is true also while no valid grants have been seen, so that what is registered stays.
fn may_admit(lineup: &Lineup, grants: &Grants) -> bool {
    !lineup.is_suspended && (lineup.terms.is_none() || !grants.admission.is_empty())
}
