//! The parts of the input that mirror the spec. An empty string means unset. Types that may hold a
//! secret are not `Debug`.

use serde::{Deserialize, Serialize};

/// A file to write.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct File {
    pub path: String,
    /// `USER` or `USER:GROUP`.
    pub owner: String,
    /// Octal, such as `0640`.
    pub permissions: String,
    /// How the content, from either field, is packed. The renderer or the machine unpacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    pub append: bool,
    /// The inline content.
    pub content: String,
    /// Filled, and present only if the file has `contentFrom`: the Secret's value as base64. It replaces `content`.
    /// This base64 is only for transport, and is not counted in `encoding`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_base64: Option<String>,
}

/// How a file's content is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Encoding {
    #[serde(rename = "base64")]
    Base64,
    #[serde(rename = "gzip")]
    Gzip,
    #[serde(rename = "gzip+base64")]
    GzipBase64,
}

/// An account to create.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct User {
    pub name: String,
    /// The password's hash. Filled if the user has `passwdFrom`, else the spec's `passwd`.
    pub passwd: String,
    pub gecos: String,
    /// More groups, joined by commas or as a YAML list.
    pub groups: String,
    pub home_dir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inactive: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock_password: Option<bool>,
    pub shell: String,
    pub primary_group: String,
    /// A sudoers rule without the user's name, a YAML list of them, or `false`.
    pub sudo: String,
    pub ssh_authorized_keys: Vec<String>,
}

/// Time synchronization.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Ntp {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    pub servers: Vec<String>,
}

/// The proxy for the container runtime.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Proxy {
    pub http_proxy: String,
    pub https_proxy: String,
    pub no_proxy: Vec<String>,
}

/// A mirror of the image registry.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct RegistryMirror {
    /// `HOST[:PORT][/PATH]`, with no scheme.
    pub endpoint: String,
    /// PEM.
    pub ca_cert: String,
    /// Present only if the Secret `registry-credentials` exists and has both keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Credentials>,
}

/// The mirror's login. A renderer treats it as absent if either value is empty.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Credentials {
    /// Filled.
    pub username: String,
    /// Filled.
    pub password: String,
}

/// Certificates for the machine to trust.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CertBundle {
    pub name: String,
    /// PEM.
    pub data: String,
}
