//! Keeps a Plugin's webhook configurations and its CRDs' conversion settings in step with its
//! lineup. Only the leader has one.

use super::Webhooks;
use super::applied::Applied;
use super::configuration::Blueprint;
use super::crd::{Crd, Release};
use super::endpoint::Endpoint;
use super::leftovers::while_installed;
use super::lineup::Lineup;
use super::registration::{Obstacle, Registration};
use super::responder::Responder;
use crate::cluster::Error;
use oarlock_contract::grants::Grants;
use oarlock_policy::webhook::{allows_any, may_convert};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

const LOOK_PERIOD: Duration = Duration::from_secs(5);
/// After a write or a failure, so that a fight with another writer stays slow.
const PAUSE: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Registrar {
    webhooks: Arc<Webhooks>,
    endpoint: Arc<Endpoint>,
    /// Unset for a Plugin from a file.
    uid: Option<String>,
    /// Hears of each CRD whose objects are left with no converter.
    warn: Box<dyn Fn(String) + Send + Sync>,
    state: Registration,
    /// By whether they are the mutating one.
    configurations: BTreeMap<bool, Applied>,
    crds: BTreeMap<String, Crd>,
    /// Unset until it has been found out.
    while_installed: Option<Option<String>>,
    has_written: bool,
}

impl Registrar {
    /// It goes on from what the endpoint's registration says.
    pub fn new(
        webhooks: Arc<Webhooks>,
        endpoint: Arc<Endpoint>,
        uid: Option<String>,
        warn: impl Fn(String) + Send + Sync + 'static,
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
            if self
                .state
                .obstacle
                .as_ref()
                .is_some_and(|obstacle| obstacle.cluster_error().is_some())
            {
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
            if std::mem::take(&mut self.has_written) {
                tokio::time::sleep(PAUSE).await;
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
        let lineup = self.endpoint.lineup();
        let grants = self.endpoint.plugin.grants.read().clone();
        let grants = &grants.spec;
        // These are an administrator's way out, and so depend on nothing else.
        let has_no_hooks =
            lineup.is_suspended || (lineup.terms.is_some() && grants.admission.is_empty());
        if has_no_hooks {
            self.remove_hooks(grants).await?;
        }
        if lineup.terms.is_some() && !allows_any(grants) {
            self.release_all_but(&BTreeSet::new()).await?;
            self.state = Registration::default();
            return Ok(());
        }
        if lineup.has_plan && !lineup.is_loading {
            self.align_loaded(&lineup, grants, has_no_hooks).await?;
        }
        Ok(())
    }

    /// Each part is tried whatever becomes of the others.
    async fn align_loaded(
        &mut self,
        lineup: &Lineup,
        grants: &Grants,
        has_no_hooks: bool,
    ) -> Result<(), Obstacle> {
        let unloaded = lineup.problem.clone().map(Obstacle::Load);
        // What is registered may be that of the revision that is missing.
        if let (Some(obstacle), None) = (&unloaded, &lineup.good) {
            return Err(obstacle.clone());
        }
        let bundle = self.bundle()?;
        let (servable, laggard) = self.servable(lineup);
        let revisions = servable.iter().map(|each| each.revision_id().to_owned());
        let running = Vec::from_iter(
            servable
                .iter()
                .copied()
                .filter(|each| !lineup.only_converts(each)),
        );

        let converting = self
            .align_conversions(lineup, &servable, grants, &bundle)
            .await;
        if converting.is_ok() {
            self.state.converters = revisions.collect();
        }
        let mut admitting = Ok(());
        if !has_no_hooks && !running.is_empty() {
            admitting = self.align_hooks(lineup, &running, grants, &bundle).await;
        }
        // A CRD that is missing or someone else's has no CA of ours that could be out of date.
        let has_stale_crd = matches!(converting, Err(Obstacle::Cluster(_)));
        if admitting.is_ok() && !has_stale_crd && !servable.is_empty() {
            self.state.bundle = Some(bundle);
        }
        converting?;
        admitting?;
        self.note_serving(&running);
        let waiting = laggard.map(|host| {
            Obstacle::Waiting(format!(
                "the replica {host} to load the revision; if that lasts, see its log"
            ))
        });
        unloaded.or(waiting).map_or(Ok(()), Err)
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

    /// The revisions that may be registered, and a replica that holds another back. What has been
    /// registered stays so, or a new replica's trouble would let writes past a hook.
    fn servable<'a>(&self, lineup: &'a Lineup) -> (Vec<&'a Arc<Responder>>, Option<String>) {
        let peers = self.webhooks.roster.ready_peers();
        let mut servable = Vec::from_iter(&lineup.good);
        let mut laggard = None;
        for responder in lineup.candidate().into_iter().chain(&lineup.converter) {
            let revision = responder.revision_id().to_owned();
            let lacking = peers.iter().find(|peer| {
                let service = peer.plugins.get(&self.endpoint.plugin.name);
                let has_it = service.is_some_and(|service| service.revisions.contains(&revision));
                !has_it || peer.authority.is_none()
            });
            match lacking {
                Some(peer)
                    if !self.state.covers(&revision)
                        && !self.state.converters.contains(&revision) =>
                {
                    laggard = Some(peer.host.clone())
                }
                _ => servable.push(responder),
            }
        }
        (servable, laggard)
    }

    fn note_serving(&mut self, running: &[&Arc<Responder>]) {
        let revisions = running.iter().map(|each| each.revision_id().to_owned());
        self.state.status.revisions = revisions.collect();
        let roster = &self.webhooks.roster;
        let mut hosts = BTreeSet::from([roster.own_name()]);
        hosts.extend(roster.ready_peers().iter().map(|peer| peer.host.clone()));
        self.state.status.replicas = hosts.into_iter().collect();
    }

    async fn align_conversions(
        &mut self,
        lineup: &Lineup,
        servable: &[&Arc<Responder>],
        grants: &Grants,
        bundle: &str,
    ) -> Result<(), Obstacle> {
        let granted_in = |responder: &Arc<Responder>| {
            let crds = responder
                .description()
                .conversions
                .iter()
                .map(|each| each.crd());
            Vec::from_iter(crds.filter(|crd| may_convert(grants, crd)))
        };
        if lineup.is_complete() {
            self.release_all_but(&lineup.responders().flat_map(granted_in).collect())
                .await?;
        }
        let wanted = BTreeSet::from_iter(servable.iter().copied().flat_map(granted_in));
        let mut result = Ok(());
        for name in wanted {
            let follow = || Crd::follow(&self.webhooks, &name);
            let crd = self.crds.entry(name.clone()).or_insert_with(follow);
            match crd
                .claim(&self.webhooks, &self.endpoint.plugin.name, bundle)
                .await
            {
                Ok(has_written) => {
                    self.has_written |= has_written;
                    let converting = &mut self.state.status.converting;
                    if !converting.contains(&name) {
                        converting.push(name);
                    }
                }
                Err(obstacle) => result = result.and(Err(obstacle)),
            }
        }
        result
    }

    async fn release_all_but(&mut self, wanted: &BTreeSet<String>) -> Result<(), Error> {
        let mut unwanted = self.state.status.converting.clone();
        unwanted.retain(|name| !wanted.contains(name));
        for name in unwanted {
            let follow = || Crd::follow(&self.webhooks, &name);
            let crd = self.crds.entry(name.clone()).or_insert_with(follow);
            match crd
                .release(&self.webhooks, &self.endpoint.plugin.name)
                .await
            {
                Ok(Release::Done) => {}
                Ok(Release::Remains(warning)) => (self.warn)(warning),
                // The role may have gone together with the grant.
                Err(error @ Error::Forbidden(_)) => (self.warn)(format!(
                    "the CRD {name} still asks this Plugin to convert its objects: {error}"
                )),
                Err(error) => return Err(error),
            }
            self.state.status.converting.retain(|other| *other != name);
        }
        self.crds.retain(|name, _| wanted.contains(name));
        Ok(())
    }

    async fn align_hooks(
        &mut self,
        lineup: &Lineup,
        running: &[&Arc<Responder>],
        grants: &Grants,
        bundle: &str,
    ) -> Result<(), Error> {
        let Some(terms) = &lineup.terms else {
            return Ok(());
        };
        if self.while_installed.is_none() {
            self.while_installed = Some(while_installed(&self.webhooks).await?);
        }
        let webhooks = self.webhooks.clone();
        let own_namespace = webhooks.settings.namespace.as_deref();
        let blueprint = Blueprint {
            plugin: &self.endpoint.plugin.name,
            uid: self.uid.as_deref(),
            grants,
            terms,
            own_namespace,
            address: &webhooks.settings.address,
            bundle,
            while_installed: self.while_installed.as_ref().and_then(Option::as_deref),
        };
        let hooks = Vec::from_iter(running.iter().flat_map(|responder| responder.hooks()));
        // Defaults come first, since a validating hook may count on them.
        let wanted =
            [true, false].map(|mutating| (mutating, blueprint.configuration(mutating, &hooks)));
        let mut result = Ok(());
        for (mutating, configuration) in wanted {
            let written = match configuration {
                Some((configuration, names)) => self.apply(mutating, configuration, names).await,
                None => self.remove(mutating, grants).await,
            };
            result = result.and(written);
        }
        let exempt = terms
            .exempt(own_namespace)
            .into_iter()
            .filter(|_| !hooks.is_empty());
        self.state.status.exempt_namespaces = exempt.map(str::to_owned).collect();
        result
    }

    fn names(&mut self, mutating: bool) -> &mut Vec<String> {
        match mutating {
            true => &mut self.state.status.mutating,
            false => &mut self.state.status.validating,
        }
    }

    fn applied(&mut self, mutating: bool) -> &mut Applied {
        let follow = || Applied::follow(&self.webhooks, &self.endpoint.plugin.name, mutating);
        self.configurations.entry(mutating).or_insert_with(follow)
    }

    async fn apply(
        &mut self,
        mutating: bool,
        configuration: Value,
        names: Vec<String>,
    ) -> Result<(), Error> {
        self.has_written |= self.applied(mutating).apply(configuration).await?;
        *self.names(mutating) = names;
        Ok(())
    }

    async fn remove_hooks(&mut self, grants: &Grants) -> Result<(), Error> {
        let validating = self.remove(false, grants).await;
        let mutating = self.remove(true, grants).await;
        self.state.status.exempt_namespaces.clear();
        validating.and(mutating)
    }

    /// One may be there that status does not name, as far as the grants allow any.
    async fn remove(&mut self, mutating: bool, grants: &Grants) -> Result<(), Error> {
        let is_named = !self.names(mutating).is_empty();
        let is_granted = grants
            .admission
            .iter()
            .any(|rule| rule.mutating || !mutating);
        if !is_named && !is_granted {
            self.configurations.remove(&mutating);
            return Ok(());
        }
        self.has_written |= self.applied(mutating).remove(is_named).await?;
        self.names(mutating).clear();
        Ok(())
    }
}
