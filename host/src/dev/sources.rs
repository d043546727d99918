//! Notices when someone saves a file of a project.

use crate::file_poller::FilePoller;
use std::path::{Path, PathBuf};

const GENERATED_FOLDERS: [&str; 4] = ["target", "node_modules", "__pycache__", "venv"];
/// What builds, the host and editors leave beside the sources.
const GENERATED_ENDINGS: [&str; 6] = [
    ".wasm",
    ".lock",
    "-lock.json",
    ".recording.json",
    ".log",
    "~",
];

/// The files of a project that a person writes.
pub struct Sources {
    poller: FilePoller,
}

impl Sources {
    pub fn new(folder: &Path) -> Self {
        let folder = folder.to_owned();
        Self {
            poller: FilePoller::new(move || source_files(&folder)),
        }
    }

    /// Waits for a change since the last one.
    pub async fn changed(&mut self) {
        self.poller.changed().await;
    }
}

/// Whether a folder is hidden, or is one that a build makes.
pub fn is_generated_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || GENERATED_FOLDERS.contains(&&*name)
}

fn is_generated_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || GENERATED_ENDINGS.iter().any(|end| name.ends_with(end))
}

/// Skips what cannot be read, such as a folder that is deleted meanwhile.
fn source_files(root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        let Ok(entries) = std::fs::read_dir(folder) else {
            continue;
        };
        for entry in entries.flatten() {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !is_generated_folder(&path) {
                    folders.push(path);
                }
            } else if !is_generated_file(&path) {
                files.push(path);
            }
        }
    }
    files
}
