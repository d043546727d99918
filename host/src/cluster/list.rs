//! Paged lists.

use super::error::Error;
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fmt;
use std::sync::Arc;

const PAGE_SIZE: u32 = 500;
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
}

impl Query {
    pub fn all(resource: Arc<Resource>) -> Self {
        Self {
            resource,
            namespace: None,
            labels: Selector::default(),
            fields: String::new(),
            metadata_only: false,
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
        f.write_str(if self.metadata_only {
            " (metadata)"
        } else {
            ""
        })
    }
}

#[derive(Deserialize)]
struct Page<'a> {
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

/// Hands each object's JSON to `visit`, and returns the list's resource version.
pub async fn list(
    server: &Server,
    query: &Query,
    mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<String, Error> {
    let mut next = String::new();
    let mut limit = PAGE_SIZE;
    loop {
        let request = query
            .request(METADATA_LIST)?
            .query("limit", limit)
            .query("continue", &next);
        let reply = match server.send(&request).await {
            // Like an outage, this is no fault of the plugin that asked, and another try will do.
            Err(Error::Expired(_)) => Err(Error::ListExpired),
            Err(Error::TooLarge(_)) if limit > 1 => {
                limit = limit.div_ceil(8);
                continue;
            }
            reply => reply,
        }?;
        let page: Page = serde_json::from_slice(&reply)?;
        page.items
            .into_iter()
            .flatten()
            .try_for_each(|item| visit(item.get().as_bytes()))?;
        next = page.metadata.r#continue;
        if next.is_empty() {
            return Ok(page.metadata.resource_version);
        }
    }
}
