//! The JSON only gains, so that a host and a plugin of different releases understand each other.

use super::{entries, read, releases, repository};
use crate::support::{Value, dist, json, merge};
use std::slice;

/// A released schema and its successor.
struct Pair<'a> {
    old: &'a Value,
    new: &'a Value,
}

impl Pair<'_> {
    fn breaks(&self) -> Vec<String> {
        self.breaks_at("", self.old, self.new)
    }

    /// Each old alternative needs a new one that it fits. If there is none, the nearest says why.
    fn breaks_at(&self, path: &str, old: &Value, new: &Value) -> Vec<String> {
        let new = alternatives(self.new, new);
        let nearest = |old| {
            new.iter()
                .map(|new| self.differences(path, old, new))
                .min_by_key(Vec::len)
                .unwrap()
        };
        alternatives(self.old, old)
            .into_iter()
            .flat_map(nearest)
            .collect()
    }

    fn differences(&self, path: &str, old: &Value, new: &Value) -> Vec<String> {
        let mut breaks = Vec::new();
        for keyword in ["type", "format", "const", "enum"] {
            breaks.extend(
                lacking(&old[keyword], &new[keyword])
                    .map(|it| format!("{path}: {keyword} {it} is gone")),
            );
        }
        breaks.extend(
            lacking(&new["required"], &old["required"])
                .map(|it| format!("{path}: {it} became required")),
        );
        // Only what the host sends is open to unknown fields, and plugins count on getting all of it.
        if old["additionalProperties"] != false {
            let dropped = lacking(&old["required"], &new["required"]);
            breaks.extend(dropped.map(|it| format!("{path}: {it} became optional")));
        }
        let mut descend = |name: &str, old: &Value, new: &Value| match new {
            Value::Null => breaks.push(format!("{path}/{name} is gone")),
            new => breaks.extend(self.breaks_at(&format!("{path}/{name}"), old, new)),
        };
        for (name, property) in old["properties"].as_object().into_iter().flatten() {
            descend(name, property, &new["properties"][name]);
        }
        for (index, item) in values(&old["prefixItems"]).iter().enumerate() {
            descend(&index.to_string(), item, &new["prefixItems"][index]);
        }
        if let Some(items) = old.get("items") {
            descend("*", items, &new["items"]);
        }
        breaks
    }
}

/// The plain schemas that one stands for, once references are followed.
fn alternatives<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return alternatives(
            root,
            root.pointer(reference.trim_start_matches('#')).unwrap(),
        );
    }
    match schema.get("oneOf").or(schema.get("anyOf")) {
        Some(choices) => values(choices)
            .iter()
            .flat_map(|choice| alternatives(root, choice))
            .collect(),
        None => vec![schema],
    }
}

/// A keyword holds nothing, one value or a list.
fn values(keyword: &Value) -> &[Value] {
    match keyword {
        Value::Null => &[],
        Value::Array(values) => values,
        value => slice::from_ref(value),
    }
}

fn lacking<'a>(wanted: &'a Value, present: &'a Value) -> impl Iterator<Item = &'a Value> {
    values(wanted)
        .iter()
        .filter(|value| !values(present).contains(value))
}

#[test]
fn the_schemas_only_gain_against_every_release() {
    for released in releases()
        .iter()
        .flat_map(|release| entries(&release.join("schemas")))
    {
        let current = repository()
            .join("wit/schemas")
            .join(released.file_name().unwrap());
        let breaks = Pair {
            old: &read(&released),
            new: &read(&current),
        }
        .breaks();
        assert!(
            breaks.is_empty(),
            "against {}: {breaks:#?}",
            released.display()
        );
    }
}

#[test]
fn each_version_of_our_crds_only_gains_against_every_release() {
    let current = [
        entries(&repository().join("deploy/oarlock/crds")),
        entries(&dist("plugins")),
    ]
    .concat();
    for released in releases()
        .iter()
        .flat_map(|release| entries(&release.join("crds")))
    {
        let new = read(
            current
                .iter()
                .find(|path| path.file_name() == released.file_name())
                .unwrap(),
        );
        let old = read(&released);
        for version in old["spec"]["versions"].as_array().unwrap() {
            let successor = values(&new["spec"]["versions"])
                .iter()
                .find(|other| other["name"] == version["name"]);
            let [old, new] =
                [version, successor.unwrap()].map(|version| &version["schema"]["openAPIV3Schema"]);
            let breaks = Pair { old, new }.breaks();
            assert!(
                breaks.is_empty(),
                "against {}: {breaks:#?}",
                released.display()
            );
        }
    }
}

#[test]
fn only_optional_properties_and_new_words_pass() {
    let words = |words: &[&str]| json!({"$defs": {"Verb": {"oneOf": Vec::from_iter(words.iter().map(|word| json!({"const": word})))}}});
    let properties =
        json!({"name": {"type": "string"}, "verbs": {"items": {"$ref": "#/$defs/Verb"}}});
    let old = merge(
        json!({"properties": properties, "required": ["name"]}),
        words(&["get", "list"]),
    );
    for (change, expected) in [
        (words(&["watch", "list", "get"]), None),
        (
            json!({"properties": {"extra": {"required": ["part"]}}}),
            None,
        ),
        (words(&["get"]), Some(r#"/verbs/*: const "list" is gone"#)),
        (
            json!({"properties": {"verbs": null}}),
            Some("/verbs is gone"),
        ),
        (
            json!({"properties": {"name": {"type": "integer"}}}),
            Some(r#"/name: type "string" is gone"#),
        ),
        (
            json!({"required": ["name", "verbs"]}),
            Some(r#": "verbs" became required"#),
        ),
        (json!({"required": []}), Some(r#": "name" became optional"#)),
    ] {
        assert_eq!(
            Pair {
                old: &old,
                new: &merge(old.clone(), change)
            }
            .breaks(),
            expected.as_slice()
        );
    }
}
