//! `oarlock replay`: runs a recorded reconcile again, and compares it with the recording.

mod outcome;
mod text;

use super::load;
use super::options::SandboxOptions;
use super::output::{self, Output};
use crate::capability::Dispatcher;
use crate::controller::allowance;
use crate::log;
use crate::record::{self, Ending, Moment, Player, Recording};
use crate::rollout::fetch;
use anyhow::{Context, Result, ensure};
use oarlock_api::LogLevel;
use oarlock_sandbox::{self as sandbox, Program, SchedulingGroup};
use outcome::{Outcome, Verdict};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

/// Runs a recorded reconcile again, with no cluster.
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
    /// Another build. [default: the recorded one, which lies beside the recording]
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// Text cuts long calls and replies short; JSON has them whole.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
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
    let bytes = oarlock_text::read_at_most(std::fs::File::open(path)?, LARGEST_RECORDING)?;
    Ok(Recording::read(&bytes)?)
}

/// The module that the flag names, or else the recorded one.
async fn load_program(args: &Args, recording: &Recording) -> Result<Arc<Program>> {
    let wasm = match &args.module {
        Some(path) => fetch::read_module(path).await?,
        None => {
            let path = record::module_beside(&args.recording, &recording.module);
            fetch::read_module(&path).await.context(
                "the recorded module is not beside the recording: copy it there, or pass --module",
            )?
        }
    };
    let digest = sandbox::digest(&wasm);
    ensure!(
        args.module.is_some() || digest == recording.module,
        "the module beside the recording is damaged: pass --module"
    );
    Ok(load::program(args.sandbox.start()?, wasm, &digest).await?)
}

/// Invokes `reconcile`, and answers its host calls from the recording.
async fn replay(program: &Program, recording: &Recording) -> Result<Outcome> {
    let export = program
        .reconcile
        .context("the module is a renderer, not a controller")?;
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let player = Player::new(&recording.calls, recording.time, sender);
    let dispatcher = Box::new(Dispatcher::Replay(player));
    let arguments = (recording.request.get().to_owned(),);
    let allowance = allowance(&recording.limits);
    let group = SchedulingGroup::default();
    let invocation = program.invoke(export, arguments, dispatcher, allowance, &group);
    let mut invocation = std::pin::pin!(invocation);

    let mut steps = Vec::new();
    loop {
        tokio::select! {
            Some(step) = receiver.recv() => steps.push(step),
            result = &mut invocation => {
                while let Ok(step) = receiver.try_recv() {
                    steps.push(step);
                }
                if let Err(trouble @ oarlock_sandbox::Fault::Host(_)) = result {
                    return Err(trouble.into());
                }
                let ending = Some(Ending::of(&result));
                return Ok(Outcome { steps, ending });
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
