//! A folder that `oarlock new` made.

use anyhow::{Context, Result, anyhow, ensure};
use oarlock_api::documents;
use oarlock_contract::errors::in_plain_words;
use oarlock_contract::names::is_dns_label;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// The file that marks a folder as a project.
pub const SETTINGS: &str = "oarlock.yaml";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    Python,
    Typescript,
    Go,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Typescript => "typescript",
            Self::Go => "go",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Controller,
    Renderer,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Renderer => "renderer",
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    /// Absolute.
    #[serde(skip)]
    pub folder: PathBuf,
    pub name: String,
    pub language: Language,
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "GoSettings::is_default")]
    pub go: GoSettings,
}

/// Where a Go project has its parts, if not where kubebuilder puts them. Paths are relative to the
/// project, and name files or folders.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct GoSettings {
    /// The main package of the plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roles: Option<Vec<PathBuf>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crds: Option<Vec<PathBuf>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhooks: Option<Vec<PathBuf>>,
    /// The functions that use files, sockets or programs, and may stay all the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

impl GoSettings {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Project {
    /// The project that a folder is in.
    pub fn find(start: &Path) -> Result<Self> {
        let start = start
            .canonicalize()
            .with_context(|| format!("cannot open {}", start.display()))?;
        let folder = start
            .ancestors()
            .find(|folder| folder.join(SETTINGS).is_file())
            .with_context(|| {
                format!(
                    "there is no {SETTINGS} in or above {}: make a project with `oarlock new NAME`",
                    start.display()
                )
            })?;
        let path = folder.join(SETTINGS);
        let settings = documents::read_mapping(&path)?;
        Self::from_settings(folder, settings).with_context(|| path.display().to_string())
    }

    fn from_settings(folder: &Path, settings: Map<String, Value>) -> Result<Self> {
        let parsed = serde_path_to_error::deserialize(Value::Object(settings));
        let mut project: Self = parsed.map_err(|error| anyhow!(in_plain_words(error)))?;
        check_name(&project.name)?;
        project.folder = folder.to_owned();
        Ok(project)
    }

    /// Where the built component goes.
    pub fn module(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    /// The Plugin document.
    pub fn document(&self) -> PathBuf {
        self.folder.join("plugin.yaml")
    }

    /// The other projects whose modules its Plugin document names, such as a renderer that it
    /// calls. Whoever runs the document reports its faults.
    pub fn neighbours(&self) -> Vec<Self> {
        let owner_of = |file: &Path| {
            let project = Self::find(self.folder.join(file).parent()?).ok()?;
            let is_its_module = project.module().file_name() == file.file_name();
            (is_its_module && project.folder != self.folder).then_some(project)
        };
        let plugins = documents::read_plugins(&self.document()).unwrap_or_default();
        let files = plugins.iter().flat_map(|plugin| &plugin.spec.module.file);
        files.filter_map(|file| owner_of(file.as_ref())).collect()
    }

    /// The documents at the places that a setting lists, or else at its default one if that exists.
    pub fn files(&self, listed: Option<&[PathBuf]>, default: &str) -> Result<Vec<PathBuf>> {
        let fallback = Vec::from_iter(self.folder.join(default).exists().then(|| default.into()));
        let mut files = Vec::new();
        for place in listed.unwrap_or(&fallback) {
            let path = self.folder.join(place);
            let found = documents::files_in(&path);
            files.extend(found.with_context(|| format!("cannot read {}", path.display()))?);
        }
        Ok(files)
    }

    /// A path in the folder that holds all that Oarlock generates.
    pub fn generated(&self, path: &str) -> PathBuf {
        self.folder.join(".oarlock").join(path)
    }

    /// A command that runs in the project's folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder);
        command
    }
}

/// The name is that of a Plugin, a file, and a package in each language.
pub fn check_name(name: &str) -> Result<()> {
    ensure!(
        is_dns_label(name) && name.starts_with(|first: char| first.is_ascii_lowercase()),
        "{name:?} cannot name a plugin: \
         use up to 63 lower-case letters, digits and `-`, starting with a letter"
    );
    ensure!(
        ![
            "oarlock",
            "oarlock-sdk",
            "oarlock-sdk-derive",
            "oarlock-contract"
        ]
        .contains(&name),
        "{name:?} is the name of a library that the plugin uses: choose another"
    );
    Ok(())
}
