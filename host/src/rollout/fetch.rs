//! Gets a module's bytes.

use crate::api::Module;
use crate::sandbox::{LARGEST_MODULE, digest};
use bytes::Bytes;
use std::path::{Path, PathBuf};
use tokio::io::AsyncReadExt;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the module's SHA-256 is {actual}, but spec.module.sha256 is {expected}")]
    Digest { actual: String, expected: String },
}

/// The module and its digest.
pub async fn fetch(module: &Module, folder: &Path) -> Result<(Bytes, String), Error> {
    let wasm = read_module(&folder.join(&module.file)).await?;
    let actual = digest(&wasm);
    match &module.sha256 {
        Some(expected) if !expected.trim_start_matches("sha256:").eq_ignore_ascii_case(&actual) => {
            Err(Error::Digest { actual, expected: expected.clone() })
        }
        _ => Ok((wasm, actual)),
    }
}

/// Reads at most one byte more than a module may have, which is enough for it to be refused.
pub async fn read_module(path: &Path) -> Result<Bytes, Error> {
    let read = async {
        let mut wasm = Vec::new();
        tokio::fs::File::open(path).await?.take(LARGEST_MODULE as u64 + 1).read_to_end(&mut wasm).await?;
        Ok(wasm.into())
    };
    read.await.map_err(|cause| Error::File { path: path.to_owned(), cause })
}
