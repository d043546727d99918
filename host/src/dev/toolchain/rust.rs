use super::{output_of, require};
use crate::dev::project::Project;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::Path;
use wit_component::ComponentEncoder;

const TARGET: &str = "wasm32-unknown-unknown";
const RUST: &str = concat!(
    "Rust ",
    env!("CARGO_PKG_RUST_VERSION"),
    " or later, from https://rustup.rs"
);

pub async fn build(project: &Project, output: &Path) -> Result<()> {
    require("cargo", RUST)?;
    require("rustc", RUST)?;
    let library =
        output_of(
            project
                .command("rustc")
                .args(["--print", "target-libdir", "--target", TARGET]),
        )
        .await?;
    ensure!(
        Path::new(library.trim_end()).is_dir(),
        "Rust lacks the target {TARGET}: run `rustup target add {TARGET}`"
    );

    let arguments = [
        "build",
        "--release",
        "--lib",
        "--target",
        TARGET,
        "--message-format=json-render-diagnostics",
    ];
    let messages = output_of(project.command("cargo").args(arguments)).await?;
    let module = messages.lines().rev().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"]
            .as_array()?
            .iter()
            .filter_map(Value::as_str);
        files
            .find(|file| file.ends_with(".wasm"))
            .map(str::to_owned)
    });
    let module = module.context(
        "cargo built no module: Cargo.toml needs `crate-type = [\"cdylib\"]` under [lib]",
    )?;
    componentize(Path::new(&module), output)
}

pub fn componentize(module: &Path, output: &Path) -> Result<()> {
    let bytes =
        std::fs::read(module).with_context(|| format!("cannot read {}", module.display()))?;
    let encode = || {
        ComponentEncoder::default()
            .validate(true)
            .module(&bytes)?
            .encode()
    };
    let component =
        encode().with_context(|| format!("cannot make a component of {}", module.display()))?;
    std::fs::write(output, component).with_context(|| format!("cannot write {}", output.display()))
}
