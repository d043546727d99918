//! Finds and reads a project's scenarios.

use crate::dev::project::Project;
use anyhow::{Context, Result, anyhow, ensure};
use oarlock_api::documents;
use oarlock_contract::errors::in_plain_words;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = "scenarios";

/// One kind of scenario.
pub trait Scenario: DeserializeOwned {
    fn name(&self) -> Option<&str>;

    /// Reads the files that it names, from the project's folder. Fails if it could test nothing.
    fn complete(&mut self, folder: &Path) -> Result<()>;
}

pub struct Case<S> {
    /// Its file, and which of that file's scenarios it is.
    pub title: String,
    pub scenario: S,
}

/// The scenarios in a file, or at any depth of a folder. There is at least one.
pub fn read<S: Scenario>(project: &Project, root: &Path) -> Result<Vec<Case<S>>> {
    let mut files = Vec::new();
    if root.is_file() {
        files.push(root.to_owned());
    } else if root.exists() {
        collect_files(root, &mut files)?;
    }
    ensure!(
        !files.is_empty(),
        "there is no scenario in {}: add a .yaml file there, as `oarlock test --help` shows",
        root.display()
    );
    files.sort();

    let mut cases = Vec::new();
    for file in files {
        cases.extend(read_file(project, &file)?);
    }
    Ok(cases)
}

fn collect_files(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let failed = || format!("cannot read {}", folder.display());
    for entry in std::fs::read_dir(folder).with_context(failed)? {
        let path = entry.with_context(failed)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('.') || name.ends_with('~') || name.ends_with(".md") {
            continue;
        }
        if path.is_dir() {
            collect_files(&path, files)?;
        } else if documents::is_document(&path) {
            files.push(path);
        } else {
            eprintln!("warning: {path:?} is skipped, since it is not named as a .yaml file is");
        }
    }
    Ok(())
}

fn read_file<S: Scenario>(project: &Project, file: &Path) -> Result<Vec<Case<S>>> {
    let place = file.strip_prefix(&project.folder).unwrap_or(file).display();
    let documents = documents::read_all(file)?;
    ensure!(!documents.is_empty(), "{place}: it holds no scenario");

    let is_alone = documents.len() == 1;
    let mut cases = Vec::new();
    for (number, document) in (1..).zip(documents) {
        let numbered = if is_alone {
            place.to_string()
        } else {
            format!("{place}: scenario {number}")
        };
        let scenario: S = parse(document, &project.folder).with_context(|| numbered.clone())?;
        let title = match scenario.name() {
            Some(name) => format!("{place}: {name}"),
            None => numbered,
        };
        cases.push(Case { title, scenario });
    }
    Ok(cases)
}

fn parse<S: Scenario>(document: Value, folder: &Path) -> Result<S> {
    ensure!(
        document.get("apiVersion").is_none(),
        "it is an object and no scenario: keep files of objects outside {FOLDER}/"
    );
    let parsed = serde_path_to_error::deserialize(document);
    let mut scenario: S = parsed.map_err(|error| anyhow!(in_plain_words(error)))?;
    scenario.complete(folder)?;
    Ok(scenario)
}
