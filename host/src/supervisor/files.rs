//! Plugins from a file or a folder.
//!
//! Files are polled, which also works for network mounts and for the symlink swaps of a mounted ConfigMap.

use super::Plugins;
use crate::rollout::Desired;
use crate::rollout::fetch::{Folder, stamp};
use oarlock_api::Plugin;
use oarlock_api::documents::{self, Error};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::watch;

const POLL_PERIOD: Duration = Duration::from_millis(250);

/// Identifies the content of each document, by path.
type Stamps = BTreeMap<PathBuf, String>;

pub struct Files {
    root: PathBuf,
    /// The last good content of each document file.
    loaded: BTreeMap<PathBuf, Vec<Plugin>>,
    /// The file that each Plugin comes from. A duplicate elsewhere does not take it over.
    homes: BTreeMap<String, PathBuf>,
}

impl Files {
    /// Any fault is an error here. Later, a faulty file only keeps its last good Plugins.
    pub fn open(root: &Path) -> Result<Self, Error> {
        let mut files = Self {
            root: root.to_owned(),
            loaded: BTreeMap::new(),
            homes: BTreeMap::new(),
        };
        files.reload().into_iter().next().map_or(Ok(files), Err)
    }

    /// Each Plugin, with the file that it is in.
    pub fn plugins(&self) -> impl Iterator<Item = (&PathBuf, &Plugin)> {
        let mut seen = BTreeSet::new();
        self.all().filter(move |(path, plugin)| {
            self.homes.get(&plugin.name) == Some(path) && seen.insert(&plugin.name)
        })
    }

    fn desired(&self) -> Plugins {
        let desired = |(path, plugin): (&PathBuf, &Plugin)| {
            let (folder, labels) = (
                Folder::Beside(path.with_file_name("")),
                plugin.labels.clone(),
            );
            (
                plugin.name.clone(),
                Desired {
                    plugin: Ok(plugin.clone()),
                    labels,
                    folder,
                    uid: None,
                    generation: 0,
                },
            )
        };
        Some(self.plugins().map(desired).collect())
    }

    /// Follows the files on a thread of its own, for as long as anyone listens.
    pub fn follow(mut self, sender: watch::Sender<Plugins>) {
        sender.send_replace(self.desired());
        if self.homes.is_empty() {
            tracing::warn!(path = %self.root.display(), "found no Plugin documents yet");
        }
        std::thread::spawn(move || {
            let (mut applied, mut previous) = (Stamps::new(), Stamps::new());
            while !sender.is_closed() {
                std::thread::sleep(POLL_PERIOD);
                let stamps = self.stamps();
                // Waiting for two equal looks skips files that are still being written.
                if stamps == previous && stamps != applied {
                    self.reload()
                        .iter()
                        .for_each(|error| tracing::error!(%error, "cannot load Plugin documents"));
                    sender.send_replace(self.desired());
                    applied = stamps.clone();
                }
                previous = stamps;
            }
        });
    }

    fn all(&self) -> impl Iterator<Item = (&PathBuf, &Plugin)> {
        self.loaded
            .iter()
            .flat_map(|(path, plugins)| plugins.iter().map(move |plugin| (path, plugin)))
    }

    fn stamps(&self) -> Stamps {
        let paths = documents::files_in(&self.root)
            .unwrap_or_default()
            .into_iter()
            .chain([self.root.clone()]);
        paths.map(|path| (path.clone(), stamp(&path))).collect()
    }

    fn reload(&mut self) -> Vec<Error> {
        let paths = match documents::files_in(&self.root) {
            Ok(paths) => paths,
            Err(error) => {
                return vec![Error {
                    path: self.root.clone(),
                    problem: error.to_string(),
                }];
            }
        };
        self.loaded.retain(|path, _| paths.contains(path));
        let mut errors = Vec::new();
        for path in paths {
            match documents::read_plugins(&path) {
                Ok(plugins) => _ = self.loaded.insert(path, plugins),
                Err(error) => errors.push(error),
            }
        }
        let mut entries: Vec<_> = self.all().collect();
        entries.sort_by_key(|(path, plugin)| self.homes.get(&plugin.name) != Some(path));
        let mut first: BTreeMap<&str, (&PathBuf, &Plugin)> = BTreeMap::new();
        for (path, plugin) in entries {
            // Controllers that share a renderer each bring its document along.
            let (home, original) = *first.entry(&plugin.name).or_insert((path, plugin));
            if original != plugin {
                let problem = format!(
                    "Plugin {} is also in {}, and differs: remove or rename one",
                    plugin.name,
                    home.display()
                );
                errors.push(Error {
                    path: path.clone(),
                    problem,
                });
            }
        }
        self.homes = first
            .into_iter()
            .map(|(name, (path, _))| (name.to_owned(), path.clone()))
            .collect();
        errors
    }
}
