//! The parts of a k3k Cluster, of any layout, that this controller reads.

use oarlock_sdk::ObjectMeta;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Cluster {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: ClusterSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    pub token: Option<String>,
    pub token_secret_ref: Option<Named>,
    pub server_args: Vec<String>,
    pub server_envs: Vec<EnvVar>,
    pub secret_mounts: Vec<SecretMount>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvVar {
    pub name: String,
    pub value: String,
    pub value_from: Option<EnvSource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvSource {
    pub secret_key_ref: Option<KeySelector>,
    pub config_map_key_ref: Option<KeySelector>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KeySelector {
    pub name: String,
    pub key: String,
    pub optional: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretMount {
    pub secret_name: String,
    pub mount_path: String,
    pub sub_path: String,
    pub items: Vec<KeyToPath>,
    role: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct KeyToPath {
    pub key: String,
    pub path: String,
}

impl ClusterSpec {
    /// Of several variables with one name, the last counts.
    pub fn server_env(&self, name: &str) -> Option<&EnvVar> {
        self.server_envs
            .iter()
            .rfind(|variable| variable.name == name)
    }
}

impl SecretMount {
    pub fn is_on_servers(&self) -> bool {
        let is_complete = !self.secret_name.is_empty() && !self.mount_path.is_empty();
        is_complete && matches!(self.role.as_str(), "" | "server" | "all")
    }
}
