//! `oarlock status`: what is wrong, at a glance.
//!
//! It reads only Plugins, TenantPlugins and Leases, so Kubernetes decides who learns the names of
//! objects, and it works when no host does.

mod advice;
mod hosts;
mod report;
mod selection;
mod text;

use super::options::ClusterOptions;
use super::output::{self, Output};
use anyhow::Result;
use report::Report;
use selection::Selection;
use std::process::ExitCode;

/// Shows what is wrong with the cluster's Plugins or a tenant's, and whether a host is alive.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock status\n  oarlock status my-controller -o json\n  \
    oarlock status tenantplugin/my -n team-a\n  oarlock status -A"
)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// What to print.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    /// `auto` colours a terminal, unless NO_COLOR is set.
    #[arg(long, value_enum, default_value = "auto")]
    color: clap::ColorChoice,
    #[command(flatten)]
    cluster: ClusterOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let cluster = args.cluster.connect().await?;
    let found = args.selection.find(&cluster).await?;
    let hosts = hosts::look_for(&cluster, &found.plugins).await;
    let report = Report::new(&found.plugins, hosts, jiff::Timestamp::now());
    match args.output {
        Output::Json => output::print_json(&serde_json::to_value(&report)?)?,
        Output::Text if report.plugins.is_empty() => output::print_lines(&[found.if_none])?,
        Output::Text => {
            let is_coloured = output::is_coloured(args.color);
            output::print(text::format(&report, args.selection.is_one(), is_coloured))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
