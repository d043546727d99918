//! Loads the files that flags name.

use super::options::SandboxOptions;
use super::progress;
use crate::controller::Guest;
use crate::rollout::fetch;
use anyhow::{Context, Result};
use bytes::Bytes;
use oarlock_api::documents;
use oarlock_sandbox::{self as sandbox, LoadError, Program, Sandbox};
use serde_json::Map;
use std::path::Path;
use std::sync::Arc;

pub fn text(path: &Path) -> Result<String> {
    let read = || anyhow::Ok(String::from_utf8(oarlock_text::read_file(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Compiles a module, and reports progress if that takes long.
pub async fn program(
    sandbox: Sandbox,
    wasm: Bytes,
    digest: &str,
) -> Result<Arc<Program>, LoadError> {
    progress::during("Compiling the module", sandbox.load(wasm, digest)).await
}

/// A compiled module with its configuration, which is empty if no file is given.
pub async fn guest(
    module: &Path,
    config: Option<&Path>,
    options: &SandboxOptions,
) -> Result<Guest> {
    let config = match config {
        Some(path) => documents::read_config(path)?,
        None => Map::new(),
    };
    let wasm = fetch::read_module(module).await?;
    let digest = sandbox::digest(&wasm);
    let program = program(options.start()?, wasm, &digest)
        .await
        .with_context(|| module.display().to_string())?;
    Ok(Guest::new(program, &digest, &config))
}
