//! What must outlast a restart of the host.
//!
//! It has a ConfigMap of its own. An annotation would need the right to patch a Deployment or a
//! Klusterlet, and with it the choice of the agent's image.

use crate::config::Config;
use crate::klusterlet::Klusterlet;
use oarlock_sdk::objects::ConfigMap;
use oarlock_sdk::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const KEY: &str = "state";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Of the bootstrap kubeconfig with which the agent last started, as far as is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bootstrap_digest: Option<String>,
    /// Of the hub that the last re-bootstrap was for, until the agent has written a hub Secret that
    /// matches it. It covers only the compared fields, so a new token does not change it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaited_digest: Option<String>,
    /// The counts to restore, by Deployment.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replicas: BTreeMap<String, u32>,
}

/// The name of a Klusterlet's ConfigMap.
pub fn name(klusterlet: &str) -> String {
    format!("{klusterlet}-rebootstrap")
}

impl Record {
    /// Empty if there is no ConfigMap yet.
    pub fn read(klusterlet: &Klusterlet, cx: &Context<Config>) -> Result<Self> {
        let namespace = klusterlet.agent_namespace();
        let name = name(klusterlet.name());
        let Some(stored) = cx.api::<ConfigMap>(namespace).get(&name).found()? else {
            return Ok(Self::default());
        };
        let text = stored.data.get(KEY).map_or("", String::as_str);
        serde_json::from_str(text).context(format_args!(
            "mend the key {KEY} of ConfigMap {namespace}/{name}, or delete the ConfigMap"
        ))
    }

    pub fn write(&self, klusterlet: &Klusterlet, cx: &Context<Config>) -> Result<()> {
        let metadata = cx.owned_metadata(name(klusterlet.name()));
        let stored = ConfigMap {
            metadata,
            data: [(KEY.into(), serde_json::to_string(self)?)].into(),
            ..Default::default()
        };
        cx.api::<ConfigMap>(klusterlet.agent_namespace())
            .force()
            .apply(&stored)
            .map(drop)
    }
}
