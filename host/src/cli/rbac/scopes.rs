//! Finds out which kinds are namespaced.

use crate::cli::module;
use crate::cli::options::SandboxOptions;
use crate::cluster::{self, Cluster};
use crate::crds::{self, Crd};
use anyhow::{Context, Result};
use oarlock_api::Plugin;
use oarlock_policy::rbac;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Whether a custom kind is namespaced, by group and plural.
#[derive(Default)]
pub struct Scopes {
    known: BTreeMap<(String, String), bool>,
    /// Those for which there is only a module's word.
    claimed: BTreeSet<(String, String)>,
}

impl Scopes {
    /// Notes the scope of a CRD, or of each CRD in a list.
    pub fn add_crds(&mut self, document: &Value) {
        if let Value::Array(items) = &document["items"] {
            for item in items {
                self.add_crds(item);
            }
        }
        let spec = &document["spec"];
        if document["kind"] == "CustomResourceDefinition"
            && let Some(group) = spec["group"].as_str()
            && let Some(plural) = spec["names"]["plural"].as_str()
            && let Some(scope) = spec["scope"].as_str()
        {
            let resource = (group.to_owned(), plural.to_owned());
            self.known.insert(resource, scope == "Namespaced");
        }
    }

    /// A CRD that was given in a file counts first.
    pub fn add_carried(&mut self, crds: &[Crd]) {
        for crd in crds {
            if self.is_namespaced(crd.group(), crd.plural()).is_none() {
                self.add_crds(crd.object());
                self.claimed
                    .insert((crd.group().into(), crd.plural().into()));
            }
        }
    }

    /// Reads the CRDs of a Plugin's module, if its file is here and a scope is still unknown.
    pub async fn ask_module(
        &mut self,
        path: &Path,
        plugin: &Plugin,
        sandbox: &SandboxOptions,
    ) -> Result<()> {
        let is_unknown = |(group, resource): (&String, &String)| {
            let plural = resource.split('/').next().unwrap_or_default();
            self.is_namespaced(group, plural).is_none()
        };
        let mut kinds = plugin.spec.grants.kube.iter().flat_map(rbac::kinds);
        if !path.is_file() || !kinds.any(is_unknown) {
            return Ok(());
        }
        let module = module::in_file(path).await?;
        if crds::may_be_in(&module.wasm) {
            self.add_carried(&module.crds(&sandbox.start()?).await?);
        }
        Ok(())
    }

    /// Asks the cluster for the scope of each kind that a Plugin's grants name.
    pub async fn discover(&mut self, cluster: &Cluster, plugin: &Plugin) -> Result<()> {
        for (group, resource) in plugin.spec.grants.kube.iter().flat_map(rbac::kinds) {
            let (plural, _) = resource.split_once('/').unwrap_or((resource, ""));
            let is_pattern = group.contains('*') || plural.contains('*');
            if is_pattern || self.is_namespaced(group, plural).is_some() {
                continue;
            }
            let found = match cluster.discovery.resolve_any_version(group, plural).await {
                Err(cluster::Error::UnknownKind(_)) => continue,
                found => found.with_context(|| format!("cannot find the scope of {plural}"))?,
            };
            let kind = (group.clone(), plural.to_owned());
            self.known.insert(kind, found.namespaced);
        }
        Ok(())
    }

    /// Whether there is only a module's word for its scope.
    pub fn is_only_claimed(&self, kind: &(String, String)) -> bool {
        self.claimed.contains(kind)
    }

    /// None if the kind is neither built in nor among the CRDs.
    pub fn is_namespaced(&self, group: &str, plural: &str) -> Option<bool> {
        let resource = (group.to_owned(), plural.to_owned());
        rbac::built_in_scope(group, plural).or_else(|| self.known.get(&resource).copied())
    }
}
