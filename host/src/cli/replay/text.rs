//! Shows a replay step by step.

use super::outcome::{Outcome, Verdict};
use crate::capability::CAPABILITIES;
use crate::record::{Ending, Moment, Recording};
use oarlock_contract::reconcile;
use oarlock_text::clip;

const SHOWN_BYTES: usize = 300;

pub fn lines(recording: &Recording, outcome: &Outcome) -> Vec<String> {
    let work = recording.work();
    let deed = match (&recording.admission, &recording.conversion) {
        (Some(hook), _) => format!("ran the hook {hook} on {work}"),
        (_, Some(crd)) => format!("converted {work} of {crd}"),
        (None, None) => format!("reconciled {work}"),
    };
    let heading = format!(
        "{} (revision {}) {deed} at {:.3}",
        recording.plugin, recording.revision, recording.time
    );
    let mut lines = vec![heading, String::new()];
    for step in &outcome.steps {
        push_step(&mut lines, step);
    }
    if let Some(ending) = &outcome.ending {
        lines.push(format!("end    {}", describe_ending(ending)));
    }
    lines.push(String::new());
    lines.push(conclusion(recording, outcome));
    lines.iter().flat_map(|line| unfold(line)).collect()
}

/// A traceback keeps its lines. They are indented, so that none passes for a step.
fn unfold(step: &str) -> Vec<String> {
    let mut lines = oarlock_text::lines(step);
    for line in lines.iter_mut().skip(1) {
        line.insert_str(0, "       ");
    }
    lines
}

fn push_step(lines: &mut Vec<String>, step: &Moment) {
    match step {
        Moment::Log { level, message } => lines.push(format!("log    {level:?}: {message}")),
        Moment::Answered(exchange) => {
            let call = CAPABILITIES.display_call(&exchange.call);
            lines.push(format!("call   {}", shorten(call)));
            if let Some(reply) = &exchange.reply {
                lines.push(format!("    -> {}", shorten(reply.to_string())));
            }
            if let Some(failure) = &exchange.failure {
                lines.push(format!("    -> {}", shorten(failure.to_string())));
            }
        }
        Moment::Backtrace(frames) => {
            lines.push("backtrace:".into());
            for (depth, frame) in frames.iter().enumerate() {
                lines.push(format!("  {depth:3}: {frame}"));
            }
        }
        Moment::Diverged { call, .. } => {
            lines.push(format!("call   {}", CAPABILITIES.display_call(call)));
        }
        Moment::Unanswered(call) => {
            lines.push(format!("call   {}", CAPABILITIES.display_call(call)));
            lines.push("    -> no answer in time".into());
        }
    }
}

fn conclusion(recording: &Recording, outcome: &Outcome) -> String {
    let recorded = describe_ending(&recording.ending);
    match outcome.verdict(recording) {
        Verdict::Identical => "The replay is identical to the recording.".into(),
        Verdict::PastTheFailure => format!("This build gets past the recorded failure: {recorded}"),
        Verdict::Diverged => match outcome.first_missed_call(recording) {
            Some(missed) => {
                let call = CAPABILITIES.display_call(&missed.call);
                format!("This build diverges here. The recorded call is: {call}")
            }
            None => format!("This build diverges here. In the recording, {recorded}"),
        },
    }
}

fn describe_ending(ending: &Ending) -> String {
    match ending {
        Ending::Returned(reply) => match serde_json::from_str(reply) {
            Ok(reconcile::Outcome::Error { message, permanent }) => {
                let manner = if permanent { " permanently" } else { "" };
                format!("it failed{manner}: {message}")
            }
            _ => format!("it returned {reply}"),
        },
        Ending::Answered(reply) => format!("it answered {}", shorten(reply.clone())),
        Ending::Failed(message) => format!("it failed: {message}"),
        Ending::Unusable { problem, .. } => format!("its answer was refused: {problem}"),
        Ending::Fault { message, .. } => message.clone(),
    }
}

fn shorten(text: String) -> String {
    if text.len() <= SHOWN_BYTES {
        return text;
    }
    format!("{}… ({} bytes)", clip(&text, SHOWN_BYTES), text.len())
}
