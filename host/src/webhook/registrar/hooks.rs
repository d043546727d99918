//! The registrar's work on webhook configurations.

use super::applied::Applied;
use super::configuration::{Blueprint, resource};
use super::leftovers::while_installed;
use super::{Registrar, Round};
use crate::cluster::Error;
use crate::webhook::registration::Leftover;
use crate::webhook::responder::Responder;
use oarlock_api::webhook_configuration;
use oarlock_contract::grants::Grants;
use serde_json::Value;
use std::sync::Arc;

impl Registrar {
    pub(super) async fn align_hooks(
        &mut self,
        round: &Round<'_>,
        running: &[&Arc<Responder>],
    ) -> Result<(), Error> {
        let Some(terms) = &round.lineup.terms else {
            return Ok(());
        };
        if self.while_installed.is_none() {
            self.while_installed = Some(while_installed(&self.webhooks).await?);
        }
        let settings = &self.webhooks.settings;
        let own_namespace = settings.namespace.as_deref();
        let blueprint = Blueprint {
            plugin: &self.endpoint.plugin.name,
            uid: self.uid.as_deref(),
            grants: round.grants,
            terms,
            own_namespace,
            address: &settings.address,
            password: &self.endpoint.password,
            bundle: round.bundle,
            while_installed: self.while_installed.as_ref().and_then(Option::as_deref),
        };
        let hooks = Vec::from_iter(running.iter().flat_map(|responder| responder.hooks()));
        let home = self.endpoint.plugin.id().namespace;
        let is_shown = |name: &&str| !hooks.is_empty() && home.is_none_or(|home| home == *name);
        let exempt = terms.exempt(own_namespace).into_iter().filter(is_shown);
        self.state.status.exempt_namespaces = exempt.map(str::to_owned).collect();

        // Defaults come first, since a validating hook may count on them.
        let wanted =
            [true, false].map(|mutating| (mutating, blueprint.configuration(mutating, &hooks)));
        let mut result = Ok(());
        for (mutating, configuration) in wanted {
            let written = match configuration {
                Some((configuration, names)) => self.apply(mutating, configuration, names).await,
                None => self.remove(mutating, round.grants).await,
            };
            result = result.and(written);
        }
        result
    }

    /// The API server accepts a hook on a kind that it lacks, so a misspelt one would guard nothing.
    pub(super) async fn check_kinds(&mut self, running: &[&Arc<Responder>]) -> Result<(), Error> {
        let newest = running.last().map(|responder| responder.description());
        let hooks = newest
            .into_iter()
            .flat_map(|description| &description.admission);
        let kinds = Vec::from_iter(hooks.flat_map(|hook| &hook.resources));
        self.served_kinds.retain(|known| kinds.contains(&known));
        let discovery = &self.webhooks.cluster.discovery;
        for kind in kinds {
            if self.served_kinds.contains(kind) {
                continue;
            }
            discovery.resolve_hooked(kind).await?;
            self.served_kinds.push(kind.clone());
        }
        Ok(())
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

    pub(super) async fn remove_hooks(&mut self, grants: &Grants) -> Result<(), Error> {
        let validating = self.remove(false, grants).await;
        let mutating = self.remove(true, grants).await;
        self.state.status.exempt_namespaces.clear();
        validating.and(mutating)
    }

    /// One may be there that status does not name, as far as the grants allow any.
    async fn remove(&mut self, mutating: bool, grants: &Grants) -> Result<(), Error> {
        let is_named = !self.names(mutating).is_empty();
        let mut rules = grants.admission.iter();
        let is_granted = rules.any(|rule| rule.mutating || !mutating);
        if !is_named && !is_granted {
            self.configurations.remove(&mutating);
            return Ok(());
        }
        match self.applied(mutating).remove(is_named).await {
            Ok(has_written) => self.has_written |= has_written,
            // The role has gone together with the grant, and will not come back.
            Err(Error::Forbidden(_)) if !is_granted => (self.warn)(Leftover::Hooks(format!(
                "the host may no longer delete hooks that it has no use for, and they block writes \
                 whenever it is down: kubectl delete {} {}",
                resource(mutating).plural,
                webhook_configuration(&self.endpoint.plugin.name)
            ))),
            Err(error) => return Err(error),
        }
        self.names(mutating).clear();
        Ok(())
    }
}
