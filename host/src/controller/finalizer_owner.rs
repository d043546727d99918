//! Whose finalizer an object outside a plugin's selectors carries.
//!
//! Controllers that divide a kind by selectors share a finalizer, and none must clean up for
//! another. `managedFields` tells who added it, and who else has handled the object. In doubt the
//! plugin does not get the object: one that stays is less harm than a clean-up by the wrong
//! controller.

use crate::cluster::manager::plugin_of;
use serde_json::Value;

/// kubectl's managers for changes to an object that exists. They are people, and did not create it.
const EDITORS: [&str; 4] = [
    "kubectl-annotate",
    "kubectl-edit",
    "kubectl-label",
    "kubectl-patch",
];

struct Entry<'a> {
    manager: &'a str,
    is_of_status: bool,
    has_finalizer: bool,
}

pub fn is_for_plugin(object: &Value, finalizer: &str, own_manager: &str) -> bool {
    let entries = entries(object, finalizer);
    let adders = Vec::from_iter(entries.iter().filter(|entry| entry.has_finalizer));
    let is_own = |entry: &Entry| plugin_of(entry.manager) == plugin_of(own_manager);
    let is_controller = |manager: &str| {
        let reports_status = |entry: &Entry| entry.is_of_status && entry.manager == manager;
        plugin_of(manager).is_some() || entries.iter().any(reports_status)
    };
    if adders.iter().any(|adder| is_own(adder)) {
        return true;
    }
    if adders.iter().any(|adder| is_controller(adder.manager)) {
        return false;
    }
    if entries.iter().any(is_own) {
        return true;
    }

    // What is left is an object that a person wrote with the finalizer, and no controller touched.
    let is_added_by = |manager: &str| adders.iter().any(|adder| adder.manager == manager);
    let is_person = |entry: &Entry| is_added_by(entry.manager) || EDITORS.contains(&entry.manager);
    let has_owner = object["metadata"]["ownerReferences"].is_array();
    !adders.is_empty() && !has_owner && entries.iter().all(is_person)
}

/// Whether this plugin has put the finalizer there, and nobody else claims it.
pub fn is_added_only_by(object: &Value, finalizer: &str, plugin: &str) -> bool {
    let mut adders = entries(object, finalizer);
    adders.retain(|entry| entry.has_finalizer);
    let is_own = |adder: &Entry| plugin_of(adder.manager) == Some(plugin);
    !adders.is_empty() && adders.iter().all(is_own)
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
    fn a_finalizer_that_anyone_else_claims_is_not_the_plugins_alone() {
        let is_ours = |managers| is_added_only_by(&object(managers), "f", "own");
        assert!(is_ours("kubectl oarlock/own+ oarlock/own/part+"));
        for theirs in ["oarlock/own", "oarlock/own+ operator+", "oarlock/owner+"] {
            assert!(!is_ours(theirs), "{theirs}");
        }
    }

    #[test]
    fn an_object_is_for_the_plugin_only_if_nothing_points_to_another_controller() {
        let is_ours = |object: &Value| is_for_plugin(object, "f", "oarlock/own");
        for ours in [
            "kubectl oarlock/own+",
            "operator+ oarlock/own/part+",
            "helm+ oarlock/own kubelet:status",
            "helm+ kubectl-label",
        ] {
            assert!(is_ours(&object(ours)), "{ours}");
        }
        for theirs in [
            "kubectl oarlock/own oarlock/other+",
            "kubectl operator+",
            "oarlock/own operator+ operator:status",
            "helm+ oarlock/other",
            "helm+ operator:status",
            "kubectl-edit",
        ] {
            assert!(!is_ours(&object(theirs)), "{theirs}");
        }
        let mut owned = object("operator+");
        owned["metadata"]["ownerReferences"] = json!([{}]);
        assert!(!is_ours(&owned));
    }
}
