//! The `telemetry` interface: a plugin's log and its own metrics.

mod bindings;

use super::definition::{Capability, no_dry_run};
use super::error::Error;
use super::invocation::{Effect, Invocation};
use crate::cluster::preview::Preview;
use crate::plugin::Sample;
use crate::record::{Entry, Reply};
use oarlock_contract::grants::Grants;
use oarlock_policy::InvalidRule;
use oarlock_sandbox::Level;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Log {
        level: Level,
        message: String,
    },
    #[serde(skip)]
    Metric(Sample),
}

pub struct Telemetry;

impl Capability for Telemetry {
    const INTERFACE: &'static str = "telemetry";
    const IS_FOR_RENDERERS: bool = true;

    type Call = Call;
    type Request = Call;
    type Permit = ();

    /// It needs no grant.
    fn check_rules(_: &Grants) -> Result<(), InvalidRule> {
        Ok(())
    }

    fn find_missing(_: &Grants, _: &Grants, _: &mut Grants) {}

    fn warnings(_: &Grants) -> Vec<String> {
        Vec::new()
    }

    fn reveals(_: &Grants) -> bool {
        false
    }

    fn effect(_: &Call) -> Effect {
        Effect::Ambient
    }

    fn validate(call: Call) -> Result<Call, Error> {
        Ok(call)
    }

    fn authorize(_: &Call, _: &Invocation) -> Result<(), Error> {
        Ok(())
    }

    async fn perform(call: Call, (): (), invocation: &mut Invocation) -> Result<Reply, Error> {
        match call {
            Call::Log { level, message } => {
                if invocation.keeps_log() {
                    log(level, &message);
                }
            }
            Call::Metric(sample) => record(&sample, invocation),
        }
        Ok(Reply::Nothing)
    }

    async fn dry_run(_: Call, _: (), _: &mut Invocation, _: Arc<Preview>) -> Result<Reply, Error> {
        Err(no_dry_run())
    }

    fn mask(call: &Call) -> Entry {
        match call {
            Call::Log { level, message } => Entry::Log {
                level: *level,
                message: message.clone(),
            },
            // A replay has no use for it, and JSON cannot hold every value of a gauge.
            Call::Metric(_) => Entry::Omitted,
        }
    }
}

fn record(sample: &Sample, invocation: &Invocation) {
    match invocation {
        Invocation::Reconcile(session, _) => {
            let pending = &mut session.signals.lock().object_gauges;
            session.plugin.metrics.record(sample, Some(pending));
        }
        Invocation::Map(session) | Invocation::Admit(session) => {
            session.plugin.metrics.record(sample, None)
        }
        Invocation::Describe | Invocation::Convert | Invocation::Render { .. } => {}
    }
}

/// Writes a plugin's line to the host's log.
fn log(level: Level, text: &str) {
    match level {
        Level::Trace => tracing::trace!(source = "plugin", "{text}"),
        Level::Debug => tracing::debug!(source = "plugin", "{text}"),
        Level::Info => tracing::info!(source = "plugin", "{text}"),
        Level::Warn => tracing::warn!(source = "plugin", "{text}"),
        Level::Error => tracing::error!(source = "plugin", "{text}"),
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Log { level, message } => write!(f, "log {level:?} {message}"),
            Self::Metric(sample) => write!(f, "metric {}", sample.name),
        }
    }
}
