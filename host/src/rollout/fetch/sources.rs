//! Reads a module from the source that its spec names, and checks its digest and its signature.

use super::allowed::check_source;
use super::error::Error;
use super::file::{Folder, read_module};
use super::login::{self, Logins};
use super::oci::{Repository, Settings};
use super::reference::parse_reference;
use super::registry::Access;
use super::signature::{RequiredSigners, SignatureError, Verifier};
use super::transfer::{module_digest, require_digest};
use super::{config_map, download};
use crate::cluster::Cluster;
use crate::net::Address;
use bytes::Bytes;
use oarlock_api::{Module, Oci, Source};
use oarlock_contract::reconcile::Key;
use oarlock_policy::Ceiling;
use oarlock_sandbox::LARGEST_MODULE;
use oci_spec::distribution::Reference;
use std::sync::Arc;
use std::time::Duration;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(300);

/// The host's settings for the sources of all modules.
#[derive(Clone)]
pub struct Sources {
    /// The host's.
    pub namespace: String,
    /// A TenantPlugin's namespace.
    pub home: Option<String>,
    /// Set for a TenantPlugin that a policy applies to.
    pub ceiling: Option<Arc<Ceiling>>,
    pub require_signatures: bool,
    /// Whether an `oci` source with no pull Secret gets the user's logins. A host's never does:
    /// whoever may write a Plugin could pull with them, and have helpers run.
    pub uses_docker_logins: bool,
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
    /// Refuses a module that needs no signature, if this host requires signatures.
    fn check_signature_policy(&self, module: &Module) -> Result<(), Error> {
        if self.require_signatures && self.required().is_none() && module.signers().is_empty() {
            return Err(SignatureError::SignersRequired.into());
        }
        Ok(())
    }

    /// All that the host and a tenant's policy ask of a source, and that needs no module.
    pub fn check_rules(&self, module: &Module) -> Result<(), Error> {
        if let Some(ceiling) = &self.ceiling {
            check_source(ceiling, module)?;
        }
        self.check_signature_policy(module)
    }

    /// Where the plugin's ConfigMaps, pull Secrets and copies are.
    pub fn own_namespace(&self) -> &str {
        self.home.as_ref().unwrap_or(&self.namespace)
    }

    /// A policy's trusted root is in the host's namespace, where no tenant can replace it.
    fn required(&self) -> Option<RequiredSigners> {
        let ceiling = self.ceiling.as_ref()?;
        Some(RequiredSigners {
            signers: ceiling.spec.modules.signers.clone()?,
            namespace: self.namespace.clone(),
            by: format!("the TenantPolicy {}", ceiling.policy.as_ref()?),
        })
    }

    pub async fn fetch(
        &self,
        cluster: &Cluster,
        module: &Module,
        folder: &Folder,
    ) -> Result<Fetched, Error> {
        let fetching = self.fetch_and_verify(cluster, module, folder);
        match tokio::time::timeout(TIMEOUT, fetching).await {
            Ok(Err(Error::TooLarge(limit))) => Err(self.too_large(limit)),
            Ok(result) => result,
            Err(_) => Err(Error::Unavailable(format!(
                "the module was not fetched within {TIMEOUT:?}"
            ))),
        }
    }

    fn largest_module(&self) -> usize {
        let allowed = self
            .ceiling
            .as_ref()
            .map(|ceiling| ceiling.spec.modules.size.0);
        allowed.map_or(LARGEST_MODULE, |size| {
            size.min(LARGEST_MODULE as u64) as usize
        })
    }

    fn too_large(&self, limit: usize) -> Error {
        match &self.ceiling {
            Some(ceiling) if ceiling.spec.modules.size.0 == limit as u64 => {
                let rule = format!("its modules.size is {}", ceiling.spec.modules.size);
                ceiling.refuse("so large a module", rule).into()
            }
            _ => Error::TooLarge(limit),
        }
    }

