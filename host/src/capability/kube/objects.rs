//! What all operations on objects share: fetching, sending, and writing pinned to the state that
//! was checked.

use super::request::Address;
use crate::capability::error::Error;
use crate::capability::invocation::{ReadMode, Session};
use crate::cluster::{self, Claim, Client, Lookup, Object, Request, Resource, Seen, Views};
use bytes::Bytes;
use oarlock_contract::discovery::is_version_choice;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{Collection, ReplyForm, Subresource};
use oarlock_contract::reconcile::Key;
use oarlock_policy::Policy;
use oarlock_policy::special::SIGNING_REQUESTS;
use serde_json::Value;
use std::sync::Arc;
use std::time::Instant;

/// How often a write is checked and sent again when its object keeps changing under it.
const TRIES: usize = 5;

/// One collection, as one host call reaches it.
pub struct Objects<'a> {
    pub session: &'a Session,
    pub client: &'a Client,
    /// The plugin's watches in that cluster.
    pub views: &'a Views,
    pub policy: &'a Policy,
    pub address: &'a Address,
    pub resource: Arc<Resource>,
    pub read_mode: ReadMode,
}

impl<'a> Objects<'a> {
    pub async fn open(
        session: &'a Session,
        client: &'a Client,
        policy: &'a Policy,
        address: &'a Address,
        read_mode: ReadMode,
    ) -> Result<Self, Error> {
        static NO_WATCHES: Views = Views(Vec::new());
        let views = match client.remote() {
            Some(_) => &NO_WATCHES,
            None => &*session.views,
        };
        let Collection {
            api_version,
            plural,
            ..
        } = &address.collection;
        // A choice keeps to the version that is watched, so that the cache answers its reads.
        let watched = is_version_choice(api_version).then(|| views.chosen(api_version, plural));
        let resource = match watched.flatten() {
            Some(resource) => resource,
            None => {
                let resolving = client.resolve(api_version, plural, session.reads_per_second);
                resolving.await?
            }
        };
        Ok(Self {
            session,
            client,
            views,
            policy,
            address,
            resource,
            read_mode,
        })
    }

    /// Sends a request about one object. The server answers for a subresource that a CRD lacks just
    /// as for an object that is gone, so the two are told apart here.
    pub async fn send(&self, key: &Key, request: &Request) -> Result<Bytes, cluster::Error> {
        let result = self.client.send(&self.resource, request).await;
        if let Some(subresource @ (Subresource::Status | Subresource::Scale)) =
            self.address.subresource
            && matches!(result, Err(cluster::Error::NotFound(_)))
            && matches!(Box::pin(self.fetch(key)).await, Ok(Some(_)))
        {
            let message = format!(
                "{} have no {subresource} subresource: add it to their CRD",
                self.resource.plural
            );
            return Err(cluster::Error::unknown_kind(message));
        }
        result
    }

    /// An object from the server, with the Secret values that the plugin may see through this verb.
    pub fn parse(&self, json: &[u8], verb: Verb) -> Result<Object, cluster::Error> {
        let resource = self.resource.seen_through(self.address.subresource);
        Object::parse_revealing(json, &resource, |key, meta, name| {
            self.policy
                .reveals(self.address.access(verb).on(key), Some(meta), Some(name))
        })
    }

    /// Reads an object itself, never its subresource, and settles any doubt about an earlier write
    /// to it. The bytes are the server's, with nothing hidden.
    pub async fn fetch(&self, key: &Key) -> Result<Option<(Object, Bytes)>, cluster::Error> {
        self.pace_read().await;
        self.fetch_unpaced(key).await
    }

    pub async fn pace_read(&self) {
        self.client.pace_read(self.session.reads_per_second).await;
    }

    /// For a host call that the dispatcher has paced.
    pub async fn fetch_unpaced(
        &self,
        key: &Key,
    ) -> Result<Option<(Object, Bytes)>, cluster::Error> {
        let began = Instant::now();
        let request = Request::get(self.resource.object_path(key, None)?);
        let found = match self.client.send(&self.resource, &request).await {
            Ok(json) => Some((Object::parse(&json, &self.resource)?, json)),
            Err(cluster::Error::NotFound(_)) => None,
            Err(error) => return Err(error),
        };
        let seen = match &found {
            Some((object, _)) => self.seen(object.clone().into()),
            None => Seen::Gone { uid: None },
        };
        self.observe(key, seen, began);
        Ok(found)
    }

    /// Takes in what a live read that began at this time has found.
    pub fn observe(&self, key: &Key, seen: Seen, began: Instant) {
        if self.client.remote().is_none() {
            let applies = &self.session.plugin.applies;
            applies.observe(&self.resource, key, seen.version());
        }
        self.client
            .writes()
            .observe(&self.resource, key, seen, began);
    }

    /// The whole of an object is kept only where there is a cache to lay it over.
    fn seen(&self, object: Arc<Object>) -> Seen {
        if self.views.watch(&self.resource) {
            Seen::Object(object)
        } else {
            Seen::version_of(&object)
        }
    }

