//! Wasm artifacts in OCI registries.

use super::config_map::read_pull_secret;
use super::docker_config;
use super::error::Error;
use super::transfer::{CONNECT_TIMEOUT, READ_TIMEOUT, extra_roots, read_limited, require_digest};
use crate::cluster::Cluster;
use bytes::Bytes;
use futures::TryStreamExt;
use http::HeaderValue;
use oarlock_api::Oci;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::digest;
use oarlock_text::{clip, root_cause};
use oci_client::client::{
    Certificate, CertificateEncoding, ClientConfig, ClientProtocol, Config, ImageLayer,
};
use oci_client::errors::{DigestError, OciDistributionError, OciErrorCode};
use oci_client::manifest::{
    ImageIndexEntry, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor,
    OciImageIndex, OciImageManifest,
};
use oci_client::secrets::RegistryAuth;
use oci_client::token_cache::RegistryTokenType;
use oci_client::{Client, Reference, RegistryOperation};
use serde_json::Value;
use std::time::Duration;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const TITLE_ANNOTATION: &str = "org.opencontainers.image.title";
/// The read timeout runs from the start of a request, so it must cover a whole upload.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

/// A reference in a registry, with a client and a login for it.
pub struct Repository {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

/// A manifest that holds one module.
pub struct Artifact {
    /// The manifest's, as `sha256:HEX`.
    pub digest: String,
    pub layer: OciDescriptor,
}

struct Manifest {
    /// It is worked out here, since a signature is only as good as that.
    digest: String,
    /// Empty if it is no image manifest.
    layers: Vec<OciDescriptor>,
}

impl Repository {
    /// `docker_config` is in the form of `~/.docker/config.json`.
    fn new(
        source: &Oci,
        docker_config: Option<&[u8]>,
        read_timeout: Duration,
    ) -> Result<Self, Error> {
        let text = &source.reference;
        let parsed = text.trim_start_matches("oci://").parse::<Reference>();
        let reference = parsed.map_err(|error| {
            Error::Spec(format!("{text:?} is not REGISTRY/REPOSITORY:TAG: {error}"))
        })?;
        let protocol = if source.plain_http {
            ClientProtocol::Http
        } else {
            ClientProtocol::Https
        };
        let roots = extra_roots(source.ca_bundle.as_deref())?;
        let roots = roots.into_iter().map(|data| Certificate {
            encoding: CertificateEncoding::Der,
            data,
        });
        let config = ClientConfig {
            protocol,
            extra_root_certificates: roots.collect(),
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(read_timeout),
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| Error::Spec(root_cause(&error)))?;
        let auth =
            docker_config.and_then(|config| docker_config::login(config, reference.registry()));
        Ok(Self {
            client,
            reference,
            auth: auth.unwrap_or(RegistryAuth::Anonymous),
        })
    }

    /// `docker_config` may hold a login for the registry.
    pub fn for_push(target: &Oci, docker_config: Option<&[u8]>) -> Result<Self, Error> {
        Self::new(target, docker_config, UPLOAD_TIMEOUT)
    }

    /// Logs in with the source's pull Secret, which is read in `namespace`.
    pub async fn for_pull(cluster: &Cluster, namespace: &str, source: &Oci) -> Result<Self, Error> {
        let repository = Self::with_pull_secret(cluster, namespace, source).await?;
        repository.authorize(RegistryOperation::Pull).await?;
        Ok(repository)
    }

    async fn with_pull_secret(
        cluster: &Cluster,
        namespace: &str,
        source: &Oci,
    ) -> Result<Self, Error> {
        let Some(name) = &source.pull_secret else {
            return Self::new(source, None, READ_TIMEOUT);
        };
        let key = Key::new(Some(namespace), name);
        let config = read_pull_secret(cluster, &key).await?;
        let repository = Self::new(source, Some(&config), READ_TIMEOUT)?;
        if repository.auth == RegistryAuth::Anonymous {
            return Err(Error::Unavailable(format!(
                "the Secret {key} has no login for {}",
                repository.reference.registry()
            )));
        }
        Ok(repository)
    }

    /// Overrides the login from the Docker configuration.
    pub fn log_in(&mut self, user: String, password: String) {
        self.auth = RegistryAuth::Basic(user, password);
    }

