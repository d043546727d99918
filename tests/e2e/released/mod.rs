//! What a release promised still holds. `tests/released` has a folder for each, which is never edited.

mod contract;
mod programs;
mod schemas;

use serde_json::Value;
use std::path::{Path, PathBuf};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A file of JSON or YAML.
fn read(path: &Path) -> Value {
    let text =
        std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_saphyr::from_str(&text).unwrap()
}

/// What a folder holds, which must be something.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let paths = Vec::from_iter(
        folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(!paths.is_empty(), "{} is empty", folder.display());
    paths
}

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    entries(&repository().join("tests/released"))
}
