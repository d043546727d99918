//! Compares what the API server said to a step's writes with the refusals and warnings that the
//! step expects.

use super::format::Expectation;
use super::manifest::Reference;
use crate::cluster::Remarks;
use anyhow::Result;

pub struct Answers<'a> {
    expected: &'a Expectation,
    refusals: Vec<String>,
    warnings: Vec<String>,
    /// Those that may be printed.
    shown_warnings: Vec<String>,
    shows_secrets: bool,
}

impl<'a> Answers<'a> {
    pub fn new(expected: &'a Expectation, shows_secrets: bool) -> Self {
        Self {
            expected,
            refusals: Vec::new(),
            warnings: Vec::new(),
            shown_warnings: Vec::new(),
            shows_secrets,
        }
    }

    /// Takes in how one write went. Its error is passed on, unless it is a refusal that is expected.
    pub fn note(
        &mut self,
        written: &Reference,
        result: Result<()>,
        remarks: Remarks,
    ) -> Result<()> {
        let may_show = self.shows_secrets || !written.is_secret();
        if may_show {
            self.shown_warnings.extend(remarks.warnings.clone());
        }
        self.warnings.extend(remarks.warnings);

        let (Err(error), Some(refusal)) = (&result, remarks.refusal) else {
            return result;
        };
        let mut parts = self.expected.refusals.iter();
        if parts.any(|part| refusal.contains(part)) {
            self.refusals.push(refusal);
            return Ok(());
        }
        if may_show && written.is_secret() {
            anyhow::bail!("{error}: {refusal}");
        }
        result
    }

    pub fn problems(&self) -> Vec<String> {
        let lacks = |texts: &[String], part: &str| !texts.iter().any(|text| text.contains(part));
        let mut problems = Vec::new();
        for part in &self.expected.refusals {
            if lacks(&self.refusals, part) {
                problems.push(format!("no write was refused with {part:?}"));
            }
        }
        for part in &self.expected.warnings {
            if lacks(&self.warnings, part) {
                let count = self.warnings.len();
                let mut lines = vec![format!("no warning contains {part:?}, of {count}")];
                lines.extend(self.shown_warnings.clone());
                problems.push(lines.join("\n"));
            }
        }
        problems
    }
}
