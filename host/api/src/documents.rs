//! Reads Plugins from YAML or JSON files, as people and tools save them.

use super::{API_VERSION, GROUP, KIND, Plugin, PluginSpec, yaml};
use oarlock_contract::errors::without_value;
use oarlock_contract::names::is_dns_label;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub problem: String,
}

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
    /// Kustomize and Helm add it, and kubectl ignores it on a cluster-scoped object.
    #[serde(default, rename = "namespace")]
    _namespace: IgnoredAny,
}

/// A file itself, or the YAML and JSON files in a folder.
pub fn files_in(root: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !std::fs::metadata(root)?.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let is_document = |path: &PathBuf| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        !name.starts_with('.')
            && [".yaml", ".yml", ".json"]
                .iter()
                .any(|suffix| name.ends_with(suffix))
            && path.is_file()
    };
    let mut paths: Vec<PathBuf> = std::fs::read_dir(root)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<_>>()?;
    paths.retain(is_document);
    paths.sort();
    Ok(paths)
}

/// The Plugins in a file. Objects of other kinds are skipped.
pub fn read_plugins(path: &Path) -> Result<Vec<Plugin>, Error> {
    read(path, plugins)
}

/// Every document in a file.
pub fn read_all(path: &Path) -> Result<Vec<Value>, Error> {
    read(path, Ok)
}

/// A file that holds one mapping, such as a plugin's configuration.
pub fn read_mapping(path: &Path) -> Result<Map<String, Value>, Error> {
    read(path, mapping)
}

/// A plugin's configuration, alone in the file or within its Plugin document.
pub fn read_config(path: &Path) -> Result<Map<String, Value>, Error> {
    read(path, config)
}

fn read<T>(
    path: &Path,
    interpret: impl FnOnce(Vec<Value>) -> Result<T, String>,
) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string());
    bytes
        .and_then(|bytes| interpret(parse(&bytes)?))
        .map_err(|problem| Error {
            path: path.to_owned(),
            problem,
        })
}

fn parse(bytes: &[u8]) -> Result<Vec<Value>, String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err("it is not text: save it as UTF-8".into());
    }
    let text = text.trim_start_matches('\u{feff}');
    let as_json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect();
    let mut documents = as_json
        .or_else(|_| yaml::parse(text))
        .map_err(|error| error.to_string())?;
    documents.retain(|document| !document.is_null());
    documents.iter_mut().for_each(yaml::normalize_numbers);
    Ok(documents)
}

fn mapping(mut documents: Vec<Value>) -> Result<Map<String, Value>, String> {
    match (documents.pop(), documents.is_empty()) {
        (None, _) => Ok(Map::new()),
        (Some(Value::Object(mapping)), true) => Ok(mapping),
        _ => Err("it must hold one mapping".into()),
    }
}

fn config(documents: Vec<Value>) -> Result<Map<String, Value>, String> {
    if !documents
        .iter()
        .any(|document| document["apiVersion"] == API_VERSION && document["kind"] == KIND)
    {
        return mapping(documents);
    }
    match <[Plugin; 1]>::try_from(plugins(documents)?) {
        Ok([plugin]) => Ok(plugin.spec.config),
        Err(all) => Err(format!(
            "it holds {} Plugins: give a file with only the one that is meant",
            all.len()
        )),
    }
}

fn plugins(documents: Vec<Value>) -> Result<Vec<Plugin>, String> {
    let mut found = Vec::new();
    for (index, mut document) in documents.into_iter().enumerate() {
        let text = |field| document[field].as_str().unwrap_or_default();
        let (api_version, kind) = (text("apiVersion"), text("kind"));
        if kind.ends_with("List") && document["items"].is_array() {
            found.extend(plugins(typed(document["items"].take())?)?);
        } else if api_version.starts_with(&format!("{GROUP}/")) || kind == KIND {
            let name = document["metadata"]["name"].as_str();
            let place = name.map_or_else(
                || format!("document {}", index + 1),
                |name| format!("Plugin {name}"),
            );
            found.push(plugin(document).map_err(|problem| format!("{place}: {problem}"))?);
        } else if kind.is_empty() {
            return Err(format!(
                "document {} has no `kind`: a Plugin has `kind: {KIND}`",
                index + 1
            ));
        }
    }
    Ok(found)
}

