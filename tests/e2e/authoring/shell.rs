//! Runs commands as a plugin's author types them.

use crate::support::{Folder, dist};
use std::path::Path;
use std::process::{Command, Stdio};

const PRELUDE: &str = include_str!("prelude.sh");

/// Runs a bash script, which must succeed, in a new folder that holds only links to `dist/` and
/// `plugins/`.
pub fn run_script(script: &str) -> Folder {
    let folder = Folder::with(&[]);
    let scratch = Folder::with(&[]);
    let dist = dist("");
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
    for name in ["dist", "plugins"] {
        std::os::unix::fs::symlink(dist.with_file_name(name), folder.path().join(name)).unwrap();
    }
    let tools = std::env::var_os("OARLOCK_TOOLS")
        .expect("OARLOCK_TOOLS is unset: run the tests with `make test`");
    // The plugins workspace has built the SDK's macros there, which are most of a project's first
    // build.
    let target = std::env::var_os("TARGET_DIR")
        .expect("TARGET_DIR is unset: run the tests with `make test`");
    let mut path = vec![dist, Path::new(&tools).join("plugin-rust/bin")];
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    let output = Command::new("bash")
        .arg(scratch.write("script", format!("{PRELUDE}\n{script}\nstop_all\n")))
        .current_dir(folder.path())
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("SCRATCH", scratch.path())
        .env("KUBECONFIG", scratch.path().join("no-cluster"))
        .env("KUBECACHEDIR", scratch.path().join("kube-cache"))
        .env("CARGO_TARGET_DIR", Path::new(&target).join("plugins"))
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0")
        .env("OARLOCK_CACHE_DIR", shared.join("compile-cache"))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}\n{stderr}");
    folder
}
