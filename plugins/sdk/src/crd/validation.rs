//! Rules in CEL, which the API server checks.

use schemars::Schema;
use schemars::transform::Transform;
use serde_json::{Value, json};

pub(super) const VALIDATIONS: &str = "x-kubernetes-validations";

/// An entry of `x-kubernetes-validations`. Put it on a field or a type with
/// `#[schemars(transform = Validation::new("self == oldSelf"))]`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Validation(pub(super) Value);

impl Validation {
    /// A rule that must hold. `self` is the value, and `oldSelf` the one before an update.
    pub fn new(rule: &str) -> Self {
        Self(json!({"rule": rule}))
    }

    /// What the user is told.
    pub fn message(self, message: &str) -> Self {
        self.with("message", message)
    }

    /// An expression that gives what the user is told.
    pub fn message_expression(self, expression: &str) -> Self {
        self.with("messageExpression", expression)
    }

    /// The field to blame, such as `.size`.
    pub fn field_path(self, path: &str) -> Self {
        self.with("fieldPath", path)
    }

    /// The reason of the refusal, such as `FieldValueForbidden`.
    pub fn reason(self, reason: &str) -> Self {
        self.with("reason", reason)
    }

    /// Also runs a rule that uses `oldSelf` when there is no old value. `oldSelf` is then optional.
    pub fn optional_old_self(self) -> Self {
        self.with("optionalOldSelf", true)
    }

    fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }
}

impl From<&str> for Validation {
    fn from(rule: &str) -> Self {
        Self::new(rule)
    }
}

impl Transform for Validation {
    fn transform(&mut self, schema: &mut Schema) {
        let rules = schema.ensure_object().entry(VALIDATIONS);
        super::structural::push(rules.or_insert(Value::Null), self.0.clone());
    }
}
