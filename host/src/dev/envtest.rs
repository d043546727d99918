//! Fetches etcd, kube-apiserver and kubectl for those who have not installed them.

use super::toolchain::{self, on_path};
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha512};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::process::Command;

pub const PINS: &str = include_str!("../../assets/downloads.txt");
const PROGRAMS: [&str; 3] = ["etcd", "kube-apiserver", "kubectl"];
const FOLDER_IN_ARCHIVE: &str = "controller-tools/envtest";
const PATIENCE: Duration = Duration::from_secs(30);

/// A folder that holds all three programs, unless they are on PATH.
pub async fn provide(pins: &str, cache: &Path) -> Result<Option<PathBuf>> {
    let missing = Vec::from_iter(
        PROGRAMS
            .into_iter()
            .filter(|program| on_path(program).is_none()),
    );
    if missing.is_empty() {
        return Ok(None);
    }
    let folder = cached(pins, cache).await.with_context(|| {
        format!(
            "put {} on PATH, or pass --kubeconfig; the download of them failed",
            missing.join(", ")
        )
    })?;
    Ok(Some(folder))
}

async fn cached(pins: &str, cache: &Path) -> Result<PathBuf> {
    let platform = platform();
    let pin = pins
        .lines()
        .find_map(|line| match Vec::from_iter(line.split_whitespace())[..] {
            ["envtest", pinned, checksum, url] if pinned == platform => {
                Some((checksum.strip_prefix("sha512:")?, url))
            }
            _ => None,
        });
    let (checksum, url) =
        pin.with_context(|| format!("no envtest archive is pinned by SHA-512 for {platform}"))?;
    let tools = std::path::absolute(cache.join("tools"))?;
    let folder = tools.join(format!("envtest-{checksum:.16}"));
    if folder.exists() {
        return Ok(folder);
    }
    eprintln!("Downloading {url}");
    std::fs::create_dir_all(&tools).with_context(|| format!("cannot make {}", tools.display()))?;
    let staging = tempfile::tempdir_in(&tools)?;
    let archive = staging.path().join("archive.tar.gz");
    let found = download(url, &archive).await?;
    ensure!(
        found == checksum,
        "its SHA-512 is {found}, not the pinned {checksum}"
    );
    toolchain::run(
        Command::new("tar")
            .arg("-xzf")
            .arg(&archive)
            .current_dir(staging.path()),
    )
    .await?;
    let unpacked = staging.path().join(FOLDER_IN_ARCHIVE);
    for program in PROGRAMS {
        ensure!(
            unpacked.join(program).is_file(),
            "the archive holds no {FOLDER_IN_ARCHIVE}/{program}"
        );
    }
    match std::fs::rename(unpacked, &folder) {
        // If it exists, another download was quicker.
        Err(error) if !folder.exists() => {
            Err(error).with_context(|| format!("cannot make {}", folder.display()))
        }
        _ => Ok(folder),
    }
}

/// Returns the SHA-512.
async fn download(url: &str, to: &Path) -> Result<String> {
    let client = reqwest::Client::builder()
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
        .build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;
    let (mut file, mut hash) = (std::fs::File::create(to)?, Sha512::new());
    while let Some(chunk) = response.chunk().await? {
        hash.update(&chunk);
        file.write_all(&chunk)?;
    }
    Ok(hex::encode(hash.finalize()))
}

/// As Go names it.
fn platform() -> String {
    let system = std::env::consts::OS.replace("macos", "darwin");
    format!(
        "{system}-{}",
        std::env::consts::ARCH
            .replace("x86_64", "amd64")
            .replace("aarch64", "arm64")
    )
}
