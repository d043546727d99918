//! The document that `etcdadm-bootstrap` gives to a renderer. `schema.json` describes it for other
//! languages.
//!
//! The controller copies values from the EtcdadmConfig and looks up Secrets. It does not validate,
//! quote or default them, and it adds no file or command. All of that is the renderer's work: the
//! CA's paths, the proxy and mirror files, the etcdadm command line, and refusing what its format
//! cannot express.
//!
//! The controller never sees a field marked *filled*. It sends a placeholder there, such as `""`,
//! and the host replaces that with a handle's text. The placeholder must be present: for an
//! `Option`, send `Some`.
//!
//! | Filled field | Source | Fill as |
//! |---|---|---|
//! | `/ca/certificate`, `/ca/key` | the CA Secret's `tls.crt` and `tls.key` | text |
//! | `/registryMirror/credentials/username` | `registry-credentials` | text |
//! | `/registryMirror/credentials/password` | `registry-credentials` | text |
//! | `/files/N/contentBase64` | `contentFrom.secret` | base64 |
//! | `/users/N/passwd` | `passwdFrom.secret` | text |
//!
//! [`File`], [`User`], [`Ntp`], [`Proxy`], [`RegistryMirror`] and [`CertBundle`] have the CRD's
//! field names, so they deserialize from the spec. A version only gains fields, and renderers
//! ignore those that they do not know.

mod machine;

pub use machine::{CertBundle, Credentials, Encoding, File, Ntp, Proxy, RegistryMirror, User};

use serde::{Deserialize, Serialize};

/// Everything that a renderer knows about one etcd machine.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Input {
    pub version: Version,
    pub role: Role,
    /// The Machine's name.
    #[serde(default)]
    pub hostname: String,
    /// The Cluster's name.
    #[serde(default)]
    pub cluster_name: String,
    pub ca: Ca,
    #[serde(default)]
    pub etcd: Etcd,
    #[serde(default)]
    pub commands: Commands,
    /// `spec.files`, in order.
    #[serde(default)]
    pub files: Vec<File>,
    /// `spec.users`, in order.
    #[serde(default)]
    pub users: Vec<User>,
    /// `spec.ntp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ntp: Option<Ntp>,
    /// `spec.proxy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
    /// `spec.registryMirror`, with its credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry_mirror: Option<RegistryMirror>,
    /// `spec.certBundles`, in order.
    #[serde(default)]
    pub cert_bundles: Vec<CertBundle>,
    /// The whole spec as it is stored, for the rest, such as `bottlerocketConfig`. Nothing in it is filled.
    #[serde(default)]
    pub spec: serde_json::Map<String, serde_json::Value>,
}

/// The version of this document. A renderer refuses one that it does not know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Version {
    #[default]
    #[serde(rename = "etcdadm.oarlock.dev/v1")]
    V1,
}

/// What the machine does at its first boot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// It starts a new etcd cluster.
    #[default]
    Init,
    /// It joins the cluster at `etcd.joinAddress`.
    Join,
}

/// The etcd cluster's certificate authority. It is not among `files`, since its path depends on the format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Ca {
    /// Filled: PEM.
    pub certificate: String,
    /// Filled: PEM.
    pub key: String,
}

/// The parameters of etcdadm. An empty string means unset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Etcd {
    /// For `join`: one client URL, or several joined by commas, to be used whole. Empty for `init`.
    pub join_address: String,
    /// `spec.etcdadmBuiltin`: the machine's image has etcdadm.
    pub builtin: bool,
    /// `spec.cloudInitConfig.version`.
    pub version: String,
    /// `spec.cloudInitConfig.etcdReleaseURL`.
    pub release_url: String,
    /// `spec.cloudInitConfig.installDir`.
    pub install_dir: String,
    /// `spec.cipherSuites`, joined by commas.
    pub cipher_suites: String,
}

/// The user's shell commands, unchanged. They may hold Jinja for cloud-init.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Commands {
    /// `spec.preEtcdadmCommands`.
    pub pre: Vec<String>,
    /// `spec.etcdadmInstallCommands`, even if `etcd.builtin` is true. A renderer that needs etcdadm and has neither
    /// fails at `/commands/install`.
    pub install: Vec<String>,
    /// `spec.postEtcdadmCommands`.
    pub post: Vec<String>,
}
