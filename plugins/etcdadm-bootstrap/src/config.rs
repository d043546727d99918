//! The Plugin's `spec.config`.

use crate::spec::Format;
use oarlock_sdk::Kind;
use oarlock_sdk::names::is_dns_label;
use serde::Deserialize;
use std::collections::BTreeSet;

const LARGEST_SECRET: u64 = 1 << 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The one that the API server prefers, if unset.
    cluster_api_version: Option<ClusterApiVersion>,
    renderers: Renderers,
    extra_renderers: Vec<String>,
    pub max_data_bytes: u64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ClusterApiVersion {
    V1beta1,
    V1beta2,
}

/// The renderer Plugin for each value of `spec.format`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Renderers {
    cloud_config: String,
    bottlerocket: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cluster_api_version: None,
            renderers: Renderers::default(),
            extra_renderers: vec![],
            max_data_bytes: LARGEST_SECRET,
        }
    }
}

impl Default for Renderers {
    fn default() -> Self {
        Self {
            cloud_config: Format::CloudConfig.name().into(),
            bottlerocket: Format::Bottlerocket.name().into(),
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), String> {
        // A name goes into the needs, where `*` or `{name}` would be a pattern.
        for name in self.all_renderers() {
            if !is_dns_label(name) {
                return Err(format!(
                    "renderers, extraRenderers: {name:?} must be a Plugin's name, a lower-case \
                     DNS label"
                ));
            }
        }
        if !(1..=LARGEST_SECRET).contains(&self.max_data_bytes) {
            return Err(format!(
                "maxDataBytes must be from 1 to {LARGEST_SECRET}, the most that a Secret holds"
            ));
        }
        Ok(())
    }

    pub fn renderer_for(&self, format: Format) -> &str {
        match format {
            Format::CloudConfig => &self.renderers.cloud_config,
            Format::Bottlerocket => &self.renderers.bottlerocket,
        }
    }

    pub fn all_renderers(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        names.insert(self.renderers.cloud_config.as_str());
        names.insert(self.renderers.bottlerocket.as_str());
        names.extend(self.extra_renderers.iter().map(String::as_str));
        names
    }

    pub fn clusters(&self) -> Kind {
        self.cluster_api_kind("clusters")
    }

    pub fn machines(&self) -> Kind {
        self.cluster_api_kind("machines")
    }

    fn cluster_api_kind(&self, plural: &str) -> Kind {
        let versions: &[&str] = match self.cluster_api_version {
            Some(ClusterApiVersion::V1beta1) => &["v1beta1"],
            Some(ClusterApiVersion::V1beta2) => &["v1beta2"],
            None => &["v1beta1", "v1beta2"],
        };
        Kind::preferred(crate::capi::GROUP, versions, plural)
    }
}