    /// Left to itself, the client hides a token service's failure and goes on with no login.
    async fn authorize(&self, operation: RegistryOperation) -> Result<(), Error> {
        let token = self
            .client
            .auth(&self.reference, &self.auth, operation)
            .await
            .map_err(|error| self.failed(&error))?;
        // Some registries ask for no login at `/v2/`, and need one further on.
        if token.is_none()
            && let RegistryAuth::Basic(user, password) = &self.auth
        {
            let login = RegistryTokenType::Basic(user.clone(), password.clone());
            self.client
                .tokens
                .insert(&self.reference, operation, login)
                .await;
        }
        Ok(())
    }

    /// The reference to a manifest in this repository, by digest.
    pub fn pinned(&self, digest: &str) -> String {
        self.by_digest(digest).whole()
    }

    /// The digest of the manifest that the reference leads to now. Registries do not count this as
    /// a pull.
    pub async fn resolve(&self) -> Result<String, Error> {
        self.client
            .fetch_manifest_digest(&self.reference, &self.auth)
            .await
            .map_err(|error| self.failed(&error))
    }

    /// The artifact with this manifest digest or, with none, the one that the reference leads to.
    pub async fn artifact(&self, wanted: Option<&str>) -> Result<Artifact, Error> {
        let reference = match wanted {
            Some(digest) => self.by_digest(digest),
            None => self.reference.clone(),
        };
        let manifest = self.manifest(&reference).await;
        let Manifest { digest, layers } = manifest.map_err(|error| self.failed(&error))?;
        if let Some(wanted) = wanted {
            require_digest(&digest, wanted)?;
        }
        match <[OciDescriptor; 1]>::try_from(layers) {
            Ok([layer]) if layer.media_type == LAYER_TYPE => Ok(Artifact { digest, layer }),
            _ => Err(Error::Spec(format!(
                "{} is no Wasm artifact: it must have one layer, of type {LAYER_TYPE}",
                self.reference
            ))),
        }
    }

    async fn manifest(&self, reference: &Reference) -> Result<Manifest, OciDistributionError> {
        let (json, _) = self
            .client
            .pull_manifest_raw(reference, &self.auth, &[OCI_IMAGE_MEDIA_TYPE])
            .await?;
        let layers = match serde_json::from_slice::<OciImageManifest>(&json) {
            Ok(manifest) => manifest.layers,
            Err(_) => Vec::new(),
        };
        Ok(Manifest {
            digest: format!("sha256:{}", digest(&json)),
            layers,
        })
    }

    /// The content of a layer, checked against its digest.
    pub async fn blob(&self, layer: &OciDescriptor, limit: usize) -> Result<Bytes, Error> {
        // Without its `urls`, which would send the host to any server.
        let response = self
            .client
            .pull_blob_stream(&self.reference, layer.digest.as_str())
            .await
            .map_err(|error| self.failed(&error))?;
        let stream = response.stream.map_err(|error| self.stream_failed(&error));
        let bytes = read_limited(stream, limit).await?;
        require_digest(&digest(&bytes), &layer.digest)?;
        Ok(bytes)
    }

    /// The layers under the tag `sha256-HEX`, with a suffix.
    pub async fn layers_attached_to(
        &self,
        digest: &str,
        suffix: &str,
    ) -> Result<Vec<OciDescriptor>, Error> {
        self.layers(&self.tag_for(digest, suffix)).await
    }

    /// The layers of an artifact that [`Self::referrers`] gave.
    pub async fn layers_of(&self, referrer: &ImageIndexEntry) -> Result<Vec<OciDescriptor>, Error> {
        self.layers(&self.by_digest(&referrer.digest)).await
    }

    /// None, if there is no such manifest. An index often still lists one that was deleted.
    async fn layers(&self, reference: &Reference) -> Result<Vec<OciDescriptor>, Error> {
        match self.manifest(reference).await {
            Ok(manifest) => Ok(manifest.layers),
            Err(error) if is_missing(&error) => Ok(vec![]),
            Err(error) => Err(self.failed(&error)),
        }
    }

