//! Reads a module from the source that its spec names, and checks its digest and its signature.

use super::cosign::Keys;
use super::error::{Error, SignatureError};
use super::file::{Folder, read_module};
use super::oci::Repository;
use super::transfer::require_digest;
use super::{config_map, download};
use crate::cluster::Cluster;
use bytes::Bytes;
use oarlock_api::{Module, Oci, Source};
use oarlock_sandbox::{LARGEST_MODULE, digest};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(300);

/// The host's settings for the sources of all modules.
#[derive(Clone)]
pub struct Sources {
    /// Where ConfigMaps and pull Secrets are read.
    pub namespace: String,
    pub require_signatures: bool,
}

/// A module that has been verified.
pub struct Fetched {
    pub wasm: Bytes,
    pub digest: String,
    /// The same source, such that it can only give these bytes.
    pub pinned: Module,
    /// The digest of the manifest, if it came from a registry.
    pub manifest: Option<String>,
}

impl Sources {
    /// Refuses a module that lists no keys, if this host requires signatures.
    pub fn check_signature_policy(&self, module: &Module) -> Result<(), Error> {
        if self.require_signatures && module.public_keys.is_empty() {
            return Err(SignatureError::KeysRequired.into());
        }
        Ok(())
    }

    pub async fn fetch(
        &self,
        cluster: &Cluster,
        module: &Module,
        folder: &Folder,
    ) -> Result<Fetched, Error> {
        let fetching = self.fetch_and_verify(cluster, module, folder);
        match tokio::time::timeout(TIMEOUT, fetching).await {
            Ok(result) => result,
            Err(_) => Err(Error::Unavailable(format!(
                "the module was not fetched within {TIMEOUT:?}"
            ))),
        }
    }

    async fn fetch_and_verify(
        &self,
        cluster: &Cluster,
        module: &Module,
        folder: &Folder,
    ) -> Result<Fetched, Error> {
        self.check_signature_policy(module)?;
        let keys = Keys::parse(&module.public_keys)?;
        let source = module
            .source()
            .map_err(|problem| Error::Spec(problem.into()))?;
        let wasm = match source {
            Source::File(path) => read_module(&folder.locate(path)?).await?,
            Source::ConfigMap(key) => config_map::read(cluster, &self.namespace, key).await?,
            Source::Url(url) => download::read(url).await?,
            Source::Oci(oci) => return self.pull(cluster, module, oci, &keys).await,
        };
        let fetched = pin_by_digest(wasm, module)?;
        keys.verify_blob(&fetched.wasm, module.signature.as_deref())?;
        Ok(fetched)
    }

    /// In a registry it is the manifest that is signed, and that names the module by digest.
    async fn pull(
        &self,
        cluster: &Cluster,
        module: &Module,
        source: &Oci,
        keys: &Keys,
    ) -> Result<Fetched, Error> {
        let repository = Repository::for_pull(cluster, &self.namespace, source).await?;
        let signed_manifest = keys.verify_artifact(&repository).await?;
        let artifact = repository.artifact(signed_manifest.as_deref()).await?;
        if let Some(expected) = &module.sha256 {
            // The manifest already tells, which saves the download.
            require_digest(&artifact.layer.digest, expected)?;
        }
        let wasm = repository.blob(&artifact.layer, LARGEST_MODULE).await?;

        let mut fetched = pin_by_digest(wasm, module)?;
        fetched.pinned.oci = Some(Oci {
            reference: repository.pinned(&artifact.digest),
            poll_interval: None,
            ..source.clone()
        });
        fetched.manifest = Some(artifact.digest);
        Ok(fetched)
    }
}

/// Fails if the spec gives another digest.
fn pin_by_digest(wasm: Bytes, module: &Module) -> Result<Fetched, Error> {
    let digest = digest(&wasm);
    if let Some(expected) = &module.sha256 {
        require_digest(&digest, expected)?;
    }
    let pinned = Module {
        sha256: Some(digest.clone()),
        ..module.clone()
    };
    Ok(Fetched {
        wasm,
        digest,
        pinned,
        manifest: None,
    })
}
