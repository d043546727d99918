//! How a Plugin's webhooks stand with the API server.

use super::authority;
use crate::cluster;
use oarlock_api::{PluginStatus, WebhookStatus};
use oarlock_contract::reconcile::Key;
use std::collections::BTreeSet;

#[derive(Clone, Default, PartialEq)]
pub struct Registration {
    pub status: WebhookStatus,
    /// The revisions whose conversions this host itself has seen in place.
    pub(super) converters: BTreeSet<String>,
    /// The CAs that they have, once this host has seen to that.
    pub(super) bundle: Option<String>,
    /// Why it is not as it should be.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "the plugin has webhooks, and this host serves none: give it --webhook-url, or install the \
         chart with its webhooks on"
    )]
    Off,
    /// It passes by itself. The text completes "wait for".
    #[error("the webhooks wait for {0}")]
    Waiting(String),
    #[error("this host cannot load the webhooks: {0}")]
    Load(String),
    #[error("the Secret {0} gives no certificate for webhooks: {1}")]
    Certificate(Key, authority::Error),
    #[error("this host cannot report to the other replicas: {0}")]
    Roster(cluster::Error),
    #[error("cannot register the webhooks: {0}")]
    Cluster(#[from] cluster::Error),
    #[error("the CRD {0}, whose objects the plugin converts, does not exist: install it")]
    MissingCrd(String),
    #[error("the Plugin {plugin} converts {crd} already: remove that grant from one of the two")]
    Rival { crd: String, plugin: String },
    #[error(
        "cert-manager would overwrite the CA in the CRD {crd}: remove its annotation {annotation}"
    )]
    Injected { crd: String, annotation: String },
}

/// What a Plugin leaves behind that a person should know of, each with a warning.
pub enum Leftover {
    Conversion(String),
    Hooks(String),
}

impl Obstacle {
    /// What went wrong at the API server, if that is the cause.
    pub fn cluster_error(&self) -> Option<&cluster::Error> {
        match self {
            Self::Cluster(error)
            | Self::Roster(error)
            | Self::Certificate(_, authority::Error::Cluster(error)) => Some(error),
            _ => None,
        }
    }
}

impl Registration {
    /// Goes on from what an earlier leader has registered.
    pub fn resume(status: &PluginStatus) -> Self {
        Self {
            status: status.webhooks.clone().unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Whether all of a revision's webhooks are in place.
    pub fn covers(&self, revision: &str) -> bool {
        self.status.revisions.iter().any(|other| other == revision)
    }

    pub fn is_empty(&self) -> bool {
        let status = &self.status;
        status.mutating.is_empty() && status.validating.is_empty() && status.converting.is_empty()
    }

    /// Whether no request would fail if the server changed to this CA.
    pub(super) fn trusts(&self, authority: &str) -> bool {
        self.is_empty() || (self.bundle.as_ref()).is_some_and(|bundle| bundle.contains(authority))
    }
}
