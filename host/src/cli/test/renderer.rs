//! A renderer's scenarios, which need no cluster.

use super::report::{Outcome, Report};
use super::subject::{Config, Subject};
use crate::cli::error;
use crate::cli::module::Described;
use crate::cli::render::explain;
use crate::dev::scenario::format::not_null;
use crate::dev::scenario::pattern::{Difference, Pattern};
use crate::dev::scenario::suite::{Case, Scenario};
use anyhow::{Context, Result, bail, ensure};
use oarlock_api::{documents, yaml};
use oarlock_contract::render::{ErrorCode, RenderError};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};
use tracing::Instrument;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RendererScenario {
    name: Option<String>,
    /// A merge patch for the Plugin's configuration.
    #[serde(default)]
    config: Config,
    input_file: Option<PathBuf>,
    /// With a file, a merge patch for that.
    #[serde(default, deserialize_with = "not_null")]
    input: Option<Value>,
    expect: Expectation,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Expectation {
    format: Option<String>,
    /// As text.
    #[serde(default, deserialize_with = "not_null")]
    output: Option<Pattern>,
    /// The output, read as YAML or JSON.
    #[serde(default, deserialize_with = "not_null")]
    document: Option<Pattern>,
    #[serde(default, deserialize_with = "not_null")]
    error: Option<WantedError>,
    /// A part of the text with which the configuration is refused.
    config_error: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WantedError {
    code: Option<ErrorCode>,
    path: Option<String>,
    /// A part of it.
    message: Option<String>,
}

impl Scenario for RendererScenario {
    fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn complete(&mut self, folder: &Path) -> Result<()> {
        if let Some(file) = &self.input_file {
            let mut input = documents::read_one(&folder.join(file))?;
            if let Some(patch) = &self.input {
                json_patch::merge(&mut input, patch);
            }
            self.input = Some(input);
        }
        let expect = &self.expect;
        let outcomes = [
            expect.format.is_some() || expect.output.is_some() || expect.document.is_some(),
            expect.error.is_some(),
            expect.config_error.is_some(),
        ];
        ensure!(
            outcomes.into_iter().filter(|is_given| *is_given).count() == 1,
            "`expect` needs output, document or format; or else error; or else configError"
        );
        let fits_any = expect.error.as_ref().is_some_and(WantedError::fits_any)
            || expect.config_error.as_deref() == Some("");
        ensure!(
            !fits_any,
            "an empty `error` or `configError` would fit any: give a part of the one that is meant"
        );
        ensure!(
            self.input.is_some() || expect.config_error.is_some(),
            "it needs an `input` or an `inputFile`"
        );
        Ok(())
    }
}

pub async fn run_all(
    cases: &[Case<RendererScenario>],
    subject: &Subject<'_>,
    report: &mut Report,
) -> Result<()> {
    for case in cases {
        crate::log::expect_level(oarlock_api::LogLevel::Debug);
        let span = tracing::error_span!("scenario", log_level = "DEBUG");
        let result = problems(&case.scenario, subject).instrument(span).await;
        report.add(&case.title, &Outcome::of(result))?;
    }
    Ok(())
}

async fn problems(scenario: &RendererScenario, subject: &Subject<'_>) -> Result<Vec<String>> {
    let expect = &scenario.expect;
    let described = subject.describe(&subject.config(&scenario.config)).await;
    if let Some(part) = &expect.config_error {
        let refusal = described.err().context("the configuration is accepted")?;
        let refusal = error::causes(&refusal);
        ensure!(refusal.contains(part), "{part:?} is not in: {refusal}");
        return Ok(Vec::new());
    }
    let Described::Renderer(renderer) = described? else {
        bail!("the module is no renderer");
    };

    let input = scenario.input.clone().unwrap_or_default();
    let keeps_log = true;
    match (
        renderer.render(input.to_string(), keeps_log).await?,
        &expect.error,
    ) {
        (Ok(output), None) => expect.compare(&renderer.description.format, &output),
        (Ok(_), Some(_)) => bail!("an error is expected, and the input is rendered"),
        (Err(refusal), Some(wanted)) if wanted.fits(&refusal) => Ok(Vec::new()),
        (Err(refusal), Some(_)) => bail!("the error is another: {}", explain(&refusal)),
        (Err(refusal), None) => bail!("the input is refused: {}", explain(&refusal)),
    }
}

impl Expectation {
    fn compare(&self, format: &str, output: &[u8]) -> Result<Vec<String>> {
        let text = String::from_utf8_lossy(output);
        let mut problems = Vec::new();
        let mut compare = |pattern: &Pattern, found: Value, field: &str| {
            let differences = pattern.differences(&found, field);
            problems.extend(differences.iter().map(Difference::words));
        };
        if let Some(wanted) = &self.format {
            let pattern = Pattern::Exactly(wanted.as_str().into());
            compare(&pattern, format.into(), "format");
        }
        if let Some(pattern) = &self.output {
            compare(pattern, text.as_ref().into(), "output");
        }
        if let Some(pattern) = &self.document {
            let mut found = yaml::parse(&text).context("the output is neither YAML nor JSON")?;
            let count = found.len();
            ensure!(count == 1, "the output holds {count} documents");
            compare(pattern, found.remove(0), "document");
        }
        Ok(problems)
    }
}

impl WantedError {
    fn fits_any(&self) -> bool {
        self.code.is_none() && self.path.is_none() && self.message.iter().all(String::is_empty)
    }

    fn fits(&self, refusal: &RenderError) -> bool {
        let mut parts = self.message.iter();
        self.code.is_none_or(|code| code == refusal.code)
            && self.path.iter().all(|path| *path == refusal.path)
            && parts.all(|part| refusal.message.contains(part))
    }
}
