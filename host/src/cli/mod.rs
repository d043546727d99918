//! The command line: a module for each subcommand, and a few that they share.

mod build;
mod componentize;
mod control_plane;
mod dev;
mod diff;
mod error;
mod finalizers;
mod identity;
mod init;
mod inspect;
mod listen;
mod live;
mod load;
mod manifests;
mod module;
mod name;
mod new;
mod options;
mod output;
mod plugins;
mod progress;
mod push;
mod rbac;
mod recordings;
mod render;
mod replay;
mod rollout;
mod run;
mod signal;
mod snapshot;
mod status;
mod test;
mod webhooks;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use oarlock_sandbox::compiler;
use std::process::ExitCode;

/// Runs Kubernetes controllers as WebAssembly plugins.
#[derive(Parser)]
#[command(
    name = "oarlock",
    version,
    after_help = "Example:\n  oarlock new shouter && cd shouter && oarlock dev"
)]
enum Command {
    New(new::Args),
    Init(init::Args),
    Build(build::Args),
    Dev(dev::Args),
    Test(test::Args),
    Run(Box<run::Args>),
    Status(status::Args),
    Rollout(rollout::Args),
    Diff(Box<diff::Args>),
    Recordings(recordings::Args),
    Replay(replay::Args),
    Inspect(inspect::Args),
    Render(render::Args),
    Manifests(Box<manifests::Args>),
    Rbac(rbac::Args),
    /// Prints the CustomResourceDefinitions of Plugins, TenantPlugins and TenantPolicies.
    #[command(after_help = "Example:\n  oarlock crd | kubectl apply -f -")]
    Crd,
    Push(push::Args),
    Finalizers(finalizers::Args),
    /// Prints a shell's completion script.
    #[command(after_help = "Examples:\n  source <(oarlock completions bash)\n  \
        oarlock completions fish > ~/.config/fish/completions/oarlock.fish")]
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Componentize(componentize::Args),
    #[command(hide = true)]
    ControlPlane(control_plane::Args),
    #[command(hide = true)]
    Snapshot(Box<snapshot::Args>),
    #[command(hide = true, name = compiler::SUBCOMMAND)]
    CompileChild {
        #[arg(long = compiler::BASELINE_FLAG)]
        is_baseline: bool,
        #[arg(long = compiler::CPU_SECONDS_FLAG, default_value_t = compiler::MOST_CPU_SECONDS)]
        cpu_seconds: u64,
    },
    #[command(hide = true, name = recordings::PACK_SUBCOMMAND)]
    PackRecordings(recordings::PackArgs),
}

/// Runs the `oarlock` command with the arguments of this process.
pub fn main() -> ExitCode {
    let command = Command::parse();
    let error_code = match command {
        // For these, 1 means that they found a difference.
        Command::Diff(_) | Command::Replay(_) | Command::Test(_) => ExitCode::from(2),
        _ => ExitCode::FAILURE,
    };
    let result = execute(command);
    let is_stderr_read = crate::log::flush();
    match result {
        Ok(code) => code,
        Err(_) if !is_stderr_read => error_code,
        Err(error) => {
            error::print(&error);
            error_code
        }
    }
}

fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Diff(args) => block_on(diff::run(*args)),
        Command::Replay(args) => block_on(replay::run(args)),
        Command::New(args) => new::run(args),
        Command::Init(args) => block_on(init::run(args)),
        Command::Build(args) => block_on(build::run(args)),
        Command::Dev(args) => block_on(dev::run(args)),
        Command::Test(args) => block_on(test::run(args)),
        Command::Completions { shell } => print_completions(shell),
        Command::Run(args) => block_on(run::run(*args)),
        Command::Status(args) => block_on(status::run(args)),
        Command::Recordings(args) => block_on(recordings::run(args)),
        Command::PackRecordings(args) => recordings::pack(&args),
        Command::Rollout(args) => block_on(rollout::run(args)),
        Command::Inspect(args) => block_on(inspect::run(args)),
        Command::Render(args) => block_on(render::run(args)),
        Command::Manifests(args) => block_on(manifests::run(*args)),
        Command::Rbac(args) => block_on(rbac::run(args)),
        Command::Crd => print_crd(),
        Command::Push(args) => block_on(push::run(args)),
        Command::Finalizers(args) => block_on(finalizers::run(args)),
        Command::Componentize(args) => componentize::run(&args),
        Command::ControlPlane(args) => block_on(control_plane::run(args)),
        Command::Snapshot(args) => block_on(snapshot::run(*args)),
        Command::CompileChild {
            is_baseline,
            cpu_seconds,
        } => Ok(compiler::serve(options::compiler(is_baseline), cpu_seconds)),
    }
}

fn print_crd() -> Result<ExitCode> {
    for crd in oarlock_api::crd::definitions() {
        output::print(output::yaml(&crd)?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // The generators would offer hidden subcommands too.
    let all = Command::command();
    let shown = all
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .cloned();
    let mut command = clap::Command::new("oarlock").subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "oarlock", &mut script);
    output::print(script)?;
    Ok(ExitCode::SUCCESS)
}

fn block_on(command: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    // An error only means that a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("host")
        .enable_all()
        .build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}
