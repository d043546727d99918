//! Modules from a real registry and from URLs, with real `cosign` and `oras`.

mod cosign;
mod lifecycle;
mod server;
mod signatures;
mod site;
mod sources;

use sha2::{Digest, Sha256};
use std::process::{Command, Stdio};

/// In hex.
fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A client that sees neither the user's logins nor their proxy.
fn client(program: impl AsRef<std::ffi::OsStr>, home: &std::path::Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home).env("HOME", home).env("DOCKER_CONFIG", home).env("NO_PROXY", "*").stdin(Stdio::null());
    command
}
