//! `oarlock finalizers`: lists and removes the finalizers that a plugin left.

use super::options::ClusterOptions;
use super::output::{self, Output};
use crate::supervisor::files::Files;
use crate::supervisor::finalizers;
use anyhow::{Context, Result};
use oarlock_text::escape_controls;
use std::path::PathBuf;
use std::process::ExitCode;

/// Lists the objects that carry a Plugin's finalizers, and removes those on request.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  oarlock finalizers -f my.yaml\n  \
    oarlock finalizers -f my.yaml --remove")]
pub struct Args {
    /// A file of Plugin documents, or a folder of such files.
    #[arg(short = 'f', long = "filename", value_name = "FILE_OR_DIR")]
    path: PathBuf,
    /// Removes the finalizers, and with that skips the plugin's clean-up. Stop the plugin first, or
    /// it adds them again.
    #[arg(long)]
    remove: bool,
    /// JSON is one line for each finalizer of each object.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    cluster: ClusterOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let files = Files::open(&args.path)?;
    let cluster = args.cluster.connect().await?;
    for (_, plugin) in files.plugins() {
        let held = finalizers::find(&cluster, &plugin.spec)
            .await
            .with_context(|| format!("Plugin {}", plugin.name))?;
        for finalizer in &held {
            if args.remove {
                finalizer
                    .release(&cluster)
                    .await
                    .with_context(|| format!("cannot release {finalizer}"))?;
            }
            let line = match args.output {
                Output::Text if args.remove => escape_controls(&format!("released {finalizer}")),
                Output::Text => escape_controls(&finalizer.to_string()),
                Output::Json => serde_json::to_string(finalizer)?,
            };
            output::print(line + "\n")?;
        }
        let name = &plugin.name;
        if held.is_empty() {
            eprintln!("No object carries a finalizer of {name}.");
        } else if !args.remove {
            eprintln!("These carry finalizers of {name}. Pass --remove to remove them.");
        }
    }
    Ok(ExitCode::SUCCESS)
}
