//! What a node Secret holds.

use crate::config::{Config, KeyMapping, Source};
use crate::objects::Node;
use crate::problem::{Problem, Requeue};
use oarlock_sdk::Resource;
use std::collections::BTreeMap;

/// The keys and values for a node. Warnings name keys and labels, never values.
pub fn of<'a>(node: &'a Node, config: &Config) -> Result<BTreeMap<String, &'a str>, Problem> {
    let invalid = |fault| {
        Problem::warning(
            "InvalidNodeData",
            Requeue::Retry,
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

    // Where each key comes from, to name both sides of a collision.
    let mut origins = BTreeMap::<String, &str>::new();
    for mapping in &config.node_secret.keys {
        origins.insert(mapping.key.clone(), "nodeSecret.keys");
    }
    for prefix in &config.node_secret.prefixes {
        for (label, value) in &node.metadata.labels {
            let Some(rest) = label.strip_prefix(&prefix.label) else {
                continue;
            };
            let suffix = rest
                .to_ascii_uppercase()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let key = format!("{}{suffix}", prefix.key);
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
        Source::Role if node.is_control_plane(config) => Some("controlplane"),
        Source::Role => Some("touchpoint"),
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
