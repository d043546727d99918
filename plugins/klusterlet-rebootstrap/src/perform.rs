//! Carries out one step.

use crate::agent::Deployment;
use crate::config::{Config, RESYNC};
use crate::credentials::HUB_SECRET;
use crate::decide::Step;
use crate::klusterlet::{Klusterlet, STARTED};
use oarlock_sdk::DeleteOptions;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use std::time::Duration;

const EVENT_REASON: &str = "KlusterletRebootstrap";
/// The pause between a write and the next step.
pub const SOON: Duration = Duration::from_millis(100);

/// Makes at most one write, and says when to reconcile next.
pub fn perform(step: Step, klusterlet: &Klusterlet, cx: &Context<Config>) -> Result<Action> {
    let namespace = klusterlet.agent_namespace();
    let transition = |status, reason, message: &str| {
        let patch = klusterlet.transition(status, reason, message, cx.now());
        cx.cluster_api::<Klusterlet>()
            .status()
            .patch(klusterlet.name(), &patch)?;
        cx.event(EVENT_REASON, message);
        Ok(())
    };
    let written = match step {
        Step::Rest => return Ok(Action::await_change()),
        Step::Wait { seconds } => {
            return Ok(Action::requeue(Duration::from_secs(seconds).min(RESYNC)));
        }
        Step::LeaveAlone { cause } => {
            cx.event(
                "LeftAlone",
                format!("The agent's credentials are left alone: {cause}"),
            );
            return Ok(Action::await_change());
        }
        Step::Warn { reason, message } => {
            cx.warning(reason, message);
            return Ok(Action::await_change());
        }
        Step::Start { cause } => {
            transition(true, "RebootstrapStarted", &format!("{STARTED}: {cause}"))
        }
        Step::Cancel { cause } => transition(
            false,
            "RebootstrapCancelled",
            &format!("Re-bootstrap cancelled: {cause}"),
        ),
        Step::Complete => transition(
            false,
            "RebootstrapCompleted",
            "Re-bootstrap completed: the agent may register",
        ),
        Step::Save(record) => record.write(klusterlet, cx),
        Step::Scale {
            deployment,
            replicas,
        } => cx.api::<Deployment>(namespace).scale(&deployment, replicas),
        Step::DeleteHubSecret { uid } => {
            delete_hub_secret(namespace, uid, cx)?;
            Ok(())
        }
    };
    match written {
        // Other controllers write the Klusterlet's status too, so a conflict only means: look
        // again.
        Err(error) if !error.is(reason::CONFLICT) => Err(error),
        _ => Ok(Action::requeue(SOON)),
    }
}

/// The UID keeps a Secret that the agent has written since from being deleted.
fn delete_hub_secret(namespace: &str, uid: String, cx: &Context<Config>) -> Result<()> {
    let only_this = DeleteOptions {
        uid: Some(uid),
        ..DeleteOptions::default()
    };
    let deleted = cx
        .api::<Secret>(namespace)
        .delete_with(HUB_SECRET, &only_this)
        .found()?;
    if deleted.is_some() {
        cx.event(
            EVENT_REASON,
            format!("Deleted Secret {namespace}/{HUB_SECRET}"),
        );
    }
    Ok(())
}