/// Reads one Plugin, from a file or from the API server.
pub fn plugin(mut document: Value) -> Result<Plugin, String> {
    let config = document
        .pointer_mut("/spec/config")
        .map(Value::take)
        .filter(|config| !config.is_null());
    drop_nulls(&mut document);
    if let Some(config) = config {
        document["spec"]["config"] = config;
    }
    if let Some(metadata) = document.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|field, _| !SERVER_METADATA.contains(&field.as_str()));
    }
    if let Some(rule) = optional_grant(&document) {
        return Err(format!(
            "spec.grants.{rule}.optional: only a plugin's needs can be optional, so remove it"
        ));
    }
    let Document {
        api_version,
        kind,
        metadata:
            Metadata {
                name,
                labels,
                annotations,
                ..
            },
        spec,
        ..
    } = typed(document)?;
    if api_version != API_VERSION || kind != KIND {
        return Err(format!(
            "{api_version} {kind} is unknown: write `apiVersion: {API_VERSION}` and `kind: {KIND}`"
        ));
    }
    let not_a_label = |field, text| {
        format!("{field}: {text:?} must be up to 63 lower-case letters, digits and `-`")
    };
    if !is_dns_label(&name) {
        return Err(not_a_label("metadata.name", &name));
    }
    if let Some(namespace) = spec
        .namespaces
        .iter()
        .find(|namespace| !is_dns_label(namespace))
    {
        return Err(not_a_label("spec.namespaces", namespace));
    }
    spec.module
        .source()
        .map_err(|problem| format!("spec.module: {problem}"))?;
    Ok(Plugin {
        name,
        labels,
        annotations,
        spec,
    })
}

/// The types allow it, since needs share them.
fn optional_grant(document: &Value) -> Option<String> {
    document["spec"]["grants"]
        .as_object()?
        .iter()
        .find_map(|(list, rules)| {
            let index = rules
                .as_array()?
                .iter()
                .position(|rule| rule.get("optional").is_some())?;
            Some(format!("{list}[{index}]"))
        })
}

/// To the API server, a field that is null is a field that is absent.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| without_value(error).trim_start_matches(".: ").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const YAML: &str = "apiVersion: oarlock.dev/v1alpha1\nkind: Plugin\nmetadata:\n  name: a\nspec:\n  \
                        module: {file: a.wasm}\n  config:\n    text: |\n      é\n    none: null\n  grants:\n";

    fn load(bytes: impl AsRef<[u8]>) -> Result<Vec<Plugin>, String> {
        plugins(parse(bytes.as_ref())?)
    }

    #[test]
    fn every_way_of_saving_a_plugin_reads_alike() {
        let expected = load(YAML).unwrap();
        assert_eq!(
            Value::Object(expected[0].spec.config.clone()),
            serde_json::json!({"text": "é\n", "none": null})
        );
        let json = parse(YAML.as_bytes()).unwrap().remove(0);
        let utf16: Vec<u8> = format!("\u{feff}{YAML}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in [
            YAML.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}---\n# nothing\n---\nkind: Secret\n---\n{YAML}---\n").into_bytes(),
            YAML.replace(
                "  name: a",
                "  name: a\n  uid: x\n  creationTimestamp: null",
            )
            .into_bytes(),
            format!("{YAML}status: {{anything: 1}}").into_bytes(),
            format!("{json:#}").replace("  ", "\t").into_bytes(),
            format!(r#"{{"kind": "List", "items": [{json}]}}"#).into_bytes(),
            utf16,
        ] {
            assert_eq!(
                load(&bytes).as_ref(),
                Ok(&expected),
                "{}",
                String::from_utf8_lossy(&bytes)
            );
        }
    }

    #[test]
    fn settings_stand_alone_or_in_the_only_plugin_of_a_file() {
        let read = |text: &str| config(parse(text.as_bytes())?);
        for text in [
            r#"{"text": "é\n", "none": null}"#,
            YAML,
            &format!("kind: ClusterRole\n---\n{YAML}"),
        ] {
            assert_eq!(
                read(text),
                Ok(load(YAML).unwrap().remove(0).spec.config),
                "{text}"
            );
        }
        assert!(
            read(&format!("{YAML}---\n{YAML}"))
                .unwrap_err()
                .contains("2 Plugins")
        );
    }

    #[test]
    fn a_mistake_is_named() {
        for (right, wrong, named) in [
            (
                "grants:",
                "grant: {}",
                "Plugin a: spec.grant: unknown field `grant`",
            ),
            (
                "grants:",
                "grants: {kube: [{apiGroups: [a], resources: [b], verbs: [update]}]}",
                "kube[0].verbs[0]",
            ),
            (
                "grants:",
                "grants: {render: [{renderers: [a], optional: true}]}",
                "spec.grants.render[0].optional",
            ),
            ("grants:", "limits: {memory: 1MB}", "spec.limits.memory"),
            ("grants:", "module: {file: b.wasm}", "duplicate"),
            ("name: a", "name: A", "metadata.name"),
            ("kind: Plugin", "kind: plugin", "kind: Plugin"),
            (
                "oarlock.dev/",
                "oarlok.dev/",
                "apiVersion: oarlock.dev/v1alpha1",
            ),
        ] {
            let error = load(YAML.replace(right, wrong)).unwrap_err();
            assert!(error.contains(named), "{error}");
        }
    }
}
