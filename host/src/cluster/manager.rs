//! The field managers under which plugins write: `oarlock/PLUGIN[/SUFFIX]`.

use serde_json::Value;

const PREFIX: &str = "oarlock/";
/// The API server's name for the managers that it has merged.
const MERGED: &str = "ancient-changes";

pub fn of_plugin(plugin: &str, suffix: Option<&str>) -> String {
    match suffix {
        Some(suffix) => format!("{PREFIX}{plugin}/{suffix}"),
        None => format!("{PREFIX}{plugin}"),
    }
}

pub fn plugin_of(manager: &str) -> Option<&str> {
    manager.strip_prefix(PREFIX)?.split('/').next()
}

/// The managers that own a key of a ConfigMap's or a Secret's data. Gives none if that is unknown.
///
/// A plugin can neither edit `managedFields` nor write as another manager. But it can have the API
/// server forget: that drops them from an object that would be too large with them, and merges the
/// oldest managers once there are more than ten.
pub fn of_data_key<'a>(metadata: &'a Value, key: &str) -> Option<Vec<&'a str>> {
    let field = format!("f:{key}");
    let owns = |entry: &&Value| {
        let mut maps = ["f:data", "f:stringData", "f:binaryData"].into_iter();
        maps.any(|map| entry["fieldsV1"][map].get(&field).is_some())
    };
    let owners = metadata["managedFields"].as_array()?.iter().filter(owns);
    let managers = Vec::from_iter(owners.filter_map(|entry| entry["manager"].as_str()));
    let is_known = !managers.is_empty() && !managers.contains(&MERGED);
    is_known.then_some(managers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_keys_managers_are_unknown_once_the_server_has_dropped_or_merged_them() {
        let owning = |manager| json!({"manager": manager, "fieldsV1": {"f:data": {"f:key": {}}}});
        let metadata = json!({"managedFields": [owning("kubectl"), {"manager": "other"}]});
        assert_eq!(of_data_key(&metadata, "key"), Some(vec!["kubectl"]));
        assert_eq!(of_data_key(&metadata, "absent"), None);
        assert_eq!(of_data_key(&json!({}), "key"), None);
        let merged = json!({"managedFields": [owning("ancient-changes")]});
        assert_eq!(of_data_key(&merged, "key"), None);
    }
}
