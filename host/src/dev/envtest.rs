//! Fetches etcd, kube-apiserver and kubectl for those who have not installed them.

use crate::net;
use crate::net::tls::Trust;
use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha512};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The official archives, as lines `envtest OS-ARCH sha512:HEX URL`.
pub const PINS: &str = include_str!("../../assets/downloads.txt");
const PROGRAMS: [&str; 3] = ["etcd", "kube-apiserver", "kubectl"];
const SERVERS: [&str; 2] = ["etcd", "kube-apiserver"];
const FOLDER_IN_ARCHIVE: &str = "controller-tools/envtest";
const NETWORK_TIMEOUT: Duration = Duration::from_secs(30);

/// A folder that holds all three programs, unless they are on PATH.
pub async fn provide(pins: &str, cache: &Path) -> Result<Option<PathBuf>> {
    provide_some(&PROGRAMS, ", or pass --kubeconfig", pins, cache).await
}

/// The same, for a command that has no use for kubectl.
pub async fn provide_servers(pins: &str, cache: &Path) -> Result<Option<PathBuf>> {
    provide_some(&SERVERS, "", pins, cache).await
}

async fn provide_some(
    programs: &[&str],
    other_remedy: &str,
    pins: &str,
    cache: &Path,
) -> Result<Option<PathBuf>> {
    let mut missing = programs.to_vec();
    missing.retain(|program| which::which(program).is_err());
    if missing.is_empty() {
        return Ok(None);
    }
    let folder = cached(pins, cache).await.with_context(|| {
        format!(
            "put {} on PATH{other_remedy}; the download of them failed",
            missing.join(", ")
        )
    })?;
    Ok(Some(folder))
}

/// An archive, and the SHA-512 that it must have.
struct Pin<'a> {
    checksum: &'a str,
    url: &'a str,
}

fn find_pin<'a>(pins: &'a str, platform: &str) -> Option<Pin<'a>> {
    for line in pins.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let ["envtest", pinned_platform, checksum, url] = words[..]
            && pinned_platform == platform
            && let Some(checksum) = checksum.strip_prefix("sha512:")
        {
            return Some(Pin { checksum, url });
        }
    }
    None
}

/// The unpacked archive in the cache, which is downloaded first if need be.
async fn cached(pins: &str, cache: &Path) -> Result<PathBuf> {
    let platform = platform();
    let Pin { checksum, url } = find_pin(pins, &platform)
        .with_context(|| format!("no envtest archive is pinned by SHA-512 for {platform}"))?;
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
    let destination = staging.path().to_owned();
    tokio::task::spawn_blocking(move || unpack(&archive, &destination))
        .await?
        .context("cannot unpack the archive")?;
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

fn unpack(archive: &Path, destination: &Path) -> std::io::Result<()> {
    let decompressed = GzDecoder::new(File::open(archive)?);
    tar::Archive::new(decompressed).unpack(destination)
}

/// Saves the download, and returns its SHA-512 in hex.
async fn download(url: &str, to: &Path) -> Result<String> {
    let client = net::http_client(Trust::System)
        .connect_timeout(NETWORK_TIMEOUT)
        .read_timeout(NETWORK_TIMEOUT)
        .build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;
    let mut file = File::create(to)?;
    let mut hash = Sha512::new();
    while let Some(chunk) = response.chunk().await? {
        hash.update(&chunk);
        file.write_all(&chunk)?;
    }
    Ok(hex::encode(hash.finalize()))
}

/// The operating system and the architecture, as Go names them.
fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{system}-{architecture}")
}
