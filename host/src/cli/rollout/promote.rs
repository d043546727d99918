//! `oarlock rollout promote`.

use super::live::Target;
use crate::cli::live::Snapshot;
use crate::cli::output;
use anyhow::{Result, bail, ensure};
use oarlock_api::{PROMOTE_ANNOTATION, PROMOTE_FULLY};
use oarlock_text::escape_controls;

/// Lets a held revision go on, or else moves the revision on trial to its next step.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  oarlock rollout promote my-controller --full")]
pub struct Args {
    /// Skips all steps that are left. The revision is still judged.
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args) -> Result<()> {
    let plugin = args.target.connect().await?;
    let name = plugin.name();
    let prefix = if args.full {
        format!("{PROMOTE_FULLY}-")
    } else {
        String::new()
    };
    let promote = |snapshot: &mut Snapshot| {
        let revision = promotable(name, snapshot)?;
        snapshot.renew_annotation(PROMOTE_ANNOTATION, &prefix);
        Ok(revision)
    };
    let revision = plugin.edit(false, promote).await?;
    output::print_lines(&[format!("{name}: revision {revision} is promoted")])
}

/// The revision that a promotion would be about.
fn promotable(name: &str, snapshot: &Snapshot) -> Result<String> {
    ensure!(
        snapshot.is_current(),
        "no host has seen the latest change of {name} yet: see `oarlock rollout status`"
    );
    let status = &snapshot.status;
    let Some(trial) = &status.trial else {
        bail!("{name} has no revision on trial");
    };
    if let Some(ready) = status.condition("Ready").filter(|ready| !ready.is_true()) {
        bail!("{name} is not ready: {}", escape_controls(&ready.message));
    }
    let reason = status.condition("Settled").map(|settled| &*settled.reason);
    if trial.step.is_none()
        && !matches!(
            reason,
            Some("Held" | "NoObjects" | "NoRequests" | "PartlyFailing")
        )
    {
        bail!(
            "the revision on trial has every object already, and waits for {}",
            escape_controls(&trial.waiting_for)
        );
    }
    Ok(trial.candidate.revision.clone())
}
