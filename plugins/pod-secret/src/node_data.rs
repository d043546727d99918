//! What a node Secret holds.

use crate::config::{Config, KeyMapping, Source};
use crate::objects::Node;
use crate::setback::{Next, Setback};
use oarlock_sdk::Resource;
use std::collections::BTreeMap;

/// The keys and values for a node. Warnings name keys and labels, never values.
pub fn of<'a>(node: &'a Node, config: &Config) -> Result<BTreeMap<String, &'a str>, Setback> {
    let invalid = |fault| {
        Setback::warning(
            "InvalidNodeData",
            Next::Retry,
            format!("Node {} {fault}", node.name()),
        )
    };
    let mut data = BTreeMap::new();
    for mapping in &config.node_secret.keys {
        if let Some(value) = value(mapping, node, config) {
            data.insert(mapping.key.clone(), value);
        } else if mapping.required {
            return Err(invalid(format!(
                "needs the label {} for the key {}",
                labels_of(mapping),
                mapping.key
            )));
        }
    }

    let fixed_keys = config
        .node_secret
        .keys
        .iter()
        .map(|mapping| (mapping.key.clone(), "nodeSecret.keys"));
    let mut origins: BTreeMap<String, &str> = fixed_keys.collect();
    for prefix in &config.node_secret.prefixes {
        for (label, value) in &node.metadata.labels {
            let Some(rest) = label.strip_prefix(&prefix.label) else {
                continue;
            };
            let key = prefix.key.clone()
                + &rest
                    .to_ascii_uppercase()
                    .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            if let Some(other) = origins.insert(key.clone(), label) {
                return Err(invalid(format!(
                    "gets the key {key} from both {other} and {label}; remove one"
                )));
            }
            data.insert(key, value);
        }
    }
    Ok(data)
}

fn value<'a>(mapping: &KeyMapping, node: &'a Node, config: &Config) -> Option<&'a str> {
    mapping.from.iter().find_map(|source| match source {
        Source::Name => Some(node.name()),
        Source::Role => Some(if node.is_control_plane(config) {
            "controlplane"
        } else {
            "touchpoint"
        }),
        Source::Label(key) => node.metadata.label(key).filter(|value| !value.is_empty()),
    })
}

fn labels_of(mapping: &KeyMapping) -> String {
    let labels = mapping.from.iter().filter_map(|source| match source {
        Source::Label(key) => Some(key.as_str()),
        Source::Name | Source::Role => None,
    });
    labels.collect::<Vec<_>>().join(" or ")
}
