//! An EtcdadmConfig's status.

use crate::config::Config;
use crate::setback::Setback;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::Timestamp;
use oarlock_sdk::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

const OURS: [&str; 2] = ["Ready", "DataSecretAvailable"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub ready: bool,
    data_secret_name: String,
    initialization: Initialization,
    conditions: Vec<Condition>,
}

/// Where Cluster API's v1beta2 contract has `ready`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Initialization {
    data_secret_created: bool,
}

impl Status {
    /// Whether Cluster API may have been told of data, under either contract.
    pub fn has_data(&self) -> bool {
        self.ready || self.initialization.data_secret_created || !self.data_secret_name.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_transition_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

/// Says that the data is ready, or what holds it up.
pub fn report(
    config: &EtcdadmConfig,
    setback: Option<&Setback>,
    cx: &Context<Config>,
) -> Result<()> {
    let conditions = conditions(&config.status.conditions, setback, cx.now());
    let status = match setback {
        Some(_) if conditions == config.status.conditions => return Ok(()),
        Some(_) => json!({"conditions": conditions}),
        // `initialization` is for Cluster API's v1beta2 contract. A CRD without it prunes it.
        None => json!({
            "conditions": conditions,
            "ready": true,
            "dataSecretName": config.name(),
            "initialization": {"dataSecretCreated": true},
        }),
    };
    let patch = Patch::Merge(json!({"metadata": {"uid": config.uid()}, "status": status}));
    let api = cx.api::<EtcdadmConfig>(config.namespace()).status();
    api.patch(config.name(), &patch)
        .found()
        .context("cannot write the status")?;
    if let Some(setback) = setback {
        oarlock_sdk::info!(
            "no bootstrap data yet: {}: {}",
            setback.reason(),
            setback.message()
        );
    }
    Ok(())
}

fn conditions(old: &[Condition], setback: Option<&Setback>, now: Timestamp) -> Vec<Condition> {
    let status = if setback.is_some() { "False" } else { "True" };
    let ours = OURS.map(|kind| {
        let unchanged = old
            .iter()
            .find(|old| old.kind == kind && old.status == status);
        let since = unchanged.and_then(|old| old.last_transition_time.clone());
        Condition {
            kind: kind.into(),
            status: status.into(),
            last_transition_time: Some(since.unwrap_or_else(|| format!("{now:.0}"))),
            severity: setback.map(|setback| setback.severity().into()),
            reason: setback.map(Setback::reason),
            message: setback.map(Setback::message),
        }
    });
    ours.into_iter()
        .chain(
            old.iter()
                .filter(|old| !OURS.contains(&&*old.kind))
                .cloned(),
        )
        .collect()
}
