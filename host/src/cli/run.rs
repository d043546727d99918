use super::log;
use super::options::{ClusterOptions, SandboxOptions};
use crate::api::Span;
use crate::capability::{Redirect, Services};
use crate::controller::Platform;
use crate::rollout::{Environment, Registry};
use crate::supervisor::{self, files::Files};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use tracing::level_filters::LevelFilter;

/// Runs Plugins, and swaps each one when its document or its module changes.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  oarlock run -f dist/plugins/configmap-publisher.yaml")]
pub struct Args {
    /// A file of Plugin documents, or a folder of such files.
    #[arg(short = 'f', long = "filename", value_name = "FILE_OR_DIR")]
    path: PathBuf,
    /// Dials another address for etcd and HTTP hosts that match, as `HOST[:PORT]=IP[:PORT]`. The first match wins.
    #[arg(long, value_name = "PATTERN=ADDRESS")]
    resolve: Vec<Redirect>,
    /// How long calls in flight may take to finish after SIGTERM.
    #[arg(long, value_name = "DURATION", default_value = "25s")]
    drain_timeout: Span,
    /// The form of the log on stderr.
    #[arg(long, value_enum, default_value = "text")]
    log_format: log::Format,
    /// error, warn, info, debug or trace.
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(args.log_format, args.log_level);
    let stop = super::stop_signal()?;
    let files = Files::open(&args.path)?;
    let renderers = Arc::new(Registry::default());
    let services = Services::new(args.cluster.connect().await?, renderers.clone(), args.resolve);
    let platform = Platform { services: Arc::new(services), sandbox: Arc::new(args.sandbox.start()?) };
    supervisor::run(Environment { platform, renderers }, files.follow(), stop, args.drain_timeout.0).await;
    Ok(ExitCode::SUCCESS)
}
