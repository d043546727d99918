//! Shows a report as a unified diff of YAML.

use super::report::Report;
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
        lines.push(format!(
            "# {} {}{}",
            difference.action.name(),
            difference.object,
            mark(difference.verified)
        ));
        let before = yaml(difference.before.as_ref())?;
        let after = yaml(difference.after.as_ref())?;
        let diff = TextDiff::from_lines(&before, &after)
            .unified_diff()
            .header("live", "planned")
            .to_string();
        lines.extend(diff.lines().map(str::to_owned));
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
        lines.push(format!(
            "# failed{}: {} on {}: {}",
            mark(failure.verified),
            failure.plugin,
            failure.work,
            failure.error
        ));
    }
    Ok(lines)
}

/// An object that does not exist has no lines.
fn yaml(object: Option<&Value>) -> Result<String> {
    match object {
        Some(object) => Ok(serde_saphyr::to_string(object)?),
        None => Ok(String::new()),
    }
}
