//! One plugin's recordings with their modules, as a tar archive.

use super::folder::{EXTENSION, MODULE_EXTENSION, module_beside};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
struct Header {
    plugin: String,
    module: String,
}

/// A folder that does not exist has none. A file that the host deletes meanwhile is left out.
pub fn pack(folder: &Path, plugin: &str, output: impl Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(output);
    for path in files_of(folder, plugin)? {
        if let Some(mut file) = unless_absent(File::open(&path))? {
            archive.append_file(path.file_name().unwrap_or_default(), &mut file)?;
        }
    }
    archive.into_inner()?.flush()
}

fn files_of(folder: &Path, plugin: &str) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in unless_absent(fs::read_dir(folder))?.into_iter().flatten() {
        let path = entry?.path();
        if !path.to_string_lossy().ends_with(EXTENSION) {
            continue;
        }
        let Some(file) = unless_absent(File::open(&path))? else {
            continue;
        };
        let header = serde_json::from_reader::<_, Header>(BufReader::new(file));
        if let Some(header) = header.ok().filter(|header| header.plugin == plugin) {
            files.insert(module_beside(&path, &header.module));
            files.insert(path);
        }
    }
    Ok(files)
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Gives the paths of the recordings. The archive comes from another machine, so only plain files
/// with the names of recordings and modules are taken, and only into this folder.
pub fn unpack(input: impl Read, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut recordings = Vec::new();
    for entry in tar::Archive::new(input).entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if !entry.header().entry_type().is_file() || !is_stored_name(&name) {
            let problem = format!("it holds {name:?}, which is no recording");
            return Err(io::Error::new(ErrorKind::InvalidData, problem));
        }
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        if io::copy(&mut entry, &mut file)? < entry.size() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let path = folder.join(&name);
        file.persist(&path)?;
        if name.ends_with(EXTENSION) {
            recordings.push(path);
        }
    }
    Ok(recordings)
}

fn is_stored_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    name.chars().all(is_plain) && (name.ends_with(EXTENSION) || name.ends_with(MODULE_EXTENSION))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_plugin_s_own_recordings_and_modules_arrive() {
        let [source, target] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        for (name, content) in [
            ("1.recording.json", r#"{"plugin": "web", "module": "aa"}"#),
            ("2.recording.json", r#"{"plugin": "web-2", "module": "bb"}"#),
            ("aa.recorded.wasm", "ours"),
            ("bb.recorded.wasm", "theirs"),
        ] {
            fs::write(source.path().join(name), content).unwrap();
        }
        let mut tar = Vec::new();
        pack(source.path(), "web", &mut tar).unwrap();
        let recordings = unpack(&tar[..], target.path()).unwrap();
        assert_eq!(recordings, [target.path().join("1.recording.json")]);
        assert_eq!(fs::read_dir(&target).unwrap().count(), 2);
        assert!(target.path().join("aa.recorded.wasm").exists());

        let cut_off = unpack(&tar[..520], target.path());
        assert_eq!(cut_off.unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }

    #[test]
    fn nothing_else_is_unpacked() {
        for name in [".profile", "sub/a.recording.json"] {
            let mut archive = tar::Builder::new(Vec::new());
            let mut header = tar::Header::new_gnu();
            header.set_size(0);
            archive.append_data(&mut header, name, io::empty()).unwrap();
            let target = tempfile::tempdir().unwrap();
            let error = unpack(&archive.into_inner().unwrap()[..], target.path()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidData, "{name}");
            assert_eq!(fs::read_dir(&target).unwrap().count(), 0);
        }
    }
}
