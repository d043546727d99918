//! The conditions in an object's status.

use crate::time;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use std::ops::Deref;

const LAST_TRANSITION_TIME: &str = "lastTransitionTime";
/// The longest message of a `metav1.Condition`. A longer one would fail the whole status.
const LONGEST_MESSAGE: usize = 32_768;

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "Kubernetes documents these")]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

impl ConditionStatus {
    /// The word as JSON spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::True => "True",
            Self::False => "False",
            Self::Unknown => "Unknown",
        }
    }
}

impl From<bool> for ConditionStatus {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// One aspect of an object's state, as Kubernetes' `metav1.Condition`.
///
/// It keeps every field that it was read with, so another controller's is written back whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Condition(Map<String, Value>);

impl Condition {
    /// `kind` is its `type`, such as `Ready`. `reason` is one word in CamelCase. A message is cut
    /// at 32 KiB.
    pub fn new(
        kind: &str,
        status: impl Into<ConditionStatus>,
        reason: &str,
        message: impl Into<String>,
    ) -> Self {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        Self::bare(kind, status)
            .with("reason", reason)
            .with("message", message)
    }

    /// One with no reason or message, which `metav1.Condition` requires and older APIs do not.
    pub fn bare(kind: &str, status: impl Into<ConditionStatus>) -> Self {
        let status: ConditionStatus = status.into();
        Self(Map::new())
            .with("type", kind)
            .with("status", status.as_str())
    }

    /// Says which `metadata.generation` of the object this is about.
    pub fn observing(self, generation: Option<i64>) -> Self {
        match generation {
            Some(generation) => self.with("observedGeneration", generation),
            None => self,
        }
    }

    /// Sets any field, such as the `severity` of Cluster API's older conditions.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0.insert(field.into(), value.into());
        self
    }

    /// Sets `lastTransitionTime`, in whole seconds.
    pub fn since(self, time: Timestamp) -> Self {
        self.with(LAST_TRANSITION_TIME, time::in_seconds(time))
    }

    /// Sets `lastTransitionTime` for a list that is made anew: to that of its type in `old` if the
    /// status is the same, and else to `now`.
    pub fn following(self, old: &Conditions, now: Timestamp) -> Self {
        let unchanged = old
            .get(self.kind())
            .filter(|old| old.field("status") == self.field("status"));
        match unchanged.map(|old| old.text(LAST_TRANSITION_TIME)) {
            None | Some("") => self.since(now),
            Some(time) => self.with(LAST_TRANSITION_TIME, time),
        }
    }

    /// Its `type`.
    pub fn kind(&self) -> &str {
        self.text("type")
    }

    /// Any status but `True` and `False` is unknown.
    pub fn status(&self) -> ConditionStatus {
        match self.text("status") {
            "True" => ConditionStatus::True,
            "False" => ConditionStatus::False,
            _ => ConditionStatus::Unknown,
        }
    }

    /// Whether it is known to hold.
    pub fn is_true(&self) -> bool {
        self.status() == ConditionStatus::True
    }

    /// Empty if it has none.
    pub fn reason(&self) -> &str {
        self.text("reason")
    }

    /// Empty if it has none.
    pub fn message(&self) -> &str {
        self.text("message")
    }

    /// If this is behind `metadata.generation`, the condition is about an earlier spec.
    pub fn observed_generation(&self) -> Option<i64> {
        self.field("observedGeneration")?.as_i64()
    }

    /// When its status last changed.
    pub fn last_transition_time(&self) -> Option<Timestamp> {
        time::parse_with_offset(self.text(LAST_TRANSITION_TIME))
    }

    /// Any field, by its name in JSON.
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    fn text(&self, field: &str) -> &str {
        let value = self.field(field);
        value.and_then(Value::as_str).unwrap_or_default()
    }
}

