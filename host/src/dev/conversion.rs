//! The conversion setting with which `oarlock dev` applies a CRD.
//!
//! With none, the API server would drop fields of other versions until the host has registered.

use crate::controller::{Guest, Revision};
use crate::dev::project::Project;
use crate::rollout::fetch::read_module;
use anyhow::Result;
use oarlock_api::{PluginSpec, documents};
use oarlock_contract::webhook::Conversion;
use oarlock_sandbox::{Sandbox, digest};
use serde_json::{Value, json};
use std::path::Path;

/// Nothing can listen on this port. The host's own is not known until it has started.
const NOWHERE: &str = "https://127.0.0.1:0/oarlock-has-yet-to-register-this-conversion";

/// Every request that needs a conversion fails.
pub fn failing() -> Value {
    json!({"strategy": "Webhook", "webhook": {
        "conversionReviewVersions": ["v1"],
        "clientConfig": {"url": NOWHERE},
    }})
}

/// Whether a stored setting leads to a converter.
pub fn is_registered(setting: &Value) -> bool {
    setting["strategy"] == "Webhook" && *setting != failing()
}

/// The CRDs that a module converts, with the configuration in the project's Plugin document.
pub async fn converted_by(
    project: &Project,
    module: &Path,
    sandbox: &Sandbox,
) -> Result<Vec<String>> {
    let wasm = read_module(module).await?;
    let digest = digest(&wasm);
    let program = sandbox.load(wasm, &digest).await?;
    let is_own = |spec: &PluginSpec| {
        let file = spec.module.file.as_ref();
        file.is_some_and(|file| project.folder.join(file) == project.module())
    };
    let mut plugins = documents::read_plugins(&project.document())?;
    plugins.retain(|plugin| plugin.name == project.name || is_own(&plugin.spec));

    let mut crds = Vec::new();
    for plugin in plugins {
        let guest = Guest::new(program.clone(), &digest, &plugin.spec.config);
        let revision = Revision::describe(guest, &plugin.spec.limits).await?;
        crds.extend(revision.description.conversions.iter().map(Conversion::crd));
    }
    Ok(crds)
}
