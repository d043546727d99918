//! Serves and registers the webhooks of one scenario's Plugins, on loopback.

use super::marker;
use super::objects::{Objects, SERVER_PATIENCE};
use crate::plugin::PluginState;
use crate::rollout::Environment;
use crate::webhook::{Address, CertificateSource, Endpoint, Lineup, Obstacle, Registrar};
use crate::webhook::{Registration, Responder, Serving, Settings, Terms, Webhooks};
use anyhow::Result;
use oarlock_api::Plugin;
use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use tokio::net::TcpListener;
use url::Url;

pub struct Server {
    environment: Environment,
    serving: Serving,
    url: Url,
    /// By the names of their Plugins.
    served: BTreeMap<String, Served>,
}

struct Served {
    endpoint: Arc<Endpoint>,
    registrar: Registrar,
}

/// One revision of a Plugin.
pub struct Offer<'a> {
    pub plugin: &'a Plugin,
    pub state: &'a PluginState,
    pub responder: &'a Arc<Responder>,
}

impl Server {
    pub async fn start(environment: &Environment) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url: Url = format!("https://{}", listener.local_addr()?).parse()?;
        let settings = Settings {
            address: Address::Url(url.clone()),
            certificates: CertificateSource::Transient,
            namespace: None,
            roster: None,
            is_temporary: true,
        };
        let cluster = environment.cluster.clone();
        let serving = Webhooks::start(settings, listener, cluster, &environment.platform)?;
        serving.webhooks.note_plugins_read();
        Ok(Self {
            environment: environment.clone(),
            serving,
            url,
            served: BTreeMap::new(),
        })
    }

    pub fn serves(&self, plugin: &str) -> bool {
        self.served.contains_key(plugin)
    }

    /// Registers a revision's conversions, and leaves the Plugin's admission hooks as they are.
    pub async fn convert_with(&mut self, offer: &Offer<'_>) -> Result<()> {
        let served = self.served_for(offer);
        let lineup = Lineup {
            good: served.endpoint.lineup().good.clone(),
            upcoming: Some(offer.responder.clone()),
            ..offer.empty_lineup()
        };
        Ok(served.register(lineup).await?)
    }

    /// Returns once the API server asks this revision, and no hook that it lacks.
    pub async fn answer_with(&mut self, offer: &Offer<'_>, admin: &Objects<'_>) -> Result<()> {
        let lineup = Lineup {
            good: Some(offer.responder.clone()),
            ..offer.empty_lineup()
        };
        self.served_for(offer).register(lineup).await?;
        marker::wait_until_heeded(admin, &self.url).await
    }

    /// Returns once the API server asks no admission hook.
    pub async fn stop(mut self, admin: &Objects<'_>) -> Result<()> {
        for served in self.served.values_mut() {
            served.registrar.withdraw().await;
        }
        marker::wait_until_heeded(admin, &self.url).await
    }

    /// It has the offer's grants from now on.
    fn served_for(&mut self, offer: &Offer) -> &mut Served {
        let name = &offer.state.name;
        let add = || {
            let webhooks = self.serving.webhooks.clone();
            let endpoint = webhooks.add(self.environment.new_plugin(name), None);
            // A CRD that was converted costs the next scenario a new control plane either way.
            let registrar = Registrar::new(webhooks, endpoint.clone(), None, drop);
            Served {
                endpoint,
                registrar,
            }
        };
        let served = self.served.entry(name.clone()).or_insert_with(add);
        *served.endpoint.plugin.grants.write() = offer.state.grants.read().clone();
        served
    }
}

impl Offer<'_> {
    fn empty_lineup(&self) -> Lineup {
        Lineup {
            terms: Some(Terms::of(&self.plugin.spec.controls())),
            has_plan: true,
            ..Lineup::default()
        }
    }
}

impl Served {
    /// The registrar runs only meanwhile, so that it writes nothing in the middle of a step.
    async fn register(&mut self, lineup: Lineup) -> Result<(), Obstacle> {
        self.endpoint.set_lineup(lineup);
        let registration = &self.endpoint.registration;
        // Otherwise what was found for the earlier lineup would pass for this one.
        let pending = Obstacle::Waiting("the API server".into());
        registration.send_modify(|registration| registration.obstacle = Some(pending));

        let is_decided = |now: &Registration| !matches!(now.obstacle, Some(Obstacle::Waiting(_)));
        let mut registrations = registration.subscribe();
        let decided = tokio::time::timeout(SERVER_PATIENCE, registrations.wait_for(is_decided));
        tokio::select! {
            () = self.registrar.run() => {}
            _or_is_late = decided => {}
        }
        let obstacle = registration.borrow().obstacle.clone();
        obstacle.map_or(Ok(()), Err)
    }
}
