//! Turns one document into a [`Plugin`], with the checks that the API server would make.

use super::error::{ConfigTooLarge, InvalidPlugin, LARGEST_CONFIG};
use crate::{
    API_VERSION, Controls, KIND, LONGEST_TENANT_NAME, Plugin, PluginSpec, ServiceAccount,
    TENANT_KIND,
};
use oarlock_contract::errors::in_plain_words;
use oarlock_contract::names::{is_dns_label, is_dns_subdomain};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// What `kubectl get` adds to metadata, and the host has no use for.
const SERVER_METADATA: [&str; 11] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Document {
    api_version: String,
    kind: String,
    metadata: Metadata,
    spec: PluginSpec,
    #[serde(default, rename = "status")]
    _status: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Metadata {
    name: String,
    #[serde(default)]
    labels: BTreeMap<String, String>,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
    /// Kustomize and Helm add it to a Plugin too, where kubectl ignores it.
    #[serde(default)]
    namespace: Value,
}

/// What can still be read of a document that [`plugin`] refuses.
pub fn controls(mut document: Value) -> Option<Controls> {
    drop_nulls_outside_config(&mut document);
    Controls::deserialize(&document["spec"]).ok()
}

/// Reads one Plugin or TenantPlugin, from a file or from the API server.
pub fn plugin(mut document: Value) -> Result<Plugin, InvalidPlugin> {
    drop_nulls_outside_config(&mut document);
    if let Some(Value::Object(metadata)) = document.get_mut("metadata") {
        metadata.retain(|field, _| !SERVER_METADATA.contains(&field.as_str()));
    }
    check_no_grant_is_optional(&document)?;

    let Document {
        api_version,
        kind,
        metadata,
        mut spec,
        ..
    } = deserialize(document)?;
    if api_version != API_VERSION || (kind != KIND && kind != TENANT_KIND) {
        return Err(InvalidPlugin::UnknownKind { api_version, kind });
    }
    check_dns_label("metadata.name", &metadata.name)?;
    for namespace in &spec.namespaces {
        check_dns_label("spec.namespaces", namespace)?;
    }
    let namespace = (kind == TENANT_KIND).then(|| confine(&metadata, &mut spec));
    let namespace = namespace.transpose()?;
    spec.service_account.iter().try_for_each(check_account)?;
    spec.controls().selector()?;
    check_config_size(&spec.config)?;
    spec.module.source().map_err(InvalidPlugin::Module)?;
    spec.rollout.check().map_err(InvalidPlugin::Rollout)?;
    for namespace in spec.rollout.steps.iter().flat_map(|step| &step.namespaces) {
        check_dns_label("spec.rollout.steps.namespaces", namespace)?;
    }
    Ok(Plugin {
        name: metadata.name,
        namespace,
        labels: metadata.labels,
        annotations: metadata.annotations,
        spec,
    })
}

/// Gives the TenantPlugin's namespace.
fn confine(metadata: &Metadata, spec: &mut PluginSpec) -> Result<String, InvalidPlugin> {
    if metadata.name.len() > LONGEST_TENANT_NAME {
        return Err(InvalidPlugin::TenantNameTooLong);
    }
    let namespace = match &metadata.namespace {
        Value::String(namespace) => namespace.clone(),
        Value::Null => return Err(InvalidPlugin::TenantNeedsNamespace),
        _ => {
            let problem = "metadata.namespace: it must be text, so put it in quotes";
            return Err(InvalidPlugin::Field(problem.into()));
        }
    };
    check_dns_label("metadata.namespace", &namespace)?;
    let mut controls = spec.controls();
    controls.confine_to(&namespace)?;
    spec.namespaces = controls.namespaces;
    spec.service_account = controls.service_account;
    Ok(namespace)
}

/// Its parts go into a header and into paths.
pub fn check_account(account: &ServiceAccount) -> Result<(), InvalidPlugin> {
    if account.namespace.is_empty() {
        return Err(InvalidPlugin::AccountNeedsNamespace);
    }
    check_dns_label("spec.serviceAccount.namespace", &account.namespace)?;
    if !is_dns_subdomain(&account.name) {
        return Err(InvalidPlugin::AccountName(account.name.clone()));
    }
    Ok(())
}

fn deserialize(document: Value) -> Result<Document, InvalidPlugin> {
    let parsed = serde_path_to_error::deserialize(document);
    parsed.map_err(|error| InvalidPlugin::Field(in_plain_words(error)))
}

pub(super) fn check_config_size(config: &Map<String, Value>) -> Result<(), ConfigTooLarge> {
    let size = serde_json::to_vec(config).map_or(0, |json| json.len());
    if size > LARGEST_CONFIG {
        return Err(ConfigTooLarge);
    }
    Ok(())
}

fn check_dns_label(field: &'static str, text: &str) -> Result<(), InvalidPlugin> {
    if is_dns_label(text) {
        return Ok(());
    }
    Err(InvalidPlugin::NotDnsLabel {
        field,
        text: text.to_owned(),
    })
}

/// The types allow `optional`, since needs share them.
fn check_no_grant_is_optional(document: &Value) -> Result<(), InvalidPlugin> {
    let Value::Object(grants) = &document["spec"]["grants"] else {
        return Ok(());
    };
    let outer = grants.iter().map(|(list, rules)| (list.clone(), rules));
    let clusters = grants.get("clusters").and_then(Value::as_array);
    let clusters = clusters.into_iter().flatten().enumerate();
    let nested = clusters.map(|(index, rule)| (format!("clusters[{index}].kube"), &rule["kube"]));
    for (list, rules) in outer.chain(nested) {
        if let Value::Array(rules) = rules
            && let Some(index) = rules.iter().position(|rule| rule.get("optional").is_some())
        {
            return Err(InvalidPlugin::OptionalGrant { list, index });
        }
    }
    Ok(())
}

/// To the API server, a field that is null is absent, except where the schema keeps anything.
fn drop_nulls_outside_config(document: &mut Value) {
    let config = document.pointer_mut("/spec/config").map(Value::take);
    drop_nulls(document);
    if let Some(config) = config
        && !config.is_null()
    {
        document["spec"]["config"] = config;
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for field in fields.values_mut() {
                drop_nulls(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                drop_nulls(item);
            }
        }
        _ => {}
    }
}
