//! Wasm artifacts in OCI registries.

use super::{CONNECT_TIMEOUT, Error, READ_TIMEOUT, collect, config_map, download, require_digest};
use crate::api::Oci;
use crate::cluster::{Cluster, Resource};
use crate::effect::{clip, root_cause};
use crate::sandbox::digest;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::TryStreamExt;
use oarlock_contract::reconcile::Key;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::{DigestError, OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::Value;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

pub struct Repository {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

pub struct Artifact {
    /// The manifest's, as `sha256:HEX`.
    pub digest: String,
    pub layer: OciDescriptor,
}

impl Repository {
    /// `docker_config` is in the form of `~/.docker/config.json`.
    pub fn new(source: &Oci, docker_config: Option<&[u8]>) -> Result<Self, Error> {
        let reference: Reference = (source.reference.trim_start_matches("oci://").parse())
            .map_err(|error| Error::Spec(format!("{:?} is not REGISTRY/REPOSITORY:TAG: {error}", source.reference)))?;
        let roots = download::extra_roots(source.ca_bundle.as_deref())?.into_iter();
        let config = ClientConfig {
            protocol: if source.plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: roots
                .map(|data| Certificate { encoding: CertificateEncoding::Der, data })
                .collect(),
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(READ_TIMEOUT),
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| Error::Spec(root_cause(&error)))?;
        let auth = docker_config.and_then(|config| credentials(config, reference.registry()));
        Ok(Self { client, reference, auth: auth.unwrap_or(RegistryAuth::Anonymous) })
    }

    pub async fn for_pull(cluster: &Cluster, namespace: &str, source: &Oci) -> Result<Self, Error> {
        let Some(name) = &source.pull_secret else { return Self::new(source, None) };
        let (secrets, key) = (Resource::namespaced("v1", "secrets", "Secret"), Key::new(Some(namespace), name));
        let config = config_map::read_base64(cluster, &secrets, &key, "data", ".dockerconfigjson").await?;
        let repository = Self::new(source, Some(&config))?;
        if repository.auth == RegistryAuth::Anonymous {
            return Err(Error::Unavailable(format!(
                "the Secret {key} has no login for {}",
                repository.reference.registry()
            )));
        }
        Ok(repository)
    }

    pub fn log_in(&mut self, user: String, password: String) {
        self.auth = RegistryAuth::Basic(user, password);
    }

    pub fn pinned(&self, digest: &str) -> String {
        self.reference.clone_with_digest(digest.into()).whole()
    }

    /// The digest of the manifest that the reference leads to now.
    pub async fn resolve(&self) -> Result<String, Error> {
        self.client.fetch_manifest_digest(&self.reference, &self.auth).await.map_err(|error| self.failed(&error))
    }

    pub async fn artifact(&self) -> Result<Artifact, Error> {
        let (manifest, digest) = self.manifest(&self.reference).await.map_err(|error| self.failed(&error))?;
        let layers = manifest.map(|manifest| manifest.layers).unwrap_or_default();
        match <[OciDescriptor; 1]>::try_from(layers) {
            Ok([layer]) if layer.media_type == LAYER_TYPE => Ok(Artifact { digest, layer }),
            _ => Err(Error::Spec(format!(
                "{} is no Wasm artifact: it must have one layer, of type {LAYER_TYPE}",
                self.reference
            ))),
        }
    }

    /// The digest is worked out here, since a signature is only as good as that.
    async fn manifest(
        &self,
        reference: &Reference,
    ) -> Result<(Option<OciImageManifest>, String), OciDistributionError> {
        let (json, _) = self.client.pull_manifest_raw(reference, &self.auth, &[OCI_IMAGE_MEDIA_TYPE]).await?;
        Ok((serde_json::from_slice(&json).ok(), format!("sha256:{}", digest(&json))))
    }

    pub async fn blob(&self, layer: &OciDescriptor, limit: usize) -> Result<Bytes, Error> {
        // Without its `urls`, which would send the host to any server.
        let found = self.client.pull_blob_stream(&self.reference, layer.digest.as_str()).await;
        let stream = found.map_err(|error| self.failed(&error))?.stream;
        let broken = |error: std::io::Error| match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(DigestError::VerificationError { expected, actual }) => {
                Error::Digest { actual: actual.clone(), expected: expected.clone() }
            }
            _ => self.failed(&error),
        };
        let bytes = collect(stream.map_err(broken), limit).await?;
        require_digest(&digest(&bytes), &layer.digest).map(|()| bytes)
    }

    /// The layers under a tag. None, if there is no such tag.
    pub async fn layers_at(&self, tag: String) -> Result<Vec<OciDescriptor>, Error> {
        let reference = Reference::with_tag(self.reference.registry().into(), self.reference.repository().into(), tag);
        match self.manifest(&reference).await {
            Err(error) if is_missing(&error) => Ok(vec![]),
            found => {
                Ok(found.map_err(|error| self.failed(&error))?.0.map(|manifest| manifest.layers).unwrap_or_default())
            }
        }
    }

    /// The layers of up to `most` artifacts that refer to a manifest.
    pub async fn layers_referring_to(&self, digest: &str, most: usize) -> Result<Vec<OciDescriptor>, Error> {
        let find = async {
            let mut layers = Vec::new();
            let index = self.client.pull_referrers(&self.reference.clone_with_digest(digest.into()), None).await?;
            for entry in index.manifests.into_iter().take(most) {
                let (manifest, _) = self.manifest(&self.reference.clone_with_digest(entry.digest)).await?;
                layers.extend(manifest.into_iter().flat_map(|manifest| manifest.layers));
            }
            Ok(layers)
        };
        find.await.or_else(|error| if is_missing(&error) { Ok(vec![]) } else { Err(self.failed(&error)) })
    }

    /// Publishes a module with its artifact configuration, and returns a reference by digest.
    pub async fn push(&self, wasm: Bytes, title: &str, config: &Value) -> Result<String, Error> {
        let annotations = [("org.opencontainers.image.title".to_owned(), title.to_owned())];
        let layers = [ImageLayer::new(wasm, LAYER_TYPE.into(), Some(annotations.into()))];
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
            ..OciImageManifest::build(&layers, &config, None)
        };
        let pushed = self.client.push(&self.reference, &layers, config, &self.auth, Some(manifest)).await;
        pushed.map_err(|error| self.failed(&error))?;
        Ok(self.pinned(&self.resolve().await?))
    }

    fn failed(&self, error: &dyn std::error::Error) -> Error {
        Error::Unavailable(format!(
            "the request to the registry for {} failed: {}",
            self.reference,
            clip(&root_cause(error), 512)
        ))
    }
}

