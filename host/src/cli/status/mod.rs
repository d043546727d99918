//! `oarlock status`: what is wrong, at a glance.
//!
//! It reads only Plugins and Leases, so Kubernetes decides who learns the names of objects, and it
//! works when no host does.

mod advice;
mod hosts;
mod report;
mod text;

use super::live::{self, Snapshot};
use super::options::ClusterOptions;
use super::output::{self, Output};
use anyhow::Result;
use report::Report;
use std::process::ExitCode;

/// Shows what is wrong with the cluster's Plugins, and whether a host is alive.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  oarlock status\n  oarlock status my-controller -o json")]
pub struct Args {
    /// Shows all about this Plugin. Without it, all are listed, with details where they are needed.
    #[arg(value_parser = live::parse_name)]
    plugin: Option<String>,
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
    let plugins = match &args.plugin {
        Some(name) => vec![Snapshot::read(&cluster, name).await?],
        None => Snapshot::list(&cluster).await?,
    };
    let hosts = hosts::look_for(&cluster, &plugins).await;
    let report = Report::new(&plugins, hosts, jiff::Timestamp::now());
    match args.output {
        Output::Json => output::print_json(&serde_json::to_value(&report)?)?,
        Output::Text => {
            let is_coloured = output::is_coloured(args.color);
            output::print(text::format(&report, args.plugin.is_some(), is_coloured))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
