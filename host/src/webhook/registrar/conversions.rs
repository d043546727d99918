//! The registrar's work on CRDs.

use super::crd::{Crd, Release};
use super::{Registrar, Round};
use crate::cluster::Error;
use crate::webhook::registration::{Leftover, Obstacle};
use crate::webhook::responder::Responder;
use oarlock_contract::webhook::Conversion;
use oarlock_policy::webhook::may_convert;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

impl Round<'_> {
    /// The CRDs that these revisions convert, and may.
    fn crds_of<'r>(
        &self,
        responders: impl IntoIterator<Item = &'r Arc<Responder>>,
    ) -> BTreeSet<String> {
        let conversions = responders
            .into_iter()
            .flat_map(|each| &each.description().conversions);
        let crds = conversions.map(Conversion::crd);
        crds.filter(|crd| may_convert(self.grants, crd)).collect()
    }
}

impl Registrar {
    /// Gives the CRDs that could not be claimed, each with the cause.
    pub(super) async fn align_conversions(
        &mut self,
        round: &Round<'_>,
        servable: &[&Arc<Responder>],
    ) -> Result<BTreeMap<String, Obstacle>, Error> {
        let lineup = round.lineup;
        let mut failures = BTreeMap::new();
        for name in round.crds_of(servable.iter().copied()) {
            if let Err(obstacle) = self.claim(&name, round.bundle).await {
                failures.insert(name, obstacle);
            }
        }
        self.state.converters.clear();
        for responder in servable {
            if round
                .crds_of([*responder])
                .iter()
                .all(|crd| !failures.contains_key(crd))
            {
                self.state
                    .converters
                    .insert(responder.revision_id().to_owned());
            }
        }
        // A CRD may well be deleted after the revision that brought it was taken back.
        let needed = round.crds_of(lineup.running().chain(&lineup.upcoming));
        failures.retain(|name, obstacle| {
            needed.contains(name) || !matches!(obstacle, Obstacle::MissingCrd(_))
        });
        if lineup.has_all_conversions() {
            let wanted = round.crds_of(lineup.responders());
            self.release_all_but(&wanted).await?;
        }
        Ok(failures)
    }

    async fn claim(&mut self, name: &str, bundle: &str) -> Result<(), Obstacle> {
        let follow = || Crd::follow(&self.webhooks, name);
        let crd = self.crds.entry(name.to_owned()).or_insert_with(follow);
        self.has_written |= crd
            .claim(&self.webhooks, &self.endpoint.plugin.name, bundle)
            .await?;
        let converting = &mut self.state.status.converting;
        if converting.iter().all(|other| other != name) {
            converting.push(name.to_owned());
        }
        Ok(())
    }

    pub(super) async fn release_all_but(&mut self, wanted: &BTreeSet<String>) -> Result<(), Error> {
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
                Ok(Release::Remains(warning)) => (self.warn)(Leftover::Conversion(warning)),
                // The role may have gone together with the grant.
                Err(error @ Error::Forbidden(_)) => (self.warn)(Leftover::Conversion(format!(
                    "the CRD {name} still asks this Plugin to convert its objects: {error}"
                ))),
                Err(error) => return Err(error),
            }
            self.state.status.converting.retain(|other| *other != name);
        }
        self.crds.retain(|name, _| wanted.contains(name));
        Ok(())
    }
}
