//! Wasm artifacts in OCI registries.

use super::error::Error;
use super::login::Logins;
use super::reference::parse_reference;
use super::registry::{Access, Client, Link};
use super::request_error::RequestError;
use super::transfer::{Unread, module_digest, read_body, require_digest};
use super::transport_error::TransportError;
use bytes::Bytes;
use http::Method;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use oarlock_api::Oci;
use oarlock_sandbox::digest;
use oci_spec::distribution::Reference;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use url::Url;

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const TITLE_ANNOTATION: &str = "org.opencontainers.image.title";
/// So that a tag which leads to something else is told from one that is absent.
const ANY_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

/// A reference in a registry, with a client and the logins for it.
pub struct Repository {
    client: Client,
    reference: Reference,
    access: Access,
    settings: Settings,
    logins: Logins,
    /// The index of the login in use.
    attempt: usize,
    /// The most telling refusal of an earlier login.
    refusal: Option<Error>,
}

/// Where the user says how to reach a registry, so that an error can name what to change.
#[derive(Clone, Copy)]
pub enum Settings {
    Spec,
    /// With the flag that turns TLS off.
    Flags(&'static str),
}

impl Settings {
    fn plain_http(self) -> &'static str {
        match self {
            Self::Spec => "spec.module.oci.plainHttp",
            Self::Flags(flag) => flag,
        }
    }

    fn ca_bundle(self) -> &'static str {
        match self {
            Self::Spec => "spec.module.oci.caBundle",
            Self::Flags(_) => "--ca-file",
        }
    }
}

/// Names a layer or a manifest. Its `urls` are not read, since they would send the host to any
/// server.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub artifact_type: Option<String>,
    pub annotations: Option<BTreeMap<String, String>>,
}

/// Some of the artifacts that refer to a manifest.
#[derive(Default)]
pub struct Page {
    pub referrers: Vec<Descriptor>,
    pub next: Option<Link>,
}

/// A manifest that holds one module.
pub struct Artifact {
    /// The manifest's, as `sha256:HEX`.
    pub digest: String,
    pub layer: Descriptor,
}

#[derive(Default, Deserialize)]
struct Manifest {
    layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
struct Index {
    manifests: Option<Vec<Descriptor>>,
}

fn digest_of(content: &[u8]) -> String {
    format!("sha256:{}", digest(content))
}

/// None, if it is no image manifest.
fn layers_in(manifest: &[u8]) -> Vec<Descriptor> {
    let manifest: Manifest = serde_json::from_slice(manifest).unwrap_or_default();
    manifest.layers
}

impl Repository {
    /// It starts with the first of the logins, and sends nothing yet.
    pub fn new(
        source: &Oci,
        access: Access,
        settings: Settings,
        logins: Logins,
    ) -> Result<Self, Error> {
        let reference = parse_reference(&source.reference).map_err(Error::Spec)?;
        let mut client = Client::new(source, &reference, access)?;
        let first = logins.candidates.first();
        client.set_credential(first.map(|login| login.credential.clone()));
        Ok(Self {
            client,
            reference,
            access,
            settings,
            logins,
            attempt: 0,
            refusal: None,
        })
    }

    /// Takes the error of a failed pull or push. If another login may do better, it moves on to
    /// that, as the kubelet does. Otherwise it gives the error to report.
    pub fn try_next_login(&mut self, error: Error) -> Result<(), Error> {
        let refusal = match (self.refusal.take(), error) {
            (Some(earlier), Error::Unauthorized(_)) => earlier,
            (_, error @ (Error::Unauthorized(_) | Error::NotFound(_))) => error,
            (_, error) => return Err(error),
        };
        self.attempt += 1;
        let Some(login) = self.logins.candidates.get(self.attempt) else {
            return Err(refusal);
        };
        self.client.set_credential(Some(login.credential.clone()));
        self.refusal = Some(refusal);
        Ok(())
    }

    /// Gets a token for the login in use, if the registry wants one.
    pub async fn log_in(&self) -> Result<(), Error> {
        let login = self.client.log_in().await;
        login.map_err(|error| self.failed(error))
    }

    /// The reference to a manifest in this repository, by digest.
    pub fn pinned(&self, digest: &str) -> String {
        self.reference.clone_with_digest(digest.into()).whole()
    }

    /// The digest or else the tag that the reference gives.
    fn version(&self) -> &str {
        let Self { reference, .. } = self;
        reference.digest().or(reference.tag()).unwrap_or("latest")
    }

    fn manifest_request(&self, method: Method, version: &str) -> RequestBuilder {
        self.client
            .request(method, self.client.url("manifests", version))
    }

    async fn manifest(&self, version: &str, accepted: &str) -> Result<Bytes, RequestError> {
        let request = self.manifest_request(Method::GET, version);
        self.client.document(request.header(ACCEPT, accepted)).await
    }

