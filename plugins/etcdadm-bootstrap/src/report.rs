//! Writes an EtcdadmConfig's status.

use crate::config::Config;
use crate::problem::Problem;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Condition, Conditions, Timestamp};
use serde_json::json;

const OWN_CONDITIONS: [&str; 2] = ["Ready", "DataSecretAvailable"];

/// Says that the data is ready, or what holds it up.
pub fn write_status(
    config: &EtcdadmConfig,
    problem: Option<&Problem>,
    cx: &Context<Config>,
) -> Result<()> {
    let conditions = conditions(&config.status.conditions, problem, cx.now());
    let status = match problem {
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
    if let Some(problem) = problem {
        oarlock_sdk::info!(
            "no bootstrap data yet: {}: {}",
            problem.reason(),
            problem.message()
        );
    }
    Ok(())
}

/// Ours come first, as Cluster API wants `Ready`.
fn conditions(old: &Conditions, problem: Option<&Problem>, now: Timestamp) -> Conditions {
    let mut conditions = Vec::new();
    for kind in OWN_CONDITIONS {
        let condition = match problem {
            None => Condition::bare(kind, true),
            Some(problem) => Condition::new(kind, false, &problem.reason(), problem.message())
                .with("severity", problem.severity()),
        };
        conditions.push(condition.following(old, now));
    }
    for condition in old.iter() {
        if !OWN_CONDITIONS.contains(&condition.kind()) {
            conditions.push(condition.clone());
        }
    }
    conditions.into()
}
