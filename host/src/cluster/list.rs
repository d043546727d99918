//! Paged lists.

use super::error::Error;
use super::field_selector;
use super::object::Object;
use super::outline::{self, Outline};
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use bytes::Bytes;
use futures::FutureExt;
use futures::future::OptionFuture;
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use oarlock_sandbox::MemoryMeter;
use serde::Deserialize;
use serde::de::{Deserializer, Error as _, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;
use std::sync::Arc;
use tokio::task::coop::consume_budget;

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
struct Reply<Items> {
    metadata: ListMeta,
    items: Option<Items>,
}

/// No more than were asked for. An outline is larger than a small object's text, so the page of a
/// server that ignores the limit is not read like this.
struct Outlines<'a>(Vec<Outline<'a>>);

impl<'de> Deserialize<'de> for Outlines<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Outlines<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at most {PAGE_SIZE} objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(outline) = items.next_element()? {
            self.0.push(outline);
            if self.0.len() > PAGE_SIZE as usize {
                return Err(A::Error::invalid_length(self.0.len(), &self));
            }
        }
        Ok(self)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ListMeta {
    resource_version: String,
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
    /// For that token.
    early_reply: Option<Result<Bytes, Error>>,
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
            early_reply: None,
            meter: MemoryMeter::default(),
        }
    }

    /// Hands each object's JSON to `visit`.
    pub async fn next(
        &mut self,
        visit: &mut impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<Page, Error> {
        let Some(json) = self.receive().await? else {
            return Ok(Page::TooLarge);
        };
        let metadata = visit_texts(&json, visit).await?;
        Ok(self.turn(metadata))
    }

    /// Hands each object to `visit`, as a cache holds it. The server works on the next page
    /// meanwhile, if this one names it before its items.
    pub async fn next_objects(
        &mut self,
        visit: &mut impl FnMut(Object) -> Result<(), Error>,
    ) -> Result<Page, Error> {
        let Some(json) = self.receive().await? else {
            return Ok(Page::TooLarge);
        };
        let token = token_before_items(&json);
        let asking = OptionFuture::from(token.as_deref().map(|token| self.ask(token)));
        let visiting = async {
            // So that the request leaves before this thread is busy.
            tokio::task::yield_now().await;
            visit_objects(&json, &self.query.resource, visit).await
        };
        let (early_reply, metadata) = tokio::try_join!(asking.map(Ok), visiting)?;
        self.early_reply = early_reply;
        Ok(self.turn(metadata))
    }

    async fn ask(&self, token: &str) -> Result<Bytes, Error> {
        let mut request = self.query.request(METADATA_LIST)?;
        request.meter = self.meter.clone();
        let request = request.query("limit", self.size).query("continue", token);
        self.server.send(&request.compressed()).await
    }

    /// Gives none if the page was too large.
    async fn receive(&mut self) -> Result<Option<Bytes>, Error> {
        let reply = match self.early_reply.take() {
            Some(reply) => reply,
            None => self.ask(&self.token).await,
        };
        match reply {
            Ok(json) => Ok(Some(json)),
            // Like an outage, this is no fault of the plugin that asked, and another try will do.
            Err(Error::Expired(_)) => Err(Error::ListExpired),
            Err(error) if self.may_do_better_smaller(&error) => {
                self.size = self.size.div_ceil(8);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn turn(&mut self, metadata: ListMeta) -> Page {
        self.token = metadata.r#continue;
        if self.token.is_empty() {
            Page::Last(metadata.resource_version)
        } else {
            Page::More
        }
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

async fn visit_texts(
    page: &[u8],
    mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<ListMeta, Error> {
    let page: Reply<Vec<&RawValue>> = outline::parse(page)?;
    for item in page.items.unwrap_or_default() {
        visit(item.get().as_bytes())?;
        consume_budget().await;
    }
    Ok(page.metadata)
}

async fn visit_objects(
    page: &[u8],
    resource: &Resource,
    mut visit: impl FnMut(Object) -> Result<(), Error>,
) -> Result<ListMeta, Error> {
    let Ok(Reply::<Outlines> { metadata, items }) = outline::parse(page) else {
        return visit_texts(page, |json| visit(Object::parse(json, resource)?)).await;
    };
    for outline in items.into_iter().flat_map(|outlines| outlines.0) {
        visit(Object::of(&outline, resource)?)?;
        consume_budget().await;
    }
    Ok(metadata)
}

/// Parses only the head of a page. A cut anywhere but at its top level leaves no JSON.
fn token_before_items(page: &[u8]) -> Option<String> {
    let head_length = memchr::memmem::find(page, br#","items":"#)?;
    let head = [&page[..head_length], b"}"].concat();
    let head: Reply<IgnoredAny> = serde_json::from_slice(&head).ok()?;
    Some(head.metadata.r#continue).filter(|token| !token.is_empty())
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
    let page: Reply<IgnoredAny> = outline::parse(&reply)?;
    Ok(page.metadata.resource_version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_page_gives_all_its_objects_even_beyond_the_limit() {
        let pods = Resource::namespaced("v1", "pods", "Pod");
        for length in [0, PAGE_SIZE as usize, PAGE_SIZE as usize + 1] {
            let items = vec![r#"{"metadata":{"name":"a"}}"#; length].join(",");
            let page = format!(r#"{{"items":[{items}],"metadata":{{"continue":"next"}}}}"#);
            let mut names = Vec::new();
            let visit = |object: Object| {
                names.push(object.key.name.clone());
                Ok(())
            };
            let metadata = visit_objects(page.as_bytes(), &pods, visit).await.unwrap();
            assert_eq!(names, vec!["a"; length]);
            assert_eq!(metadata.r#continue, "next");
        }
    }

    #[test]
    fn only_the_pages_own_token_is_found_early() {
        for (page, token) in [
            (
                r#"{"kind":"L","metadata":{"continue":"a"},"items":[{"#,
                Some("a"),
            ),
            (r#"{"metadata":{"resourceVersion":"1"},"items":[]}"#, None),
            (
                r#"{"kind":"L","items":[],"metadata":{"continue":"a"}}"#,
                None,
            ),
            (
                r#"{"items":[{"metadata":{"continue":"b"},"items":[]}]}"#,
                None,
            ),
        ] {
            assert_eq!(
                token_before_items(page.as_bytes()).as_deref(),
                token,
                "{page}"
            );
        }
    }
}
