//! `oarlock rollout`: follows and steers the rollout of a Plugin resource. It only reads the status
//! and edits the Plugin, so kubectl can do all that it does.

mod history;
mod live;
mod promote;
mod status;
mod tenant_limits;
mod undo;

use anyhow::Result;
use std::process::ExitCode;

/// Follows, promotes or undoes the rollout of a Plugin or a TenantPlugin in the cluster.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  oarlock rollout status my-controller\n  \
    oarlock rollout undo my-controller\n  oarlock rollout history tenantplugin/my -n team-a")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Status(status::Args),
    History(history::Args),
    Promote(promote::Args),
    Undo(undo::Args),
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::Status(args) => status::run(args).await?,
        Command::History(args) => history::run(args).await?,
        Command::Promote(args) => promote::run(args).await?,
        Command::Undo(args) => undo::run(args).await?,
    }
    Ok(ExitCode::SUCCESS)
}
