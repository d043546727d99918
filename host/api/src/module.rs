//! A Plugin's `spec.module`: where its WebAssembly module comes from.

use super::{SignerIdentity, Signers, Span, TrustedRoot};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

/// The status repeats a bundle for each revision.
pub const LARGEST_BUNDLE: usize = 32 << 10;

/// Where a module comes from: exactly one of `file`, `oci`, `configMap` and `url`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Module {
    /// A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// A Wasm artifact in a registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<Oci>,
    /// A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapKey>,
    /// A download. It needs `sha256`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Download>,
    /// The SHA-256 that the module must have, in hex. `any` is the same as none, but replaces the pin of an undo when it is applied.
    #[serde(
        skip_serializing_if = "Option::is_none",
        deserialize_with = "unless_any"
    )]
    #[schemars(pattern(r"^((sha256:)?[0-9a-fA-F]{64}|any)$"))]
    pub sha256: Option<String>,
    /// Cosign public keys, in PEM. One of them, or of `identities`, must have signed the module.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub public_keys: Vec<String>,
    /// Those who sign with no key, such as a CI workflow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub identities: Vec<SignerIdentity>,
    /// The Sigstore that vouches for `identities`, in the host's namespace. If unset, it is the public one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted_root: Option<TrustedRoot>,
    #[schemars(
        description = "For sources other than `oci`: the module's signature in base64, as \
        `cosign sign-blob` makes it."
    )]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = LARGEST_BUNDLE))]
    pub bundle: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Oci {
    /// `REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`.
    #[serde(rename = "ref")]
    pub reference: String,
    /// A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in the host's namespace or, for a TenantPlugin, in its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_secret: Option<String>,
    /// PEM certificates to trust, besides the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
    /// Talks to the registry without TLS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plain_http: bool,
    /// How often to look whether the tag has moved. Never, if unset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub poll_interval: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigMapKey {
    /// The ConfigMap's name.
    pub name: String,
    /// A key of its `binaryData`.
    pub key: String,
    /// If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts: Option<NonZeroU8>,
}

impl ConfigMapKey {
    /// The ConfigMaps that hold the module, in order.
    pub fn names(&self) -> Vec<String> {
        let Some(parts) = self.parts else {
            return vec![self.name.clone()];
        };
        let name_of = |index| format!("{}-{index}", self.name);
        (0..parts.get()).map(name_of).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Download {
    /// An http or https URL.
    pub href: String,
    /// PEM certificates to trust, besides the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
}

fn unless_any<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    Ok(text.filter(|text| text != ANY_DIGEST))
}

/// The one source that a [`Module`] names.
pub enum Source<'a> {
    File(&'a Path),
    Oci(&'a Oci),
    ConfigMap(&'a ConfigMapKey),
    Url(&'a Download),
}

pub const ANY_DIGEST: &str = "any";
pub const ONE_SOURCE: &str = "give exactly one of file, oci, configMap and url";
pub const URL_NEEDS_DIGEST: &str = "url needs sha256";

impl Module {
    /// A module that is pinned, as a spec should name it. A registry's reference has the digest
    /// already, and a `sha256` beside it would refuse the next tag that is applied.
    pub fn for_spec(&self) -> Self {
        let sha256 = self.sha256.clone().filter(|_| self.oci.is_none());
        Self {
            sha256,
            ..self.clone()
        }
    }

    /// Those of whom one must have signed it, if there are any.
    pub fn signers(&self) -> Signers {
        Signers {
            public_keys: self.public_keys.clone(),
            identities: self.identities.clone(),
            trusted_root: self.trusted_root.clone(),
        }
    }

    /// Makes the checks that the CRD's validation rules make, with the same messages.
    pub fn source(&self) -> Result<Source<'_>, &'static str> {
        match (&self.file, &self.oci, &self.config_map, &self.url) {
            (Some(path), None, None, None) => Ok(Source::File(path)),
            (None, Some(oci), None, None) => Ok(Source::Oci(oci)),
            (None, None, Some(key), None) => Ok(Source::ConfigMap(key)),
            (None, None, None, Some(_)) if self.sha256.is_none() => Err(URL_NEEDS_DIGEST),
            (None, None, None, Some(url)) => Ok(Source::Url(url)),
            _ => Err(ONE_SOURCE),
        }
    }
}
