//! Notices when someone saves a file of a project.

use crate::rollout::fetch::stamp;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const POLL_PERIOD: Duration = Duration::from_millis(200);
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

pub struct Sources {
    folder: PathBuf,
    seen: BTreeMap<PathBuf, String>,
}

impl Sources {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            seen: stamps(folder),
        }
    }

    /// Waits for a change since the last one. Two equal looks skip files that are still being written.
    pub async fn changed(&mut self) {
        let mut previous = self.seen.clone();
        loop {
            tokio::time::sleep(POLL_PERIOD).await;
            let now = stamps(&self.folder);
            if now == previous && now != self.seen {
                self.seen = now;
                return;
            }
            previous = now;
        }
    }
}

pub fn is_generated_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || GENERATED_FOLDERS.contains(&&*name)
}

fn stamps(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut folders, mut stamps) = (vec![root.to_owned()], BTreeMap::new());
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, name) = (
                entry.path(),
                entry.file_name().to_string_lossy().into_owned(),
            );
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.extend(Some(path).filter(|path| !is_generated_folder(path)));
            } else if !name.starts_with(['.', '#'])
                && !GENERATED_ENDINGS.iter().any(|end| name.ends_with(end))
            {
                stamps.insert(path.clone(), stamp(&path));
            }
        }
    }
    stamps
}
