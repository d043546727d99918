//! `oarlock replay`: runs a recorded reconcile again, and compares it with the recording.

mod outcome;
mod text;

use super::load;
use super::module::{Argument, FinderOptions};
use super::options::SandboxOptions;
use super::output::{self, Output};
use crate::capability::Dispatcher;
use crate::controller::allowance;
use crate::log;
use crate::record::{self, Ending, Moment, Player, Recording};
use crate::rollout::fetch;
use anyhow::{Context, Result, ensure};
use oarlock_api::LogLevel;
use oarlock_sandbox::{self as sandbox, Fault, Program, SchedulingGroup};
use outcome::{Outcome, Verdict};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

/// Runs a recorded reconcile or webhook request again, with no cluster.
///
/// Exits with 0 if it goes as recorded, with 1 if it goes otherwise, and with 2 if it cannot run.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock replay recordings/NAME.recording.json\n  \
    oarlock replay recordings/NAME.recording.json --module fixed.wasm"
)]
pub struct Args {
    /// A file that `oarlock run --record` wrote.
    recording: PathBuf,
    /// Another build: a file, REGISTRY/REPOSITORY:TAG, or plugin/NAME. [default: the recorded one,
    /// which lies beside the recording]
    #[arg(long, value_name = "MODULE")]
    module: Option<Argument>,
    /// Text cuts long calls and replies short; JSON has them whole.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    finder: FinderOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(LogLevel::Warn);
    let recording = read_recording(&args.recording)
        .with_context(|| format!("cannot read {}", args.recording.display()))?;
    let program = load_program(&args, &recording).await?;
    let outcome = replay(&program, &recording).await?;
    let verdict = outcome.verdict(&recording);
    match args.output {
        Output::Json => output::print_json(&json!({
            "verdict": verdict,
            "steps": outcome.steps,
            "ending": outcome.ending,
            "recordedEnding": recording.ending,
        }))?,
        Output::Text => output::print_lines(&text::lines(&recording, &outcome))?,
    }
    match verdict {
        Verdict::Identical => Ok(ExitCode::SUCCESS),
        Verdict::PastTheFailure | Verdict::Diverged => Ok(ExitCode::FAILURE),
    }
}

fn read_recording(path: &Path) -> Result<Recording> {
    // The most that a host keeps, were every byte escaped.
    const LARGEST_RECORDING: usize = 256 << 20;
    const WANTED: &str = "give a file whose name ends in .recording.json";
    ensure!(!path.is_dir(), "it is a folder: {WANTED}");
    let bytes = oarlock_text::read_at_most(std::fs::File::open(path)?, LARGEST_RECORDING)?;
    ensure!(!bytes.is_empty(), "it is empty");
    let is_json = bytes.trim_ascii_start().starts_with(b"{");
    ensure!(is_json, "it is no recording: {WANTED}");
    Ok(Recording::read(&bytes)?)
}

/// The module that the flag names, or else the recorded one.
async fn load_program(args: &Args, recording: &Recording) -> Result<Arc<Program>> {
    let sandbox = args.sandbox.start()?;
    if let Some(argument) = &args.module {
        let module = args.finder.finder().module(argument, None).await?;
        return module.compile(&sandbox).await;
    }
    let path = record::module_beside(&args.recording, &recording.module);
    ensure!(
        path.exists(),
        "the recorded module {} is missing: copy it there, or pass --module",
        path.display()
    );
    let wasm = fetch::read_module(&path).await?;
    let digest = sandbox::digest(&wasm);
    ensure!(
        digest == recording.module,
        "the module beside the recording is damaged: pass --module"
    );
    Ok(load::program(&sandbox, wasm, &digest).await?)
}

/// Invokes the export that was recorded.
async fn invoke(program: &Program, recording: &Recording, player: Player) -> Result<Ending> {
    let dispatcher = Box::new(Dispatcher::Replay(player));
    let arguments = (recording.request.get().to_owned(),);
    let allowance = allowance(&recording.limits);
    let group = SchedulingGroup::default();
    let webhook = match (&recording.admission, &recording.conversion) {
        (Some(_), _) => program.admit.context("the module has no admission hook")?,
        (_, Some(_)) => program.convert.context("the module converts nothing")?,
        (None, None) => {
            let export = program.reconcile;
            let export = export.context("the module is a renderer, not a controller")?;
            let result = program.invoke(export, arguments, dispatcher, allowance, &group);
            return Ok(Ending::of(&unless_host_trouble(result.await)?));
        }
    };
    let result = program.invoke(webhook, arguments, dispatcher, allowance, &group);
    Ok(Ending::of_webhook(&unless_host_trouble(result.await)?))
}

fn unless_host_trouble<T>(result: Result<T, Fault>) -> Result<Result<T, Fault>> {
    match result {
        Err(trouble @ Fault::Host(_)) => Err(trouble.into()),
        result => Ok(result),
    }
}

/// Answers the invocation's host calls from the recording.
async fn replay(program: &Program, recording: &Recording) -> Result<Outcome> {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let player = Player::new(&recording.calls, recording.time, sender);
    let mut invocation = std::pin::pin!(invoke(program, recording, player));

    let mut steps = Vec::new();
    loop {
        tokio::select! {
            Some(step) = receiver.recv() => steps.push(step),
            ending = &mut invocation => {
                while let Ok(step) = receiver.try_recv() {
                    steps.push(step);
                }
                return Ok(Outcome { steps, ending: Some(ending?) });
            }
        }
        // The player never answers these, so the invocation would not end.
        if let Some(Moment::Diverged { .. } | Moment::Unanswered(_)) = steps.last() {
            return Ok(Outcome {
                steps,
                ending: None,
            });
        }
    }
}
