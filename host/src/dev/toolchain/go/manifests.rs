//! Reads what controller-gen has generated, for the SDK to turn into needs and hooks.

use crate::dev::crds;
use crate::dev::project::Project;
use anyhow::{Result, ensure};
use oarlock_api::documents;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const ROLES: &str = "config/rbac/role.yaml";
const WEBHOOKS: &str = "config/webhook/manifests.yaml";
const KUSTOMIZATION: &str = "config/webhook/kustomization.yaml";

/// The input of the plugin's set-up, as JSON.
pub fn for_setup(project: &Project) -> Result<Vec<u8>> {
    let settings = &project.go;
    let roles = project.files(settings.roles.as_deref(), ROLES)?;
    let webhooks = project.files(settings.webhooks.as_deref(), WEBHOOKS)?;
    if settings.webhooks.is_none() {
        refuse_patches(&project.folder.join(KUSTOMIZATION))?;
    }
    let own = objects(&crds::own_files(project)?, &[crate::crds::KIND])?;
    let external = objects(&crds::external_files(project)?, &[crate::crds::KIND])?;
    let configurations = [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ];
    let input = json!({
        "name": project.name,
        "roles": objects(&roles, &["ClusterRole", "Role"])?,
        "webhooks": objects(&webhooks, &configurations)?,
        "crds": Vec::from_iter(own.iter().map(summary)),
        "externalCrds": Vec::from_iter(external.iter().map(summary)),
    });
    Ok(input.to_string().into_bytes())
}

/// Markers cannot give a hook its selectors, so patches do. Without them it would be asked about
/// every object, and refuse them all while it is down.
fn refuse_patches(kustomization: &Path) -> Result<()> {
    if !kustomization.exists() {
        return Ok(());
    }
    let fields = documents::read_mapping(kustomization)?;
    let is_patch =
        |(name, value): (&String, &Value)| name.starts_with("patches") && !value[0].is_null();
    ensure!(
        !fields.iter().any(is_patch),
        "{KUSTOMIZATION} patches the webhooks, and {WEBHOOKS} lacks that: run `kubectl kustomize \
         config/webhook > FILE`, and list the file as go.webhooks in oarlock.yaml"
    );
    Ok(())
}

/// Other kinds are skipped, so that a file may be a whole installation.
fn objects(files: &[PathBuf], kinds: &[&str]) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for file in files {
        all.extend(documents::read_objects(file)?);
    }
    all.retain(|object| kinds.iter().any(|kind| object["kind"] == *kind));
    Ok(all)
}

/// The schemas would only swell the snapshot.
fn summary(crd: &Value) -> Value {
    let spec = &crd["spec"];
    let versions = spec["versions"].as_array().into_iter().flatten();
    let served = versions.clone().filter(|version| version["served"] == true);
    json!({
        "group": spec["group"],
        "kind": spec["names"]["kind"],
        "plural": spec["names"]["plural"],
        "namespaced": spec["scope"] == "Namespaced",
        "versions": Vec::from_iter(versions.map(|version| &version["name"])),
        "served": Vec::from_iter(served.map(|version| &version["name"])),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn webhooks_that_kustomize_patches_are_refused() {
        let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
        let check = |text: &str| {
            std::fs::write(&file, text).unwrap();
            refuse_patches(file.path())
        };
        check("resources: [manifests.yaml]\npatches:\n# - path: selector.yaml\n").unwrap();
        let refusal = check("patchesStrategicMerge: [selector.yaml]").unwrap_err();
        assert!(refusal.to_string().contains("go.webhooks"), "{refusal}");
    }
}