/// The list in `status.conditions`, which has one condition of each type.
///
/// ```
/// use oarlock_sdk::{Condition, Conditions, Timestamp};
///
/// let ready = Condition::new("Ready", true, "Launched", "It floats").observing(Some(1));
/// let mut conditions = Conditions::default();
/// assert!(conditions.set(ready.clone(), Timestamp::UNIX_EPOCH));
/// assert!(!conditions.set(ready, Timestamp::MAX), "there is nothing to write");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    /// The condition of this type.
    pub fn get(&self, kind: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.kind() == kind)
    }

    /// Whether the condition of this type is there, and true.
    pub fn is_true(&self, kind: &str) -> bool {
        self.get(kind).is_some_and(Condition::is_true)
    }

    /// Adds the condition, or replaces the one of its type. `lastTransitionTime` becomes `now` only
    /// if the status changes. Returns whether anything changed.
    pub fn set(&mut self, condition: Condition, now: Timestamp) -> bool {
        let condition = condition.following(self, now);
        let mut all = self.0.iter_mut();
        match all.find(|old| old.kind() == condition.kind()) {
            Some(old) if *old == condition => return false,
            Some(old) => *old = condition,
            None => self.0.push(condition),
        }
        true
    }

    /// Returns whether there was a condition of this type.
    pub fn remove(&mut self, kind: &str) -> bool {
        let count = self.0.len();
        self.0.retain(|condition| condition.kind() != kind);
        self.0.len() != count
    }
}

impl Deref for Conditions {
    type Target = [Condition];

    fn deref(&self) -> &[Condition] {
        &self.0
    }
}

impl From<Vec<Condition>> for Conditions {
    fn from(conditions: Vec<Condition>) -> Self {
        Self(conditions)
    }
}

/// Go writes an empty list as null.
impl<'de> Deserialize<'de> for Conditions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let list = Option::<Vec<Condition>>::deserialize(deserializer)?;
        Ok(Self(list.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    fn at(time: &str) -> Timestamp {
        format!("2030-01-01T{time}Z").parse().unwrap()
    }

    #[test]
    fn the_time_moves_only_with_the_status_and_others_are_kept_whole() {
        let foreign = json!({"type": "Other", "status": "Maybe", "reason": null, "future": [1]});
        let mut conditions: Conditions = from_value(json!([foreign])).unwrap();
        let ready = |status: bool, reason, generation| {
            Condition::new("Ready", status, reason, "").observing(Some(generation))
        };
        for (condition, now, is_change, since) in [
            (ready(false, "A", 1), "01:00:00.5", true, "01:00:00"),
            (ready(false, "A", 1), "02:00:00", false, "01:00:00"),
            (ready(false, "B", 1), "03:00:00", true, "01:00:00"),
            (ready(false, "B", 2), "04:00:00", true, "01:00:00"),
            (ready(true, "B", 2), "05:00:00", true, "05:00:00"),
        ] {
            assert_eq!(conditions.set(condition, at(now)), is_change, "{now}");
            let stored = conditions.get("Ready").unwrap();
            assert_eq!(stored.last_transition_time(), Some(at(since)), "{now}");
        }
        let own = json!({
            "type": "Ready",
            "status": "True",
            "reason": "B",
            "message": "",
            "observedGeneration": 2,
            "lastTransitionTime": "2030-01-01T05:00:00Z",
        });
        assert_eq!(json!(conditions), json!([foreign, own]));
        assert_eq!(conditions[0].status(), ConditionStatus::Unknown);
        assert!(conditions.remove("Ready") && !conditions.remove("Ready"));
        assert_eq!(json!(conditions), json!([foreign]));
    }

    #[test]
    fn what_others_write_is_read() {
        assert!(from_value::<Conditions>(Value::Null).unwrap().is_empty());
        for (text, expected) in [
            ("2030-01-01T12:00:00+02:30", Some(at("09:30:00"))),
            ("2030-01-01T12:00:00.5-01:00", Some(at("13:00:00.5"))),
            ("é2030-01-01", None),
            ("", None),
        ] {
            let condition = Condition::bare("Ready", true).with(LAST_TRANSITION_TIME, text);
            assert_eq!(condition.last_transition_time(), expected, "{text}");
        }
    }

    #[test]
    fn a_message_is_cut_to_what_the_server_takes() {
        let condition = Condition::new("Ready", false, "Failed", "€".repeat(LONGEST_MESSAGE));
        assert_eq!(condition.message(), "€".repeat(LONGEST_MESSAGE / 3));
    }
}
