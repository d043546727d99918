//! Loads the files that flags name.

use super::progress;
use anyhow::{Context, Result};
use bytes::Bytes;
use oarlock_sandbox::{LoadError, Program, Sandbox};
use std::path::Path;
use std::sync::Arc;

pub fn text(path: &Path) -> Result<String> {
    let failed = || format!("cannot read {}", path.display());
    let bytes = oarlock_text::read_file(path).with_context(failed)?;
    let text = String::from_utf8(bytes).ok();
    text.context("it is not text").with_context(failed)
}

/// Compiles a module, and reports progress if that takes long.
pub async fn program(
    sandbox: &Sandbox,
    wasm: Bytes,
    digest: &str,
) -> Result<Arc<Program>, LoadError> {
    progress::during("Compiling the module", sandbox.load(wasm, digest)).await
}
