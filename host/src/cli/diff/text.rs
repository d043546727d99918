//! Shows a report as a unified diff of YAML.

use super::report::{Refusal, Report, Untried};
use crate::cli::output;
use crate::cluster::preview::Warning;
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use clap::ColorChoice;
use oarlock_text::escape_controls;
use serde_json::Value;
use similar::TextDiff;

pub fn format(report: &Report, color: ColorChoice) -> Result<String> {
    let is_coloured = output::is_coloured(color);
    let mut text = String::new();
    for line in lines(report)? {
        let style = if is_coloured {
            style_of(&line)
        } else {
            Style::new()
        };
        text += &format!("{style}{}{style:#}\n", escape_controls(&line));
    }
    Ok(text)
}

fn style_of(line: &str) -> Style {
    match line.chars().next() {
        Some('#') => Style::new().bold(),
        Some('-') => AnsiColor::Red.on_default(),
        Some('+') => AnsiColor::Green.on_default(),
        Some('@') => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    }
}

fn lines(report: &Report) -> Result<Vec<String>> {
    let mark = |is_verified| if is_verified { "" } else { " (unverified)" };
    let mut lines = Vec::new();
    for difference in &report.differences {
        let hooks = difference.hooks.iter().map(|hook| format!(" ({hook})"));
        lines.push(format!(
            "# {} {}{}{}",
            difference.action.name(),
            difference.object,
            String::from_iter(hooks),
            mark(difference.verified)
        ));
        lines.extend(diff(difference.before.as_ref(), difference.after.as_ref())?);
    }
    for Refusal {
        object,
        hook,
        message,
    } in &report.refusals
    {
        lines.push(format!("# refuse {object} ({hook}): {message}"));
    }
    for loss in &report.losses {
        lines.push(format!(
            "# lose fields of {} (converted by {} to {} and back)",
            loss.object, loss.plugin, loss.through
        ));
        lines.extend(diff(Some(&loss.before), Some(&loss.after))?);
    }
    for Untried {
        plugin,
        webhook,
        reason,
    } in &report.untried
    {
        lines.push(format!("# not tried: {webhook} of {plugin}: {reason}"));
    }
    for unsent in &report.unsent {
        lines.push(format!(
            "# not sent{}: {} {}",
            mark(unsent.is_verified),
            unsent.interface,
            unsent.description
        ));
    }
    for Warning { request, message } in &report.warnings {
        lines.push(format!("# warning on {request}: {message}"));
    }
    for failure in &report.failures {
        let webhook = failure
            .webhook
            .as_ref()
            .map(|webhook| format!(" ({webhook})"));
        lines.push(format!(
            "# failed{}: {} on {}{}: {}",
            mark(failure.verified),
            failure.plugin,
            failure.work,
            webhook.unwrap_or_default(),
            failure.error
        ));
    }
    Ok(lines)
}

fn diff(before: Option<&Value>, after: Option<&Value>) -> Result<Vec<String>> {
    let before = yaml(before)?;
    let after = yaml(after)?;
    let diff = TextDiff::from_lines(&before, &after)
        .unified_diff()
        .header("live", "planned")
        .to_string();
    Ok(diff.lines().map(str::to_owned).collect())
}

/// An object that does not exist has no lines.
fn yaml(object: Option<&Value>) -> Result<String> {
    match object {
        Some(object) => Ok(serde_saphyr::to_string(object)?),
        None => Ok(String::new()),
    }
}
