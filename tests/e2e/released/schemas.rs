//! The JSON only gains, so that a host and a plugin of different releases understand each other.

use super::schema_diff::breaking_changes;
use super::{entries, releases, repository};
use crate::support::{Value, dist, json, merge, name_of, read_documents, read_yaml};
use std::path::{Path, PathBuf};

/// The files in one folder of every release.
fn released_files(folder: &str) -> Vec<PathBuf> {
    releases()
        .iter()
        .flat_map(|release| entries(&release.join(folder)))
        .collect()
}

#[track_caller]
fn assert_only_gains(released: &Path, old: &Value, new: &Value) {
    let changes = breaking_changes(old, new);
    assert!(
        changes.is_empty(),
        "against {}: {changes:#?}",
        released.display()
    );
}

#[test]
fn the_schemas_only_gain_against_every_release() {
    let current_folder = repository().join("wit/schemas");
    for released in released_files("schemas") {
        let current = current_folder.join(released.file_name().unwrap());
        assert_only_gains(&released, &read_yaml(&released), &read_yaml(&current));
    }
}

#[test]
fn each_version_of_our_crds_only_gains_against_every_release() {
    let mut current_files = entries(&repository().join("deploy/oarlock/crds"));
    current_files.extend(entries(&dist("plugins")));
    for released in released_files("crds") {
        let current = current_files
            .iter()
            .find(|path| path.file_name() == released.file_name())
            .expect("a released CRD is still shipped");
        let shipped = read_documents(current);
        for old in read_documents(&released) {
            let new = shipped
                .iter()
                .find(|crd| name_of(crd) == name_of(&old))
                .unwrap();
            let new_versions = new["spec"]["versions"].as_array().unwrap();
            for version in old["spec"]["versions"].as_array().unwrap() {
                let successor = new_versions
                    .iter()
                    .find(|other| other["name"] == version["name"])
                    .expect("a released version is still there");
                assert_only_gains(
                    &released,
                    &version["schema"]["openAPIV3Schema"],
                    &successor["schema"]["openAPIV3Schema"],
                );
            }
        }
    }
}

/// Merges a change into a schema, and checks what is found.
#[track_caller]
fn assert_finds(old: &Value, change: Value, expected: &[&str]) {
    let new = merge(old.clone(), change);
    assert_eq!(breaking_changes(old, &new), expected);
}

#[test]
fn only_optional_properties_and_new_words_pass() {
    let verbs = |words: &[&str]| {
        let choices: Vec<Value> = words.iter().map(|word| json!({"const": word})).collect();
        json!({"$defs": {"Verb": {"oneOf": choices}}})
    };
    let object = json!({
        "properties": {"name": {"type": "string"}, "verbs": {"items": {"$ref": "#/$defs/Verb"}}},
        "required": ["name"],
    });
    let old = merge(object, verbs(&["get", "list"]));

    assert_finds(&old, verbs(&["watch", "list", "get"]), &[]);
    assert_finds(
        &old,
        json!({"properties": {"extra": {"required": ["part"]}}}),
        &[],
    );
    assert_finds(
        &old,
        verbs(&["get"]),
        &[r#"/verbs/*: const "list" is gone"#],
    );
    assert_finds(
        &old,
        json!({"properties": {"verbs": null}}),
        &["/verbs is gone"],
    );
    assert_finds(
        &old,
        json!({"properties": {"name": {"type": "integer"}}}),
        &[r#"/name: type "string" is gone"#],
    );
    assert_finds(
        &old,
        json!({"required": ["name", "verbs"]}),
        &[r#": "verbs" became required"#],
    );
    assert_finds(
        &old,
        json!({"required": []}),
        &[r#": "name" became optional"#],
    );
}

#[test]
fn a_bound_may_only_widen() {
    let old = json!({"minimum": 1, "maximum": 7});
    assert_finds(&old, json!({"minimum": 0, "maximum": 9}), &[]);
    assert_finds(&old, json!({"minimum": null, "maximum": null}), &[]);
    assert_finds(&old, json!({"minimum": 2}), &[": minimum rose to 2"]);
    assert_finds(&old, json!({"maximum": 5}), &[": maximum fell to 5"]);
    assert_finds(&old, json!({"minItems": 1}), &[": minItems rose to 1"]);
    assert_finds(&old, json!({"maxLength": 63}), &[": maxLength fell to 63"]);
    assert_finds(
        &old,
        json!({"exclusiveMinimum": true}),
        &[": exclusiveMinimum true is new"],
    );
}

#[test]
fn a_constraint_may_go_but_not_come_or_change() {
    let free = json!({"type": "string"});
    assert_finds(
        &free,
        json!({"pattern": "^a"}),
        &[r#": pattern "^a" is new"#],
    );
    assert_finds(&free, json!({"enum": ["a"]}), &[r#": enum ["a"] is new"#]);
    assert_finds(
        &free,
        json!({"format": "date"}),
        &[r#": format "date" is new"#],
    );
    assert_finds(&free, json!({"not": {}}), &[": not {} is new"]);

    let rule =
        |rule, message| json!({"x-kubernetes-validations": [{"rule": rule, "message": message}]});
    let old = merge(json!({"type": "string", "pattern": "^a"}), rule("x", "old"));
    assert!(breaking_changes(&old, &free).is_empty());
    assert_finds(&old, rule("x", "reworded"), &[]);
    assert_finds(
        &old,
        rule("x && y", "old"),
        &[r#": the rule "x && y" is new"#],
    );
    assert_finds(
        &old,
        json!({"pattern": "^ab"}),
        &[r#": pattern "^ab" is new"#],
    );
}

#[test]
fn null_and_unknown_fields_stay_accepted() {
    for keyword in ["nullable", "x-kubernetes-preserve-unknown-fields"] {
        let gone = format!(": {keyword} is gone");
        assert_finds(&json!({keyword: true}), json!({keyword: null}), &[&gone]);
        assert_finds(&json!({}), json!({keyword: true}), &[]);
    }
    assert_finds(
        &json!({}),
        json!({"additionalProperties": false}),
        &["/* is gone"],
    );
    assert_finds(
        &json!({"x-kubernetes-preserve-unknown-fields": true}),
        json!({"properties": {"size": {"type": "integer"}}}),
        &[r#"/size: type "integer" is new"#],
    );
}

#[test]
fn narrowing_is_found_in_maps_and_lists_and_beside_references() {
    let short = json!({"maxLength": 3});
    let map = json!({"additionalProperties": {"type": "string"}});
    assert_finds(
        &map,
        json!({"additionalProperties": short}),
        &["/*: maxLength fell to 3"],
    );
    assert_finds(
        &json!({}),
        json!({"items": short}),
        &["/*: maxLength fell to 3"],
    );

    let reference = json!({"$ref": "#/$defs/Name", "$defs": {"Name": {"type": "string"}}});
    let choice = json!({"anyOf": [{"type": "string"}]});
    for old in [reference, choice] {
        assert_finds(&old, short.clone(), &[": maxLength fell to 3"]);
    }
}
