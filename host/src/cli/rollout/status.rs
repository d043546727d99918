//! `oarlock rollout status`.

use super::live::{LivePlugin, Target};
use crate::cli::live::Snapshot;
use crate::cli::output;
use crate::cluster;
use anyhow::{Result, bail};
use oarlock_api::Span;
use oarlock_text::escape_controls;
use std::time::Duration;

const POLL_PERIOD: Duration = Duration::from_millis(500);

/// Waits until the spec's revision is good. It fails if only a person can get it there.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  oarlock rollout status my-controller --timeout 5m")]
pub struct Args {
    /// With --watch=false, it tells how things stand and does not wait.
    #[arg(
        short,
        long,
        num_args = 0..=1,
        require_equals = true,
        default_value = "true",
        default_missing_value = "true",
        action = clap::ArgAction::Set
    )]
    watch: bool,
    /// How long to wait. 0s is for ever.
    #[arg(long, value_name = "DURATION", default_value = "0s")]
    timeout: Span,
    #[command(flatten)]
    target: Target,
}

enum Progress {
    Done(String),
    Waiting(String),
}

pub async fn run(args: Args) -> Result<()> {
    let plugin = args.target.connect().await?;
    let following = follow(&plugin, args.watch);
    if args.timeout.0.is_zero() {
        return following.await;
    }
    match tokio::time::timeout(args.timeout.0, following).await {
        Ok(result) => result,
        Err(_) => bail!("{} has not settled within {}", plugin.name(), args.timeout),
    }
}

async fn follow(plugin: &LivePlugin, keeps_watching: bool) -> Result<()> {
    let mut printed = None;
    loop {
        let progress = match plugin.read().await {
            Ok(snapshot) => progress(plugin.name(), &snapshot)?,
            Err(error) if printed.is_some() && is_outage(&error) => {
                Progress::Waiting(format!("{error:#}"))
            }
            Err(error) => return Err(error),
        };
        match progress {
            Progress::Waiting(line) if keeps_watching => {
                if printed.as_ref() != Some(&line) {
                    output::print_lines(std::slice::from_ref(&line))?;
                    printed = Some(line);
                }
            }
            Progress::Done(line) | Progress::Waiting(line) => return output::print_lines(&[line]),
        }
        tokio::time::sleep(POLL_PERIOD).await;
    }
}

fn is_outage(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<cluster::Error>();
    cause.is_some_and(cluster::Error::is_unanswered)
}

fn progress(name: &str, snapshot: &Snapshot) -> Result<Progress> {
    let status = &snapshot.status;
    let annotations = &snapshot.object["metadata"]["annotations"];
    let is_observed = |annotation: &str, observed: &Option<String>| {
        let value = annotations[annotation].as_str();
        value.is_none() || value == observed.as_deref()
    };
    let is_current = snapshot.is_current()
        && is_observed(oarlock_api::PROMOTE_ANNOTATION, &status.observed_promote)
        && is_observed(
            oarlock_api::RECONCILE_ANNOTATION,
            &status.observed_reconcile,
        );
    let Some(settled) = status.condition("Settled").filter(|_| is_current) else {
        let line = format!("{name}: no host has seen the latest change yet");
        return Ok(Progress::Waiting(line));
    };

    let message = &settled.message;
    let is_stalled = (status.condition("Stalled")).is_some_and(|stalled| stalled.is_true());
    if is_stalled || settled.reason == "Suspended" {
        let cause = format!("{name} cannot go on ({}): {message}", settled.reason);
        bail!(escape_controls(&cause));
    }
    if let (true, Some(running)) = (settled.is_true(), &status.running) {
        return Ok(Progress::Done(format!(
            "{name}: revision {} (version {}) is rolled out",
            running.revision, running.version
        )));
    }
    let Some(trial) = &status.trial else {
        return Ok(Progress::Waiting(format!("{name}: {message}")));
    };
    let step = trial.step.map(|step| format!(" at step {step}"));
    Ok(Progress::Waiting(format!(
        "{name}: revision {} has {} of {} objects{}; {message}",
        trial.candidate.revision,
        trial.candidate_objects,
        trial.candidate_objects + trial.fallback_objects,
        step.unwrap_or_default()
    )))
}
