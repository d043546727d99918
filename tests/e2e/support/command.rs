//! Runs what the build left in `dist/`.

use super::{Folder, Value, json, merge};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const COMPILE_CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/compile-cache");

/// A file that `make build` or `make test` made, such as `plugins/pod-secret.wasm`.
pub fn dist(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .with_file_name("dist")
        .join(name);
    assert!(
        path.exists(),
        "{} is missing: run the tests with `make test`",
        path.display()
    );
    path
}

/// A subcommand that compiles modules. All tests share one compile cache.
pub fn oarlock(subcommand: &str) -> Command {
    let mut command = Command::new(dist("oarlock"));
    command.args([subcommand, "--cache-dir", COMPILE_CACHE]);
    command.env_remove("RUST_LOG").stdin(Stdio::null());
    command
}

/// Runs a command that must succeed.
pub fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {stderr}");
    String::from_utf8(output.stdout).unwrap()
}

/// The Plugin that `oarlock inspect` prints for a module, which grants just what it needs.
pub fn printed_plugin(module: &Path, config: Value) -> Value {
    let folder = Folder::with(&[]);
    let config = folder.write("config.json", config.to_string());
    let mut inspect = oarlock("inspect");
    inspect.arg(module).args(["-o", "plugin"]);
    inspect.arg("--config").arg(config);
    let plugin = serde_saphyr::from_str(&stdout_of(&mut inspect)).unwrap();
    merge(plugin, json!({"spec": {"module": {"file": module}}}))
}
