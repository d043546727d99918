//! `oarlock snapshot`: what the pods that back up and restore etcd run.

use crate::snapshot::{self, Backup, Bucket, Members, Storage};
use anyhow::{Context, Result};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

/// Saves or fetches a snapshot of etcd, and checks it.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The file for the snapshot.
    #[arg(long)]
    file: PathBuf,
    /// The file for the result, which is JSON.
    #[arg(long, default_value = "/dev/termination-log")]
    result: PathBuf,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Takes a snapshot, stores it, and reads it back.
    Save {
        #[command(flatten)]
        etcd: EtcdArgs,
        #[command(flatten)]
        storage: StorageArgs,
        /// Marks the backups as ours.
        #[arg(long)]
        owner: String,
        /// Adds the revision and the time to the path.
        #[arg(long)]
        series: bool,
        /// How many of the series to keep.
        #[arg(long, requires = "series")]
        keep: Option<NonZeroUsize>,
    },
    /// Downloads a stored snapshot.
    Fetch(StorageArgs),
    /// Takes a snapshot from a member that may have no quorum.
    Take(EtcdArgs),
    /// Makes a snapshot of the database file of a member that has stopped.
    Copy { database: PathBuf },
}

#[derive(clap::Args)]
struct EtcdArgs {
    /// A member's client URL.
    #[arg(long = "endpoint", required = true)]
    endpoints: Vec<String>,
    /// A folder with etcd-client.crt, etcd-client.key and etcd-client-ca.crt.
    #[arg(long)]
    tls: Option<PathBuf>,
}

#[derive(clap::Args)]
struct StorageArgs {
    /// Within the folder or the bucket.
    #[arg(long)]
    path: String,
    #[arg(long, required_unless_present = "bucket", conflicts_with = "bucket")]
    folder: Option<PathBuf>,
    #[arg(long, requires = "aws")]
    bucket: Option<String>,
    /// A folder with AWS's credentials and config files, and any ca.crt.
    #[arg(long)]
    aws: Option<PathBuf>,
    /// A server other than AWS's.
    #[arg(long)]
    s3_endpoint: Option<String>,
    /// Puts the bucket in the URL's path, and not in its host.
    #[arg(long)]
    path_style: bool,
}

impl EtcdArgs {
    fn members(self, needs_quorum: bool) -> Members {
        Members {
            endpoints: self.endpoints,
            tls_folder: self.tls,
            needs_quorum,
        }
    }
}

impl StorageArgs {
    fn open(&self) -> Result<Storage, snapshot::Error> {
        if let Some(folder) = &self.folder {
            return Storage::folder(folder);
        }
        Storage::bucket(&Bucket {
            name: self.bucket.clone().unwrap_or_default(),
            endpoint: self.s3_endpoint.clone(),
            is_path_style: self.path_style,
            secret_folder: self.aws.clone().unwrap_or_default(),
        })
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let file = &args.file;
    let result = match args.action {
        Action::Save {
            etcd,
            storage,
            owner,
            series,
            keep,
        } => {
            let backup = Backup {
                members: etcd.members(true),
                storage: storage.open()?,
                path: &storage.path,
                owner: &owner,
                is_series: series,
                keep,
                scratch: file,
            };
            json!(backup.save().await?)
        }
        Action::Fetch(storage) => {
            json!(snapshot::fetch(&storage.open()?, &storage.path, file).await?)
        }
        Action::Take(etcd) => json!(etcd.members(false).take(file).await?.contents),
        Action::Copy { database } => json!(snapshot::copy_database(&database, file)?),
    };
    std::fs::write(&args.result, result.to_string())
        .with_context(|| format!("cannot write {}", args.result.display()))?;
    Ok(ExitCode::SUCCESS)
}
