//! Compares the cluster with what a step expects. Each problem is a text, of one line or more.

use super::format::{Expectation, WantedEvent};
use super::manifest::{Reference, Wanted};
use super::objects::{Objects, name_of};
use super::pattern::Difference;
use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The fields of a Secret whose values are not printed.
const SECRET_FIELDS: [&str; 3] = ["data", "stringData", "metadata.annotations"];
const MOST_LISTED_EVENTS: usize = 20;

/// Resource versions by name.
type Versions = BTreeMap<String, Value>;

pub struct Checks<'a> {
    pub expected: &'a Expectation,
    /// For each reference in `unchanged`.
    before: Vec<Versions>,
    shows_secrets: bool,
}

impl<'a> Checks<'a> {
    /// Notes how things are before the step.
    pub async fn begin(
        objects: &Objects<'_>,
        expected: &'a Expectation,
        shows_secrets: bool,
    ) -> Result<Self> {
        let mut before = Vec::new();
        for reference in &expected.unchanged {
            let versions = versions(objects, reference).await?;
            ensure!(
                !versions.is_empty(),
                "there is no {reference} before this step, so it cannot be unchanged"
            );
            before.push(versions);
        }
        Ok(Self {
            expected,
            before,
            shows_secrets,
        })
    }

    pub async fn problems(&self, objects: &Objects<'_>) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        for wanted in &self.expected.objects {
            problems.extend(self.compare(objects, wanted).await?);
        }
        for reference in &self.expected.absent {
            let found = objects.find(reference).await?;
            problems.extend(found.iter().map(|object| is_present(reference, object)));
        }
        for (reference, before) in self.expected.unchanged.iter().zip(&self.before) {
            let now = versions(objects, reference).await?;
            problems.extend(changes(reference, before, &now));
        }
        if !(self.expected.events.is_empty() && self.expected.no_events.is_empty()) {
            let events = objects.events().await?;
            problems.extend(self.compare_events(&events));
        }
        Ok(problems)
    }

    async fn compare(&self, objects: &Objects<'_>, wanted: &Wanted) -> Result<Vec<String>> {
        let reference = &wanted.reference;
        let found = objects.find(reference).await?;
        let compared = found
            .iter()
            .map(|object| (object, wanted.pattern.differences(object, "")));
        let closest = compared.min_by_key(|(_, differences)| differences.len());
        let Some((object, differences)) = closest else {
            return Ok(vec![format!("there is no {reference}")]);
        };
        let named = reference.named(name_of(object));
        if differences.is_empty() {
            // A misspelt field is always absent.
            for patch in wanted.pattern.absences() {
                if let Some(path) = objects.unknown_field(&named, &patch).await? {
                    bail!("{named} can have no field {path}");
                }
            }
        }
        let problem = |difference: &Difference| {
            let words = if reference.is_secret() && !self.shows_secrets {
                words_about_secret(difference)
            } else {
                difference.words()
            };
            format!("{named}: {words}")
        };
        Ok(differences.iter().map(problem).collect())
    }

    fn compare_events(&self, events: &[Value]) -> Vec<String> {
        let mut problems = Vec::new();
        for wanted in &self.expected.events {
            if events.iter().any(|event| fits(wanted, event)) {
                continue;
            }
            let mut problem = format!("no Event fits {}, of {}", json!(wanted), events.len());
            for event in events.iter().take(MOST_LISTED_EVENTS) {
                problem += &format!("\n{}", event_line(event));
            }
            problems.push(problem);
        }
        for event in events {
            let mut unwanted = self.expected.no_events.iter();
            if unwanted.any(|unwanted| fits(unwanted, event)) {
                problems.push(format!("there should be no Event {}", event_line(event)));
            }
        }
        problems
    }
}

/// A plugin may have fetched the value from a real server, and the output may be a public log.
fn words_about_secret(difference: &Difference) -> String {
    let path = &difference.path;
    let holds_value = |field: &&str| path.starts_with(*field) || field.starts_with(path.as_str());
    if !SECRET_FIELDS.iter().any(holds_value) {
        difference.words()
    } else if difference.is_missing() {
        format!("{path} is missing")
    } else {
        format!("{path} differs, and --show-secrets shows how")
    }
}

fn is_present(reference: &Reference, object: &Value) -> String {
    let named = reference.named(name_of(object));
    let metadata = &object["metadata"];
    if metadata["deletionTimestamp"].is_string() && metadata["finalizers"].is_array() {
        let finalizers = &metadata["finalizers"];
        return format!("{named} should be absent, and its deletion waits for {finalizers}");
    }
    format!("{named} should be absent, and exists")
}

async fn versions(objects: &Objects<'_>, reference: &Reference) -> Result<Versions> {
    let mut versions = Versions::new();
    for object in objects.find(reference).await? {
        let version = object["metadata"]["resourceVersion"].clone();
        versions.insert(name_of(&object).to_owned(), version);
    }
    Ok(versions)
}

fn changes(reference: &Reference, before: &Versions, now: &Versions) -> Vec<String> {
    let mut problems = Vec::new();
    let new = now.keys().filter(|name| !before.contains_key(*name));
    for name in before.keys().chain(new) {
        let change = match (before.get(name), now.get(name)) {
            (before, now) if before == now => continue,
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "written",
        };
        let named = reference.named(name);
        problems.push(format!("{named} should be unchanged, and was {change}"));
    }
    problems
}

fn fits(wanted: &WantedEvent, event: &Value) -> bool {
    let is = |wanted: Value, found: &Value| wanted.is_null() || wanted == *found;
    let note = event["note"].as_str().unwrap_or_default();
    is(json!(wanted.r#type), &event["type"])
        && is(json!(wanted.reason), &event["reason"])
        && is(json!(wanted.object), &event["regarding"]["name"])
        && wanted.message.iter().all(|part| note.contains(part))
}

fn event_line(event: &Value) -> String {
    let text = |pointer| event.pointer(pointer).and_then(Value::as_str);
    let [kind, reason, object, note] =
        ["/type", "/reason", "/regarding/name", "/note"].map(|at| text(at).unwrap_or_default());
    format!("{kind} {reason} on {object}: {note}")
}
