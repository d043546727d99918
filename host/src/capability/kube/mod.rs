//! The `kube` interface.

mod read;
mod remove;
mod write;

use super::Session;
use super::secrets::Held;
use crate::cluster::{Object, Request, Resource, Seen};
use crate::effect::{KubeCall, Reply};
use crate::policy::body::Mode;
use crate::policy::{Access, Meta, Policy};
use bytes::Bytes;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{Collection, Event, PatchType, Subresource, group_of};
use oarlock_contract::reconcile::Key;
use oarlock_contract::{Failure, reason};
use std::sync::Arc;
use std::time::Instant;

/// How often a write is checked and sent again when its object keeps changing under it.
const TRIES: usize = 5;

/// One call, on one collection.
struct Kube<'a> {
    session: &'a Session,
    policy: &'a Policy,
    collection: &'a Collection,
    subresource: Option<Subresource>,
    /// As rules name it: the plural, with the subresource.
    rule_resource: String,
}

pub async fn perform(
    session: &Session,
    policy: &Policy,
    collection: &Collection,
    call: KubeCall,
) -> Result<Reply, Failure> {
    let on = |subresource| Kube::new(session, policy, collection, subresource);
    let key = |name| Key { namespace: collection.namespace.clone(), name };
    match call {
        KubeCall::Get { name, options } => on(options.subresource).get(&key(name), &options).await,
        KubeCall::List { options } => on(None).list(&options).await,
        KubeCall::Create { body, options } => on(options.subresource).write(Mode::Create, None, &body, &options).await,
        KubeCall::Apply { name, body, options } => {
            on(options.subresource).write(Mode::Apply, Some(name), &body, &options).await
        }
        KubeCall::Patch { name, body, options } => {
            let mode = Mode::Patch(options.patch_type.unwrap_or(PatchType::Merge));
            on(options.subresource).write(mode, Some(name), &body, &options).await
        }
        KubeCall::Delete { name, options } => on(None).delete(&key(name), &options).await,
        KubeCall::Finalize { name, change } => on(None).finalize(&key(name), &change).await,
    }
}

/// One value of a Secret, from the API server.
pub async fn read_secret(session: &Session, policy: &Policy, secret: &Key, data_key: &str) -> Result<Held, Failure> {
    let collection =
        Collection { api_version: "v1".into(), plural: "secrets".into(), namespace: secret.namespace.clone() };
    Kube::new(session, policy, &collection, None).secret_value(secret, data_key).await
}

pub async fn record_event(session: &Session, policy: &Policy, event: &Event) -> Result<Reply, Failure> {
    let regarding = &session.reconciled.as_ref().ok_or_else(super::only_the_cache)?.reference;

    let namespace = regarding.namespace.as_deref();
    let permit = policy.permit(Access { namespace, ..Access::new("events.k8s.io", "events", Verb::Create) })?;
    // An Event has no labels and no owner.
    permit.check(&[&Meta::default()])?;
    session.services.cluster.events.record(&session.tenant.name, regarding, event).await?;
    Ok(Reply::Nothing)
}

impl<'a> Kube<'a> {
    fn new(
        session: &'a Session,
        policy: &'a Policy,
        collection: &'a Collection,
        subresource: Option<Subresource>,
    ) -> Self {
        let rule_resource =
            subresource.map_or_else(|| collection.plural.clone(), |name| format!("{}/{name}", collection.plural));
        Self { session, policy, collection, subresource, rule_resource }
    }

