//! Reads the cases in tests/kube-cases, whose README describes the format. The end-to-end test that
//! gets their answers from a real API server uses this file too.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub fn cases_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut cases = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    cases.retain(|path| path.extension() == Some("jsonl".as_ref()));
    cases.sort();
    assert!(!cases.is_empty());
    cases
}

pub fn crds_in(folder: &Path, group: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(folder.join("crds.json")).unwrap();
    let crds: Value = serde_json::from_str(&text).unwrap();
    crds[group].as_array().unwrap().clone()
}

pub fn namespace_of(case: &Path) -> &str {
    case.file_stem().unwrap().to_str().unwrap()
}

pub struct Step {
    /// The number of its line.
    pub line: usize,
    pub call: Value,
    /// Null for a new call, which has none yet.
    pub answer: Value,
}

pub fn is_answer(line: &Value) -> bool {
    line.get("ok").is_some() || line.get("reason").is_some()
}

pub fn steps_of(case: &Path) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut defaults = json!({});
    for (position, text) in std::fs::read_to_string(case).unwrap().lines().enumerate() {
        let line: Value = serde_json::from_str(text).unwrap();
        if let Some(fields) = line.get("use") {
            defaults = overlay(json!({"namespace": namespace_of(case)}), fields);
        } else if line.get("function").is_some() {
            steps.push(Step {
                line: position + 1,
                call: overlay(defaults.clone(), &line),
                answer: Value::Null,
            });
        } else if is_answer(&line) {
            steps.last_mut().unwrap().answer = line;
        }
    }
    steps
}

fn overlay(mut base: Value, fields: &Value) -> Value {
    for (key, value) in fields.as_object().unwrap() {
        base[key] = value.clone();
    }
    base
}

/// Turns the replies of one case into answers that are the same in every run.
#[derive(Default)]
pub struct Answers {
    seen: BTreeMap<String, Vec<Value>>,
}

impl Answers {
    pub fn to(&mut self, call: &Value, reply: &Value) -> Value {
        let compared = project(reply, call["compare"].as_array());
        json!({"ok": self.normalize(&compared, "")})
    }

    fn normalize(&mut self, value: &Value, field: &str) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.normalize(item, "")).collect(),
            Value::Object(fields) => {
                let mut map = json!({});
                for (key, inner) in BTreeMap::from_iter(fields) {
                    map[key] = self.normalize(inner, key.rsplit('/').next().unwrap());
                }
                if let Some(prefix) = value["generateName"].as_str()
                    && value["name"].as_str().unwrap().len() == prefix.len() + 5
                {
                    map["name"] = format!("{prefix}?????").into();
                }
                map
            }
            _ if field == "uid" || field == "resourceVersion" => {
                let seen = self.seen.entry(field.into()).or_default();
                if !seen.contains(value) {
                    seen.push(value.clone());
                }
                let position = seen.iter().position(|other| other == value).unwrap();
                format!("#{}", position + 1).into()
            }
            _ if field.ends_with("Timestamp") => "TIME".into(),
            _ => value.clone(),
        }
    }
}

fn project(reply: &Value, pointers: Option<&Vec<Value>>) -> Value {
    match (reply, pointers) {
        (Value::Array(items), _) => items.iter().map(|item| project(item, pointers)).collect(),
        (Value::Object(_), Some(pointers)) => {
            let pointers = pointers.iter().filter_map(Value::as_str);
            let found =
                pointers.filter_map(|pointer| Some((pointer, reply.pointer(pointer)?.clone())));
            found.collect()
        }
        _ => reply.clone(),
    }
}
