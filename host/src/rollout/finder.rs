//! Finds a plugin's pinned modules: on this host, in the cluster's copy, or at their source.

use super::copies::{self, Copies};
use super::desired::Desired;
use super::environment::Environment;
use super::error::Error;
use super::fetch::{self, Folder};
use super::source::compile;
use crate::capability::KeyError;
use bytes::Bytes;
use oarlock_api::Pinned;
use oarlock_sandbox::Program;
use std::sync::Arc;

#[derive(Clone)]
pub struct Finder {
    /// Narrowed to the plugin.
    pub environment: Environment,
    pub folder: Folder,
    /// Unset for a Plugin from a file.
    pub copies: Option<Copies>,
}

impl Finder {
    pub fn new(environment: &Environment, name: &str, desired: &Desired) -> Self {
        let environment = environment.for_plugin(name, desired);
        Self {
            copies: Copies::of(&environment, name, desired),
            folder: desired.folder.clone(),
            environment,
        }
    }

    /// Looks on this host and then in the cluster, and asks no source.
    pub async fn at_hand(&self, pinned: &Pinned) -> Result<Option<Arc<Program>>, Error> {
        let environment = &self.environment;
        environment.sources.check_rules(&pinned.module)?;
        let digest = pinned.digest();
        if environment.may_look_up(&pinned.module)
            && let Some(program) = environment.platform.sandbox.load_compiled(digest).await
        {
            return Ok(Some(program));
        }
        let wasm = match self.on_disk(pinned).await {
            Some(wasm) => Some(wasm),
            None => self.in_copy(pinned).await?,
        };
        match wasm {
            Some(wasm) => Ok(Some(compile(environment, wasm, digest).await?)),
            None => Ok(None),
        }
    }

    pub async fn on_disk(&self, pinned: &Pinned) -> Option<Bytes> {
        if !self.environment.may_look_up(&pinned.module) {
            return None;
        }
        let sandbox = &self.environment.platform.sandbox;
        sandbox.stored_module(pinned.digest()).await
    }

    async fn in_copy(&self, pinned: &Pinned) -> Result<Option<Bytes>, Error> {
        let Some(copies) = &self.copies else {
            return Ok(None);
        };
        let reading = async {
            let seal = self.seal(pinned).await?;
            copies.read_sealed(pinned.digest(), seal.as_deref()).await
        };
        match reading.await {
            Ok(None) => Ok(None),
            Ok(Some(wasm)) => {
                self.environment.note_fetched(&pinned.module);
                Ok(Some(wasm))
            }
            Err(copies::Error::Cluster(error)) if error.is_unanswered() => Err(Error::Copy(error)),
            Err(error) => {
                tracing::warn!(%error, "cannot read the module's copy");
                Ok(None)
            }
        }
    }

    /// The one that the module's copy must have, if the plugin is a tenant's.
    pub async fn seal(&self, pinned: &Pinned) -> Result<Option<String>, copies::Error> {
        let Some(receipt) = self.environment.receipt_for(&pinned.module) else {
            return Ok(None);
        };
        let key = &self.environment.platform.services.fingerprint_key;
        match key.seal(receipt.as_str()).await {
            Ok(seal) => Ok(Some(seal)),
            Err(KeyError::Cluster(error)) if error.is_unanswered() => Err(error.into()),
            Err(error) => {
                tracing::warn!(%error, "cannot get or create the key for fingerprints");
                Err(copies::Error::NoKey)
            }
        }
    }

    pub async fn fetch(&self, pinned: &Pinned) -> Result<Bytes, fetch::Error> {
        let Environment {
            cluster, sources, ..
        } = &self.environment;
        let fetched = sources.fetch(cluster, &pinned.module, &self.folder).await?;
        // It is cached under the digest that the status gives, which may have none or another.
        if fetched.digest != pinned.digest() {
            return Err(fetch::Error::Digest {
                actual: fetched.digest,
                expected: format!("{:?}", pinned.digest()),
            });
        }
        self.environment.note_fetched(&fetched.pinned);
        Ok(fetched.wasm)
    }
}
