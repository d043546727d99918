//! Prints how each scenario went, as it ends.

use crate::cli::{error, output};
use crate::log::Captured;
use anyhow::Result;
use std::process::ExitCode;

/// How one scenario went.
#[derive(Default)]
pub struct Outcome {
    /// Such as the step at which it ended.
    pub place: Option<String>,
    /// None, if it passed.
    pub problems: Vec<String>,
    /// Unset for a renderer's.
    pub reconciles: Option<u64>,
}

impl Outcome {
    /// An error fails only its scenario.
    pub fn of(result: Result<Vec<String>>) -> Self {
        Self {
            problems: result.unwrap_or_else(|cause| vec![error::causes(&cause)]),
            ..Self::default()
        }
    }
}

pub struct Report {
    is_verbose: bool,
    passed: usize,
    /// Their titles.
    failed: Vec<String>,
}

impl Report {
    pub fn new(is_verbose: bool) -> Self {
        Self {
            is_verbose,
            passed: 0,
            failed: Vec::new(),
        }
    }

    pub fn add(&mut self, title: &str, outcome: &Outcome) -> Result<()> {
        let mut log = Captured::take();
        if !self.is_verbose {
            log.drop_repeats();
        }
        let has_passed = outcome.problems.is_empty();
        let word = if has_passed { "ok  " } else { "FAIL" };
        let mut lines = vec![match outcome.reconciles {
            None => format!("{word} {title}"),
            Some(1) => format!("{word} {title} (1 reconcile)"),
            Some(count) => format!("{word} {title} ({count} reconciles)"),
        }];
        if has_passed {
            self.passed += 1;
        } else {
            self.failed.push(title.to_owned());
            lines.extend(outcome.place.iter().map(|place| format!("  {place}:")));
        }
        for problem in &outcome.problems {
            let unfolded = crate::log::unfold(problem);
            lines.extend(unfolded.iter().map(|line| format!("    {line}")));
        }
        if !has_passed || self.is_verbose {
            lines.extend(log_lines(&log));
        }
        output::print_lines(&lines)
    }

    pub fn finish(self) -> Result<ExitCode> {
        let mut lines = vec![String::new()];
        lines.extend(self.failed.iter().map(|title| format!("failed: {title}")));
        lines.push(format!(
            "{} passed, {} failed",
            self.passed,
            self.failed.len()
        ));
        output::print_lines(&lines)?;
        Ok(u8::from(!self.failed.is_empty()).into())
    }
}

fn log_lines(log: &Captured) -> Vec<String> {
    let mut lines = vec![match log.dropped {
        _ if log.entries.is_empty() => return Vec::new(),
        0 => "  log:".to_owned(),
        dropped => format!("  log, without its first {dropped} entries:"),
    }];
    let text = log.entries.iter().flat_map(|entry| entry.lines());
    lines.extend(text.map(|line| format!("    {line}")));
    lines
}
