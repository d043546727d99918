//! `oarlock push`: publishes a module to an OCI registry.

use super::{load, output, progress};
use crate::rollout::fetch::oci::Repository;
use crate::rollout::fetch::read_module;
use anyhow::{Context, Result, bail};
use oarlock_api::Oci;
use oarlock_sandbox::digest;
use oarlock_text::{LARGEST_FILE, read_at_most, read_file};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;
use wit_component::DecodedWasm;

/// Publishes a module as an OCI Wasm artifact, and prints its reference by digest.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    cosign sign --key cosign.key \"$(oarlock push my.wasm registry.example/team/my:1.0)\"")]
pub struct Args {
    /// The component.
    module: PathBuf,
    /// REGISTRY/REPOSITORY:TAG.
    reference: String,
    /// Logs in with this name and the password on stdin. [default: the login in Docker's
    /// config.json]
    #[arg(short, long, requires = "password_stdin")]
    username: Option<String>,
    /// Reads the password from stdin.
    #[arg(long, requires = "username")]
    password_stdin: bool,
    /// PEM certificates to trust, besides the system's.
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Talks to the registry without TLS.
    #[arg(long)]
    plain_http: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let wasm = read_module(&args.module).await?;
    let config = artifact_config(&wasm)
        .with_context(|| format!("{} is not a WebAssembly component", args.module.display()))?;
    let ca_bundle = args.ca_file.as_deref().map(load::text).transpose()?;

    let target = Oci {
        reference: args.reference,
        ca_bundle,
        plain_http: args.plain_http,
        ..Oci::default()
    };
    let mut repository = Repository::for_push(&target, docker_config().as_deref())?;
    if let Some(user) = args.username {
        let input =
            read_at_most(std::io::stdin(), LARGEST_FILE).context("cannot read the password")?;
        let input = String::from_utf8(input).context("the password is not text")?;
        let password = input.trim_end_matches(['\r', '\n']);
        repository.log_in(user, password.into());
    }
    let title = args
        .module
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let reference = progress::during("Pushing", repository.push(wasm, &title, &config)).await?;
    output::print(reference + "\n")?;
    Ok(ExitCode::SUCCESS)
}

/// Docker's config.json, which holds its logins.
fn docker_config() -> Option<Vec<u8>> {
    let folder = match std::env::var_os("DOCKER_CONFIG") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir()?.join(".docker"),
    };
    read_file(&folder.join("config.json")).ok()
}

/// Readers demand `created`. It is fixed, so that pushing the same module again gives the same
/// digest.
fn artifact_config(wasm: &[u8]) -> Result<Value> {
    let DecodedWasm::Component(resolve, world) = wit_component::decode(wasm)? else {
        bail!("it is a WIT package")
    };
    let world = &resolve.worlds[world];
    let name_of = |key| resolve.name_world_key(key);
    let imports: Vec<String> = world.imports.keys().map(name_of).collect();
    let exports: Vec<String> = world.exports.keys().map(name_of).collect();
    Ok(json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [format!("sha256:{}", digest(wasm))],
        "component": {"imports": imports, "exports": exports},
    }))
}
