//! Searches the API server's discovery documents, for plugins and for choices of a version.
//!
//! A document is kept for a moment, since each reconcile starts with no memory of its own. That a
//! kind is not served is never said from a kept one.

use super::client::Client;
use super::discovery::MOST_REMOTE_BYTES;
use super::error::Error;
use super::request::Request;
use super::resource::{Resource, root_path, segment};
use bytes::Bytes;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    APIGroup, APIGroupList, APIResource, APIResourceList,
};
use oarlock_contract::discovery::{
    Discovered, DiscoveryQuery, ServedKind, accepts_version, version_of,
};
use oarlock_contract::kube::group_of;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

const LONGEST_KEEP: Duration = Duration::from_secs(10);
/// What one search may read of another cluster. Each request counts too, whatever its answer.
const LARGEST_REMOTE_SEARCH: usize = 8 << 20;
const REQUEST_COST: usize = 4 << 10;

/// Tells which groups are worth a request.
pub type GroupFilter<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// The server's latest answers by their paths, each with the time at which it was asked for.
#[derive(Default)]
pub struct Documents(Mutex<HashMap<String, (Instant, Bytes)>>);

impl Documents {
    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }

    fn bytes(&self) -> usize {
        let documents = self.0.lock();
        let sizes = documents
            .iter()
            .map(|(path, (_, kept))| path.len() + kept.len());
        sizes.sum()
    }

    fn get(&self, path: &str, not_before: Option<Instant>) -> Option<Bytes> {
        let (asked_at, document) = self.0.lock().get(path).cloned()?;
        let is_recent = asked_at.elapsed() < LONGEST_KEEP && Some(asked_at) >= not_before;
        is_recent.then_some(document)
    }

    fn keep(&self, path: String, asked_at: Instant, document: Bytes) {
        let mut documents = self.0.lock();
        documents.retain(|_, (asked_at, _)| asked_at.elapsed() < LONGEST_KEEP);
        documents.insert(path, (asked_at, document));
    }
}

impl Client {
    /// The kinds that match. Each request counts as a read.
    pub async fn discover(
        &self,
        query: &DiscoveryQuery,
        wants_group: GroupFilter<'_>,
        reads_per_second: NonZeroU32,
    ) -> Result<Discovered, Error> {
        let began = Instant::now();
        let mut search = Search {
            client: self,
            reads_per_second,
            not_before: None,
            cost: AtomicUsize::new(0),
        };
        if !query.live {
            let found = search.run(query, wants_group).await?;
            if !found.kinds.is_empty() {
                return Ok(found);
            }
        }
        search.not_before = Some(began);
        search.run(query, wants_group).await
    }

    /// The version that the server prefers, of those in a choice such as `GROUP/v1|v2`.
    pub(super) async fn choose_version(
        &self,
        choice: &str,
        plural: &str,
        reads_per_second: NonZeroU32,
    ) -> Result<Arc<Resource>, Error> {
        check_choice(choice)?;
        let mut served = Vec::new();
        for live in [false, true] {
            let query = DiscoveryQuery {
                group: Some(group_of(choice).into()),
                plural: Some(plural.into()),
                live,
                ..DiscoveryQuery::default()
            };
            served = self
                .discover(&query, &any_group, reads_per_second)
                .await?
                .kinds;
            let is_accepted = |kind: &&ServedKind| accepts_version(choice, &kind.api_version);
            if let Some(kind) = served.iter().find(is_accepted) {
                return Ok(Arc::new(Resource {
                    api_version: kind.api_version.clone(),
                    plural: kind.plural.clone(),
                    kind: kind.kind.clone(),
                    namespaced: kind.namespaced,
                }));
            }
            if served.is_empty() {
                break;
            }
        }
        let advice = match served.first() {
            Some(other) => format!("it has them in {}", other.api_version),
            None => "install its CRD".into(),
        };
        Err(Error::unknown_kind(format!(
            "the API server does not serve {plural} in {choice}: {advice}"
        )))
    }
}

fn any_group(_: &str) -> bool {
    true
}

fn check_choice(choice: &str) -> Result<(), Error> {
    let group = group_of(choice);
    let is_version = |version: &str| root_path(&format!("{group}/{version}")).is_ok();
    let is_valid = match version_of(choice) {
        "*" => is_version("v1"),
        versions => versions.split('|').all(is_version),
    };
    if !is_valid {
        return Err(Error::invalid(format!(
            "{choice:?} is not a choice of versions, such as apps/* or example.com/v1|v2"
        )));
    }
    Ok(())
}

struct Search<'a> {
    client: &'a Client,
    reads_per_second: NonZeroU32,
    /// Older documents are asked for again.
    not_before: Option<Instant>,
    /// Of the documents so far.
    cost: AtomicUsize,
}

