//! Compiled modules on disk. The host works without it, only slower.

use crate::compiler;
use crate::digest::digest;
use crate::error::LoadError;
use bytes::Bytes;
use oarlock_text::{clip, plain};
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use wasmtime::Engine;
use wasmtime::component::Component;

/// Beyond this, the entries that were used longest ago are removed.
const LARGEST: u64 = 1 << 30;

pub struct Cache {
    /// Unset if the folder cannot be used or trusted.
    folder: Option<PathBuf>,
    engine_hash: u64,
}

enum Code<'a> {
    Verified(&'a Path),
    Fresh(&'a [u8]),
}

impl Cache {
    pub fn open(root: &Path, engine: &Engine) -> Self {
        let folder = root.join("compiled");
        let usable = make_private(&folder).inspect_err(
            |error| tracing::warn!(path = %folder.display(), %error, "cannot use the compile cache: set --cache-dir"),
        );
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self {
            folder: usable.ok().map(|()| folder),
            engine_hash: hasher.finish(),
        }
    }

    fn path(&self, digest: &str) -> Option<PathBuf> {
        Some(
            self.folder
                .as_ref()?
                .join(format!("{digest}-{:016x}.cwasm", self.engine_hash)),
        )
    }

    pub async fn lookup(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let (engine, path) = (engine.clone(), self.path(digest)?);
        blocking(move || load(&engine, Code::Verified(verify(&path).ok()?)).ok())
            .await
            .ok()?
    }

    /// From the cache, or else from the compiler.
    pub async fn component(
        &self,
        engine: &Engine,
        wasm: Bytes,
        digest: &str,
    ) -> Result<Component, LoadError> {
        if let Some(component) = self.lookup(engine, digest).await {
            return Ok(component);
        }
        tracing::info!(digest, "compiling");
        let path = self.path(digest);
        let (code, engine) = (compiler::compile(wasm).await?, engine.clone());
        blocking(move || {
            let stored = path.as_deref().and_then(|path| {
                store(path, &code)
                    .inspect_err(
                        |error| tracing::warn!(%error, "cannot write to the compile cache"),
                    )
                    .ok()
            });
            let mapped = stored.and_then(|path| load(&engine, Code::Verified(path)).ok());
            mapped.map_or_else(|| load(&engine, Code::Fresh(&code)), Ok)
        })
        .await?
        .map_err(|error| LoadError::Invalid(plain(clip(&format!("{error:#}"), 1024))))
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

#[expect(unsafe_code, reason = "wasmtime runs precompiled code unchecked")]
fn load(engine: &Engine, code: Code) -> wasmtime::Result<Component> {
    // SAFETY: the code is what our own compiler wrote. It either comes straight from that child's pipe, or from a file
    // in a folder that only this user can write to, whose checksum was just verified.
    // Entries are replaced by rename and never changed in place, so the mapping stays as it is.
    unsafe {
        match code {
            Code::Verified(path) => Component::deserialize_file(engine, path),
            Code::Fresh(bytes) => Component::deserialize(engine, bytes),
        }
    }
}

fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    require_private(&fs::symlink_metadata(folder)?)
}

fn require_private(metadata: &fs::Metadata) -> io::Result<()> {
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other(
            "it must belong to this user and be writable by no other",
        ));
    }
    Ok(())
}

fn verify(path: &Path) -> io::Result<&Path> {
    let mut file = File::open(path)?;
    require_private(&file.metadata()?)?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    if fs::read_to_string(path.with_extension("sha256"))? != hex::encode(hasher.finalize()) {
        tracing::warn!(path = %path.display(), "an entry of the compile cache is corrupt, so it is compiled again");
        return Err(io::ErrorKind::InvalidData.into());
    }
    file.set_modified(SystemTime::now())?;
    Ok(path)
}

fn store<'a>(path: &'a Path, code: &[u8]) -> io::Result<&'a Path> {
    let folder = path.parent().unwrap_or(path);
    evict(folder, LARGEST.saturating_sub(code.len() as u64))?;
    for (path, bytes) in [
        (path.to_owned(), code),
        (path.with_extension("sha256"), digest(code).as_bytes()),
    ] {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
    }
    verify(path)
}

fn evict(folder: &Path, mut room: u64) -> io::Result<()> {
    let is_code = |path: &Path| {
        path.extension()
            .is_none_or(|extension| extension != "sha256")
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?
        .filter_map(|entry| Some((entry.as_ref().ok()?.metadata().ok()?, entry.ok()?.path())))
        .filter(|(_, path)| is_code(path))
        .collect();
    entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    for (metadata, path) in entries {
        match room.checked_sub(metadata.len()) {
            Some(left) => room = left,
            // Another host on this cache may have removed it first.
            None => {
                _ = (
                    fs::remove_file(path.with_extension("sha256")),
                    fs::remove_file(path),
                )
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn a_changed_entry_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.cwasm");
        store(&path, b"code").unwrap();
        fs::write(&path, b"cade").unwrap();
        assert_eq!(
            verify(&path).unwrap_err().kind(),
            io::ErrorKind::InvalidData
        );
    }

    #[test]
    fn a_folder_that_others_can_write_to_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        make_private(folder.path()).unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
        assert!(make_private(folder.path()).is_err());
    }

    #[test]
    fn the_entry_used_longest_ago_goes_first() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old.cwasm", "new.cwasm"].map(|name| folder.path().join(name));
        store(&new, b"1234").unwrap();
        File::open(store(&old, b"1234").unwrap())
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH)
            .unwrap();
        evict(folder.path(), 6).unwrap();
        assert!(new.exists() && !old.exists());
    }
}
