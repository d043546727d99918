//! Writes projects from the templates and libraries that the binary carries.

use super::project::{Kind, Project, SETTINGS, check_name};
use anyhow::{Context, Result, bail};
use include_dir::{Dir, DirEntry, include_dir};
use oarlock_api::{API_VERSION, KIND};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets");
const CONTROLLER_GRANTS: &str = include_str!("../../assets/controller-grants.yaml");
const PLACEHOLDER: &str = "my-plugin";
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
    fill(project).inspect_err(|_| _ = fs::remove_dir_all(&project.folder))
}

fn fill(project: &Project) -> Result<()> {
    for (path, text) in files(&format!(
        "{}/templates/{}",
        project.language.name(),
        project.kind.name()
    )) {
        let text = text.replace(PLACEHOLDER, &project.name);
        if path == Path::new(CONFIG) {
            write(&project.document(), &document(project, &text))?;
            // Only `oarlock render` reads settings from a file of their own.
            if project.kind == Kind::Controller {
                continue;
            }
        }
        write(&project.folder.join(path), &text)?;
    }
    write(
        &project.folder.join(SETTINGS),
        &serde_saphyr::to_string(project)?,
    )?;
    vendor(project)
}

fn document(Project { name, kind, .. }: &Project, config: &str) -> String {
    let indent = |text: &str, by: &str| {
        text.lines()
            .map(|line| format!("{by}{line}\n"))
            .collect::<String>()
    };
    let grants = if *kind == Kind::Controller {
        CONTROLLER_GRANTS
    } else {
        ""
    };
    format!(
        "apiVersion: {API_VERSION}\nkind: {KIND}\nmetadata:\n  name: {name:?}\n\
         spec:\n  module:\n    file: {name}.wasm\n  config:\n{}{}",
        indent(config, "    "),
        indent(grants, "  ")
    )
}

/// Puts this binary's WIT and the language's library in the project, so that neither comes from a registry.
pub fn vendor(project: &Project) -> Result<()> {
    let language = project.language.name();
    for (from, to) in [
        ("wit".to_owned(), "wit"),
        (format!("{language}/vendor"), language),
    ] {
        for (path, mut text) in files(&from) {
            if path.ends_with("Cargo.toml") {
                text = relocate(&text);
            }
            write(&project.generated(to).join(path), &text)?;
        }
    }
    Ok(())
}

/// In a project, the SDK and the contract are neighbours in a workspace of their own.
fn relocate(manifest: &str) -> String {
    let line = |line: &str| match line.starts_with("members = ") {
        true => "members = [\"contract\", \"sdk\"]\n".to_owned(),
        false => line.replace("\"../../wit\"", "\"../contract\"") + "\n",
    };
    manifest.lines().map(line).collect()
}

/// The text files under a folder of assets. `cargo package` would drop a Cargo.toml, so those end in `.in`.
fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let mut pending = Vec::from_iter(ASSETS.get_dir(folder).into_iter().flat_map(Dir::entries));
    let mut found = Vec::new();
    while let Some(entry) = pending.pop() {
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        match entry {
            DirEntry::Dir(_) if super::sources::is_generated_folder(path) => {}
            DirEntry::Dir(inner) => pending.extend(inner.entries()),
            DirEntry::File(file) => {
                let path = if path.ends_with("Cargo.toml.in") {
                    path.with_extension("")
                } else {
                    path.to_owned()
                };
                found.extend(file.contents_utf8().map(|text| (path, text.to_owned())));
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
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