    fn access(&self, verb: Verb) -> Access<'_> {
        let namespace = self.collection.namespace.as_deref();
        Access { namespace, ..Access::new(group_of(&self.collection.api_version), &self.rule_resource, verb) }
    }

    async fn resource(&self) -> Result<Arc<Resource>, Failure> {
        self.session.services.cluster.discovery.resolve(&self.collection.api_version, &self.collection.plural).await
    }

    async fn send(&self, request: &Request) -> Result<Bytes, Failure> {
        let cluster = &self.session.services.cluster;
        let result = cluster.server.send(request).await;
        if result.as_ref().is_err_and(|failure| failure.is(reason::UNKNOWN_KIND)) {
            cluster.discovery.forget(&self.collection.api_version);
        }
        result
    }

    /// The server answers for a subresource that a CRD lacks just as for an object that is gone.
    async fn send_about(&self, resource: &Resource, key: &Key, request: &Request) -> Result<Bytes, Failure> {
        match (self.send(request).await, self.subresource) {
            (Err(failure), Some(subresource))
                if failure.is(reason::NOT_FOUND) && matches!(self.fetch(resource, key).await, Ok(Some(_))) =>
            {
                let message = format!("{} have no {subresource} subresource: add it to their CRD", resource.plural);
                Err(Failure::new(reason::UNKNOWN_KIND, message))
            }
            (result, _) => result,
        }
    }

    /// An object from the server, as the plugin may see it through this verb.
    fn parse(&self, json: &[u8], resource: &Resource, verb: Verb) -> Result<Object, Failure> {
        Object::parse_revealing(json, &resource.seen_through(self.subresource), |key, meta, name| {
            self.policy.reveals(self.access(verb).on(key), Some(meta), Some(name))
        })
    }

    /// Reads an object itself, never its subresource, and settles any doubt about an earlier write to it.
    async fn fetch(&self, resource: &Resource, key: &Key) -> Result<Option<(Object, Bytes)>, Failure> {
        let began = Instant::now();
        let found = match self.send(&Request::get(resource.object_path(key, None)?)).await {
            Ok(json) => Some((Object::parse(&json, resource)?, json)),
            Err(failure) if failure.is(reason::NOT_FOUND) => None,
            Err(failure) => return Err(failure),
        };
        let seen = found.as_ref().map_or(Seen::Gone, |(object, _)| object.into());
        self.session.tenant.writes.observe(resource, key, seen, began);
        Ok(found)
    }

    /// Runs `attempt` on the object's current state. The attempt must pin its write to that state, which makes it safe
    /// to begin with the cache. A refusal counts only if the state came from the server.
    async fn with_current<T, F>(
        &self,
        resource: &Resource,
        key: &Key,
        attempt: impl Fn(Option<Arc<Object>>) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        // Checks look only at metadata, and at the names of a Secret's keys.
        if let Some(cached) =
            self.session.views.get(resource, key, !resource.is_secret(), Some(&self.session.tenant.writes))
        {
            match attempt(cached).await {
                Err(failure) if [reason::DENIED, reason::NOT_FOUND, reason::CONFLICT].contains(&&*failure.reason) => {}
                result => return result,
            }
        }
        let version = |object: &Option<Arc<Object>>| object.as_ref().map(|object| object.version.clone());
        let mut conflict = None;
        for _ in 0..TRIES {
            let current = self.fetch(resource, key).await?.map(|(object, _)| Arc::new(object));
            let tried = version(&current);
            if conflict.as_ref().is_some_and(|(before, _)| *before == tried) {
                break;
            }
            match attempt(current).await {
                Err(failure) if failure.is(reason::CONFLICT) => conflict = Some((tried, failure)),
                result => return result,
            }
        }
        Err(conflict.map_or_else(|| changed(key), |(_, failure)| failure))
    }

    /// Sends a write, and notes it so that later reads reflect it.
    async fn mutate(
        &self,
        resource: &Resource,
        key: &Key,
        request: &Request,
        is_delete: bool,
    ) -> Result<Object, Failure> {
        let writes = &self.session.tenant.writes;
        let write = writes.begin(resource, key);
        tracing::debug!(%request, "write sent");
        let object = match self.send_about(resource, key, request).await {
            Ok(json) => self.parse(&json, resource, Verb::Get)?,
            Err(failure) => {
                write.end(match &*failure.reason {
                    reason::UNAVAILABLE => Some(Seen::Unknown),
                    reason::NOT_FOUND => Some(Seen::Gone),
                    _ => None,
                });
                return Err(failure);
            }
        };
        // The replies that end an object's life carry an old resource version, or none.
        let seen = if object.is_final || (is_delete && !object.is_terminating) { Seen::Gone } else { (&object).into() };
        if key.name.is_empty() {
            writes.begin(resource, &object.key).end(Some(seen));
        }
        write.end(Some(seen));
        Ok(object)
    }

    fn field_manager(&self, suffix: Option<&str>) -> String {
        let own = format!("oarlock/{}", self.session.tenant.name);
        suffix.map_or_else(|| own.clone(), |suffix| format!("{own}/{suffix}"))
    }

    fn not_found(&self, key: &Key) -> Failure {
        Failure::new(reason::NOT_FOUND, format!("{} {key} not found", self.collection.plural))
    }
}

fn changed(key: &Key) -> Failure {
    Failure::new(reason::CONFLICT, format!("{key} has changed since it was read"))
}
