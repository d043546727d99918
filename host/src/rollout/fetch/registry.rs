//! Requests to one repository of an OCI registry, with its login.
//!
//! oci-client is not used because it reads manifests, tokens and errors whole, whatever their size.

use super::error::Error;
use super::link;
use super::login::Credential;
use super::request_error::RequestError;
use super::transfer::{self, read_body};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{Method, StatusCode};
use http_body_util::Full;
use oarlock_api::Oci;
use oci_spec::distribution::Reference;
use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use std::time::Duration;
use url::{Url, form_urlencoded};

/// For a manifest, an index, a token or an error. Registries must accept manifests of this size.
const LARGEST_DOCUMENT: usize = 4 << 20;
/// So that a reply which trickles holds nothing up for long.
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Access {
    Pull,
    Push,
}

pub struct Client {
    http: reqwest::Client,
    /// Ends in `/v2/`.
    root: Url,
    repository: String,
    access: Access,
    credential: Option<Credential>,
    /// What the token service gave for the credential.
    token: Mutex<Option<String>>,
}

/// Where the next page of a list is, as the registry gave it.
pub struct Link {
    base: Url,
    target: String,
}

/// Where a registry sends its clients for a token.
struct TokenService {
    realm: Url,
    /// The scope, and the service's name.
    parameters: Vec<(&'static str, String)>,
}

impl Client {
    pub fn new(source: &Oci, reference: &Reference, access: Access) -> Result<Self, Error> {
        let scheme = if source.plain_http { "http" } else { "https" };
        let registry = reference.resolve_registry();
        let root = Url::parse(&format!("{scheme}://{registry}/v2/")).map_err(|error| {
            Error::Spec(format!("{registry:?} is not a registry's address: {error}"))
        })?;
        let read_timeout = match access {
            Access::Pull => transfer::READ_TIMEOUT,
            // It runs from the start of a request, so it must cover a whole upload.
            Access::Push => Duration::from_secs(3600),
        };
        Ok(Self {
            http: transfer::client(source.ca_bundle.as_deref(), read_timeout)?,
            root,
            repository: reference.repository().to_owned(),
            access,
            credential: None,
            token: Mutex::default(),
        })
    }

    /// All later requests use this one.
    pub fn set_credential(&mut self, credential: Option<Credential>) {
        self.credential = credential;
        self.token = Mutex::default();
    }

