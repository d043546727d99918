//! Why a module's CRDs cannot be used.

use super::crd::LARGEST_CRD;
use super::{API_VERSION, KIND, LARGEST_LIST, MOST_CRDS};
use oarlock_sandbox::{Fault, LoadError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("its sections are malformed: {0}")]
    Malformed(#[from] wasmparser::BinaryReaderError),
    #[error("it has more than one section of CRDs")]
    SecondSection,
    #[error("its export of CRDs failed: {0}")]
    Fault(#[from] Fault),
    #[error("it cannot make its CRDs: {0}")]
    Refused(String),
    #[error("its CRDs are not a list in JSON")]
    NotList,
    #[error(
        "a module may carry up to {MOST_CRDS} CRDs, with {} MiB of JSON from files: leave some \
         out, or their descriptions",
        LARGEST_LIST >> 20
    )]
    TooLarge,
    #[error("the CRD {0} is there twice, and differs: remove one, be it a file or a type")]
    Twice(String),
    #[error("a module cannot carry {name:?}: {problem}")]
    Invalid { name: String, problem: Problem },
    #[error(
        "objects of the CRD {name} would lose {field:?}, since its version {version} lacks that \
         and the plugin does not convert it. Add a conversion, give every version the field, or \
         set `served: false` on the old one"
    )]
    Lossy {
        name: String,
        field: String,
        version: String,
    },
}

/// What is wrong with one object.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("it must have `apiVersion: {API_VERSION}` and `kind: {KIND}`")]
    NotCrd,
    #[error("{0:?} is not a field of a CRD")]
    UnknownField(String),
    #[error("{0}")]
    Field(&'static str),
    #[error("it has more than {} MiB, which no API server takes", LARGEST_CRD >> 20)]
    TooLarge,
    #[error("the group {} is Oarlock's own", oarlock_api::GROUP)]
    OwnGroup,
    #[error(
        "a conversion webhook would have the API server call an address of the module's choice"
    )]
    Webhook,
    #[error("owners and finalizers would decide when it is deleted, with all its objects")]
    Lifetime,
}

impl Problem {
    /// Whether an API server might take the CRD, so that only a module may not have it.
    pub fn is_about_trust(&self) -> bool {
        matches!(self, Self::OwnGroup | Self::Webhook | Self::Lifetime)
    }
}
