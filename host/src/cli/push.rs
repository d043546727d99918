//! `oarlock push`: publishes a module to an OCI registry.

use super::module::{Argument, Finder, FinderOptions, Module, argument};
use super::{output, progress};
use crate::rollout::fetch::Access;
use crate::rollout::fetch::login::Logins;
use anyhow::{Context, Result, bail, ensure};
use oarlock_sandbox::digest;
use oarlock_text::{LARGEST_FILE, read_at_most};
use serde_json::{Value, json};
use std::process::ExitCode;
use wit_component::DecodedWasm;

/// Publishes a module as an OCI Wasm artifact, and prints its reference by digest.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    cosign sign --key cosign.key \"$(oarlock push my.wasm registry.example/team/my:1.0)\"")]
pub struct Args {
    /// A file or, to copy a module, REGISTRY/REPOSITORY:TAG or plugin/NAME.
    module: Argument,
    /// REGISTRY/REPOSITORY:TAG.
    reference: String,
    /// Logs in with this name and the password on stdin. [default: Docker's login]
    #[arg(short, long, requires = "password_stdin")]
    username: Option<String>,
    /// Reads the password from stdin.
    #[arg(long, requires = "username")]
    password_stdin: bool,
    /// Talks without TLS to the registry that the module is copied from.
    #[arg(long)]
    from_plain_http: bool,
    #[command(flatten)]
    finder: FinderOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    argument::reference(&args.reference)?;
    let module = read_module(&args).await?;
    module.check()?;
    let config = artifact_config(&module.wasm)
        .with_context(|| format!("{} is truncated or invalid", args.module))?;

    let logins = args.username.map(read_password).transpose()?;
    let registry = &args.finder.registry;
    let mut repository = registry.open(&args.reference, Access::Push, logins).await?;
    let title = title(&module);
    let pushing = repository.push(module.wasm, &title, &config);
    let reference = progress::during("Pushing", pushing).await?;
    output::print(reference + "\n")?;
    Ok(ExitCode::SUCCESS)
}

/// The login for one registry must not go in the clear because the other has no TLS.
async fn read_module(args: &Args) -> Result<Module> {
    let options = &args.finder;
    let mut registry = options.registry.clone();
    registry.plain_http = args.from_plain_http;
    registry.plain_http_flag = "--from-plain-http";
    let finder = Finder::new(&registry, &options.cluster, options.namespace.as_deref());
    finder.module(&args.module, None).await
}

fn read_password(user: String) -> Result<Logins> {
    let input = read_at_most(std::io::stdin(), LARGEST_FILE).context("cannot read the password")?;
    let input = String::from_utf8(input).ok();
    let input = input.context("the password is not text")?;
    let password = input.trim_end_matches(['\r', '\n']);
    ensure!(!password.is_empty(), "stdin has no password: pipe it in");
    Ok(Logins::password(user, password.into()))
}

/// The name under which tools such as oras save the module.
fn title(module: &Module) -> String {
    match &module.argument {
        Argument::File(path) => path.file_name().unwrap_or_default().display().to_string(),
        Argument::Plugin(name) => format!("{}.wasm", name.alone()),
        Argument::Registry(reference) => {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let name = last.split([':', '@']).next().unwrap_or_default();
            format!("{name}.wasm")
        }
    }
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
