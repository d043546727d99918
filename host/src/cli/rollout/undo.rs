//! `oarlock rollout undo`.

use super::live::Target;
use super::tenant_limits;
use crate::cli::live::Snapshot;
use crate::cli::output;
use anyhow::{Context, Result, ensure};
use oarlock_api::{ANY_DIGEST, Limits, Pinned, RECONCILE_ANNOTATION};
use serde_json::{Value, json};

/// Sets the spec's module, configuration and limits back to those of a good revision.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  oarlock rollout undo my-controller --to-revision 3")]
pub struct Args {
    /// A revision of the history. [default: the last good one or, if the Plugin is settled, the one
    /// before]
    #[arg(long, value_name = "NUMBER_OR_NAME")]
    to_revision: Option<String>,
    /// Has the API server check the edit, and changes nothing.
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args) -> Result<()> {
    let plugin = args.target.connect().await?;
    let name = plugin.name();
    let undo = |snapshot: &mut Snapshot| {
        // As with kubectl, 0 is the default.
        let pinned = match args.to_revision.as_deref().filter(|wanted| *wanted != "0") {
            Some(wanted) => snapshot.good_revision(wanted)?.pinned.clone(),
            None => previous(name, snapshot)?,
        };
        let before = snapshot.object.clone();
        restore(snapshot, &pinned);
        ensure!(
            snapshot.object != before,
            "the spec of {name} is at revision {} already: pick another with --to-revision",
            pinned.revision
        );
        let is_pinned = |plugin: &Value| {
            let digest = plugin["spec"]["module"]["sha256"].as_str();
            digest.is_some_and(|digest| digest != ANY_DIGEST)
        };
        let is_newly_pinned = is_pinned(&snapshot.object) && !is_pinned(&before);
        Ok((pinned, is_newly_pinned))
    };
    let (pinned, is_newly_pinned) = plugin.edit(args.dry_run, undo).await?;

    let suffix = if args.dry_run { " (dry run)" } else { "" };
    output::print_lines(&[format!(
        "{name}: the spec is back at revision {} (version {}){suffix}",
        pinned.revision, pinned.version
    )])?;
    if args.dry_run {
        return Ok(());
    }
    if is_newly_pinned {
        eprintln!(
            "spec.module.sha256 now pins the module. To follow the source again, set that to \
             `any`, as an upgrade of the chart does."
        );
    }
    eprintln!(
        "The next `helm upgrade` or `kubectl apply --server-side` needs --force-conflicts to change this."
    );
    Ok(())
}

fn previous(name: &str, snapshot: &Snapshot) -> Result<Pinned> {
    let status = &snapshot.status;
    let last_good = status.last_good.as_ref();
    let last_good =
        last_good.with_context(|| format!("{name} has no good revision to go back to"))?;
    let settled = status
        .condition("Settled")
        .filter(|_| snapshot.is_current());
    let is_suspended = settled.is_some_and(|settled| settled.reason == "Suspended");
    // The spec's module is not looked at during a suspension, so it may be the last good one.
    ensure!(
        !is_suspended || status.trial.is_some(),
        "{name} is suspended: pick one of `oarlock rollout history` with --to-revision"
    );
    if !settled.is_some_and(|settled| settled.is_true()) {
        return Ok(last_good.clone());
    }
    let history = &status.history;
    ensure!(
        history.len() >= 2,
        "{name} has no good revision before the one that runs"
    );
    Ok(history[history.len() - 2].pinned.clone())
}

fn restore(snapshot: &mut Snapshot, pinned: &Pinned) {
    let limits = pinned.limits.map(|limits| match limits {
        _ if snapshot.id().is_tenant() => tenant_limits::for_spec(snapshot, limits),
        // Written out, they would not follow the defaults of a later host.
        _ if limits == Limits::default() => json!({}),
        _ => json!(limits),
    });
    let spec = &mut snapshot.object["spec"];
    spec["module"] = json!(pinned.module.for_spec());
    spec["config"] = json!(pinned.config);
    if let Some(limits) = limits {
        spec["limits"] = limits;
    }
    let rejected = snapshot.status.rejected.as_ref();
    if rejected.is_some_and(|rejected| rejected.revision == pinned.revision) {
        snapshot.renew_annotation(RECONCILE_ANNOTATION, "");
    }
}