    /// `name` may come from the registry, and stays one segment.
    pub fn url(&self, folder: &str, name: &str) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty();
            path.extend(self.repository.split('/').chain(folder.split('/')));
            path.push(name);
        }
        url
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url)
    }

    /// Gets a token, if the registry says at its root that it wants one.
    pub async fn log_in(&self) -> Result<(), RequestError> {
        let request = self.http.get(self.root.clone()).timeout(DOCUMENT_TIMEOUT);
        self.answer_challenge(&request.send().await?).await?;
        Ok(())
    }

    /// Gives a reply that is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, RequestError> {
        let again = request.try_clone();
        let mut response = self.send_with_login(request).await?;
        // The token has expired, or the registry asks for one only here.
        if let Some(request) = again
            && response.status() == StatusCode::UNAUTHORIZED
            && self.answer_challenge(&response).await?
        {
            response = self.send_with_login(request).await?;
        }
        self.successful(response).await
    }

    pub async fn document(&self, request: RequestBuilder) -> Result<Bytes, RequestError> {
        let response = self.send(request.timeout(DOCUMENT_TIMEOUT)).await?;
        Ok(read_body(response, LARGEST_DOCUMENT).await?)
    }

    /// One page of a list, and the link to the next.
    pub async fn page(
        &self,
        request: RequestBuilder,
    ) -> Result<(Bytes, Option<Link>), RequestError> {
        let response = self.send(request.timeout(DOCUMENT_TIMEOUT)).await?;
        let next = link::next_page(response.headers()).map(|target| Link {
            base: response.url().clone(),
            target,
        });
        Ok((read_body(response, LARGEST_DOCUMENT).await?, next))
    }

    /// Refuses a link that leaves the registry, since it would send the host to any server.
    pub fn follow(&self, link: &Link) -> Result<Url, RequestError> {
        let url = link.base.join(&link.target).ok();
        let url = url.filter(|url| url.origin() == self.root.origin());
        url.ok_or(RequestError::Malformed(
            "the link to the next page of a list leaves the registry, so it is not followed: \
             correct the registry's external URL",
        ))
    }

    /// An upload's location may be on another server, which gets no login. Nor does one that a
    /// redirect leads to.
    async fn send_with_login(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let request = request.build()?;
        let is_for_registry = request.url().origin() == self.root.origin();
        let mut request = RequestBuilder::from_parts(self.http.clone(), request);
        if is_for_registry {
            request = match self.bearer_token() {
                Some(token) => request.bearer_auth(token),
                None => self.with_password(request),
            };
        }
        request.send().await
    }

    fn bearer_token(&self) -> Option<String> {
        match &self.credential {
            Some(Credential::RegistryToken(token)) => Some(token.clone()),
            _ => self.token.lock().clone(),
        }
    }

    fn with_password(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.credential {
            Some(Credential::Password { user, password }) => {
                request.basic_auth(user, Some(password))
            }
            _ => request,
        }
    }

    /// Tells whether the reply named a token service, so that there is a new token now.
    async fn answer_challenge(&self, response: &Response) -> Result<bool, RequestError> {
        let service = self.token_service(response);
        let loses_tls = |service: &TokenService| {
            self.root.scheme() == "https" && service.realm.scheme() != "https"
        };
        if self.credential.is_some() && service.as_ref().is_some_and(loses_tls) {
            return Err(RequestError::Malformed(
                "the registry's token service has no TLS, so the login is not sent: correct the \
                 registry's external URL",
            ));
        }
        let Some(request) = service.and_then(|service| self.token_request(service)) else {
            return Ok(false);
        };
        let reply = request.timeout(DOCUMENT_TIMEOUT).send().await?;
        let reply = self.successful(reply).await;
        let reply = reply.map_err(RequestError::of_token_service)?;
        let reply = read_body(reply, LARGEST_DOCUMENT).await?;
        let reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
        let mut tokens = ["token", "access_token"]
            .into_iter()
            .filter_map(|name| reply[name].as_str());
        let token = tokens.find(|token| !token.is_empty());
        let token = token.ok_or(RequestError::Malformed(
            "the registry's token service gave no token",
        ))?;
        *self.token.lock() = Some(token.to_owned());
        Ok(true)
    }

    /// Gives none for a registry token, which cannot be renewed.
    fn token_request(&self, service: TokenService) -> Option<RequestBuilder> {
        let TokenService {
            mut realm,
            parameters,
        } = service;
        match &self.credential {
            Some(Credential::RegistryToken(_)) => None,
            Some(Credential::IdentityToken(token)) => {
                let form = form_urlencoded::Serializer::new(String::new())
                    .append_pair("grant_type", "refresh_token")
                    .append_pair("refresh_token", token)
                    .append_pair("client_id", "oarlock")
                    .extend_pairs(parameters)
                    .finish();
                // A redirect would take a body that can be repeated to any server.
                let body = reqwest::Body::wrap(Full::new(Bytes::from(form)));
                let request = self.http.post(realm).body(body);
                Some(request.header(CONTENT_TYPE, "application/x-www-form-urlencoded"))
            }
            Some(Credential::Password { .. }) | None => {
                realm.query_pairs_mut().extend_pairs(parameters);
                Some(self.with_password(self.http.get(realm)))
            }
        }
    }

    fn token_service(&self, response: &Response) -> Option<TokenService> {
        if response.url().origin() != self.root.origin() {
            return None;
        }
        let headers = response.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let challenge = headers
            .filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok())
            .flatten()
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let mut all = challenge.params.iter();
            let (_, value) = all.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped())
        };
        let actions = match self.access {
            Access::Pull => "pull",
            Access::Push => "pull,push",
        };
        let mut parameters = vec![("scope", format!("repository:{}:{actions}", self.repository))];
        parameters.extend(parameter("service").map(|service| ("service", service)));
        Some(TokenService {
            realm: Url::parse(&parameter("realm")?).ok()?,
            parameters,
        })
    }

    async fn successful(&self, response: Response) -> Result<Response, RequestError> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = read_body(response, LARGEST_DOCUMENT).await;
        let body = body.unwrap_or_default();
        Err(RequestError::from_refusal(status, &body, &self.secrets()))
    }

    /// What a server has been sent, and may quote in a refusal.
    fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::from_iter(self.bearer_token());
        if let Some(credential) = &self.credential {
            let secret = credential.secret();
            secrets.push(secret.to_owned());
            secrets.push(form_urlencoded::byte_serialize(secret.as_bytes()).collect());
        }
        if let Some(Credential::Password { user, password }) = &self.credential {
            secrets.push(BASE64_STANDARD.encode(format!("{user}:{password}")));
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets
    }
}
