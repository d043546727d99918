//! What a release promised still holds. `tests/released` has a folder for each, which is never
//! edited.

mod contract;
mod programs;
mod schema_diff;
mod schemas;

use std::path::{Path, PathBuf};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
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
