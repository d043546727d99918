//! Modules from a real registry and from URLs, with real `cosign` and `oras`.

mod commands;
pub mod cosign;
mod downloads;
mod fixture;
mod hosted;
mod keyless;
mod lifecycle;
mod logins;
mod mock;
mod referrers;
mod release;
pub mod server;
mod signatures;
pub mod sigstore;
mod sources;

use std::process::{Command, Stdio};

fn stderr_of_failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{command:?} succeeded");
    String::from_utf8(output.stderr).unwrap()
}

/// A client that sees neither the user's logins nor their proxy.
fn client(program: impl AsRef<std::ffi::OsStr>, home: &std::path::Path) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(home)
        .env("HOME", home)
        .env("DOCKER_CONFIG", home)
        .env("NO_PROXY", "*")
        .stdin(Stdio::null());
    command
}
