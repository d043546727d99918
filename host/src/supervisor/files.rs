//! Plugins from a file or a folder.

use super::source::Plugins;
use crate::file_poller::{self, FilePoller};
use crate::rollout::Desired;
use crate::rollout::fetch::Folder;
use oarlock_api::Plugin;
use oarlock_api::documents::{self, Error};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use tokio::sync::watch;

/// The Plugin documents under one path.
pub struct Files {
    root: PathBuf,
    poller: FilePoller,
    /// The last good content of each document file.
    loaded: BTreeMap<PathBuf, Vec<Plugin>>,
    /// The file that each Plugin comes from, by name. A duplicate elsewhere does not take it over.
    origins: BTreeMap<String, PathBuf>,
}

impl Files {
    /// Any fault is an error here. Later, a faulty file only keeps its last good Plugins.
    pub fn open(root: &Path) -> Result<Self, Error> {
        let polled_root = root.to_owned();
        let mut files = Self {
            root: root.to_owned(),
            poller: FilePoller::new(move || paths_to_poll(&polled_root)),
            loaded: BTreeMap::new(),
            origins: BTreeMap::new(),
        };
        match files.reload().into_iter().next() {
            Some(error) => Err(error),
            None => Ok(files),
        }
    }

    /// Each Plugin, with the file that it is in.
    pub fn plugins(&self) -> impl Iterator<Item = (&PathBuf, &Plugin)> {
        let mut names = BTreeSet::new();
        let mut plugins = Vec::new();
        for (path, plugin) in self.documents() {
            // One file may hold a Plugin twice.
            if self.is_origin(path, plugin) && names.insert(plugin.id().to_string()) {
                plugins.push((path, plugin));
            }
        }
        plugins.into_iter()
    }

    /// Follows the files for as long as anyone listens. That takes a thread of its own, since
    /// reading and parsing them blocks.
    pub fn follow(mut self, output: watch::Sender<Plugins>) {
        output.send_replace(Some(self.desired()));
        if self.origins.is_empty() {
            tracing::warn!(path = %self.root.display(), "found no Plugin documents yet");
        }
        std::thread::spawn(move || {
            while !output.is_closed() {
                std::thread::sleep(file_poller::PERIOD);
                if !self.poller.poll() {
                    continue;
                }
                for error in self.reload() {
                    tracing::error!(%error, "cannot load Plugin documents");
                }
                output.send_replace(Some(self.desired()));
            }
        });
    }

    fn desired(&self) -> BTreeMap<String, Desired> {
        let mut by_name = BTreeMap::new();
        for (path, plugin) in self.plugins() {
            let desired = Desired {
                plugin: Ok(plugin.clone()),
                controls: Some(plugin.spec.controls()),
                labels: plugin.labels.clone(),
                ceiling: None,
                refusal: None,
                folder: Folder::Beside(path.with_file_name("")),
                uid: None,
                generation: 0,
            };
            by_name.insert(plugin.id().to_string(), desired);
        }
        by_name
    }

    /// Every Plugin that is loaded, duplicates included.
    fn documents(&self) -> impl Iterator<Item = (&PathBuf, &Plugin)> {
        self.loaded
            .iter()
            .flat_map(|(path, plugins)| plugins.iter().map(move |plugin| (path, plugin)))
    }

    fn is_origin(&self, path: &PathBuf, plugin: &Plugin) -> bool {
        self.origins.get(&plugin.id().to_string()) == Some(path)
    }

    /// Reads what it can, and gives the faults.
    fn reload(&mut self) -> Vec<Error> {
        let paths = match documents::files_in(&self.root) {
            Ok(paths) => paths,
            Err(error) => {
                return vec![Error {
                    path: self.root.clone(),
                    problem: error.into(),
                }];
            }
        };
        self.loaded.retain(|path, _| paths.contains(path));
        let mut errors = Vec::new();
        for path in paths {
            match documents::read_plugins(&path) {
                Ok(plugins) => {
                    self.loaded.insert(path, plugins);
                }
                Err(error) => errors.push(error),
            }
        }
        errors.extend(self.assign_origins());
        errors
    }

    /// Picks a file for each name, and gives an error for each duplicate that differs. Equal ones
    /// are fine: controllers that share a renderer each bring its document along.
    fn assign_origins(&mut self) -> Vec<Error> {
        let mut documents: Vec<_> = self.documents().collect();
        // The present origins come first, so they stay.
        documents.sort_by_key(|(path, plugin)| !self.is_origin(path, plugin));

        let mut errors = Vec::new();
        let mut first_by_name: BTreeMap<String, (&PathBuf, &Plugin)> = BTreeMap::new();
        for (path, plugin) in documents {
            let name = plugin.id().to_string();
            let (origin, original) = *first_by_name.entry(name.clone()).or_insert((path, plugin));
            if original != plugin {
                let problem = documents::Problem::Conflict {
                    name,
                    other_file: origin.clone(),
                };
                errors.push(Error {
                    path: path.clone(),
                    problem,
                });
            }
        }
        self.origins = first_by_name
            .into_iter()
            .map(|(name, (path, _))| (name, path.clone()))
            .collect();
        errors
    }
}

/// The root is among them, so that a folder that is missing differs from one that is empty.
fn paths_to_poll(root: &Path) -> Vec<PathBuf> {
    let mut paths = documents::files_in(root).unwrap_or_default();
    paths.push(root.to_owned());
    paths
}
