use crate::rollout::fetch::oci::Repository;
use crate::rollout::fetch::read_module;
use anyhow::{Context, Result, bail};
use oarlock_api::Oci;
use oarlock_sandbox::digest;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;
use wit_component::DecodedWasm;

/// Publishes a module as an OCI Wasm artifact, and prints its reference by digest.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cosign sign --key cosign.key \"$(oarlock push my.wasm registry.example/team/my:1.0)\""
)]
pub struct Args {
    /// The component.
    module: PathBuf,
    /// REGISTRY/REPOSITORY:TAG.
    reference: String,
    /// Logs in with this name and the password on stdin. [default: the login in Docker's config.json]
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
    let read = |path: &PathBuf| {
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let ca_bundle = args.ca_file.as_ref().map(read).transpose()?;
    let docker = std::env::var_os("DOCKER_CONFIG")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".docker")));
    let logins = docker.and_then(|folder| std::fs::read(folder.join("config.json")).ok());

    let target = Oci {
        reference: args.reference,
        ca_bundle,
        plain_http: args.plain_http,
        ..Oci::default()
    };
    let mut repository = Repository::for_push(&target, logins.as_deref())?;
    if let Some(user) = args.username {
        repository.log_in(
            user,
            std::io::read_to_string(std::io::stdin())?
                .trim_end_matches(['\r', '\n'])
                .into(),
        );
    }
    let title = args
        .module
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    super::print(
        super::progress::during("Pushing", repository.push(wasm, &title, &config)).await? + "\n",
    )
}

/// Readers demand `created`. It is fixed, so that pushing the same module again gives the same digest.
fn artifact_config(wasm: &[u8]) -> Result<Value> {
    let DecodedWasm::Component(resolve, world) = wit_component::decode(wasm)? else {
        bail!("it is a WIT package")
    };
    let world = &resolve.worlds[world];
    let [imports, exports] = [&world.imports, &world.exports]
        .map(|items| Vec::from_iter(items.keys().map(|key| resolve.name_world_key(key))));
    Ok(json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [format!("sha256:{}", digest(wasm))],
        "component": {"imports": imports, "exports": exports},
    }))
}
