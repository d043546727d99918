//! Wasm artifacts in OCI registries.

use super::{CONNECT_TIMEOUT, Error, READ_TIMEOUT, collect, config_map, download, require_digest};
use crate::cluster::{Cluster, Resource};
use base64::prelude::{BASE64_STANDARD, Engine};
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
/// The read timeout runs from the start of a request, so it must cover a whole upload.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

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
    fn new(
        source: &Oci,
        docker_config: Option<&[u8]>,
        read_timeout: Duration,
    ) -> Result<Self, Error> {
        let reference: Reference = (source.reference.trim_start_matches("oci://").parse())
            .map_err(|error| {
                Error::Spec(format!(
                    "{:?} is not REGISTRY/REPOSITORY:TAG: {error}",
                    source.reference
                ))
            })?;
        let roots = download::extra_roots(source.ca_bundle.as_deref())?.into_iter();
        let config = ClientConfig {
            protocol: if source.plain_http {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            extra_root_certificates: roots
                .map(|data| Certificate {
                    encoding: CertificateEncoding::Der,
                    data,
                })
                .collect(),
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(read_timeout),
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| Error::Spec(root_cause(&error)))?;
        let auth = docker_config.and_then(|config| credentials(config, reference.registry()));
        Ok(Self {
            client,
            reference,
            auth: auth.unwrap_or(RegistryAuth::Anonymous),
        })
    }

    pub fn for_push(target: &Oci, docker_config: Option<&[u8]>) -> Result<Self, Error> {
        Self::new(target, docker_config, UPLOAD_TIMEOUT)
    }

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
        let (secrets, key) = (
            Resource::namespaced("v1", "secrets", "Secret"),
            Key::new(Some(namespace), name),
        );
        let config =
            config_map::read_base64(cluster, &secrets, &key, "data", ".dockerconfigjson").await?;
        let repository = Self::new(source, Some(&config), READ_TIMEOUT)?;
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

    /// Left to itself, the client hides a token service's failure and goes on with no login.
    async fn authorize(&self, operation: RegistryOperation) -> Result<(), Error> {
        let token = self
            .client
            .auth(&self.reference, &self.auth, operation)
            .await;
        // Some registries ask for no login at `/v2/`, and need one further on.
        if let (None, RegistryAuth::Basic(user, password)) =
            (token.map_err(|error| self.failed(&error))?, &self.auth)
        {
            let login = RegistryTokenType::Basic(user.clone(), password.clone());
            self.client
                .tokens
                .insert(&self.reference, operation, login)
                .await;
        }
        Ok(())
    }

    pub fn pinned(&self, digest: &str) -> String {
        self.reference.clone_with_digest(digest.into()).whole()
    }

    /// The digest of the manifest that the reference leads to now. Registries do not count this as a pull.
    pub async fn resolve(&self) -> Result<String, Error> {
        self.client
            .fetch_manifest_digest(&self.reference, &self.auth)
            .await
            .map_err(|error| self.failed(&error))
    }

    /// The artifact with this manifest digest or, with none, the one that the reference leads to.
    pub async fn artifact(&self, wanted: Option<&str>) -> Result<Artifact, Error> {
        let pinned = wanted.map(|digest| self.reference.clone_with_digest(digest.into()));
        let found = self
            .manifest(pinned.as_ref().unwrap_or(&self.reference))
            .await;
        let (manifest, digest) = found.map_err(|error| self.failed(&error))?;
        wanted
            .iter()
            .try_for_each(|wanted| require_digest(&digest, wanted))?;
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
        let (json, _) = self
            .client
            .pull_manifest_raw(reference, &self.auth, &[OCI_IMAGE_MEDIA_TYPE])
            .await?;
        Ok((
            serde_json::from_slice(&json).ok(),
            format!("sha256:{}", digest(&json)),
        ))
    }

    pub async fn blob(&self, layer: &OciDescriptor, limit: usize) -> Result<Bytes, Error> {
        // Without its `urls`, which would send the host to any server.
        let found = self
            .client
            .pull_blob_stream(&self.reference, layer.digest.as_str())
            .await;
        let stream = found.map_err(|error| self.failed(&error))?.stream;
        let broken =
            |error: std::io::Error| match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(DigestError::VerificationError { expected, actual }) => Error::Digest {
                    actual: actual.clone(),
                    expected: expected.clone(),
                },
                _ => Error::Unavailable(self.describe(&error)),
            };
        let bytes = collect(stream.map_err(broken), limit).await?;
        require_digest(&digest(&bytes), &layer.digest).map(|()| bytes)
    }

    /// The layers under the tag `sha256-HEX`, with a suffix.
    pub async fn layers_attached_to(
        &self,
        digest: &str,
        suffix: &str,
    ) -> Result<Vec<OciDescriptor>, Error> {
        self.layers(&self.tag_for(digest, suffix)).await
    }

    pub async fn layers_of(&self, referrer: &ImageIndexEntry) -> Result<Vec<OciDescriptor>, Error> {
        self.layers(&self.reference.clone_with_digest(referrer.digest.clone()))
            .await
    }

    /// None, if there is no such manifest. An index often still lists one that was deleted.
    async fn layers(&self, reference: &Reference) -> Result<Vec<OciDescriptor>, Error> {
        match self.manifest(reference).await {
            Ok((manifest, _)) => Ok(manifest.map(|manifest| manifest.layers).unwrap_or_default()),
            Err(error) if is_missing(&error) => Ok(vec![]),
            Err(error) => Err(self.failed(&error)),
        }
    }

    /// The first page of the artifacts that refer to a manifest.
    pub async fn referrers(&self, digest: &str) -> Result<Vec<ImageIndexEntry>, Error> {
        let mut index = match self
            .client
            .pull_referrers(&self.reference.clone_with_digest(digest.into()), None)
            .await
        {
            Ok(index) => index,
            // The client reads the tag only after a 404, but registries without the API answer in other ways too.
            Err(error) => self
                .index(&self.tag_for(digest, ""))
                .await
                .ok_or_else(|| self.failed(&error))?,
        };
        index
            .manifests
            .retain(|entry| entry.media_type == OCI_IMAGE_MEDIA_TYPE);
        Ok(index.manifests)
    }

    async fn index(&self, reference: &Reference) -> Option<OciImageIndex> {
        let found = self
            .client
            .pull_manifest_raw(reference, &self.auth, &[OCI_IMAGE_INDEX_MEDIA_TYPE])
            .await;
        serde_json::from_slice(&found.ok()?.0).ok()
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
        let annotations = [(
            "org.opencontainers.image.title".to_owned(),
            title.to_owned(),
        )];
        let layers = [ImageLayer::new(
            wasm.clone(),
            LAYER_TYPE.into(),
            Some(annotations.into()),
        )];
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
            ..OciImageManifest::build(&layers, &config, None)
        };
        let json = serde_json::json!(manifest).to_string();
        // Not asked of the registry: the tag may move meanwhile, and this is what gets signed.
        let pinned = self.pinned(&format!("sha256:{}", digest(json.as_bytes())));

        self.authorize(RegistryOperation::Push).await?;
        let upload = async {
            self.client
                .push_blob(&self.reference, wasm, &manifest.layers[0].digest)
                .await?;
            self.client
                .push_blob(&self.reference, config.data, &manifest.config.digest)
                .await?;
            self.client
                .push_manifest_raw(
                    &self.reference,
                    json,
                    HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE),
                )
                .await
        };
        upload
            .await
            .map(|_| pinned)
            .map_err(|error| self.failed(&error))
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

