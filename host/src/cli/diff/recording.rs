//! Keeps recordings of a preview's invocations, for someone who cannot get the host's.

use crate::record::{self, Archive};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::sync::Arc;

/// As on a host.
const FOLDER_SIZE: u64 = 256 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct RecordingOptions {
    /// Keeps each distinct failure in this folder, for `oarlock replay`.
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Keeps every reconcile, also those that succeed or fail as an earlier one did.
    #[arg(long, requires = "record")]
    record_all: bool,
    /// Also keeps those that may hold the values of Secrets.
    #[arg(long, requires = "record")]
    record_secrets: bool,
}

impl RecordingOptions {
    pub fn open(&self) -> Result<Option<Arc<Archive>>> {
        let Some(folder) = &self.record else {
            return Ok(None);
        };
        let options = record::Options {
            folder: folder.clone(),
            size: FOLDER_SIZE,
            records_every_plugin: true,
            keeps_all: self.record_all,
            keeps_secrets: self.record_secrets,
        };
        let archive = Archive::open(options);
        let archive = archive.with_context(|| format!("cannot record in {}", folder.display()))?;
        Ok(Some(archive.into()))
    }

    /// Says where the recordings are, or why there are none.
    pub fn note(&self, has_failures: bool) -> Option<String> {
        let folder = self.record.as_ref()?.display();
        Some(match has_failures || self.record_all {
            true => format!("Recordings go to {folder}: `oarlock replay FILE` runs one again."),
            false => "Nothing failed, so nothing is recorded: --record-all keeps all.".to_owned(),
        })
    }
}
