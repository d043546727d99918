//! Decides which recordings are kept, and hands them to a thread that writes them.

use super::fingerprint::fingerprint;
use super::folder::RecordingFolder;
use super::tape::{LARGEST, Tape};
use super::{Ending, Recording};
use bytes::Bytes;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// When the disk lags by more recordings than this, further ones are dropped.
const BACKLOG: usize = 16;
/// A failure that recurs within this time does not even reach the thread. After it, the thread
/// looks whether its recording is still there.
const REPEAT_WINDOW: Duration = Duration::from_secs(10);

/// Where recordings go, and which are kept.
#[derive(Clone)]
pub struct Options {
    pub folder: PathBuf,
    /// The most bytes that recordings and their modules may take.
    pub size: u64,
    /// Otherwise only those whose Plugin asks for it.
    pub records_every_plugin: bool,
    /// Successes and repeated failures too.
    pub keeps_all: bool,
    pub keeps_secrets: bool,
}

pub struct Archive {
    options: Options,
    /// When each failure was last admitted, by fingerprint.
    recent: Mutex<HashMap<String, Instant>>,
    writer: SyncSender<Job>,
}

enum Job {
    Store(Box<Admitted>, Option<Bytes>),
    /// Answered once all before it are done.
    Flush(oneshot::Sender<()>),
}

/// A recording that may be kept.
pub struct Admitted {
    recording: Recording,
    fingerprint: String,
}

/// Why a recording is not kept.
#[derive(Debug, thiserror::Error)]
pub enum Skipped {
    #[error(
        "the plugin can use `reveal` or `revealAnnotations`, so it may hold Secret values: \
             to keep it anyway, set spec.recordSecrets or pass --record-secrets"
    )]
    MayReveal,
    #[error("its calls and replies have more than {} MiB", LARGEST >> 20)]
    TooLarge,
    #[error(
        "its random bytes may give away a value that it stored: \
             to keep it anyway, set spec.recordSecrets or pass --record-secrets"
    )]
    GeneratedSecret,
    #[error(
        "its reply may add values to a Secret: \
             to keep it anyway, set spec.recordSecrets or pass --record-secrets"
    )]
    SecretInReply,
    #[error("the disk does not keep up")]
    BacklogFull,
}

impl Archive {
    /// If every plugin is recorded, a folder that cannot be written is an error now. Otherwise it
    /// is not touched before the first recording.
    pub fn open(options: Options) -> io::Result<Self> {
        let mut recorder = Recorder {
            options: options.clone(),
            folder: None,
        };
        if options.records_every_plugin {
            recorder.folder()?;
        }
        let (writer, backlog) = sync_channel(BACKLOG);
        std::thread::Builder::new()
            .name("recorder".into())
            .spawn(move || recorder.store_all(backlog))?;
        Ok(Self {
            options,
            recent: Mutex::default(),
            writer,
        })
    }

    pub fn records_every_plugin(&self) -> bool {
        self.options.records_every_plugin
    }

    /// Whether a reconcile that ended in this way is to be recorded.
    pub fn wants(&self, ending: &Ending) -> bool {
        self.options.keeps_all || ending.is_failure()
    }

    /// Completes the recording with the host calls on the tape. It gives none for a repeated
    /// failure. `keeps_secrets` is the Plugin's own setting.
    pub fn admit(
        &self,
        mut recording: Recording,
        tape: Tape,
        may_reveal: bool,
        keeps_secrets: bool,
    ) -> Result<Option<Admitted>, Skipped> {
        let keeps_secrets = keeps_secrets || self.options.keeps_secrets;
        if (may_reveal || tape.has_revealed) && !keeps_secrets {
            return Err(Skipped::MayReveal);
        }
        if tape.bytes > LARGEST {
            return Err(Skipped::TooLarge);
        }
        if tape.may_hold_a_generated_secret() && !keeps_secrets {
            return Err(Skipped::GeneratedSecret);
        }
        if tape.has_replied_about_a_secret && !keeps_secrets {
            return Err(Skipped::SecretInReply);
        }
        let fingerprint = fingerprint(&recording);
        if !self.options.keeps_all && self.is_recent(&fingerprint) {
            return Ok(None);
        }
        recording.calls = tape.calls;
        Ok(Some(Admitted {
            recording,
            fingerprint,
        }))
    }

    pub fn keep(&self, admitted: Admitted, module: Option<Bytes>) {
        let job = Job::Store(admitted.into(), module);
        if self.writer.try_send(job).is_err() {
            tracing::warn!(error = %Skipped::BacklogFull, "reconcile not recorded");
        }
    }

    /// Waits until all that was kept so far is written, for a command that is about to end.
    pub async fn flush(&self) {
        let (done, finished) = oneshot::channel();
        let writer = self.writer.clone();
        tokio::task::spawn_blocking(move || writer.send(Job::Flush(done)).is_ok());
        // An error means that the thread is gone, so there is nothing to wait for.
        let _ = finished.await;
    }

    /// If it is not, it is from now on.
    fn is_recent(&self, fingerprint: &str) -> bool {
        let is_in_window = |admitted_at: &Instant| admitted_at.elapsed() < REPEAT_WINDOW;
        let mut recent = self.recent.lock();
        if recent.get(fingerprint).is_some_and(is_in_window) {
            return true;
        }
        if recent.len() == recent.capacity() {
            recent.retain(|_, admitted_at| is_in_window(admitted_at));
        }
        recent.insert(fingerprint.to_owned(), Instant::now());
        false
    }
}

/// The thread that writes.
struct Recorder {
    options: Options,
    folder: Option<RecordingFolder>,
}

impl Recorder {
    fn folder(&mut self) -> io::Result<&mut RecordingFolder> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => RecordingFolder::open(self.options.folder.clone(), self.options.size)?,
        };
        Ok(self.folder.insert(folder))
    }

    /// Returns when the [`Archive`] is dropped.
    fn store_all(mut self, backlog: Receiver<Job>) {
        for job in backlog {
            let (admitted, module) = match job {
                Job::Store(admitted, module) => (admitted, module),
                Job::Flush(done) => {
                    let _ = done.send(());
                    continue;
                }
            };
            let Recording {
                plugin,
                object,
                controller,
                timer,
                ..
            } = &admitted.recording;
            match self.store(&admitted, module.as_deref()) {
                Ok(Some(path)) => {
                    tracing::info!(plugin, controller, timer, object, path = %path.display(), "reconcile recorded");
                }
                Ok(None) => {}
                Err(error) => {
                    tracing::warn!(plugin, controller, timer, object, %error, "reconcile not recorded")
                }
            }
        }
    }

    /// Gives no path if the folder has that failure already.
    fn store(&mut self, admitted: &Admitted, module: Option<&[u8]>) -> io::Result<Option<PathBuf>> {
        let Admitted {
            recording,
            fingerprint,
        } = admitted;
        let keeps_repeats = self.options.keeps_all;
        let folder = self.folder()?;
        if !keeps_repeats && folder.has(fingerprint) {
            return Ok(None);
        }
        folder.store(recording, fingerprint, module).map(Some)
    }
}