    async fn fetch_and_verify(
        &self,
        cluster: &Cluster,
        module: &Module,
        folder: &Folder,
    ) -> Result<Fetched, Error> {
        self.check_rules(module)?;
        let namespace = self.own_namespace();
        let verifier = Verifier::new(cluster, module, namespace, self.required().as_ref()).await?;
        let source = module
            .source()
            .map_err(|problem| Error::Spec(problem.into()))?;
        let largest = self.largest_module();
        let wasm = match source {
            Source::File(path) => read_module(&folder.locate(path)?).await?,
            Source::ConfigMap(key) => {
                let is_verified = module.sha256.is_some() || verifier.has_signers();
                config_map::read(cluster, namespace, key, is_verified, largest).await?
            }
            Source::Url(url) => download::read(url, largest, self.ceiling.clone()).await?,
            Source::Oci(oci) => {
                let repository = self.repository(cluster, oci).await?;
                return pull_signed(repository, module, &verifier, largest).await;
            }
        };
        // Beyond the host's own limit, the sandbox refuses it.
        if wasm.len() > largest && largest < LARGEST_MODULE {
            return Err(Error::TooLarge(largest));
        }
        let fetched = pin_by_digest(wasm, module).await?;
        verifier.verify_blob(&fetched.wasm, module).await?;
        Ok(fetched)
    }

    /// The source's repository, with the logins for it.
    pub(super) async fn repository(
        &self,
        cluster: &Cluster,
        source: &Oci,
    ) -> Result<Repository, Error> {
        let reference = parse_reference(&source.reference).map_err(Error::Spec)?;
        let logins = match &source.pull_secret {
            Some(name) => {
                let key = Key::new(Some(self.own_namespace()), name);
                login::in_pull_secret(cluster, &key, &reference).await?
            }
            // A document alone must not have the user's password cross a network in the clear.
            None if source.plain_http && !is_local(&reference) => {
                Logins::none("with plainHttp, only a login in spec.module.oci.pullSecret is sent")
            }
            None if self.uses_docker_logins => login::of_docker(&reference).await,
            None => Logins::none("name a Secret with a login in spec.module.oci.pullSecret"),
        };
        Repository::new(source, Access::Pull, Settings::Spec, logins)
    }
}

fn is_local(reference: &Reference) -> bool {
    let url = Url::parse(&format!("http://{}", reference.resolve_registry()));
    let address = url.ok().as_ref().and_then(Address::of);
    address.is_some_and(|address| address.is_loopback())
}

/// The module in a repository that no spec names, so that there is nothing to verify it against.
pub async fn pull(repository: Repository) -> Result<Fetched, Error> {
    pull_signed(
        repository,
        &Module::default(),
        &Verifier::default(),
        LARGEST_MODULE,
    )
    .await
}

async fn pull_signed(
    mut repository: Repository,
    module: &Module,
    verifier: &Verifier,
    largest: usize,
) -> Result<Fetched, Error> {
    loop {
        match pull_with_one_login(&repository, module, verifier, largest).await {
            Ok(fetched) => return Ok(fetched),
            Err(error) => repository.try_next_login(error)?,
        }
    }
}

/// In a registry it is the manifest that is signed, and that names the module by digest.
async fn pull_with_one_login(
    repository: &Repository,
    module: &Module,
    verifier: &Verifier,
    largest: usize,
) -> Result<Fetched, Error> {
    repository.log_in().await?;
    let signed_manifest = verifier.verify_artifact(repository).await?;
    let artifact = repository.artifact(signed_manifest.as_deref()).await?;
    if let Some(expected) = &module.sha256 {
        // The manifest already tells, which saves the download.
        require_digest(&artifact.layer.digest, expected)?;
    }
    let wasm = repository.blob(&artifact.layer, largest).await?;

    let mut fetched = pin_by_digest(wasm, module).await?;
    if let Some(source) = &mut fetched.pinned.oci {
        source.reference = repository.pinned(&artifact.digest);
        source.poll_interval = None;
    }
    fetched.manifest = Some(artifact.digest);
    Ok(fetched)
}

/// Fails if the spec gives another digest.
async fn pin_by_digest(wasm: Bytes, module: &Module) -> Result<Fetched, Error> {
    let digest = module_digest(&wasm).await?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_registry_on_loopback_is_local() {
        for (text, expected) in [
            ("localhost:5000/a:1", true),
            ("127.0.0.1:5000/a:1", true),
            ("localhost.test/a:1", false),
            ("192.0.2.1/a:1", false),
        ] {
            assert_eq!(
                is_local(&parse_reference(text).unwrap()),
                expected,
                "{text}"
            );
        }
    }
}
