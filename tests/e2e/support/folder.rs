//! A temporary folder of Plugin documents and modules.

use super::{Value, name_of};
use std::path::{Path, PathBuf};

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder with one file for each Plugin.
    pub fn with(plugins: &[&Value]) -> Self {
        let folder = Self(tempfile::TempDir::with_prefix("oarlock-plugins-").unwrap());
        for plugin in plugins {
            folder.put(plugin);
        }
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a Plugin to `NAME.json`.
    pub fn put(&self, plugin: &Value) {
        self.write(&format!("{}.json", name_of(plugin)), format!("{plugin:#}"));
    }

    /// Replaces a file in one step, so that a host never sees half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let draft = self.path().join("draft.tmp");
        let path = self.path().join(name);
        std::fs::write(&draft, content).unwrap();
        std::fs::rename(&draft, &path).unwrap();
        path
    }

    pub fn remove(&self, name: &str) {
        std::fs::remove_file(self.path().join(name)).unwrap();
    }
}
