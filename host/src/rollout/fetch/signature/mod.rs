//! Checks that a module is signed by those who must have signed it. It asks no service of
//! Sigstore's: a signature brings its proofs along.

mod formats;
mod keyless;
mod keys;
mod refusal;
mod root;
mod search;
mod tally;
mod trust;

use super::error::Error;
use super::oci::Repository;
use crate::cluster::Cluster;
use bytes::Bytes;
use formats::{Signature, Subject};
use oarlock_api::{LARGEST_BUNDLE, Module, Signers};
use refusal::Place;
pub use refusal::SignatureError;
use std::sync::Arc;
use tally::Tally;
use trust::Trust;

/// Signers of whom one must have signed a module, whatever its own spec lists. With none, no module
/// passes.
#[derive(Clone, Debug, PartialEq)]
pub struct RequiredSigners {
    pub signers: Signers,
    /// Where the ConfigMap of their trusted root is read.
    pub namespace: String,
    /// What requires them, for messages.
    pub by: String,
}

/// The lists of signers for one module. Each list needs a signature. The default has no list.
#[derive(Default)]
pub struct Verifier(Vec<Arc<Trust>>);

impl Verifier {
    /// `namespace` is where the ConfigMap of the module's own trusted root is read.
    pub async fn new(
        cluster: &Cluster,
        module: &Module,
        namespace: &str,
        required: Option<&RequiredSigners>,
    ) -> Result<Self, Error> {
        let mut lists = Vec::new();
        if let Some(RequiredSigners {
            signers,
            namespace,
            by,
        }) = required
        {
            let trust = Trust::load(cluster, signers, namespace, Some(by)).await?;
            lists.push(Arc::new(trust));
        }
        let own = module.signers();
        if own != Signers::default() {
            let trust = Trust::load(cluster, &own, namespace, None).await?;
            lists.push(Arc::new(trust));
        }
        Ok(Self(lists))
    }

    pub fn has_signers(&self) -> bool {
        !self.0.is_empty()
    }

    /// Checks what `cosign sign-blob` made, which the spec holds.
    pub async fn verify_blob(&self, wasm: &Bytes, module: &Module) -> Result<(), Error> {
        let mut tally = Tally::new(&self.0, Subject::Module(wasm.clone()));
        if let Some(signature) = &module.signature {
            tally.offer(Signature::Bare(signature.clone())).await;
        }
        if let Some(bundle) = &module.bundle {
            if bundle.len() > LARGEST_BUNDLE {
                let limit = LARGEST_BUNDLE >> 10;
                return Err(Error::Spec(format!(
                    "bundle has more than {limit} KiB: give what `cosign sign-blob --bundle` wrote"
                )));
            }
            tally.offer(Signature::Bundle(bundle.clone().into())).await;
        }
        Ok(tally.verdict(Place::Spec)?)
    }

    /// Gives the digest of the manifest that is signed, unless nothing has to be. It comes before
    /// the manifest is pulled, so that waiting for a signature spends none of a registry's quota.
    pub async fn verify_artifact(&self, repository: &Repository) -> Result<Option<String>, Error> {
        if !self.has_signers() {
            return Ok(None);
        }
        let digest = repository.resolve().await?;
        let Some(manifest) = Subject::manifest(&digest) else {
            return Err(Error::Unavailable(
                "the artifact's digest is no SHA-256, so its signatures cannot be checked: push it \
                 with `oarlock push`"
                    .into(),
            ));
        };
        search::run(repository, &digest, Tally::new(&self.0, manifest)).await?;
        Ok(Some(digest))
    }
}
