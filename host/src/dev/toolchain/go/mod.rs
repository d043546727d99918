//! Builds a Go project: compiles it, runs its set-up in the sandbox, takes a snapshot, and makes a
//! component of that.

mod audit;
mod component;
mod functions;
mod manifests;
mod slim;
mod workspace;

use super::process::run;
use crate::dev::project::Project;
use anyhow::{Context, Result, ensure};
use functions::Functions;
use oarlock_sandbox::snapshot;
use oarlock_text::escape_controls;
use std::path::Path;
use workspace::Workspace;

pub use manifests::crd_labels;

pub const MAIN: &str = "cmd/oarlock/main.go";
/// The SDK's export that finishes the set-up.
const PREPARE: &str = "oarlock-prepare";
const BUILD_ID: &[u8] = b"go:buildid";
/// The types and imports that come before a component's modules.
const LONGEST_PREAMBLE: usize = 64 << 10;

pub async fn build(project: &Project, output: &Path) -> Result<()> {
    let main = project.go.main.as_deref().unwrap_or(Path::new(MAIN));
    ensure!(
        project.folder.join(main).exists(),
        "there is no {}: run `oarlock init`, or name the plugin's main file as go.main in \
         oarlock.yaml",
        main.display()
    );
    let input = manifests::for_setup(project)?;
    let workspace = Workspace::make(project).await?;
    let compiled = compile(&workspace, main, &project.generated("build/core.wasm")).await?;
    let own_modules = workspace.modules;
    let allowed = project.go.allow.clone();

    let wit = project.generated("wit");
    let kind = project.kind;
    let finishing = tokio::task::spawn_blocking(move || {
        let functions = Functions::of(&compiled)?;
        audit::check(&functions, &own_modules, &allowed)?;
        for reader in audit::early_clock_readers(&functions, &own_modules)? {
            eprintln!("warning: {reader} reads the time as the plugin is built, and gets 1970");
        }
        let module = slim::without_protobuf(&compiled, &functions)?;
        let snapshot = snapshot::take(&module, PREPARE, input);
        let snapshot = snapshot.context("the plugin's set-up failed")?;
        for line in snapshot.output.lines() {
            eprintln!("{}", escape_controls(line));
        }
        let module = slim::with_few_segments(&snapshot.module)?;
        component::encode(module, &wit, kind).context("cannot make a component")
    });
    let component = finishing.await??;
    std::fs::write(output, component).with_context(|| format!("cannot write {}", output.display()))
}

/// Whether a component's main module begins as Go's linker writes one.
pub fn has_built(component: &[u8]) -> bool {
    let start = &component[..component.len().min(LONGEST_PREAMBLE)];
    start.windows(BUILD_ID.len()).any(|text| text == BUILD_ID)
}

async fn compile(workspace: &Workspace<'_>, main: &Path, module: &Path) -> Result<Vec<u8>> {
    let mut go = workspace.go();
    go.args(["build", "-mod=readonly", "-buildvcs=false", "-trimpath"])
        .arg("-buildmode=c-shared")
        // The SDK reaches into the runtime, to seed its random generator again.
        .arg("-ldflags=-checklinkname=0")
        .arg(format!("-tags={}", workspace.tags.join(",")))
        .arg("-o")
        .arg(module)
        .arg(Path::new(".").join(main));
    run(&mut go).await.context(
        "Go cannot build the plugin for WebAssembly. If it builds natively, a package that it \
         imports needs an operating system: keep that out of the plugin's imports",
    )?;
    std::fs::read(module).with_context(|| format!("cannot read {}", module.display()))
}