fn credentials(docker_config: &[u8], registry: &str) -> Option<RegistryAuth> {
    let is_for_registry = |name: &str| {
        let host = name
            .rsplit("://")
            .next()
            .and_then(|rest| rest.split('/').next());
        host == Some(registry) || (registry == "docker.io" && host == Some("index.docker.io"))
    };
    let config: Value = serde_json::from_slice(docker_config).ok()?;
    let (_, entry) = config["auths"]
        .as_object()?
        .iter()
        .find(|(name, _)| is_for_registry(name))?;
    let joined = entry["auth"]
        .as_str()
        .and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
    let apart = || entry["username"].as_str().zip(entry["password"].as_str());
    let (user, password) = joined
        .as_deref()
        .and_then(|joined| joined.split_once(':'))
        .or_else(apart)?;
    Some(RegistryAuth::Basic(user.into(), password.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_used_only_for_its_own_registry() {
        let config = br#"{"auths": {"https://a.test:5000/v1/": {"auth": "dTpwOnE="}, "b.test": {"username": "u", "password": "p"}}}"#;
        assert_eq!(
            credentials(config, "a.test:5000"),
            Some(RegistryAuth::Basic("u".into(), "p:q".into()))
        );
        assert_eq!(
            credentials(config, "b.test"),
            Some(RegistryAuth::Basic("u".into(), "p".into()))
        );
        assert_eq!(credentials(config, "a.test"), None);
    }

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
        let errors = [
            status(429),
            code("TOOMANYREQUESTS"),
            status(503),
            code("DENIED"),
        ];
        assert_eq!(
            errors.each_ref().map(is_rate_limit),
            [true, true, false, false]
        );
    }
}