    /// The digest of the manifest that the reference leads to now. Registries do not count this as
    /// a pull.
    pub async fn resolve(&self) -> Result<String, Error> {
        if let Some(digest) = self.reference.digest() {
            return Ok(digest.to_owned());
        }
        let request = self.manifest_request(Method::HEAD, self.version());
        let stated = match self.client.send(request.header(ACCEPT, ANY_MANIFEST)).await {
            Ok(reply) => reply.headers().get("docker-content-digest").cloned(),
            // Only the reply to a GET says why.
            Err(RequestError::Refused { .. }) => None,
            Err(error) => return Err(self.failed(error)),
        };
        if let Some(digest) = stated.as_ref().and_then(|header| header.to_str().ok()) {
            return Ok(digest.to_owned());
        }
        let manifest = self.manifest(self.version(), ANY_MANIFEST).await;
        Ok(digest_of(&manifest.map_err(|error| self.failed(error))?))
    }

    /// The artifact with this manifest digest or, with none, the one that the reference leads to.
    pub async fn artifact(&self, wanted: Option<&str>) -> Result<Artifact, Error> {
        let manifest = self
            .manifest(wanted.unwrap_or(self.version()), MANIFEST_TYPE)
            .await;
        let manifest = manifest.map_err(|error| self.failed(error))?;
        // It is worked out here, since a signature is only as good as that.
        let digest = digest_of(&manifest);
        if let Some(wanted) = wanted.or(self.reference.digest()) {
            require_digest(&digest, wanted)?;
        }
        match <[Descriptor; 1]>::try_from(layers_in(&manifest)) {
            Ok([layer]) if layer.media_type == LAYER_TYPE => Ok(Artifact { digest, layer }),
            _ => Err(Error::Spec(format!(
                "{} is no Wasm artifact: it must have one layer, of type {LAYER_TYPE}",
                self.reference
            ))),
        }
    }

    /// The content of a layer, checked against its digest.
    pub async fn blob(&self, layer: &Descriptor, limit: usize) -> Result<Bytes, Error> {
        let url = self.client.url("blobs", &layer.digest);
        let reply = self
            .client
            .send(self.client.request(Method::GET, url))
            .await;
        let reply = reply.map_err(|error| self.failed(error))?;
        let bytes = read_body(reply, limit).await.map_err(|error| match error {
            Unread::TooLarge(limit) => Error::TooLarge(limit),
            other => self.failed(other.into()),
        })?;
        require_digest(&module_digest(&bytes).await?, &layer.digest)?;
        Ok(bytes)
    }

    /// The layers under the tag `sha256-HEX`, with a suffix.
    pub async fn layers_attached_to(
        &self,
        digest: &str,
        suffix: &str,
    ) -> Result<Vec<Descriptor>, Error> {
        self.layers(&tag_for(digest, suffix)).await
    }

    /// The layers of an artifact that [`Self::referrers`] gave, by its digest.
    pub async fn layers_of(&self, referrer: &str) -> Result<Vec<Descriptor>, Error> {
        self.layers(referrer).await
    }

    /// None, if there is no such manifest. An index often still lists one that was deleted.
    async fn layers(&self, version: &str) -> Result<Vec<Descriptor>, Error> {
        match self.manifest(version, MANIFEST_TYPE).await {
            Ok(manifest) => Ok(layers_in(&manifest)),
            Err(error) if error.is_missing() => Ok(vec![]),
            Err(error) => Err(self.failed(error)),
        }
    }

    /// The first page of the artifacts that refer to a manifest.
    pub async fn referrers(&self, digest: &str) -> Result<Page, Error> {
        let by_api = match self.page(self.client.url("referrers", digest)).await {
            Ok(page) => return Ok(page),
            // Registries without the API answer in many ways, and keep an index under a tag.
            Err(error) => error,
        };
        let by_tag = self.manifest(&tag_for(digest, ""), INDEX_TYPE).await;
        match by_tag.and_then(|index| manifests_in(&index)) {
            Ok(referrers) => Ok(Page {
                referrers,
                next: None,
            }),
            Err(_) if !by_api.is_missing() => Err(self.failed(by_api)),
            Err(RequestError::Malformed(_)) => Ok(Page::default()),
            Err(error) if error.is_missing() => Ok(Page::default()),
            Err(error) => Err(self.failed(error)),
        }
    }

    /// The page that an earlier one links to.
    pub async fn more_referrers(&self, link: Link) -> Result<Page, Error> {
        let url = self.client.follow(&link);
        let url = url.map_err(|error| self.failed(error))?;
        self.page(url).await.map_err(|error| self.failed(error))
    }

