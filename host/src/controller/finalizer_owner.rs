//! Whose finalizer an object outside a plugin's selectors carries.
//!
//! Controllers that divide a kind by selectors share a finalizer, and none must clean up for
//! another. `managedFields` tells who added it. The plugin gets the object only if it did so itself,
//! or if the finalizer was part of the object as a person wrote it. In doubt it does not: an object
//! that stays is less harm than a clean-up by the wrong controller.

use serde_json::Value;

struct Entry<'a> {
    manager: &'a str,
    is_of_status: bool,
    has_finalizer: bool,
}

pub fn is_another_controller_s(object: &Value, finalizer: &str, own_manager: &str) -> bool {
    let entries = entries(object, finalizer);
    let adders = Vec::from_iter(entries.iter().filter(|entry| entry.has_finalizer));
    let is_own = |entry: &&Entry| plugin_of(entry.manager) == plugin_of(own_manager);
    let is_controller = |entry: &&Entry| !is_sole_author(entry.manager, &entries, object);
    !adders.iter().any(is_own) && adders.iter().any(is_controller)
}

/// A controller adds its finalizer to what someone else wrote, or reports status, or makes the
/// object for an owner.
fn is_sole_author(manager: &str, entries: &[Entry], object: &Value) -> bool {
    let fits = |entry: &Entry| {
        let is_its_own = entry.manager == manager;
        if entry.is_of_status {
            !is_its_own
        } else {
            is_its_own || plugin_of(entry.manager).is_some()
        }
    };
    let has_owner = object["metadata"]["ownerReferences"].is_array();
    plugin_of(manager).is_none() && !has_owner && entries.iter().all(fits)
}

fn plugin_of(manager: &str) -> Option<&str> {
    manager.strip_prefix("oarlock/")?.split('/').next()
}

fn entries<'a>(object: &'a Value, finalizer: &str) -> Vec<Entry<'a>> {
    let field = format!("v:{}", Value::from(finalizer));
    let entry = |entry: &'a Value| Entry {
        manager: entry["manager"].as_str().unwrap_or_default(),
        is_of_status: entry["subresource"] == "status",
        has_finalizer: entry["fieldsV1"]["f:metadata"]["f:finalizers"][&field].is_object(),
    };
    let stored = object["metadata"]["managedFields"].as_array();
    stored.into_iter().flatten().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// Each manager is `NAME`, `NAME+` if it added the finalizer, or `NAME:status`.
    fn object(managers: &str) -> Value {
        let entry = |word: &str| {
            let (name, subresource) = word.split_once(':').unwrap_or((word, ""));
            let finalizer = if name.ends_with('+') {
                r#"v:"f""#
            } else {
                r#"v:"g""#
            };
            let fields = json!({"f:metadata": {"f:finalizers": {finalizer: {}}}});
            json!({"manager": name.trim_end_matches('+'), "subresource": subresource, "fieldsV1": fields})
        };
        json!({"metadata": {"managedFields": Value::from_iter(managers.split(' ').map(entry))}})
    }

    #[test]
    fn only_its_own_finalizer_or_the_author_s_is_for_the_plugin() {
        let is_another_s = |object: &Value| is_another_controller_s(object, "f", "oarlock/own");
        for ours in [
            "kubectl oarlock/own+",
            "operator+ oarlock/own/part+",
            "kubectl+ oarlock/own kubelet:status",
            "kubectl",
        ] {
            assert!(!is_another_s(&object(ours)), "{ours}");
        }
        for theirs in [
            "kubectl oarlock/other+",
            "kubectl operator+",
            "operator+ operator:status",
        ] {
            assert!(is_another_s(&object(theirs)), "{theirs}");
        }
        let mut owned = object("operator+");
        owned["metadata"]["ownerReferences"] = json!([{}]);
        assert!(is_another_s(&owned));
    }
}
