//! Runs steps in order, and logs each reply: `{"run", "ok"}` or `{"run", "reason", "message"}`.

use crate::step::{Flow, Step};
use oarlock_sdk::{Action, Result};
use serde_json::{Value, json};

pub struct Script {
    /// Tells this run's lines from others.
    run: Value,
    /// What `$/...` can name. Earlier replies are under `replies`. A step with `"as": NAME` adds
    /// its value.
    scope: Value,
    replies: Vec<Value>,
}

impl Script {
    pub fn new(run: Value, scope: Value) -> Self {
        Self {
            run,
            scope,
            replies: Vec::new(),
        }
    }

    pub fn run(&mut self, steps: &[Value]) -> Result<Action> {
        for step in steps {
            let mut step = self.substitute(step);
            let name = step.as_object_mut().and_then(|fields| fields.remove("as"));
            let mut reply = match serde_json::from_value::<Step>(step)?.perform() {
                Flow::End(outcome) => return outcome,
                Flow::Reply(Ok(value)) => json!({"ok": value}),
                Flow::Reply(Err(failure)) => {
                    json!({"reason": failure.reason, "message": failure.message})
                }
            };
            if let Some(Value::String(name)) = name {
                self.scope[name] = reply["ok"].clone();
            }
            reply["run"] = self.run.clone();
            oarlock_sdk::info!("{reply}");
            self.replies.push(reply);
            self.scope["replies"] = json!(self.replies);
        }
        Ok(Action::await_change())
    }

    /// Replaces each string of the form `$POINTER` with that part of the scope.
    pub fn substitute(&self, value: &Value) -> Value {
        match value {
            Value::String(text) if text.starts_with("$/") => {
                self.scope.pointer(&text[1..]).cloned().unwrap_or_default()
            }
            Value::Array(items) => items.iter().map(|item| self.substitute(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), self.substitute(field)))
                .collect(),
            other => other.clone(),
        }
    }
}