    async fn page(&self, url: Url) -> Result<Page, RequestError> {
        let request = self.client.request(Method::GET, url);
        let (index, next) = self.client.page(request.header(ACCEPT, INDEX_TYPE)).await?;
        let referrers = manifests_in(&index)?;
        Ok(Page { referrers, next })
    }

    /// Publishes a module with its artifact configuration, and returns a reference by digest.
    pub async fn push(
        &mut self,
        wasm: Bytes,
        title: &str,
        config: &Value,
    ) -> Result<String, Error> {
        let config = Bytes::from(config.to_string());
        let descriptor = |media_type, content: &Bytes| json!({"mediaType": media_type, "digest": digest_of(content), "size": content.len()});
        let mut layer = descriptor(LAYER_TYPE, &wasm);
        layer["annotations"] = json!({TITLE_ANNOTATION: title});
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": descriptor(CONFIG_TYPE, &config),
            "layers": [layer],
        });
        let manifest = manifest.to_string();
        // Not asked of the registry: the tag may move meanwhile, and this is what gets signed.
        let pinned = self.pinned(&digest_of(manifest.as_bytes()));

        while let Err(error) = self.upload([&wasm, &config], &manifest).await {
            self.try_next_login(self.failed(error))?;
        }
        Ok(pinned)
    }

    async fn upload(&self, blobs: [&Bytes; 2], manifest: &str) -> Result<(), RequestError> {
        self.client.log_in().await?;
        for blob in blobs {
            self.upload_blob(blob.clone()).await?;
        }
        let request = self
            .manifest_request(Method::PUT, self.version())
            .header(CONTENT_TYPE, MANIFEST_TYPE)
            .body(manifest.to_owned());
        self.client.send(request).await?;
        Ok(())
    }

    async fn upload_blob(&self, content: Bytes) -> Result<(), RequestError> {
        let client = &self.client;
        let request = client.request(Method::POST, client.url("blobs/uploads", ""));
        // Some registries insist on the length.
        let session = client.send(request.header(CONTENT_LENGTH, 0)).await?;
        let location = session.headers().get(LOCATION);
        let url = location.and_then(|location| session.url().join(location.to_str().ok()?).ok());
        let mut url = url.ok_or(RequestError::Malformed(
            "the registry named no place for the upload",
        ))?;
        url.query_pairs_mut()
            .append_pair("digest", &digest_of(&content));
        let request = client
            .request(Method::PUT, url)
            .header(CONTENT_TYPE, "application/octet-stream");
        client.send(request.body(content)).await?;
        Ok(())
    }

    fn failed(&self, error: RequestError) -> Error {
        let action = match self.access {
            Access::Pull => "pull",
            Access::Push => "push to",
        };
        let message = format!(
            "cannot {action} {}: {}",
            self.reference,
            self.explain(&error)
        );
        if error.is_rate_limit() {
            Error::RateLimited(message)
        } else if self.may_be_about_login(&error) {
            Error::Unauthorized(message)
        } else if error.is_missing() {
            Error::NotFound(message)
        } else {
            Error::Unavailable(message)
        }
    }

    fn may_be_about_login(&self, error: &RequestError) -> bool {
        error.is_unauthorized() || (error.is_bad_request() && !self.logins.candidates.is_empty())
    }

    /// The cause, and what to do about it if that is known.
    fn explain(&self, error: &RequestError) -> String {
        let plain_http = self.settings.plain_http();
        match error {
            RequestError::Transport(TransportError::NotTls) => {
                format!("{error}: if that is meant, use {plain_http}")
            }
            RequestError::Transport(TransportError::UnknownAuthority) => {
                format!("{error}: give that in {}", self.settings.ca_bundle())
            }
            _ if error.wants_tls() => format!("the server speaks TLS: remove {plain_http}"),
            _ if self.may_be_about_login(error) && !error.is_rate_limit() => {
                format!("{error}; {}", self.about_logins())
            }
            _ => error.to_string(),
        }
    }

    /// A refusal is reported only once every login has been tried.
    fn about_logins(&self) -> String {
        match &self.logins.candidates[..] {
            [] => self.logins.if_none.clone(),
            [only] => format!("check {}", only.name),
            [first, others @ ..] => {
                format!("check {}, and {} more that match", first.name, others.len())
            }
        }
    }
}

fn tag_for(digest: &str, suffix: &str) -> String {
    digest.replace(':', "-") + suffix
}

/// The image manifests that an index lists.
fn manifests_in(index: &[u8]) -> Result<Vec<Descriptor>, RequestError> {
    let index: Index = serde_json::from_slice(index)
        .map_err(|_| RequestError::Malformed("the registry's list of referrers is no OCI index"))?;
    let mut manifests = index.manifests.unwrap_or_default();
    manifests.retain(|entry| entry.media_type == MANIFEST_TYPE);
    Ok(manifests)
}
