//! Builds a Python project with componentize-py, in a virtual environment of its own.

use super::process::{require, run};
use crate::dev::project::{Kind, Project};
use anyhow::{Context, Result};
use std::io::ErrorKind;
use std::path::Path;

const COMPONENTIZE: &str = "componentize-py==0.25.1";
const PYTHON: &str = "Python 3.11 or later, with its venv module (on Debian, python3-venv)";
const REQUIREMENTS: &str = "requirements.txt";

pub async fn build(project: &Project, output: &Path) -> Result<()> {
    let venv = project.generated("venv");
    install(project, &venv).await?;
    // The wrapper has every export, and itself refuses a watch whose `map` or `filter` is missing.
    let world = match project.kind {
        Kind::Controller => "full-controller",
        Kind::Renderer => "renderer",
    };
    let mut command = project.command(venv.join("bin/python"));
    command
        .args(["-I", ".oarlock/python/oarlock/_build.py"])
        .env("VIRTUAL_ENV", &venv)
        .arg("--quiet")
        .args(["--wit-path", ".oarlock/wit"])
        .args(["--world", world])
        .args(["componentize", "oarlock._component"])
        .args(["--python-path", ".oarlock/python"])
        .args(["--python-path", "."])
        .arg("--output")
        .arg(output);
    run(&mut command)
        .await
        .context("componentize-py cannot build the plugin")
}

/// A virtual environment cannot be moved, so its place is part of what must match.
async fn install(project: &Project, venv: &Path) -> Result<()> {
    let requirements = match std::fs::read_to_string(project.folder.join(REQUIREMENTS)) {
        Ok(requirements) => Some(requirements),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error).context(format!("cannot read {REQUIREMENTS}")),
    };
    let wanted = format!(
        "{}\n{COMPONENTIZE}\n{}",
        venv.display(),
        requirements.as_deref().unwrap_or_default()
    );
    let stamp = venv.join("installed");
    let python = venv.join("bin/python");
    let is_current = std::fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted);
    if python.exists() && is_current {
        return Ok(());
    }
    require("python3", PYTHON)?;
    eprintln!("Installing {COMPONENTIZE} into {}", venv.display());
    let mut create = project.command("python3");
    create.args(["-I", "-m", "venv", "--clear"]).arg(venv);
    run(&mut create)
        .await
        .with_context(|| format!("cannot make a virtual environment: install {PYTHON}"))?;
    let mut pip = project.command(python);
    pip.args(["-I", "-m", "pip", "install"])
        .args(["--quiet", "--disable-pip-version-check"])
        .arg(COMPONENTIZE);
    if requirements.is_some() {
        pip.args(["--requirement", REQUIREMENTS]);
    }
    run(&mut pip)
        .await
        .with_context(|| format!("cannot install {COMPONENTIZE} and {REQUIREMENTS}"))?;
    std::fs::write(&stamp, wanted).with_context(|| format!("cannot write {}", stamp.display()))
}
