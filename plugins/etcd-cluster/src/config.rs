//! The Plugin's `spec.config`.

use crate::version::Version;
use oarlock_sdk::SignedDuration;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    pub cluster_wide: bool,
    pub repository: String,
    pub version: Version,
    pub oldest_version: Version,
    pub busybox_image: String,
    pub curl_image: String,
    /// Oarlock's own image. Without it there are no backups or restores.
    pub agent_image: String,
    pub cluster_domain: String,
    pub replace_after_seconds: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cluster_wide: false,
            repository: "quay.io/coreos/etcd".into(),
            version: Version::new(3, 7, 4),
            oldest_version: Version::new(3, 4, 37),
            busybox_image: "busybox:1.37.0".into(),
            curl_image: "curlimages/curl:8.11.1".into(),
            agent_image: String::new(),
            cluster_domain: "cluster.local".into(),
            replace_after_seconds: 300,
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), &'static str> {
        if !self.version.has_learners() || !self.oldest_version.has_learners() {
            Err("version and oldestVersion must be 3.4.0 or later")
        } else if !self.version.suits_an_image() || !self.oldest_version.suits_an_image() {
            Err("version and oldestVersion must suit an image's tag")
        } else if !oarlock_sdk::names::is_dns_subdomain(&self.cluster_domain) {
            Err("clusterDomain must be a DNS name with no leading dot, such as cluster.local")
        } else if self.replace_after_seconds == 0 {
            Err("replaceAfterSeconds must be at least 1")
        } else {
            Ok(())
        }
    }

    pub fn has_agent(&self) -> bool {
        !self.agent_image.is_empty()
    }

    /// How long a member that still has its data may be unhealthy.
    pub fn grace(&self) -> SignedDuration {
        SignedDuration::from_secs(self.replace_after_seconds.into())
    }
}
