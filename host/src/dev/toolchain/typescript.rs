//! Builds a TypeScript project: a script looks for what cannot work in a plugin, tsc checks the
//! types, esbuild makes one script, and jco puts that in a component with a JavaScript engine.

use super::process::{require, run};
use crate::dev::project::{Kind, Project};
use anyhow::{Context, Result};
use std::path::Path;

const CHECK: &str = ".oarlock/typescript/build/check.mjs";
const ENTRY: &str = ".oarlock/build/entry.ts";
const BUNDLE: &str = ".oarlock/build/plugin.js";

pub async fn build(project: &Project, output: &Path) -> Result<()> {
    require("node", "Node.js 20 or later")?;
    install(project).await?;
    // Only running the plugin tells which optional exports it uses, so every controller has all.
    let (world, exports) = match project.kind {
        Kind::Controller => (
            "full-controller",
            "reconciler, mapper, predicate, definitions, admission, converter",
        ),
        Kind::Renderer => ("renderer", "formatter"),
    };
    let entry = format!(
        "import \"../typescript/component/guard.ts\";\n\
         import about from \"../../package.json\";\n\
         import plugin from \"../../src/index.ts\";\n\
         import {{ bind }} from \"../typescript/component/{}.ts\";\n\
         export const {{ {exports} }} = bind(plugin, about);\n",
        project.kind.name()
    );
    std::fs::write(project.folder.join(ENTRY), entry)
        .with_context(|| format!("cannot write {ENTRY}"))?;

    // It comes first, since tsc would call an async function a mismatch of types.
    run(project.command("node").arg(CHECK))
        .await
        .context("the code cannot run as a plugin")?;

    let tool = |name: &str| project.command(project.folder.join("node_modules/.bin").join(name));
    run(&mut tool("tsc"))
        .await
        .context("the types do not check")?;

    let mut esbuild = tool("esbuild");
    esbuild
        .args([ENTRY, "--bundle", "--format=esm", "--target=es2022"])
        .args(["--external:oarlock:*", "--log-level=warning"])
        // Async functions then use the global `Promise`, where guard.ts can refuse them.
        .arg("--supported:async-await=false")
        .arg("--supported:async-generator=false")
        .arg(format!("--outfile={BUNDLE}"));
    run(&mut esbuild).await?;

    let mut jco = tool("jco");
    jco.args(["componentize", BUNDLE])
        .args(["--wit", ".oarlock/wit"])
        .args(["--world-name", world])
        .args(["--disable", "http"])
        .args(["--disable", "fetch-event"])
        .arg("--out")
        .arg(output);
    run(&mut jco).await
}

/// Installs once for each content of package.json.
async fn install(project: &Project) -> Result<()> {
    let manifest =
        std::fs::read(project.folder.join("package.json")).context("cannot read package.json")?;
    let stamp = project.folder.join("node_modules/.oarlock-installed");
    if std::fs::read(&stamp).is_ok_and(|installed| installed == manifest) {
        return Ok(());
    }
    require("npm", "npm, which comes with Node.js")?;
    eprintln!("Installing the packages in package.json");
    let mut npm = project.command("npm");
    npm.args(["install", "--include=dev", "--prefer-offline"])
        .args(["--no-audit", "--no-fund"]);
    run(&mut npm).await?;
    std::fs::write(&stamp, manifest).with_context(|| format!("cannot write {}", stamp.display()))
}
