//! Steps for controllers and timers that have names, and the filter.

use crate::Config;
use crate::script::Script;
use oarlock_sdk::{Context, Result, WatchEvent};
use serde_json::{Value, json};

/// Puts the steps of the controller or timer that a request names in the place of `onReconcile`.
pub fn with_own_steps(request: String) -> String {
    if !request.contains(r#""stepsOf":"#) {
        return request;
    }
    let mut request: Value = serde_json::from_str(&request).expect("a request is JSON");
    let name = request["controller"].as_str().or(request["timer"].as_str());
    let steps = name.and_then(|name| request["config"]["stepsOf"].get(name));
    if let Some(steps) = steps.cloned() {
        request["config"]["onReconcile"] = steps;
    }
    request.to_string()
}

/// Logs `{"asked": [OLD, NEW]}`, with the `value` annotation of each state. A change counts if that
/// differs, and an object that comes or goes unless it is `ignored`. The value `trap` is a bug.
pub fn filter(event: &WatchEvent<Value>, cx: &Context<Config>) -> Result<bool> {
    let value = |object: &Value| object["metadata"]["annotations"]["value"].clone();
    let latest = value(event.object());
    let (asked, passes) = match event {
        WatchEvent::Created(_) => (json!([null, latest]), latest != "ignored"),
        WatchEvent::Updated { old, .. } => (json!([value(old), latest]), event.changes(value)),
        WatchEvent::Deleted(_) => (json!([latest, null]), latest != "ignored"),
    };
    oarlock_sdk::info!("{}", json!({"asked": asked}));
    assert_ne!(latest, "trap");
    Script::new(json!("filter"), json!({})).run(&cx.config().on_filter)?;
    Ok(passes)
}
