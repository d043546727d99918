//! What a dry run found. Serialized, it is the output of `oarlock diff -o json`.

use crate::cluster::preview::{Address, Alteration, Preview, Unsent, Warning};
use oarlock_api::Work;
use oarlock_contract::webhook::AdmissionOperation;
use oarlock_policy::secret;
use serde::{Serialize, Serializer};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::process::ExitCode;

/// Metadata that the server sets, and that would only clutter a diff.
const SERVER_METADATA: [&str; 4] = ["uid", "resourceVersion", "generation", "creationTimestamp"];

#[derive(Default, Serialize)]
pub struct Report {
    pub reconciled: usize,
    /// The objects that a hook or a conversion was given.
    #[serde(serialize_with = "count")]
    pub tried: BTreeSet<String>,
    pub differences: Vec<Difference>,
    pub refusals: Vec<Refusal>,
    pub losses: Vec<Loss>,
    pub untried: Vec<Untried>,
    pub unsent: Vec<Unsent>,
    pub warnings: Vec<Warning>,
    pub failures: Vec<Failure>,
}

/// What would happen to one object. The values of a Secret are masked.
#[derive(Serialize)]
pub struct Difference {
    pub object: String,
    pub action: Action,
    /// Those that would make the change. None, if a reconcile would.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hooks: Vec<Hook>,
    pub verified: bool,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Change,
    /// The object is deleted and created again.
    Replace,
    Delete,
}

/// An admission hook, and what it was asked about.
#[derive(Clone, Serialize)]
pub struct Hook {
    pub plugin: String,
    #[serde(rename = "admission")]
    pub hook: String,
    pub operation: AdmissionOperation,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Webhook {
    /// With the hook's name.
    Admission(String),
    /// With the CRD's.
    Conversion(String),
}

/// An object that a hook would not let in.
#[derive(Serialize)]
pub struct Refusal {
    pub object: String,
    #[serde(flatten)]
    pub hook: Hook,
    pub message: String,
}

/// An object that does not come back whole from another version.
#[derive(Serialize)]
pub struct Loss {
    pub object: String,
    pub plugin: String,
    pub through: String,
    pub before: Value,
    pub after: Value,
}

/// A webhook, or a part of one, that no existing object can be given to.
#[derive(Serialize)]
pub struct Untried {
    pub plugin: String,
    #[serde(flatten)]
    pub webhook: Webhook,
    pub reason: String,
}

/// A reconcile, a hook or a conversion that failed.
#[derive(Serialize)]
pub struct Failure {
    pub plugin: String,
    #[serde(flatten)]
    pub work: Work,
    #[serde(flatten)]
    pub webhook: Option<Webhook>,
    pub error: String,
    /// False if the dry run itself may be the cause.
    pub verified: bool,
}

impl Report {
    /// Adds what the reconciles would have done.
    pub fn add_findings(&mut self, preview: &Preview) {
        let (altered, unsent) = preview.findings();
        for (address, alteration) in altered {
            let difference = Difference::new(&address, alteration);
            if difference.before != difference.after || difference.action == Action::Replace {
                self.differences.push(difference);
            }
        }
        self.unsent = unsent;
        self.warnings.extend(preview.warnings());
    }

    pub fn note_tried(&mut self, object: &Address) {
        self.tried.insert(object.to_string());
    }

    pub fn skip(&mut self, plugin: &str, webhook: Webhook, reason: &str) {
        self.untried.push(Untried {
            plugin: plugin.to_owned(),
            webhook,
            reason: reason.to_owned(),
        });
    }

    pub fn summary(&self) -> String {
        let counts = [
            (self.reconciled, "reconciled", true),
            (self.tried.len(), "given to webhooks", false),
            (self.differences.len(), "would change", true),
            (self.refusals.len(), "would be refused", false),
            (self.losses.len(), "would lose fields", false),
            (self.failures.len(), "failed", true),
        ];
        let shown = counts
            .iter()
            .filter(|(count, _, is_always_shown)| *is_always_shown || *count > 0);
        Vec::from_iter(shown.map(|(count, words, _)| format!("{count} {words}"))).join(", ")
    }

    /// As for `kubectl diff`. An Event alone is no difference.
    pub fn exit_code(&self) -> ExitCode {
        let has_other_effects = self.unsent.iter().any(|unsent| unsent.interface != "event");
        let has_objections = !self.refusals.is_empty() || !self.losses.is_empty();
        if !self.failures.is_empty() {
            ExitCode::from(2)
        } else if !self.differences.is_empty() || has_objections || has_other_effects {
            ExitCode::from(1)
        } else {
            ExitCode::SUCCESS
        }
    }
}

fn count<S: Serializer>(objects: &BTreeSet<String>, serializer: S) -> Result<S::Ok, S::Error> {
    objects.len().serialize(serializer)
}

impl Difference {
    pub fn by_hooks(address: &Address, hooks: Vec<Hook>, before: Value, after: Value) -> Self {
        let alteration = Alteration {
            before: Some(before),
            after: Some(after),
            is_verified: true,
        };
        Self {
            action: Action::Change,
            hooks,
            ..Self::new(address, alteration)
        }
    }

    fn new(address: &Address, alteration: Alteration) -> Self {
        let action = Action::of(&alteration);
        let mut before = alteration.before.map(without_server_metadata);
        let mut after = alteration.after.map(without_server_metadata);
        if address.is_secret() {
            secret::mask(&mut before, &mut after);
        }
        Self {
            object: address.to_string(),
            action,
            hooks: Vec::new(),
            verified: alteration.is_verified,
            before,
            after,
        }
    }
}

impl Loss {
    pub fn new(
        plugin: &str,
        address: &Address,
        through: String,
        before: Value,
        after: Value,
    ) -> Self {
        Self {
            object: address.to_string(),
            plugin: plugin.to_owned(),
            through,
            before: without_server_metadata(before),
            after: without_server_metadata(after),
        }
    }
}

impl Failure {
    pub fn of_webhook(
        plugin: &str,
        webhook: Webhook,
        object: &impl Display,
        error: String,
    ) -> Self {
        Self {
            plugin: plugin.to_owned(),
            work: Work {
                object: object.to_string(),
                ..Work::default()
            },
            webhook: Some(webhook),
            error,
            verified: true,
        }
    }
}

impl Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "hook {} of {}, on {}",
            self.hook, self.plugin, self.operation
        )
    }
}

impl Display for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Admission(hook) => write!(f, "hook {hook}"),
            Self::Conversion(crd) => write!(f, "conversion {crd}"),
        }
    }
}

fn without_server_metadata(mut object: Value) -> Value {
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|field, _| !SERVER_METADATA.contains(&field.as_str()));
    }
    object
}

impl Action {
    fn of(alteration: &Alteration) -> Self {
        let Some(before) = &alteration.before else {
            return Self::Create;
        };
        let Some(after) = &alteration.after else {
            return Self::Delete;
        };
        let differs = |field: &str| before["metadata"][field] != after["metadata"][field];
        if differs("uid") {
            Self::Replace
        } else if differs("deletionTimestamp") {
            Self::Delete
        } else {
            Self::Change
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Change => "change",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }
}