    /// Runs `attempt` on the object's current state. The attempt must pin its write to that state,
    /// which makes it safe to begin with the cache. A refusal counts only if the state came from
    /// the server.
    pub async fn with_current<T, F>(
        &self,
        key: &Key,
        attempt: impl Fn(Option<Arc<Object>>) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        // Checks look only at metadata, at the names of a Secret's keys, and at a request's signer.
        let metadata_suffices =
            !self.resource.is_secret() && self.resource.plural != SIGNING_REQUESTS;
        let lookup = self.views.get(
            &self.resource,
            key,
            metadata_suffices,
            Some(self.client.writes()),
        );
        if !matches!(lookup, Lookup::Unknown) {
            let cached = lookup.found();
            match attempt(cached).await {
                Err(error) if error.is_denial() || error.is_conflict() => {}
                Err(Error::Cluster(cluster::Error::NotFound(_))) => {}
                result => return result,
            }
        }
        Box::pin(self.with_stored(key, attempt)).await
    }

    /// The same, without the cache.
    pub async fn with_stored<T, F>(
        &self,
        key: &Key,
        attempt: impl Fn(Option<Arc<Object>>) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut last_conflict = None;
        for _ in 0..TRIES {
            let current = self.fetch(key).await?.map(|(object, _)| Arc::new(object));
            let version = current.as_ref().map(|object| object.version.clone());
            // The object has not changed, so the conflict was about something else, and would come
            // again.
            if last_conflict
                .as_ref()
                .is_some_and(|(tried, _)| *tried == version)
            {
                break;
            }
            match attempt(current).await {
                Err(error) if error.is_conflict() => last_conflict = Some((version, error)),
                result => return result,
            }
        }
        Err(last_conflict.map_or_else(|| changed(key), |(_, error)| error))
    }

    /// Sends a write, and notes it so that later reads reflect it. A dry run leaves no trace.
    pub async fn mutate(
        &self,
        key: &Key,
        request: &Request,
        claim: Claim,
    ) -> Result<Arc<Object>, Error> {
        if self.address.is_dry_run {
            let dry_run = request.clone().dry_run();
            let json = Box::pin(self.send(key, &dry_run)).await?;
            return Ok(self.parse(&json, Verb::Get)?.into());
        }
        let is_local_edit = request.is_edit() && self.client.remote().is_none();
        let rivalry = self.session.rivalry().filter(|_| is_local_edit);
        let before = match rivalry {
            Some(_) => Box::pin(self.fetch(key)).await.ok().flatten(),
            None => None,
        };
        let needs_whole_reply = rivalry.is_some() || self.needs_whole_reply();
        let for_metadata = (!needs_whole_reply).then(|| request.clone().for_metadata());
        let request = for_metadata.as_ref().unwrap_or(request);
        let writes = self.client.writes();
        let write = writes.begin(&self.resource, key).claiming(claim);
        tracing::debug!(%request, "write sent");
        let json = match self.send(key, request).await {
            Ok(json) => json,
            Err(error) => {
                match &error {
                    cluster::Error::NotFound(_) => write.end(Seen::Gone { uid: None }),
                    error if error.may_have_written() => write.end(Seen::Unknown),
                    _ => write.end_unchanged(),
                }
                return Err(error.into());
            }
        };
        if let (Some(rivalry), Some((_, before))) = (rivalry, before) {
            let path = self.resource.object_path(key, self.address.subresource)?;
            rivalry.note_patch(&path, &self.session.plugin.name, &before, &json);
        }
        let object = Arc::new(self.parse(&json, Verb::Get)?);
        let seen = self.outcome_of(request, &object, &json)?;
        if key.name.is_empty() {
            write.end_unchanged();
            writes.begin(&self.resource, &object.key).end(seen);
        } else {
            write.end(seen);
        }
        Ok(object)
    }

    /// Whether the plugin, or what the host keeps for it, needs more of a reply than its metadata.
    fn needs_whole_reply(&self) -> bool {
        self.address.reply == ReplyForm::Object
            || self.address.subresource == Some(Subresource::Scale)
            || self.views.watch(&self.resource)
            || self.client.preview().is_some()
    }

    /// What the reply to a write says of its object.
    fn outcome_of(
        &self,
        request: &Request,
        reply: &Arc<Object>,
        json: &[u8],
    ) -> Result<Seen, cluster::Error> {
        // Its reply does not say whether the pod is gone, or still has its grace period.
        if request.is_eviction() {
            return Ok(Seen::Unknown);
        }
        // The replies that end an object's life carry an old resource version, or are a Status.
        if request.is_delete() && reply.uid.is_empty() {
            let status: Value = serde_json::from_slice(json)?;
            let uid = status["details"]["uid"].as_str().map(Box::from);
            return Ok(Seen::Gone { uid });
        }
        if reply.is_final || (request.is_delete() && !reply.is_terminating) {
            // A Namespace has finalizers in its spec too, and may live on.
            let uid = (!self.resource.is_namespace()).then(|| reply.uid.clone());
            return Ok(Seen::Gone { uid });
        }
        Ok(match self.address.subresource {
            Some(Subresource::Scale) => Seen::version_of(reply),
            // The reply may reveal values, and what is laid over a cache must not.
            _ if self.resource.is_secret() => {
                self.seen(Object::parse(json, &self.resource)?.into())
            }
            _ => self.seen(reply.clone()),
        })
    }

    pub fn not_found(&self, key: &Key) -> Error {
        cluster::Error::not_found(format!("{} {key} not found", self.resource.plural)).into()
    }
}

pub fn changed(key: &Key) -> Error {
    cluster::Error::conflict(format!("{key} has changed since it was read")).into()
}
