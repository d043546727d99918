//! Writes an EtcdadmConfig's status.

use crate::config::Config;
use crate::problem::Problem;
use crate::spec::EtcdadmConfig;
use crate::status::Condition;
use oarlock_sdk::Timestamp;
use oarlock_sdk::prelude::*;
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

fn conditions(old: &[Condition], problem: Option<&Problem>, now: Timestamp) -> Vec<Condition> {
    let status = if problem.is_some() { "False" } else { "True" };
    let mut conditions = Vec::new();
    for kind in OWN_CONDITIONS {
        let unchanged = old
            .iter()
            .find(|old| old.kind == kind && old.status == status);
        let since = unchanged.and_then(|old| old.last_transition_time.clone());
        conditions.push(Condition {
            kind: kind.into(),
            status: status.into(),
            last_transition_time: Some(since.unwrap_or_else(|| format!("{now:.0}"))),
            severity: problem.map(|problem| problem.severity().into()),
            reason: problem.map(Problem::reason),
            message: problem.map(Problem::message),
        });
    }
    for condition in old {
        if !OWN_CONDITIONS.contains(&condition.kind.as_str()) {
            conditions.push(condition.clone());
        }
    }
    conditions
}
