//! A Plugin's conditions.
//!
//! Helm, Flux and others read them by the rules of kstatus: they wait while `Reconciling` is true or
//! `Ready` is false, and fail once `Stalled` is true.

use super::keeper;
use super::machine::{Gap, Phase, Remedy, Wait};
use oarlock_api::{PluginStatus, Unserved};
use oarlock_text::clip;

pub const SUSPENDED: &str = "spec.suspend is true";

/// Which of `Settled`, `Reconciling` and `Stalled` is true, if any.
#[derive(PartialEq)]
enum Progress {
    Settled,
    Reconciling,
    Stalled,
    Paused,
}

pub fn set(status: &mut PluginStatus, phase: &Phase) {
    let (progress, reason, message) = progress_of(phase);
    let running = status.running.as_ref();
    let running = running.map(|running| format!("revision {} is running", running.revision));

    match phase {
        Phase::Loading | Phase::Registering(_) | Phase::Troubled(_) => {
            status.set_condition("Ready", false, reason, &message);
        }
        // It is as the spec asks, and must not fail the wait for a release that it is part of.
        Phase::Suspended => status.set_condition("Ready", true, reason, &message),
        Phase::OnTrial { .. } | Phase::Settled => {
            let running = running.as_deref().unwrap_or_default();
            status.set_condition("Ready", true, "Running", running);
        }
    }
    match &running {
        Some(running) => status.set_condition("Serving", true, "Running", running),
        None => status.set_condition("Serving", false, reason, "no revision is running"),
    }
    status.set_condition("Settled", progress == Progress::Settled, reason, &message);
    let abnormal = [
        ("Reconciling", Progress::Reconciling),
        ("Stalled", Progress::Stalled),
    ];
    for (condition, meaning) in abnormal {
        let is_true = progress == meaning;
        let message = if is_true { message.as_str() } else { "" };
        status.set_condition(condition, is_true, reason, message);
    }
}

/// `count` is of all namespaces that are not served. The status lists some.
pub fn set_degraded(status: &mut PluginStatus, count: usize) {
    let Some(Unserved { namespace, error }) = status.unserved.first() else {
        return status.set_condition("Degraded", false, "AllNamespacesServed", "");
    };
    let message = match count {
        1 => format!("the namespace {namespace} is not served: {error}"),
        _ => format!("{count} namespaces are not served, such as {namespace}: {error}"),
    };
    status.set_condition("Degraded", true, "NamespacesUnserved", &message);
}

/// With its reason and message.
fn progress_of(phase: &Phase) -> (Progress, &'static str, String) {
    let under_way = |is_stalled| {
        if is_stalled {
            Progress::Stalled
        } else {
            Progress::Reconciling
        }
    };
    match phase {
        Phase::Settled => (Progress::Settled, "Running", "the trial is over".into()),
        Phase::Suspended => (Progress::Paused, "Suspended", SUSPENDED.into()),
        Phase::Loading => {
            let message = "the revision is being loaded";
            (Progress::Reconciling, "Loading", message.into())
        }
        Phase::Registering(message) => (Progress::Reconciling, "Registering", message.clone()),
        Phase::Troubled(problem) => {
            let progress = under_way(problem.remedy == Remedy::Person);
            (progress, problem.reason, problem.message.clone())
        }
        Phase::OnTrial {
            wait,
            message,
            is_stalled,
        } => {
            let reason = match wait {
                Wait::Held(_) => "Held",
                Wait::Promotion => "AwaitingPromotion",
                Wait::Evidence(Gap::Success(_)) => "NoSuccess",
                Wait::Evidence(Gap::SuccessIn { .. } | Gap::Answer(_)) => "PartlyFailing",
                Wait::Evidence(Gap::Objects | Gap::ObjectsIn(_)) => "NoObjects",
                Wait::Evidence(Gap::Requests) => "NoRequests",
                Wait::Evidence(_) | Wait::Until(_) => "OnProbation",
            };
            let message = format!("the trial waits for {message}");
            (under_way(*is_stalled), reason, message)
        }
    }
}

/// The module that `ModuleKept` is about: the last good one, or else the first on trial.
pub fn digest_to_keep(status: &PluginStatus) -> Option<String> {
    let candidate = status.trial.as_ref().map(|trial| &trial.candidate);
    let revision = status.last_good.as_ref().or(candidate)?;
    Some(revision.digest().to_owned())
}

pub fn set_kept(status: &mut PluginStatus, digest: &str, copy: Option<&Result<(), keeper::Error>>) {
    let module = format!("the module {}", clip(digest, 12));
    let (reason, message) = match copy {
        Some(Ok(())) => ("Kept", format!("the cluster has a copy of {module}")),
        None => ("Copying", format!("{module} is being copied")),
        Some(Err(error)) if error.is_too_large() => (
            "TooLarge",
            format!("{module} is too large to keep: {error}"),
        ),
        Some(Err(error)) => ("CannotKeep", format!("cannot keep {module}: {error}")),
    };
    let is_kept = matches!(copy, Some(Ok(())));
    status.set_condition("ModuleKept", is_kept, reason, &message);
}
