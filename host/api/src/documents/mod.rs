//! Reads Plugins from YAML or JSON files, as people and tools save them.

mod error;
mod tenant;
mod validate;

pub use error::{ConfigTooLarge, Error, InvalidPlugin, Problem};
pub use validate::{check_account, controls, plugin};

use crate::{API_VERSION, GROUP, KIND, POLICY_KIND, Plugin, TENANT_KIND, yaml};
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};
use validate::check_config_size;

const EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

/// A file itself, or the YAML and JSON files in a folder.
pub fn files_in(root: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !std::fs::metadata(root)?.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(root)? {
        let path = entry?.path();
        if is_document_file(&path) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

fn is_document_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_hidden = name.to_string_lossy().starts_with('.');
    !is_hidden && is_document(path) && path.is_file()
}

/// Whether it is named as a YAML or JSON file is.
pub fn is_document(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

/// The Plugins and TenantPlugins in a file. Objects of other kinds are skipped.
pub fn read_plugins(path: &Path) -> Result<Vec<Plugin>, Error> {
    read(path, plugins)
}

/// Every document in a file.
pub fn read_all(path: &Path) -> Result<Vec<Value>, Error> {
    read(path, Ok)
}

/// Every document in a file, with the items of a list that `kubectl get` printed in its place.
pub fn read_objects(path: &Path) -> Result<Vec<Value>, Error> {
    let mut objects = Vec::new();
    for mut document in read_all(path)? {
        let is_list = document["kind"] == "List";
        match document.get_mut("items") {
            Some(Value::Array(items)) if is_list => objects.append(items),
            _ => objects.push(document),
        }
    }
    Ok(objects)
}

/// A file that holds one mapping, such as a plugin's configuration.
pub fn read_mapping(path: &Path) -> Result<Map<String, Value>, Error> {
    read(path, mapping)
}

/// A file that holds one value of any type. One that holds none gives an empty mapping.
pub fn read_one(path: &Path) -> Result<Value, Error> {
    read(path, |mut documents| match documents.len() {
        0 => Ok(Map::new().into()),
        1 => Ok(documents.remove(0)),
        _ => Err(Problem::NotOneDocument),
    })
}

/// A plugin's configuration, alone in the file or within its Plugin document.
pub fn read_config(path: &Path) -> Result<Map<String, Value>, Error> {
    read(path, config)
}

fn read<T>(
    path: &Path,
    interpret: impl FnOnce(Vec<Value>) -> Result<T, Problem>,
) -> Result<T, Error> {
    let in_file = |problem| Error {
        path: path.to_owned(),
        problem,
    };
    let bytes = oarlock_text::read_file(path).map_err(|error| in_file(Problem::Io(error)))?;
    let documents = parse(&bytes).map_err(in_file)?;
    interpret(documents).map_err(in_file)
}

/// The documents that are not empty.
fn parse(bytes: &[u8]) -> Result<Vec<Value>, Problem> {
    // A byte order mark overrides UTF-8. Windows PowerShell saves output as UTF-16.
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(Problem::NotText);
    }
    let mut documents = yaml::parse(&text)?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

fn mapping(mut documents: Vec<Value>) -> Result<Map<String, Value>, Problem> {
    if documents.len() > 1 {
        return Err(Problem::NotOneMapping);
    }
    match documents.pop() {
        None => Ok(Map::new()),
        Some(Value::Object(mapping)) => Ok(mapping),
        Some(_) => Err(Problem::NotOneMapping),
    }
}

fn config(documents: Vec<Value>) -> Result<Map<String, Value>, Problem> {
    let is_plugin = |document: &Value| {
        let kind = document["kind"].as_str().unwrap_or_default();
        document["apiVersion"] == API_VERSION && is_plugin_kind(kind)
    };
    if !documents.iter().any(is_plugin) {
        let config = mapping(documents)?;
        check_config_size(&config)?;
        return Ok(config);
    }
    let mut plugins = plugins(documents)?;
    if plugins.len() != 1 {
        return Err(Problem::NotOnePlugin(plugins.len()));
    }
    Ok(plugins.remove(0).spec.config)
}

fn is_plugin_kind(kind: &str) -> bool {
    kind == KIND || kind == TENANT_KIND
}

fn plugins(documents: Vec<Value>) -> Result<Vec<Plugin>, Problem> {
    let mut found = Vec::new();
    for (index, mut document) in documents.into_iter().enumerate() {
        let number = index + 1;
        let api_version = document["apiVersion"].as_str().unwrap_or_default();
        let kind = document["kind"].as_str().unwrap_or_default().to_owned();
        // Either is enough, so that a slip in the other is reported and not skipped.
        let is_in_group = api_version.starts_with(&format!("{GROUP}/"));
        let is_meant_as_plugin = (is_in_group && kind != POLICY_KIND) || is_plugin_kind(&kind);

        if kind.ends_with("List")
            && let Some(Value::Array(items)) = document.get_mut("items")
        {
            found.extend(plugins(std::mem::take(items))?);
        } else if is_meant_as_plugin {
            let place = match document["metadata"]["name"].as_str() {
                Some(name) if kind == TENANT_KIND => format!("{kind} {name}"),
                Some(name) => format!("Plugin {name}"),
                None => format!("document {number}"),
            };
            let plugin = plugin(document).map_err(|cause| Problem::Invalid { place, cause })?;
            found.push(plugin);
        } else if kind.is_empty() {
            return Err(Problem::NoKind { number });
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    const YAML: &str = "\
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: a
spec:
  module: {file: a.wasm}
  config:
    text: |
      é
    none: null
  grants:
";

    fn load(bytes: impl AsRef<[u8]>) -> Result<Vec<Plugin>, Problem> {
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
            format!("\u{feff}{json}").into_bytes(),
            format!("\u{feff}\u{feff}{YAML}").into_bytes(),
            utf16,
        ] {
            assert_eq!(
                load(&bytes).unwrap(),
                expected,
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
                read(text).unwrap(),
                load(YAML).unwrap().remove(0).spec.config,
                "{text}"
            );
        }
        let error = read(&format!("{YAML}---\n{YAML}")).unwrap_err();
        assert!(error.to_string().contains("2 Plugins"));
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
                "grants: {kube: [{apiGroups: [a], resources: [b], verbs: [upsert]}]}",
                "kube[0].verbs[0]",
            ),
            (
                "grants:",
                "grants: {render: [{renderers: [a], optional: true}]}",
                "spec.grants.render[0].optional",
            ),
            (
                "grants:",
                "grants: {clusters: [{servers: [], kube: [{apiGroups: [a], resources: [b], \
                 verbs: [get], optional: true}]}]}",
                "spec.grants.clusters[0].kube[0].optional",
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
            let error = load(YAML.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }
}