impl Search<'_> {
    async fn run(
        &self,
        query: &DiscoveryQuery,
        wants_group: GroupFilter<'_>,
    ) -> Result<Discovered, Error> {
        let mut found = Discovered::default();
        let mut seen = HashSet::new();
        for api_version in self.api_versions(query.group.as_deref()).await? {
            let group = group_of(&api_version);
            if !wants_group(group) {
                continue;
            }
            let list: APIResourceList = match self.read(root_path(&api_version)?).await {
                Ok(list) => list.unwrap_or_default(),
                // One broken aggregated API must not hide all others.
                Err(Error::Unavailable(_) | Error::Timeout(_)) if query.group.is_none() => {
                    found.unavailable.push(api_version);
                    continue;
                }
                Err(error) => return Err(error),
            };
            for mut kind in kinds_in(&api_version, &list.resources) {
                kind.preferred = seen.insert((group.to_owned(), kind.plural.clone()));
                if is_match(query, &kind) {
                    found.kinds.push(kind);
                }
            }
        }
        Ok(found)
    }

    /// Those of one group or of all. The versions of a group are in the order of preference.
    async fn api_versions(&self, group: Option<&str>) -> Result<Vec<String>, Error> {
        let mut api_versions = Vec::new();
        if group.is_none_or(str::is_empty) {
            api_versions.push("v1".to_owned());
        }
        let groups: Vec<APIGroup> = match group {
            Some("") => Vec::new(),
            Some(group) => {
                let path = format!("/apis/{}", segment(group)?);
                Vec::from_iter(self.read::<APIGroup>(path).await?)
            }
            None => {
                let list = self.read::<APIGroupList>("/apis".into()).await?;
                list.unwrap_or_default().groups
            }
        };
        for mut group in groups {
            let preferred = group.preferred_version.as_ref();
            (group.versions).sort_by_key(|version| Some(version) != preferred);
            let versions = group.versions.into_iter();
            api_versions.extend(versions.map(|version| version.group_version));
        }
        Ok(api_versions)
    }

    /// Gives none if the server has no such document.
    async fn read<T: DeserializeOwned>(&self, path: String) -> Result<Option<T>, Error> {
        let documents = &self.client.discovery.documents;
        if let Some(document) = documents.get(&path, self.not_before) {
            self.charge(document.len())?;
            return Ok(Some(serde_json::from_slice(&document)?));
        }
        self.charge(REQUEST_COST)?;
        self.client.pace_read(self.reads_per_second).await;
        let asked_at = Instant::now();
        let document = match self.client.server.send(&Request::get(path.clone())).await {
            Ok(document) => document,
            Err(Error::UnknownKind(_) | Error::NotFound(_)) => {
                documents.0.lock().remove(&path);
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        self.charge(document.len())?;
        let parsed = serde_json::from_slice(&document)?;
        if self.client.remote().is_some() && documents.bytes() > MOST_REMOTE_BYTES {
            documents.clear();
        }
        documents.keep(path, asked_at, document);
        Ok(Some(parsed))
    }

    /// Ends a search that another cluster's server would keep going.
    fn charge(&self, bytes: usize) -> Result<(), Error> {
        let cost = self.cost.fetch_add(bytes, Relaxed) + bytes;
        if self.client.remote().is_some() && cost > LARGEST_REMOTE_SEARCH {
            return Err(Error::too_large(format!(
                "its discovery is larger than {} MiB: ask about one group",
                LARGEST_REMOTE_SEARCH >> 20
            )));
        }
        Ok(())
    }
}

fn kinds_in(api_version: &str, resources: &[APIResource]) -> Vec<ServedKind> {
    let mut subresources: HashMap<&str, Vec<String>> = HashMap::new();
    for resource in resources {
        if let Some((plural, name)) = resource.name.split_once('/') {
            subresources.entry(plural).or_default().push(name.into());
        }
    }
    let mut kinds = Vec::new();
    for resource in resources.iter().filter(|one| !one.name.contains('/')) {
        kinds.push(ServedKind {
            api_version: api_version.into(),
            kind: resource.kind.clone(),
            plural: resource.name.clone(),
            singular: match resource.singular_name.as_str() {
                "" => resource.kind.to_lowercase(),
                singular => singular.into(),
            },
            namespaced: resource.namespaced,
            preferred: false,
            verbs: resource.verbs.clone(),
            subresources: subresources.remove(&*resource.name).unwrap_or_default(),
        });
    }
    kinds.sort_by(|first, second| first.plural.cmp(&second.plural));
    kinds
}

/// It does not look at the group.
pub fn is_match(query: &DiscoveryQuery, kind: &ServedKind) -> bool {
    let allows = |wanted: &Option<String>, actual: &str| {
        wanted.as_deref().is_none_or(|wanted| wanted == actual)
    };
    allows(&query.version, version_of(&kind.api_version))
        && allows(&query.kind, &kind.kind)
        && allows(&query.plural, &kind.plural)
}
