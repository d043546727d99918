//! Reading input of unknown length.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// For any file that a person writes or a tool prints.
pub const LARGEST_FILE: usize = 16 << 20;

/// Fails with [`ErrorKind::FileTooLarge`] as soon as there is more than `limit`, which is a whole
/// number of MiB.
pub fn read_at_most(input: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let problem = format!("it is larger than the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, problem));
    }
    Ok(bytes)
}

/// Reads a file of up to [`LARGEST_FILE`].
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    read_at_most(File::open(path)?, LARGEST_FILE)
}