    /// The first page of the artifacts that refer to a manifest.
    pub async fn referrers(&self, digest: &str) -> Result<Vec<ImageIndexEntry>, Error> {
        let subject = self.by_digest(digest);
        let mut index = match self.client.pull_referrers(&subject, None).await {
            Ok(index) => index,
            // The client reads the tag only after a 404, but registries without the API answer in
            // other ways too.
            Err(error) => {
                let tagged = self.index(&self.tag_for(digest, "")).await;
                tagged.ok_or_else(|| self.failed(&error))?
            }
        };
        index
            .manifests
            .retain(|entry| entry.media_type == OCI_IMAGE_MEDIA_TYPE);
        Ok(index.manifests)
    }

    async fn index(&self, reference: &Reference) -> Option<OciImageIndex> {
        let (json, _) = self
            .client
            .pull_manifest_raw(reference, &self.auth, &[OCI_IMAGE_INDEX_MEDIA_TYPE])
            .await
            .ok()?;
        serde_json::from_slice(&json).ok()
    }

    fn by_digest(&self, digest: &str) -> Reference {
        self.reference.clone_with_digest(digest.into())
    }

    fn tag_for(&self, digest: &str, suffix: &str) -> Reference {
        let tag = digest.replace(':', "-") + suffix;
        Reference::with_tag(
            self.reference.registry().into(),
            self.reference.repository().into(),
            tag,
        )
    }

    /// Publishes a module with its artifact configuration, and returns a reference by digest.
    pub async fn push(&self, wasm: Bytes, title: &str, config: &Value) -> Result<String, Error> {
        let annotations = [(TITLE_ANNOTATION.to_owned(), title.to_owned())];
        let layer = ImageLayer::new(wasm.clone(), LAYER_TYPE.into(), Some(annotations.into()));
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
            ..OciImageManifest::build(&[layer], &config, None)
        };
        let json = serde_json::json!(manifest).to_string();
        // Not asked of the registry: the tag may move meanwhile, and this is what gets signed.
        let pinned = self.pinned(&format!("sha256:{}", digest(json.as_bytes())));

        self.authorize(RegistryOperation::Push).await?;
        let blobs = [(wasm, &manifest.layers[0]), (config.data, &manifest.config)];
        for (data, descriptor) in blobs {
            self.client
                .push_blob(&self.reference, data, &descriptor.digest)
                .await
                .map_err(|error| self.failed(&error))?;
        }
        let content_type = HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
        self.client
            .push_manifest_raw(&self.reference, json, content_type)
            .await
            .map_err(|error| self.failed(&error))?;
        Ok(pinned)
    }

    /// The client reports a wrong digest as an error of the stream.
    fn stream_failed(&self, error: &std::io::Error) -> Error {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(DigestError::VerificationError { expected, actual }) => Error::Digest {
                actual: actual.clone(),
                expected: expected.clone(),
            },
            _ => Error::Unavailable(self.describe(error)),
        }
    }

    fn failed(&self, error: &OciDistributionError) -> Error {
        let message = self.describe(error);
        if is_rate_limit(error) {
            Error::RateLimited(message)
        } else {
            Error::Unavailable(message)
        }
    }

    fn describe(&self, error: &dyn std::error::Error) -> String {
        format!(
            "the request to the registry for {} failed: {}",
            self.reference,
            clip(&root_cause(error), 512)
        )
    }
}

fn is_rate_limit(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => envelope
            .errors
            .iter()
            .any(|error| error.code == OciErrorCode::Toomanyrequests),
        error => matches!(error, OciDistributionError::ServerError { code: 429, .. }),
    }
}

fn is_missing(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            envelope.errors.iter().any(|error| {
                matches!(
                    error.code,
                    OciErrorCode::ManifestUnknown | OciErrorCode::NotFound
                )
            })
        }
        error => matches!(
            error,
            OciDistributionError::ImageManifestNotFoundError(_)
                | OciDistributionError::ServerError { code: 404, .. }
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_known_by_its_status_or_its_code() {
        let status = |code| OciDistributionError::ServerError {
            code,
            url: String::new(),
            message: String::new(),
        };
        let code = |code: &str| OciDistributionError::RegistryError {
            envelope: serde_json::from_value(serde_json::json!({"errors": [{"code": code}]}))
                .unwrap(),
            url: String::new(),
        };
        assert!(is_rate_limit(&status(429)));
        assert!(is_rate_limit(&code("TOOMANYREQUESTS")));
        assert!(!is_rate_limit(&status(503)));
        assert!(!is_rate_limit(&code("DENIED")));
    }
}
