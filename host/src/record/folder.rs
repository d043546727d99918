//! The folder of recordings. Beyond its size, the oldest files go.

use super::Recording;
use oarlock_text::clip;
use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const EXTENSION: &str = ".recording.json";
pub const MODULE_EXTENSION: &str = ".recorded.wasm";

/// Where the module of a recording is.
pub fn module_beside(recording: &Path, digest: &str) -> PathBuf {
    let digest = digest.replace(|c: char| !c.is_ascii_hexdigit(), "");
    recording.with_file_name(format!("{digest}{MODULE_EXTENSION}"))
}

pub struct RecordingFolder {
    folder: PathBuf,
    capacity: u64,
    /// The oldest first. A module counts as new as its latest recording, so it outlasts them all.
    files: VecDeque<StoredFile>,
}

struct StoredFile {
    path: PathBuf,
    size: u64,
}

impl RecordingFolder {
    /// Makes the folder if need be, and fails if it cannot be written.
    pub fn open(folder: PathBuf, capacity: u64) -> io::Result<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
        // A folder that cannot be written is an error now, and not at the first failed reconcile.
        tempfile::tempfile_in(&folder)?;

        let mut by_age = BTreeMap::new();
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(EXTENSION) || name.ends_with(MODULE_EXTENSION) {
                let metadata = entry.metadata()?;
                let file = StoredFile {
                    path: entry.path(),
                    size: metadata.len(),
                };
                by_age.insert((metadata.modified()?, name), file);
            }
        }
        Ok(Self {
            folder,
            capacity,
            files: by_age.into_values().collect(),
        })
    }

    /// Whether it still has a recording of the failure with this fingerprint.
    pub fn has(&self, fingerprint: &str) -> bool {
        let end = format!("-{fingerprint}{EXTENSION}");
        let mut paths = self.files.iter().map(|file| &file.path);
        paths.any(|path| path.to_string_lossy().ends_with(&end) && path.exists())
    }

    pub fn store(
        &mut self,
        recording: &Recording,
        fingerprint: &str,
        module: Option<&[u8]>,
    ) -> io::Result<PathBuf> {
        let json = serde_json::to_vec(recording)?;
        let path = self.folder.join(file_name(recording, fingerprint));
        let module_path = module_beside(&path, &recording.module);
        let module_size = module.map_or(0, <[u8]>::len) as u64;
        let Some(room) = self.capacity.checked_sub(json.len() as u64 + module_size) else {
            return Err(io::Error::other(
                "with its module, it is larger than --record-size",
            ));
        };
        let Some(module) = module else {
            self.shrink_to(room);
            self.add_recording(&path, &json)?;
            return Ok(path);
        };

        // The module leaves the list while room is made, and comes back as the newest file.
        self.files.retain(|file| file.path != module_path);
        self.shrink_to(room);
        let written = self
            .touch_or_write(&module_path, module)
            .and_then(|()| self.add_recording(&path, &json));
        self.files.push_back(StoredFile {
            path: module_path,
            size: module_size,
        });
        written?;
        Ok(path)
    }

    /// Deletes the oldest files until the rest take no more than `size`.
    fn shrink_to(&mut self, size: u64) {
        let mut used: u64 = self.files.iter().map(|file| file.size).sum();
        while used > size
            && let Some(oldest) = self.files.pop_front()
        {
            // A user may have taken it already.
            let _ = fs::remove_file(oldest.path);
            used -= oldest.size;
        }
    }

    fn add_recording(&mut self, path: &Path, json: &[u8]) -> io::Result<()> {
        self.write(path, json)?;
        self.files.push_back(StoredFile {
            path: path.to_owned(),
            size: json.len() as u64,
        });
        Ok(())
    }

    fn touch_or_write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        match fs::File::open(path) {
            Ok(file) => file.set_modified(SystemTime::now()),
            Err(_) => self.write(path, bytes),
        }
    }

    /// Whole or not at all, and for this user alone.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    }
}

/// Names sort by time, and are safe on any file system.
fn file_name(recording: &Recording, fingerprint: &str) -> String {
    let time = recording.time.strftime("%Y%m%dT%H%M%S%.9fZ");
    let part = recording.part().unwrap_or_default();
    let parts = [recording.plugin.as_str(), part, &recording.object];
    let subject = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("-");
    let subject = subject.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    format!("{time}-{}-{fingerprint}{EXTENSION}", clip(&subject, 160))
}
