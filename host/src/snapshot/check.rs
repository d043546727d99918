//! Checks a snapshot, which is etcd's database followed by the SHA-256 of that.

use super::Error;
use super::bolt::{self, Database};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

const CHECKSUM_LENGTH: u64 = 32;
/// A database's length is a multiple of it, which is how etcd tells that a checksum follows.
const SECTOR: u64 = 512;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("its {0} bytes do not end in a checksum, so it is cut short, or etcd did not send it")]
    Length(u64),
    #[error("its checksum is wrong")]
    Checksum,
    #[error("it is another program's database")]
    Foreign,
    #[error(transparent)]
    Database(#[from] bolt::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What a sound snapshot says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Contents {
    pub revision: i64,
    /// The newest that compaction has left an entry for. etcd's restore bumps from this one.
    pub last_entry_revision: i64,
    /// The minor release that its cluster had reached, such as `3.6.0`.
    pub cluster_version: String,
    pub size: u64,
    pub size_in_use: u64,
    /// The checksum at its end.
    pub checksum: String,
}

/// Reads all of a snapshot. An error calls it `name`.
pub fn check(path: &Path, name: &str) -> Result<Contents, Error> {
    let file = File::open(path).map_err(Error::file(path))?;
    read(&file).map_err(|source| Error::Unsound {
        name: name.into(),
        source,
    })
}

/// Makes a snapshot of the database of a member that is not running.
pub fn copy_database(database: &Path, to: &Path) -> Result<Contents, Error> {
    let source = File::open(database).map_err(Error::file(database))?;
    let mut copy = File::create(to).map_err(Error::file(to))?;
    digest(source, &mut copy)
        .and_then(|checksum| copy.write_all(&checksum))
        .map_err(Error::file(to))?;
    check(to, "the member's data")
}

fn read(mut file: &File) -> Result<Contents, Fault> {
    let size = file.metadata()?.len();
    if size % SECTOR != CHECKSUM_LENGTH {
        return Err(Fault::Length(size));
    }
    let checksum = digest(file.take(size - CHECKSUM_LENGTH), io::sink())?;
    let mut stated = [0; CHECKSUM_LENGTH as usize];
    file.read_exact(&mut stated)?;
    if stated != checksum {
        return Err(Fault::Checksum);
    }

    let mut contents = Contents {
        // That of a store which was never written to.
        revision: 1,
        size,
        checksum: hex::encode(checksum),
        ..Contents::default()
    };
    let mut is_of_etcd = false;
    let size_in_use = Database::open(file)?.read_all(|bucket, key, value| match (bucket, key) {
        (b"key", _) => contents.last_entry_revision = revision(key),
        (b"meta", b"finishedCompactRev" | b"scheduledCompactRev") => {
            contents.revision = contents.revision.max(revision(value));
        }
        (b"cluster", b"clusterVersion") => {
            contents.cluster_version = String::from_utf8_lossy(value).chars().take(32).collect();
        }
        (b"members", _) => is_of_etcd = true,
        _ => {}
    })?;
    if !is_of_etcd {
        return Err(Fault::Foreign);
    }
    contents.size_in_use = size_in_use;
    contents.revision = contents.revision.max(contents.last_entry_revision);
    Ok(contents)
}

fn revision(encoded: &[u8]) -> i64 {
    encoded.first_chunk().copied().map_or(0, i64::from_be_bytes)
}

/// The SHA-256 of the input, which is also written to `copy`.
fn digest(input: impl Read, mut copy: impl Write) -> io::Result<[u8; 32]> {
    let mut input = BufReader::with_capacity(1 << 20, input);
    let mut hasher = Sha256::new();
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher.finalize().into());
        }
        hasher.update(chunk);
        copy.write_all(chunk)?;
        let length = chunk.len();
        input.consume(length);
    }
}
