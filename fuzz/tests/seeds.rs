//! Gives each target its seeds, so that its checks are known to hold without running a fuzzer.

use oarlock_fuzz::{body, document, pattern, resolve, selector, units, url};
use std::fs;
use std::path::{Path, PathBuf};

#[test]
fn every_target_has_seeds_and_passes_them() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for source in files_in(&root.join("targets")) {
        let target = source.file_stem().unwrap().to_str().unwrap();
        for seed in files_in(&root.join("seeds").join(target)) {
            println!("checking {}", seed.display());
            check(target, &fs::read(seed).unwrap());
        }
    }
}

fn check(target: &str, seed: &[u8]) {
    let text = || str::from_utf8(seed).expect("this target takes text");
    match target {
        "body" => body::check(text()),
        "document" => document::check(seed),
        "pattern" => pattern::check(text()),
        "resolve" => resolve::check(text()),
        "selector" => selector::check(text()),
        "units" => units::check(text()),
        "url" => url::check(text()),
        _ => panic!("add the target {target} to {}", file!()),
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "{} is empty", folder.display());
    files
}
