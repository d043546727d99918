//! The EtcdadmConfig.

use crate::problem::{Problem, Reason};
use crate::status::Status;
use etcdadm_input::{CertBundle, File, Ntp, Proxy, RegistryMirror, User};
use oarlock_sdk::{ObjectMeta, resource};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

#[derive(Deserialize)]
pub struct EtcdadmConfig {
    pub metadata: ObjectMeta,
    /// Kept as it is, since renderers get all of it.
    #[serde(default)]
    pub spec: Map<String, Value>,
    #[serde(default)]
    pub status: Status,
}
resource!(
    EtcdadmConfig,
    "bootstrap.cluster.x-k8s.io/v1beta1",
    "EtcdadmConfig",
    "etcdadmconfigs"
);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub format: Format,
    pub etcdadm_builtin: bool,
    pub etcdadm_install_commands: Vec<String>,
    pub pre_etcdadm_commands: Vec<String>,
    pub post_etcdadm_commands: Vec<String>,
    pub cipher_suites: String,
    pub cloud_init_config: CloudInitConfig,
    pub users: Vec<UserSpec>,
    pub files: Vec<FileSpec>,
    pub ntp: Option<Ntp>,
    pub proxy: Option<Proxy>,
    pub registry_mirror: Option<RegistryMirror>,
    pub cert_bundles: Vec<CertBundle>,
    bottlerocket_config: Option<IgnoredAny>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    CloudConfig,
    Bottlerocket,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudInitConfig {
    pub version: String,
    #[serde(rename = "etcdReleaseURL")]
    pub etcd_release_url: String,
    pub install_dir: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserSpec {
    #[serde(flatten)]
    pub user: User,
    pub passwd_from: Option<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileSpec {
    #[serde(flatten)]
    pub file: File,
    pub content_from: Option<Source>,
}

#[derive(Deserialize)]
pub struct Source {
    pub secret: SecretKey,
}

#[derive(Deserialize)]
pub struct SecretKey {
    pub name: String,
    pub key: String,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::CloudConfig => "cloud-config",
            Self::Bottlerocket => "bottlerocket",
        }
    }
}

impl Spec {
    pub fn of(config: &EtcdadmConfig) -> Result<Self, Problem> {
        Self::deserialize(&config.spec)
            .map_err(|error| Reason::InvalidSpec.because(format!("spec: {error}")))
    }

    /// What the CRD leaves optional, but `format` cannot do without.
    pub fn check_for_format(&self) -> Result<(), Problem> {
        let message = match self.format {
            Format::CloudConfig
                if !self.etcdadm_builtin && self.etcdadm_install_commands.is_empty() =>
            {
                "Nothing installs etcdadm: set spec.etcdadmBuiltin if the image has it, or \
                 spec.etcdadmInstallCommands"
            }
            Format::Bottlerocket if self.bottlerocket_config.is_none() => {
                "The format bottlerocket needs spec.bottlerocketConfig"
            }
            _ => return Ok(()),
        };
        Err(Reason::InvalidSpec.because(message))
    }
}