fn is_missing(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => envelope
            .errors
            .iter()
            .any(|error| matches!(error.code, OciErrorCode::ManifestUnknown | OciErrorCode::NotFound)),
        error => matches!(
            error,
            OciDistributionError::ImageManifestNotFoundError(_) | OciDistributionError::ServerError { code: 404, .. }
        ),
    }
}

fn credentials(docker_config: &[u8], registry: &str) -> Option<RegistryAuth> {
    let is_for_registry = |name: &str| {
        let host = name.rsplit("://").next().and_then(|rest| rest.split('/').next());
        host == Some(registry) || (registry == "docker.io" && host == Some("index.docker.io"))
    };
    let config: Value = serde_json::from_slice(docker_config).ok()?;
    let (_, entry) = config["auths"].as_object()?.iter().find(|(name, _)| is_for_registry(name))?;
    let joined = entry["auth"].as_str().and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
    let apart = || entry["username"].as_str().zip(entry["password"].as_str());
    let (user, password) = joined.as_deref().and_then(|joined| joined.split_once(':')).or_else(apart)?;
    Some(RegistryAuth::Basic(user.into(), password.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_used_only_for_its_own_registry() {
        let config = br#"{"auths": {"https://a.test:5000/v1/": {"auth": "dTpwOnE="}, "b.test": {"username": "u", "password": "p"}}}"#;
        assert_eq!(credentials(config, "a.test:5000"), Some(RegistryAuth::Basic("u".into(), "p:q".into())));
        assert_eq!(credentials(config, "b.test"), Some(RegistryAuth::Basic("u".into(), "p".into())));
        assert_eq!(credentials(config, "a.test"), None);
    }
}
