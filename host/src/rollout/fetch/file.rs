use super::Error;
use bytes::Bytes;
use oarlock_sandbox::LARGEST_MODULE;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// What `spec.module.file` is relative to.
#[derive(Clone, Debug, PartialEq)]
pub enum Folder {
    /// The folder of a document on disk. Whoever can write that may name any file.
    Beside(PathBuf),
    /// The host's --plugin-dir, if it has one.
    Within(Option<PathBuf>),
}

impl Folder {
    pub fn locate(&self, path: &Path) -> Result<PathBuf, Error> {
        let root = match self {
            Self::Beside(folder) => return Ok(folder.join(path)),
            Self::Within(None) => {
                return Err(Error::Spec(
                    "file needs a host that was started with --plugin-dir".into(),
                ));
            }
            Self::Within(Some(root)) => root
                .canonicalize()
                .map_err(|cause| unreadable(root, &cause))?,
        };
        let outside = || {
            Error::Spec(format!(
                "file must be a relative path within --plugin-dir, and {} is not",
                path.display()
            ))
        };
        if !path
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(outside());
        }
        let target = root
            .join(path)
            .canonicalize()
            .map_err(|cause| unreadable(&root.join(path), &cause))?;
        if target.starts_with(&root) {
            Ok(target)
        } else {
            Err(outside())
        }
    }
}

/// Reads at most one byte more than a module may have, which is enough for it to be refused.
pub async fn read_module(path: &Path) -> Result<Bytes, Error> {
    let owned = path.to_owned();
    let read = move || {
        let (file, most) = (std::fs::File::open(owned)?, LARGEST_MODULE as u64 + 1);
        let mut wasm = Vec::with_capacity(file.metadata()?.len().min(most) as usize);
        file.take(most).read_to_end(&mut wasm)?;
        Ok(wasm.into())
    };
    let read = tokio::task::spawn_blocking(read)
        .await
        .unwrap_or_else(|error| Err(std::io::Error::other(error)));
    read.map_err(|cause| unreadable(path, &cause))
}

/// Differs whenever the file's content may.
pub fn stamp(path: &Path) -> String {
    let describe = |file: std::fs::Metadata| {
        format!(
            "{} {} {}.{}",
            file.ino(),
            file.len(),
            file.ctime(),
            file.ctime_nsec()
        )
    };
    std::fs::metadata(path).map(describe).unwrap_or_default()
}

fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    Error::Unavailable(format!("cannot read {}: {cause}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confined_path_cannot_leave_its_folder() {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().join("plugins");
        std::fs::create_dir(&root).unwrap();
        [root.join("in.wasm"), outer.path().join("out.wasm")]
            .iter()
            .for_each(|path| std::fs::write(path, "").unwrap());
        std::os::unix::fs::symlink("../out.wasm", root.join("link.wasm")).unwrap();
        let folder = Folder::Within(Some(root));
        assert!(folder.locate(Path::new("./in.wasm")).is_ok());
        for path in [
            "../out.wasm".into(),
            "link.wasm".into(),
            outer.path().join("out.wasm"),
        ] {
            assert!(
                matches!(folder.locate(&path), Err(Error::Spec(_))),
                "{path:?}"
            );
        }
    }
}
