//! Writes projects from the templates and libraries that the binary carries.

use super::project::{Kind, Project, SETTINGS, check_name};
use anyhow::{Context, Result, bail};
use include_dir::{Dir, DirEntry, include_dir};
use oarlock_api::{API_VERSION, KIND};
use oarlock_text::clip;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets");
const CONTROLLER_GRANTS: &str = include_str!("../../assets/controller-grants.yaml");
const PLACEHOLDER: &str = "my-plugin";
/// No name can hold it, since it has capitals.
const RENDERER_PLACEHOLDER: &str = "THE_RENDERER";
const CALLER_SUFFIX: &str = "-controller";
const LONGEST_NAME: usize = 63;
const CONFIG: &str = "config.yaml";

/// Makes the project's folder, which must not exist.
pub fn create(project: &Project) -> Result<()> {
    check_name(&project.name)?;
    match fs::create_dir(&project.folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!(
                "{} exists already: choose another name, or remove it",
                project.folder.display()
            )
        }
        made => made.with_context(|| format!("cannot make {}", project.folder.display()))?,
    }
    let result = write_projects(project);
    if result.is_err() {
        // Half a project would be in the way of the next attempt.
        let _ = fs::remove_dir_all(&project.folder);
    }
    result
}

/// A renderer comes with a controller that calls it, which is a project of its own.
fn write_projects(project: &Project) -> Result<()> {
    write_template(project, project.kind.name(), &project.name)?;
    if project.kind == Kind::Controller {
        return Ok(());
    }
    let stem = clip(&project.name, LONGEST_NAME - CALLER_SUFFIX.len());
    let caller = Project {
        folder: project.folder.join("controller"),
        name: format!("{stem}{CALLER_SUFFIX}"),
        language: project.language,
        kind: Kind::Controller,
        go: Default::default(),
    };
    write_template(&caller, "caller", &project.name)
}

fn write_template(project: &Project, template: &str, renderer: &str) -> Result<()> {
    let of_every_language = files(&format!("projects/{template}"));
    let of_this_one = files(&format!("{}/templates/{template}", project.language.name()));
    for (path, text) in of_every_language.into_iter().chain(of_this_one) {
        let text = text.replace(PLACEHOLDER, &project.name);
        let text = text.replace(RENDERER_PLACEHOLDER, renderer);
        if path == Path::new(CONFIG) {
            write(&project.document(), &document(project, &text))?;
            // Only `oarlock render` reads settings from a file of their own.
            if project.kind == Kind::Controller {
                continue;
            }
        }
        write(&project.folder.join(path), &text)?;
    }
    let settings = serde_saphyr::to_string(project)?;
    write(&project.folder.join(SETTINGS), &settings)?;
    vendor(project)
}

/// The project's Plugin document.
fn document(project: &Project, config: &str) -> String {
    let name = &project.name;
    let config = indent(config, "    ");
    let grants = match project.kind {
        Kind::Controller => indent(CONTROLLER_GRANTS, "  "),
        Kind::Renderer => String::new(),
    };
    format!(
        "\
apiVersion: {API_VERSION}
kind: {KIND}
metadata:
  name: {name:?}
spec:
  module:
    file: {name}.wasm
  config:
{config}{grants}"
    )
}

fn indent(text: &str, prefix: &str) -> String {
    text.lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

/// Puts this binary's WIT and the language's library in the project, so that neither comes from a
/// registry.
pub fn vendor(project: &Project) -> Result<()> {
    let language = project.language.name();
    copy_assets("wit", &project.generated("wit"))?;
    copy_assets(&format!("{language}/vendor"), &project.generated(language))
}

fn copy_assets(folder: &str, destination: &Path) -> Result<()> {
    for (path, mut text) in files(folder) {
        if path.ends_with("Cargo.toml") {
            text = relocate(&text);
        }
        write(&destination.join(path), &text)?;
    }
    Ok(())
}

/// In a project, the SDK and the contract are neighbours in a workspace of their own.
fn relocate(manifest: &str) -> String {
    let mut relocated = String::new();
    for line in manifest.lines() {
        if line.starts_with("members = ") {
            relocated += r#"members = ["contract", "sdk", "sdk-derive"]"#;
        } else {
            relocated += &line.replace(r#""../../wit""#, r#""../contract""#);
        }
        relocated.push('\n');
    }
    relocated
}

/// The text files under a folder of assets. Those that would make a package or a module of their
/// folder here end in `.in`.
fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let Some(root) = ASSETS.get_dir(folder) else {
        return Vec::new();
    };
    let mut pending = Vec::from_iter(root.entries());
    let mut found = Vec::new();
    while let Some(entry) = pending.pop() {
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        match entry {
            DirEntry::Dir(_) if super::sources::is_generated_folder(path) => {}
            DirEntry::Dir(inner) => pending.extend(inner.entries()),
            DirEntry::File(file) => {
                let path = if path.extension().is_some_and(|extension| extension == "in") {
                    path.with_extension("")
                } else {
                    path.to_owned()
                };
                if let Some(text) = file.contents_utf8() {
                    found.push((path, text.to_owned()));
                }
            }
        }
    }
    found
}

/// A file that is right keeps its time, so that toolchains do not rebuild it.
fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let failed = || format!("cannot write {}", path.display());
    fs::create_dir_all(path.with_file_name("")).with_context(failed)?;
    fs::write(path, text).with_context(failed)
}
