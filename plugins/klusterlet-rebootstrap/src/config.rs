//! The Plugin's `spec.config`.

use oarlock_sdk::Watch;
use serde::Deserialize;
use std::num::NonZeroU32;
use std::time::Duration;

/// The longest time between two reconciles of a Klusterlet.
pub const RESYNC: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub scaling: Scaling,
    pub namespaces: Namespaces,
    pub compare_cluster_name: bool,
    pub check_seconds: NonZeroU32,
    pub stuck_after_seconds: NonZeroU32,
}

/// Who stops the agent and starts it again.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Scaling {
    Plugin,
    Operator,
}

/// The agent namespaces to serve. All, if empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Namespaces(Vec<String>);

impl Default for Config {
    fn default() -> Self {
        Self {
            scaling: Scaling::Plugin,
            namespaces: Namespaces::default(),
            compare_cluster_name: false,
            check_seconds: const { NonZeroU32::new(5).unwrap() },
            stuck_after_seconds: const { NonZeroU32::new(300).unwrap() },
        }
    }
}

impl Namespaces {
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    pub fn include(&self, namespace: &str) -> bool {
        self.0.is_empty() || self.iter().any(|served| served == namespace)
    }

    /// The watch once for each namespace, or as it is for all.
    pub fn confine(&self, watch: Watch) -> Vec<Watch> {
        if self.0.is_empty() {
            return vec![watch];
        }
        self.iter()
            .map(|namespace| watch.clone().in_namespace(namespace))
            .collect()
    }
}

impl TryFrom<Vec<String>> for Namespaces {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        for name in &names {
            if !oarlock_sdk::names::is_dns_label(name) {
                return Err(format!(
                    "{name:?} must be a namespace's name: lower-case letters, digits and '-'"
                ));
            }
        }
        Ok(Self(names))
    }
}
