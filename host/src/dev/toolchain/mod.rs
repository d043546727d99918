//! Builds a project's component: one recipe for each language.

pub mod go;
mod process;
mod python;
pub mod rust;
mod typescript;

use super::project::{Language, Project};
use super::{crds, scaffold};
use anyhow::{Context, Result};
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The module arrives by rename, since a host may be following it. A failure leaves the old one.
pub async fn build(project: &Project) -> Result<()> {
    build_then(project, async |_| Ok(())).await
}

/// `prepare` gets the new module's file before any host does.
pub async fn build_then(
    project: &Project,
    prepare: impl AsyncFnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let crd_files = crds::own_files(project)?;
    let folder = project.generated("build");
    let _lock = lock(&folder)
        .await
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    scaffold::vendor(project)?;
    let output = folder.join(format!("{}.wasm", project.name));
    match project.language {
        Language::Rust => rust::build(project, &output).await?,
        Language::Python => python::build(project, &output).await?,
        Language::Typescript => typescript::build(project, &output).await?,
        Language::Go => go::build(project, &output).await?,
    }
    let labels = match project.language {
        Language::Go => go::crd_labels(project)?,
        Language::Rust | Language::Python | Language::Typescript => Default::default(),
    };
    crds::embed(&output, &crd_files, &labels)?;
    prepare(&output).await?;
    let module = project.module();
    fs::rename(&output, &module).with_context(|| format!("cannot write {}", module.display()))
}

/// Waits for any other build in the folder, since `build` and `dev` may run side by side.
async fn lock(folder: &Path) -> std::io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        tokio::time::sleep(LOCK_POLL_INTERVAL).await;
    }
    Ok(file)
}
