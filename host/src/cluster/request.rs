//! A request to the API server.

use super::remarks::Remarks;
use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE};
use http::{HeaderValue, Method};

use oarlock_sandbox::MemoryMeter;
use parking_lot::Mutex;
use std::sync::Arc;

/// In bytes.
const USUAL_QUERY: usize = 96;
/// A server that cannot leave out the rest, as an aggregated one may not, sends all.
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    pub(super) path: String,
    query: Vec<(&'static str, String)>,
    accept: &'static str,
    is_compressed: bool,
    /// It is charged for the reply.
    pub(super) meter: MemoryMeter,
    body: Option<(&'static str, Bytes)>,
    pub(super) remarks: Option<Arc<Mutex<Remarks>>>,
}

impl Request {
    pub fn new(method: Method, path: String) -> Self {
        Self {
            method,
            path,
            query: vec![],
            accept: "application/json",
            is_compressed: false,
            meter: MemoryMeter::default(),
            body: None,
            remarks: None,
        }
    }

    pub fn get(path: String) -> Self {
        Self::new(Method::GET, path)
    }

    /// Adds a query parameter, unless its value is empty.
    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        let value = value.to_string();
        if !value.is_empty() {
            self.query.push((name, value));
        }
        self
    }

    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Lets the reply to a write have only the object's metadata.
    pub fn for_metadata(self) -> Self {
        self.accept(METADATA)
    }

    /// Lets the server compress its reply, which it does if that is large.
    pub(super) fn compressed(self) -> Self {
        Self {
            is_compressed: true,
            ..self
        }
    }

    pub fn body(self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self {
            body: Some((content_type, body.into())),
            ..self
        }
    }

    /// Has the server's warnings and its refusal kept there.
    pub fn noting(self, remarks: &Arc<Mutex<Remarks>>) -> Self {
        Self {
            remarks: Some(remarks.clone()),
            ..self
        }
    }

    pub fn is_delete(&self) -> bool {
        self.method == Method::DELETE
    }

    /// Whether it is a patch or an update.
    pub fn is_edit(&self) -> bool {
        self.method == Method::PATCH || self.method == Method::PUT
    }

    pub fn is_eviction(&self) -> bool {
        self.method == Method::POST
            && self.path.starts_with("/api/")
            && self.path.ends_with("/eviction")
    }

    /// The server ignores this if a DELETE has a body, which then has to say it too.
    pub fn dry_run(self) -> Self {
        if self.is_dry_run() {
            return self;
        }
        self.query("dryRun", "All")
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.parameter("dryRun").is_some()
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(other, _)| *other == name)
            .map(|(_, value)| value.as_str())
    }

    pub(super) fn is_apply(&self) -> bool {
        self.body
            .as_ref()
            .is_some_and(|(content_type, _)| content_type.contains("apply"))
    }

    pub(super) fn body_bytes(&self) -> &[u8] {
        self.body.as_ref().map_or(&[], |(_, bytes)| bytes)
    }

    pub(super) fn build(&self, may_compress: bool) -> Result<http::Request<Bytes>, http::Error> {
        let mut uri = String::with_capacity(self.path.len() + USUAL_QUERY);
        uri.push_str(&self.path);
        if !self.query.is_empty() {
            uri.push('?');
            let start = uri.len();
            url::form_urlencoded::Serializer::for_suffix(&mut uri, start).extend_pairs(&self.query);
        }
        let mut builder = http::Request::builder()
            .method(&self.method)
            .uri(uri)
            .header(ACCEPT, HeaderValue::from_static(self.accept));
        if self.is_compressed && may_compress {
            builder = builder.header(ACCEPT_ENCODING, "gzip");
        }
        match &self.body {
            Some((content_type, body)) => builder
                .header(CONTENT_TYPE, HeaderValue::from_static(content_type))
                .body(body.clone()),
            None => builder.body(Bytes::new()),
        }
    }

    /// The server's error text about a write to a Secret can quote all of it, as an admission
    /// rule's can a token under review.
    pub(super) fn may_quote_a_secret(&self) -> bool {
        let mut segments = self.path.split('/').skip(1);
        let is_secret = segments.next() == Some("api") && segments.nth(3) == Some("secrets");
        self.method != Method::GET && (is_secret || self.path.ends_with("/tokenreviews"))
    }
}

impl std::fmt::Display for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}
