//! The Plugins that a command is about: in documents, in the cluster, or made for a module.

use super::module::{Argument, Finder, Module};
use super::name::Name;
use super::options::SandboxOptions;
use crate::capability::CAPABILITIES;
use crate::rollout;
use crate::supervisor::files::Files;
use anyhow::{Result, anyhow, bail, ensure};
use oarlock_api::{self as api, Plugin, PluginSpec, documents};
use oarlock_contract::grants::Grants;
use oarlock_policy::Policy;
use std::path::{Path, PathBuf};

/// The Plugins under the paths of `-f`, each with its file.
pub fn in_documents(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Plugin)>> {
    let mut found = Vec::new();
    for path in paths {
        check_is_meant_as_path(path)?;
        for (file, plugin) in Files::open(path)?.plugins() {
            let rules = CAPABILITIES.rules(plugin.spec.grants.clone(), Vec::new());
            if let Err(error) = rules {
                let place = format!("{}: {}", file.display(), title(plugin));
                bail!("{place}: spec.grants.{error}");
            }
            found.push((file.clone(), plugin.clone()));
        }
    }
    Ok(found)
}

/// Such as `Plugin my` or `TenantPlugin my.team-a`.
pub fn title(plugin: &Plugin) -> String {
    let id = plugin.id();
    format!("{} {id}", id.kind())
}

/// The error for paths that should hold a Plugin, and do not.
pub fn none_in(paths: &[PathBuf]) -> anyhow::Error {
    let names = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
    anyhow!(
        "there is no Plugin in {}: one has `apiVersion: {}` and `kind: {}`",
        names.join(" or "),
        api::API_VERSION,
        api::KIND
    )
}

fn check_is_meant_as_path(path: &Path) -> Result<()> {
    let text = path.to_string_lossy();
    let is_module = text.ends_with(".wasm") || text.starts_with("oci://");
    let is_live = Name::with_kind(&text).is_some() && !path.exists();
    ensure!(
        !is_module && !is_live,
        "-f takes documents: give {text} without it"
    );
    ensure!(
        text != "-" || path.exists(),
        "-f does not read stdin: give a file, or plugin/NAME without -f"
    );
    Ok(())
}

/// For a command that also has `-f`.
pub fn check_is_no_document(argument: &Argument) -> Result<()> {
    if let Argument::File(path) = argument
        && (documents::is_document(path) || path.is_dir())
    {
        bail!("{argument} is no module: for documents, write -f {argument}");
    }
    Ok(())
}

/// A Plugin as it was applied or, with its module, one that grants what a module needs.
pub async fn named_by(
    argument: &Argument,
    config: Option<&Argument>,
    finder: &Finder<'_>,
    sandbox: &SandboxOptions,
) -> Result<(Plugin, Option<Module>)> {
    check_is_no_document(argument)?;
    if let Argument::Plugin(name) = argument {
        ensure!(
            config.is_none(),
            "--config is for a module: {argument} has its grants already"
        );
        return Ok((finder.live(name).await?.plugin, None));
    }
    let module = finder.module(argument, config).await?;
    let sandbox = sandbox.start_to_describe(&module.wasm)?;
    let program = module.compile(&sandbox).await?;
    let plugin = module.plugin_for(&module.describe(program).await?)?;
    Ok((plugin, Some(module)))
}

/// The needs that a spec does not grant.
pub fn missing_grants(needs: Grants, spec: &PluginSpec) -> Result<Grants> {
    let grants = CAPABILITIES.rules(spec.grants.clone(), spec.namespaces.clone());
    let policy = Policy {
        needs: CAPABILITIES.rules(needs, Vec::new())?.into(),
        grants: grants.map_err(rollout::Error::Grants)?.into(),
        subject: None,
    };
    Ok(CAPABILITIES.missing_grants(&policy))
}
