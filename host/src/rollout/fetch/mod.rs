//! Gets a module's bytes and verifies them, before anything compiles them.

mod config_map;
mod cosign;
mod download;
mod file;
mod follow;
pub mod oci;

pub use file::{Folder, read_module, stamp};
pub use follow::Follower;

use crate::cluster::Cluster;
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use oarlock_api::{Module, Oci, Source};
use oarlock_sandbox::{LARGEST_MODULE, digest};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("spec.module: {0}")]
    Spec(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    RateLimited(String),
    #[error("the module's sha256 is {actual}, but it should be {expected}")]
    Digest { actual: String, expected: String },
    #[error("{0}")]
    Signature(String),
}

/// What the host says about all modules.
#[derive(Clone)]
pub struct Sources {
    /// Where ConfigMaps and pull Secrets are read.
    pub namespace: String,
    pub require_signatures: bool,
}

pub struct Fetched {
    pub wasm: Bytes,
    pub digest: String,
    /// The same source, such that it can only give these bytes.
    pub pinned: Module,
    /// For [`Follower`]: the manifest that a tag led to.
    pub manifest: Option<String>,
}

impl Sources {
    pub fn admit(&self, module: &Module) -> Result<(), Error> {
        if self.require_signatures && module.public_keys.is_empty() {
            return Err(Error::Signature(
                "this host runs only signed modules: set spec.module.publicKeys".into(),
            ));
        }
        Ok(())
    }

    pub async fn fetch(
        &self,
        cluster: &Cluster,
        module: &Module,
        folder: &Folder,
    ) -> Result<Fetched, Error> {
        let late = |_| Error::Unavailable(format!("the module was not fetched within {TIMEOUT:?}"));
        tokio::time::timeout(TIMEOUT, self.fetch_and_verify(cluster, module, folder))
            .await
            .map_err(late)?
    }

    async fn fetch_and_verify(
        &self,
        cluster: &Cluster,
        module: &Module,
        folder: &Folder,
    ) -> Result<Fetched, Error> {
        self.admit(module)?;
        let keys = cosign::Keys::parse(&module.public_keys)?;
        let (mut pinned, mut manifest) = (module.clone(), None);
        let wasm = match module
            .source()
            .map_err(|problem| Error::Spec(problem.into()))?
        {
            Source::File(path) => read_module(&folder.locate(path)?).await?,
            Source::ConfigMap(key) => config_map::read(cluster, &self.namespace, key).await?,
            Source::Url(url) => download::read(url).await?,
            Source::Oci(source) => {
                let repository =
                    oci::Repository::for_pull(cluster, &self.namespace, source).await?;
                let signed = keys.verify_artifact(&repository).await?;
                let artifact = repository.artifact(signed.as_deref()).await?;
                // The manifest already tells, which saves the download.
                module
                    .sha256
                    .iter()
                    .try_for_each(|expected| require_digest(&artifact.layer.digest, expected))?;
                pinned.oci = Some(Oci {
                    reference: repository.pinned(&artifact.digest),
                    poll_interval: None,
                    ..source.clone()
                });
                manifest = Some(artifact.digest);
                repository.blob(&artifact.layer, LARGEST_MODULE).await?
            }
        };
        let actual = digest(&wasm);
        module
            .sha256
            .iter()
            .try_for_each(|expected| require_digest(&actual, expected))?;
        if manifest.is_none() {
            keys.verify_blob(&wasm, module.signature.as_deref())?;
        }
        pinned.sha256 = Some(actual.clone());
        Ok(Fetched {
            wasm,
            digest: actual,
            pinned,
            manifest,
        })
    }
}

fn require_digest(actual: &str, expected: &str) -> Result<(), Error> {
    let [actual, expected] = [actual, expected].map(|digest| digest.trim_start_matches("sha256:"));
    if expected.eq_ignore_ascii_case(actual) {
        Ok(())
    } else {
        Err(Error::Digest {
            actual: actual.into(),
            expected: expected.into(),
        })
    }
}

/// Reads a stream, and stops as soon as it is over the limit.
async fn collect(
    stream: impl Stream<Item = Result<Bytes, Error>>,
    limit: usize,
) -> Result<Bytes, Error> {
    let append = |mut bytes: Vec<u8>, chunk: Bytes| async move {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            Err(Error::Spec(format!(
                "it leads to more than {} MiB",
                limit >> 20
            )))
        } else {
            Ok(bytes)
        }
    };
    Ok(stream.try_fold(Vec::new(), append).await?.into())
}
