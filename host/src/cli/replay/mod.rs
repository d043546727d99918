use super::log;
use super::options::{Output, SandboxOptions};
use crate::capability::{CAPABILITIES, Dispatcher};
use crate::controller::allowance;
use crate::record::{self, Ending, Exchange, Moment, Player, Recording};
use crate::rollout::fetch;
use anyhow::{Context, Result, ensure};
use oarlock_api::LogLevel;
use oarlock_sandbox::{self as sandbox, SchedulingGroup};
use oarlock_text::{clip, escape_controls};
use serde::Serialize;
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

const SHOWN_BYTES: usize = 300;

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

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Verdict {
    Identical,
    /// It made every recorded call, and then did not fail as the recording did.
    PastTheFailure,
    Diverged,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(log::Format::Text, LogLevel::Warn);
    let read = || Ok::<_, anyhow::Error>(Recording::read(&std::fs::read(&args.recording)?)?);
    let recording = read().with_context(|| format!("cannot read {}", args.recording.display()))?;
    let (moments, ending) = play(&args, &recording).await?;
    let verdict = judge(&recording, &moments, ending.as_ref());
    super::print(match args.output {
        Output::Json => {
            let recorded = &recording.ending;
            format!(
                "{:#}\n",
                json!({"verdict": verdict, "steps": moments, "ending": ending, "recordedEnding": recorded})
            )
        }
        Output::Text => story(&recording, &moments, ending.as_ref(), verdict)
            .iter()
            .map(|line| escape_controls(line) + "\n")
            .collect(),
    })?;
    Ok(ExitCode::from(u8::from(verdict != Verdict::Identical)))
}

/// There is no ending if the recording had no answer to a call.
async fn play(args: &Args, recording: &Recording) -> Result<(Vec<Moment>, Option<Ending>)> {
    let wasm = match &args.module {
        Some(module) => fetch::read_module(module).await?,
        None => (fetch::read_module(&record::module_beside(&args.recording, &recording.module))
            .await)
            .context(
                "the recorded module is not beside the recording: copy it there, or pass --module",
            )?,
    };
    let digest = sandbox::digest(&wasm);
    ensure!(
        args.module.is_some() || digest == recording.module,
        "the module beside the recording is damaged: pass --module"
    );
    let program = super::progress::during(
        "Compiling the module",
        args.sandbox.start()?.load(wasm, &digest),
    )
    .await?;
    let export = program
        .reconcile
        .context("the module is a renderer, not a controller")?;

    let (audience, mut heard) = tokio::sync::mpsc::unbounded_channel();
    let dispatcher = Box::new(Dispatcher::Replay(Player::new(
        &recording.calls,
        recording.time,
        audience,
    )));
    let arguments = (recording.request.get().to_owned(),);
    let group = SchedulingGroup::default();
    let mut invocation = std::pin::pin!(program.invoke(
        export,
        arguments,
        dispatcher,
        allowance(&recording.limits),
        &group
    ));
    let mut moments = Vec::new();
    loop {
        tokio::select! {
            Some(moment) = heard.recv() => moments.push(moment),
            result = &mut invocation => {
                moments.extend(std::iter::from_fn(|| heard.try_recv().ok()));
                return Ok((moments, Some(Ending::of(&result))));
            }
        }
        if matches!(
            moments.last(),
            Some(Moment::Diverged { .. } | Moment::Unanswered(_))
        ) {
            return Ok((moments, None));
        }
    }
}

fn judge(recording: &Recording, moments: &[Moment], ending: Option<&Ending>) -> Verdict {
    let is_complete = unmade(recording, moments).is_none();
    match (moments.last(), ending) {
        (Some(Moment::Unanswered(_)), _) => Verdict::Identical,
        (_, Some(ending)) if is_complete && ending.is_like(&recording.ending) => Verdict::Identical,
        (_, ending)
            if is_complete
                && recording.ending.is_failure()
                && !ending.is_some_and(Ending::is_failure) =>
        {
            Verdict::PastTheFailure
        }
        _ => Verdict::Diverged,
    }
}

/// The first recorded call that the replay did not make.
fn unmade<'a>(recording: &'a Recording, moments: &[Moment]) -> Option<&'a Exchange> {
    let counts = |exchange: &&Exchange| !exchange.is_incidental();
    let made = moments
        .iter()
        .filter(|moment| matches!(moment, Moment::Answered(exchange) if counts(&exchange)));
    recording.calls.iter().filter(counts).nth(made.count())
}

fn story(
    recording: &Recording,
    moments: &[Moment],
    ending: Option<&Ending>,
    verdict: Verdict,
) -> Vec<String> {
    let Recording {
        plugin,
        revision,
        object,
        time,
        ..
    } = recording;
    let mut lines = vec![
        format!("{plugin} (revision {revision}) reconciled {object} at {time:.3}"),
        String::new(),
    ];
    let display = |call| CAPABILITIES.display_call(call);
    let short = |text: String| match clip(&text, SHOWN_BYTES) {
        start if start.len() < text.len() => format!("{start}… ({} bytes)", text.len()),
        _ => text,
    };
    for moment in moments {
        match moment {
            Moment::Log { level, message } => lines.push(format!("log    {level:?}: {message}")),
            Moment::Answered(Exchange {
                call,
                reply,
                failure,
            }) => {
                lines.push(format!("call   {}", short(display(call))));
                let answer = reply
                    .iter()
                    .map(ToString::to_string)
                    .chain(failure.iter().map(ToString::to_string));
                lines.extend(answer.map(|answer| format!("    -> {}", short(answer))));
            }
            Moment::Backtrace(frames) => {
                lines.push("backtrace:".into());
                lines.extend(
                    frames
                        .iter()
                        .enumerate()
                        .map(|(depth, frame)| format!("  {depth:3}: {frame}")),
                );
            }
            Moment::Diverged { call, .. } => lines.push(format!("call   {}", display(call))),
            Moment::Unanswered(call) => lines.extend([
                format!("call   {}", display(call)),
                "    -> no answer in time".into(),
            ]),
        }
    }
    let in_words = |ending: &Ending| match ending {
        Ending::Returned(reply) => format!("it returned {reply}"),
        Ending::Fault { message, .. } => message.clone(),
    };
    lines.extend(ending.map(|ending| format!("end    {}", in_words(ending))));
    lines.push(String::new());
    lines.push(match (verdict, unmade(recording, moments)) {
        (Verdict::Identical, _) => "The replay is identical to the recording.".into(),
        (Verdict::PastTheFailure, _) => {
            format!(
                "This build gets past the recorded failure: {}",
                in_words(&recording.ending)
            )
        }
        (Verdict::Diverged, Some(next)) => {
            format!(
                "This build diverges here. The recorded call is: {}",
                display(&next.call)
            )
        }
        (Verdict::Diverged, None) => {
            format!(
                "This build diverges here. In the recording, {}",
                in_words(&recording.ending)
            )
        }
    });
    lines
}
