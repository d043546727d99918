//! Why a file or a Plugin cannot be read. No message quotes a value that may be a credential.

use crate::{API_VERSION, KIND, LONGEST_TENANT_NAME, yaml};
use std::path::PathBuf;

/// The API server stores no larger object. Each call of the plugin is given a copy.
pub(super) const LARGEST_CONFIG: usize = 1 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "the configuration is larger than the limit of {} MiB: have the plugin read the bulk from a \
     ConfigMap",
    LARGEST_CONFIG >> 20
)]
pub struct ConfigTooLarge;

/// A problem, and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub problem: Problem,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{}", oarlock_text::root_cause(.0))]
    Io(#[from] std::io::Error),
    #[error("it is not text: save it as UTF-8")]
    NotText,
    #[error(transparent)]
    Syntax(#[from] yaml::Error),
    #[error(transparent)]
    Config(#[from] ConfigTooLarge),
    #[error("it must hold one mapping, such as `key: value`, and no list or second document")]
    NotOneMapping,
    #[error("it must hold one document, and has several")]
    NotOneDocument,
    #[error("it holds {0} Plugins: give a file with only the one that is meant")]
    NotOnePlugin(usize),
    #[error("document {number} has no `kind`: a Plugin has `kind: {KIND}`")]
    NoKind { number: usize },
    #[error("{place}: {cause}")]
    Invalid { place: String, cause: InvalidPlugin },
    #[error("Plugin {name} is also in {}, and differs: remove or rename one", other_file.display())]
    Conflict { name: String, other_file: PathBuf },
}

/// What is wrong with one Plugin document.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidPlugin {
    /// A field is unknown, missing or of the wrong type. This holds serde's message and not its
    /// error, which would quote the value.
    #[error("{0}")]
    Field(String),
    #[error(
        "spec.grants.{list}[{index}].optional: only a plugin's needs can be optional, \
             so remove it"
    )]
    OptionalGrant { list: String, index: usize },
    #[error(
        "{api_version} {kind} is unknown: \
             write `apiVersion: {API_VERSION}` and `kind: {KIND}`"
    )]
    UnknownKind { api_version: String, kind: String },
    #[error("{field}: {text:?} must be up to 63 lower-case letters, digits and `-`")]
    NotDnsLabel { field: &'static str, text: String },
    #[error("spec.serviceAccount.name: {0:?} must be the bare name of a ServiceAccount")]
    AccountName(String),
    #[error("spec.serviceAccount: give the account's namespace too")]
    AccountNeedsNamespace,
    #[error("metadata.namespace: a TenantPlugin must have one")]
    TenantNeedsNamespace,
    #[error("metadata.name: a TenantPlugin's has at most {LONGEST_TENANT_NAME} characters")]
    TenantNameTooLong,
    #[error("spec.serviceAccount: a TenantPlugin must name an account of its namespace")]
    TenantNeedsAccount,
    #[error("{field}: a TenantPlugin has only its own namespace, {namespace}, so leave this out")]
    BeyondNamespace { field: String, namespace: String },
    #[error(
        "spec.grants.conversion: a conversion serves every namespace, so only a Plugin can have one"
    )]
    TenantConverts,
    #[error("spec.config: {0}")]
    Config(#[from] ConfigTooLarge),
    #[error("spec.namespaceSelector: {0}")]
    NamespaceSelector(String),
    #[error("spec.module: {0}")]
    Module(&'static str),
    #[error("spec.rollout.{0}")]
    Rollout(String),
}
