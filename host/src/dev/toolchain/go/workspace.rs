//! A Go workspace of the project and the SDK, so that the project's go.mod stays as it is.

use crate::dev::project::{Kind, Project};
use crate::dev::toolchain::process::{output_of, require};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use tokio::process::Command;

const GO: &str = "Go 1.24 or later, from https://go.dev/dl";
/// The first that can export functions from WebAssembly.
const OLDEST_GO: u32 = 24;
const SDK: &str = "oarlock.dev/sdk";
const CONTROLLER_RUNTIME: &str = "sigs.k8s.io/controller-runtime";
/// The minor versions that the SDK works with.
const SUPPORTED: RangeInclusive<u32> = 19..=25;
/// Those that added a method which the SDK has to supply.
const CHANGES: [u32; 2] = [21, 23];

pub struct Workspace<'a> {
    project: &'a Project,
    file: PathBuf,
    /// The import paths of the project's own modules.
    pub modules: Vec<String>,
    /// The build tags that fit the SDK to the project's controller-runtime.
    pub tags: Vec<String>,
}

impl<'a> Workspace<'a> {
    pub async fn make(project: &'a Project) -> Result<Self> {
        require("go", GO)?;
        let version = output_of(project.command("go").args(["env", "GOVERSION"])).await?;
        ensure!(
            minor_after("go1.", &version).is_none_or(|minor| minor >= OLDEST_GO),
            "{} cannot build plugins: install {GO}",
            version.trim()
        );
        ensure!(
            project.folder.join("go.mod").is_file(),
            "there is no go.mod beside oarlock.yaml: put that at the root of the Go module"
        );

        let own = own_modules(project).await?;
        let mut workspace = Self {
            project,
            file: project.generated("go.work"),
            modules: own.iter().map(|module| module.path.clone()).collect(),
            tags: Vec::new(),
        };
        let text = work_file(
            &own,
            &project.generated("go"),
            &replacements(project).await?,
        );
        let written = std::fs::write(&workspace.file, text);
        written.with_context(|| format!("cannot write {}", workspace.file.display()))?;
        if project.kind == Kind::Controller {
            workspace.tags = tags_for(&workspace.controller_runtime().await?)?;
        }
        Ok(workspace)
    }

    pub fn go(&self) -> Command {
        let mut go = self.project.command("go");
        go.env("GOWORK", &self.file)
            .env("GOOS", "wasip1")
            .env("GOARCH", "wasm")
            .env("CGO_ENABLED", "0");
        // Go's own tools then take a quarter less time, for some more memory.
        go.env("GOGC", std::env::var_os("GOGC").unwrap_or("400".into()));
        go
    }

    async fn controller_runtime(&self) -> Result<String> {
        let version = "{{or (and .Replace .Replace.Version) .Version}}";
        let mut list = self.go();
        list.args([
            "list",
            "-mod=readonly",
            "-m",
            "-f",
            version,
            CONTROLLER_RUNTIME,
        ]);
        let listed = output_of(&mut list).await;
        listed.with_context(|| format!("cannot tell which {CONTROLLER_RUNTIME} go.mod requires"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Module {
    path: String,
    dir: PathBuf,
    #[serde(default)]
    go_version: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Work {
    replace: Option<Vec<Replacement>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Replacement {
    old: Version,
    new: Version,
}

/// With no version, the path of a replacement is that of a folder.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Version {
    path: PathBuf,
    version: String,
}

/// There are several if the project has a workspace of its own.
async fn own_modules(project: &Project) -> Result<Vec<Module>> {
    let listed = output_of(project.command("go").args(["list", "-m", "-json"])).await;
    let listed = listed.context("cannot read go.mod")?;
    let modules = serde_json::Deserializer::from_str(&listed).into_iter();
    let mut modules = modules.collect::<Result<Vec<Module>, _>>()?;
    modules.retain(|module| module.path != SDK);
    Ok(modules)
}

/// Those of the project's own workspace. Go finds the ones in go.mod by itself.
async fn replacements(project: &Project) -> Result<Vec<Replacement>> {
    let named = output_of(project.command("go").args(["env", "GOWORK"])).await?;
    let file = Path::new(named.trim_end());
    if !file.is_file() {
        return Ok(Vec::new());
    }
    let printed = output_of(project.command("go").args(["work", "edit", "-json"])).await?;
    let work: Work = serde_json::from_str(&printed)?;
    let mut replacements = work.replace.unwrap_or_default();
    for Replacement { new, .. } in &mut replacements {
        if new.version.is_empty() {
            new.path = file.with_file_name("").join(&new.path);
        }
    }
    Ok(replacements)
}

/// Its version of Go sets the defaults of GODEBUG, so it is the project's, as in a native build.
fn work_file(own: &[Module], sdk: &Path, replacements: &[Replacement]) -> String {
    let oldest = format!("1.{OLDEST_GO}.0");
    let versions = own.iter().map(|module| &module.go_version);
    let numbers =
        |version: &&String| Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().ok()));
    let version = versions
        .chain([&oldest])
        .max_by_key(numbers)
        .unwrap_or(&oldest);

    let quoted = |path: &Path| json!(path.to_string_lossy());
    let mut text = format!("go {version}\nuse {}\n", quoted(sdk));
    for module in own {
        text += &format!("use {}\n", quoted(&module.dir));
    }
    for Replacement { old, new } in replacements {
        let [old, new] = [old, new].map(|side| format!("{} {}", quoted(&side.path), side.version));
        text += &format!("replace {old} => {new}\n");
    }
    text
}

fn tags_for(version: &str) -> Result<Vec<String>> {
    let (oldest, newest) = SUPPORTED.into_inner();
    let minor = minor_after("v0.", version).filter(|minor| SUPPORTED.contains(minor));
    let minor = minor.with_context(|| {
        format!(
            "the project uses controller-runtime {}, and this oarlock works with v0.{oldest} to \
             v0.{newest}: require one of those in go.mod",
            version.trim()
        )
    })?;
    let later = CHANGES.iter().filter(|change| minor < **change);
    Ok(later
        .map(|change| format!("controller_runtime_before_{change}"))
        .collect())
}

fn minor_after(prefix: &str, version: &str) -> Option<u32> {
    let rest = version.strip_prefix(prefix)?;
    let digits = rest.split(|next: char| !next.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_controller_runtime_is_built() {
        let before = |minor| format!("controller_runtime_before_{minor}");
        assert_eq!(tags_for("v0.19.0\n").unwrap(), [before(21), before(23)]);
        assert_eq!(tags_for("v0.22.1-0.20250101-abc").unwrap(), [before(23)]);
        assert!(tags_for("v0.25.3").unwrap().is_empty());
        for version in ["v0.18.7", "v0.26.0", "v0.2.0", "v1.20.0", ""] {
            let refusal = tags_for(version).unwrap_err().to_string();
            assert!(refusal.contains("v0.19 to v0.25"), "{refusal}");
        }
    }
}
