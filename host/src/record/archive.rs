//! The folder of recordings. Beyond its size, the oldest files go.

use super::tape::{LARGEST, Tape};
use super::{Ending, Recording};
use bytes::Bytes;
use oarlock_text::clip;
use std::collections::VecDeque;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};

const EXTENSION: &str = ".recording.json";
const MODULE_EXTENSION: &str = ".recorded.wasm";
/// When the disk lags by more recordings than this, further ones are dropped.
const BACKLOG: usize = 16;

pub struct Options {
    pub folder: PathBuf,
    pub size: u64,
    pub keeps_successes: bool,
    pub keeps_secrets: bool,
}

pub struct Archive {
    keeps_successes: bool,
    keeps_secrets: bool,
    writer: SyncSender<(Recording, Option<Bytes>)>,
}

/// Where the module of a recording is.
pub fn module_beside(recording: &Path, digest: &str) -> PathBuf {
    let digest = digest.replace(|c: char| !c.is_ascii_hexdigit(), "");
    recording.with_file_name(format!("{digest}{MODULE_EXTENSION}"))
}

impl Archive {
    pub fn open(options: Options) -> io::Result<Self> {
        let mut recordings_folder = RecordingFolder::open(options.folder, options.size)?;
        let (writer, recordings) = sync_channel::<(Recording, Option<Bytes>)>(BACKLOG);
        std::thread::Builder::new().name("recorder".into()).spawn(move || {
            for (recording, module) in recordings {
                let (plugin, object) = (&recording.plugin, &recording.object);
                match recordings_folder.store(&recording, module.as_deref()) {
                    Ok(path) => tracing::info!(plugin, object, path = %path.display(), "reconcile recorded"),
                    Err(error) => tracing::warn!(plugin, object, %error, "reconcile not recorded"),
                }
            }
        })?;
        Ok(Self {
            keeps_successes: options.keeps_successes,
            keeps_secrets: options.keeps_secrets,
            writer,
        })
    }

    pub fn wants(&self, ending: &Ending) -> bool {
        self.keeps_successes || ending.is_failure()
    }

    /// The recording gets its calls from the tape.
    pub fn keep(&self, recording: Recording, tape: Tape, module: Option<Bytes>, may_reveal: bool) {
        let error = if (may_reveal || tape.has_revealed) && !self.keeps_secrets {
            "the plugin can use `reveal` or `revealAnnotations`, so it may hold Secret values: pass --record-secrets to keep it anyway".into()
        } else if tape.bytes > LARGEST {
            format!("its calls and replies have more than {} MiB", LARGEST >> 20)
        } else if tape.may_hold_a_generated_secret() && !self.keeps_secrets {
            "its random bytes may give away a value that it stored: pass --record-secrets to keep it anyway".into()
        } else if self
            .writer
            .try_send((
                Recording {
                    calls: tape.calls,
                    ..recording
                },
                module,
            ))
            .is_err()
        {
            "the disk does not keep up".into()
        } else {
            return;
        };
        tracing::warn!(error, "reconcile not recorded");
    }
}

struct RecordingFolder {
    folder: PathBuf,
    size: u64,
    /// With their sizes, the oldest first. A module counts as new as its latest recording, so it outlasts them all.
    files: VecDeque<(PathBuf, u64)>,
}

impl RecordingFolder {
    fn open(folder: PathBuf, size: u64) -> io::Result<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
        tempfile::tempfile_in(&folder)?;
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let ends_with = |extension| entry.file_name().to_string_lossy().ends_with(extension);
            if ends_with(EXTENSION) || ends_with(MODULE_EXTENSION) {
                let metadata = entry.metadata()?;
                files.push((metadata.modified()?, entry.path(), metadata.len()));
            }
        }
        files.sort();
        Ok(Self {
            folder,
            size,
            files: files
                .into_iter()
                .map(|(_, path, size)| (path, size))
                .collect(),
        })
    }

    fn store(&mut self, recording: &Recording, module: Option<&[u8]>) -> io::Result<PathBuf> {
        let json = serde_json::to_vec(recording)?;
        let name = format!("{}-{}", recording.plugin, recording.object);
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let time = recording.time.strftime("%Y%m%dT%H%M%S%.9fZ");
        let path = self
            .folder
            .join(format!("{time}-{}{EXTENSION}", clip(&name, 160)));
        let module_path = module_beside(&path, &recording.module);

        let needed = (json.len() + module.map_or(0, <[u8]>::len)) as u64;
        let room = self.size.checked_sub(needed);
        let room = room
            .ok_or_else(|| io::Error::other("with its module, it is larger than --record-size"))?;
        self.files
            .retain(|(path, _)| module.is_none() || *path != module_path);
        let mut used: u64 = self.files.iter().map(|(_, size)| size).sum();
        while used > room
            && let Some((oldest, size)) = self.files.pop_front()
        {
            // A user may have taken it already.
            let _ = fs::remove_file(oldest);
            used -= size;
        }

        let kept = module.map(|module| match fs::File::open(&module_path) {
            Ok(file) => file.set_modified(std::time::SystemTime::now()),
            Err(_) => self.write(&module_path, module),
        });
        let written = kept.transpose().and_then(|_| self.write(&path, &json));
        self.files
            .extend(written.is_ok().then(|| (path.clone(), json.len() as u64)));
        self.files
            .extend(module.map(|module| (module_path, module.len() as u64)));
        written.map(|()| path)
    }

    /// Whole or not at all, and for this user alone.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        Ok(file.persist(path).map(drop)?)
    }
}
