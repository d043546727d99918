//! Builds a Rust project with cargo, and makes a component of the module.

use super::process::{output_of, require};
use crate::dev::project::Project;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::ComponentEncoder;

const TARGET: &str = "wasm32-wasip1";
const RUST: &str = concat!(
    "Rust ",
    env!("CARGO_PKG_RUST_VERSION"),
    " or later, from https://rustup.rs"
);

pub async fn build(project: &Project, output: &Path) -> Result<()> {
    require("cargo", RUST)?;
    require("rustc", RUST)?;
    let mut rustc = project.command("rustc");
    rustc.args(["--print", "target-libdir", "--target", TARGET]);
    let library = output_of(&mut rustc).await?;
    ensure!(
        Path::new(library.trim_end()).is_dir(),
        "Rust lacks the target {TARGET}: run `rustup target add {TARGET}`"
    );

    let mut cargo = project.command("cargo");
    cargo
        .args(["build", "--release", "--lib", "--target", TARGET])
        .arg("--message-format=json-render-diagnostics");
    let messages = output_of(&mut cargo).await?;
    // Dependencies are built first, so the project's module is the last.
    let module = messages.lines().rev().find_map(module_in_message);
    let module = module.context(
        "cargo built no module: Cargo.toml needs `crate-type = [\"cdylib\"]` under [lib]",
    )?;
    componentize(&module, output)
}

/// The module among the artifacts that one of cargo's JSON messages lists.
fn module_in_message(line: &str) -> Option<PathBuf> {
    let message: Value = serde_json::from_str(line).ok()?;
    let files = message["filenames"].as_array()?;
    let module = files
        .iter()
        .filter_map(Value::as_str)
        .find(|file| file.ends_with(".wasm"))?;
    Some(module.into())
}

/// Wraps a core module in a component, with the adapter that takes its WASI calls to WASI 0.2.
pub fn componentize(module: &Path, output: &Path) -> Result<()> {
    let bytes =
        std::fs::read(module).with_context(|| format!("cannot read {}", module.display()))?;
    let component = encode(&bytes)
        .with_context(|| format!("cannot make a component of {}", module.display()))?;
    std::fs::write(output, component).with_context(|| format!("cannot write {}", output.display()))
}

fn encode(module: &[u8]) -> Result<Vec<u8>> {
    ComponentEncoder::default()
        .validate(true)
        .module(module)?
        .adapter(
            WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
            WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
        )?
        .encode()
}
