//! Paged lists.

use super::error::Error;
use super::field_selector;
use super::object::Object;
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use oarlock_sandbox::MemoryMeter;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fmt;
use std::sync::Arc;

const PAGE_SIZE: u32 = 500;
/// A page that is slow at this size is not slow because of its size.
const SMALLEST_SLOW_PAGE: u32 = 8;
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// The objects that a list or a watch asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub resource: Arc<Resource>,
    pub namespace: Option<String>,
    pub labels: Selector,
    pub fields: String,
    pub metadata_only: bool,
    /// For a watch: its cache holds only the objects whose deletion waits for a finalizer.
    pub finalizing_only: bool,
}

impl Query {
    pub fn all(resource: Arc<Resource>) -> Self {
        Self {
            resource,
            namespace: None,
            labels: Selector::default(),
            fields: String::new(),
            metadata_only: false,
            finalizing_only: false,
        }
    }

    /// Narrows it to one object.
    pub fn of(self, key: &Key) -> Self {
        let name = key
            .name
            .replace('\\', r"\\")
            .replace(',', r"\,")
            .replace('=', r"\=");
        let separator = if self.fields.is_empty() { "" } else { "," };
        Self {
            namespace: key.namespace.clone(),
            fields: format!("metadata.name={name}{separator}{}", self.fields),
            ..self
        }
    }

    /// Whether a cache holds an object that the server has sent for this query.
    pub(super) fn keeps(&self, object: &Object) -> bool {
        !self.finalizing_only || (object.is_terminating && !object.meta.finalizers.is_empty())
    }

    /// Whether the server would send this object, if that can be told here.
    pub(super) fn selects(&self, object: &Object) -> Option<bool> {
        if !object.meta.matches(&self.labels) {
            return Some(false);
        }
        field_selector::selects(&self.fields, object)
    }

    fn is_by_name(&self) -> bool {
        self.fields.starts_with("metadata.name=")
    }

    fn request(&self, metadata_type: &'static str) -> Result<Request, Error> {
        let request = Request::get(self.resource.collection_path(self.namespace.as_deref())?)
            .query("labelSelector", &self.labels)
            .query("fieldSelector", &self.fields);
        Ok(if self.metadata_only {
            request.accept(metadata_type)
        } else {
            request
        })
    }

    pub(super) fn watch_request(&self) -> Result<Request, Error> {
        Ok(self
            .request(METADATA)?
            .query("watch", true)
            .query("allowWatchBookmarks", true))
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource.api_version, self.resource.plural)?;
        let namespace = self.namespace.clone().unwrap_or_default();
        let labels = self.labels.to_string();
        for (word, text) in [
            ("in", &namespace),
            ("with labels", &labels),
            ("with fields", &self.fields),
        ] {
            if !text.is_empty() {
                write!(f, " {word} {text}")?;
            }
        }
        if self.metadata_only {
            f.write_str(" (metadata)")?;
        }
        if self.finalizing_only {
            f.write_str(" (being deleted)")?;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Reply<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct ListMeta {
    pub resource_version: String,
    r#continue: String,
}

/// What came of asking for a page.
#[derive(PartialEq)]
pub(super) enum Page {
    /// Nothing, and the next request is for fewer objects.
    TooLarge,
    More,
    /// With the list's resource version.
    Last(String),
}

/// A list that is read a page at a time.
pub(super) struct Pages<'a> {
    server: &'a Server,
    query: &'a Query,
    size: u32,
    token: String,
    /// It is charged for each page.
    pub meter: MemoryMeter,
}

impl<'a> Pages<'a> {
    pub fn new(server: &'a Server, query: &'a Query) -> Self {
        Self {
            server,
            query,
            size: PAGE_SIZE,
            token: String::new(),
            meter: MemoryMeter::default(),
        }
    }

    /// Hands each object's JSON to `visit`.
    pub async fn next(
        &mut self,
        visit: &mut impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<Page, Error> {
        let mut request = self.query.request(METADATA_LIST)?;
        request.meter = self.meter.clone();
        let request = request
            .query("limit", self.size)
            .query("continue", &self.token);
        let reply = match self.server.send(&request.compressed()).await {
            Ok(reply) => reply,
            // Like an outage, this is no fault of the plugin that asked, and another try will do.
            Err(Error::Expired(_)) => return Err(Error::ListExpired),
            Err(error) if self.may_do_better_smaller(&error) => {
                self.size = self.size.div_ceil(8);
                return Ok(Page::TooLarge);
            }
            Err(error) => return Err(error),
        };
        let page: Reply = serde_json::from_slice(&reply)?;
        for item in page.items.into_iter().flatten() {
            visit(item.get().as_bytes())?;
            tokio::task::coop::consume_budget().await;
        }
        self.token = page.metadata.r#continue;
        Ok(if self.token.is_empty() {
            Page::Last(page.metadata.resource_version)
        } else {
            Page::More
        })
    }

    fn may_do_better_smaller(&self, error: &Error) -> bool {
        let smallest = match error {
            Error::TooLarge(_) => 1,
            Error::Timeout(_) => SMALLEST_SLOW_PAGE,
            Error::Unavailable(status) if status.code == 504 => SMALLEST_SLOW_PAGE,
            _ => return false,
        };
        self.size > smallest && !self.query.is_by_name()
    }
}

/// Hands each object's JSON to `visit`, and returns the list's resource version.
pub async fn list(
    server: &Server,
    query: &Query,
    mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<String, Error> {
    let mut pages = Pages::new(server, query);
    loop {
        if let Page::Last(version) = pages.next(&mut visit).await? {
            return Ok(version);
        }
    }
}

/// The resource version that the server has reached. A list by name tells that for one key's cost.
pub(super) async fn current_version(server: &Server, query: &Query) -> Result<String, Error> {
    // Across namespaces, the server would have to look at every object. Any one of them will do.
    let is_across = query.resource.namespaced && !query.is_by_name();
    let namespace = query
        .namespace
        .as_deref()
        .or(is_across.then_some("default"));
    let path = query.resource.collection_path(namespace)?;
    let by_name = if query.is_by_name() {
        &query.fields
    } else {
        "metadata.name=-"
    };
    let request = Request::get(path).query("fieldSelector", by_name);
    let reply = server.send(&request).await?;
    let page: Reply = serde_json::from_slice(&reply)?;
    Ok(page.metadata.resource_version)
}
