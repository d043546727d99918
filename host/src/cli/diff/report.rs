//! What a dry run found. Serialized, it is the output of `oarlock diff -o json`.

use crate::cluster::preview::{Address, Alteration, Preview, Unsent, Warning};
use oarlock_api::Work;
use oarlock_policy::secret;
use serde::Serialize;
use serde_json::Value;
use std::process::ExitCode;

/// Metadata that the server sets, and that would only clutter a diff.
const SERVER_METADATA: [&str; 4] = ["uid", "resourceVersion", "generation", "creationTimestamp"];

#[derive(Serialize)]
pub struct Report {
    reconciled: usize,
    pub differences: Vec<Difference>,
    pub unsent: Vec<Unsent>,
    pub warnings: Vec<Warning>,
    pub failures: Vec<Failure>,
}

/// What would happen to one object. The values of a Secret are masked.
#[derive(Serialize)]
pub struct Difference {
    pub object: String,
    pub action: Action,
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

/// A reconcile that failed.
#[derive(Serialize)]
pub struct Failure {
    pub plugin: String,
    #[serde(flatten)]
    pub work: Work,
    pub error: String,
    /// False if the dry run itself may be the cause.
    pub verified: bool,
}

impl Report {
    pub fn new(reconciled: usize, failures: Vec<Failure>, preview: &Preview) -> Self {
        let (altered, unsent) = preview.findings();
        let mut differences = Vec::new();
        for (address, alteration) in altered {
            let difference = Difference::new(&address, alteration);
            if difference.before != difference.after || difference.action == Action::Replace {
                differences.push(difference);
            }
        }
        Self {
            reconciled,
            differences,
            unsent,
            warnings: preview.warnings(),
            failures,
        }
    }

    /// As for `kubectl diff`. An Event alone is no difference.
    pub fn exit_code(&self) -> ExitCode {
        let has_other_effects = self.unsent.iter().any(|unsent| unsent.interface != "event");
        if !self.failures.is_empty() {
            ExitCode::from(2)
        } else if !self.differences.is_empty() || has_other_effects {
            ExitCode::from(1)
        } else {
            ExitCode::SUCCESS
        }
    }
}

impl Difference {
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
            verified: alteration.is_verified,
            before,
            after,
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
