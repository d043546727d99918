//! Get and list.

use super::objects::Objects;
use super::remote::Permit;
use super::request::Address;
use crate::capability::error::Error;
use crate::capability::handles::Held;
use crate::capability::invocation::{ReadMode, Session, only_the_cache};
use crate::cluster::{self, Listing, Lookup, Object, Query, Request, Seen, Writes};
use crate::record::Reply;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{GetOptions, IndexMatch, ListOptions};
use oarlock_contract::reconcile::Key;
use oarlock_policy::{Policy, Scope, Sources};
use serde_json::Value;
use std::sync::Arc;
use std::time::Instant;

const LARGEST_LIST: usize = 64 << 20;
/// Each settles one write whose outcome is open. With more of those, this list goes to the server,
/// and the next ones settle the rest.
const MOST_FETCHES_FOR_A_LIST: usize = 32;

pub async fn get(objects: &Objects<'_>, key: &Key, options: &GetOptions) -> Result<Reply, Error> {
    let Objects {
        policy,
        address,
        resource,
        ..
    } = objects;
    let access = address.access(Verb::Get).on(key);
    let permit = policy.permit(access)?;
    resource.check_key(key)?;
    let is_cache_only = objects.read_mode == ReadMode::CacheOnly;
    // The cache has none.
    let wants_secret_values = |object: &Object| {
        resource.is_secret()
            && !options.metadata_only
            && policy.reveals(access, Some(&object.meta), None)
    };

    if !options.live && address.subresource.is_none() {
        match objects.views.get(
            resource,
            key,
            options.metadata_only,
            writes_to_reflect(objects),
        ) {
            Lookup::Found(object) => {
                permit.check(&[&object.meta])?;
                if is_cache_only || !wants_secret_values(&object) {
                    return Ok(Reply::Json(object.json_for(policy)));
                }
            }
            Lookup::Absent => return Err(objects.not_found(key)),
            Lookup::Unknown => {}
        }
    }
    if is_cache_only {
        return Err(cache_cannot_answer(objects, key.namespace.as_deref()));
    }

    let (mut object, json) = Box::pin(objects.fetch(key))
        .await?
        .ok_or_else(|| objects.not_found(key))?;
    permit.check(&[&object.meta])?;
    if address.subresource.is_some() {
        objects.pace_read().await;
        let path = resource.object_path(key, address.subresource)?;
        let json = objects.send(key, &Request::get(path)).await?;
        object = objects.parse(&json, Verb::Get)?;
    } else if wants_secret_values(&object) {
        object = objects.parse(&json, Verb::Get)?;
    }
    Ok(Reply::Json(object.json_for(policy)))
}

pub async fn list(objects: &Objects<'_>, options: &ListOptions) -> Result<Reply, Error> {
    let Objects {
        policy, resource, ..
    } = objects;
    let access = objects.address.access(Verb::List);
    let permit = policy.permit(access)?;
    resource.collection_path(access.namespace)?;
    let labels = options
        .label_selector
        .as_deref()
        .unwrap_or_default()
        .parse();
    let mut query = Query {
        labels: labels.map_err(|error| Error::invalid(format!("labelSelector: {error}")))?,
        fields: options.field_selector.clone().unwrap_or_default(),
        metadata_only: options.metadata_only,
        ..Query::all(resource.clone())
    };
    let namespaces = match permit.scope() {
        Scope::Only(namespaces) if resource.namespaced => {
            namespaces.into_iter().map(Some).collect()
        }
        _ => vec![None],
    };
    let index = options.index.as_ref();
    let is_cache_only = objects.read_mode == ReadMode::CacheOnly;
    let wants_secret_values =
        resource.is_secret() && !options.metadata_only && policy.reveals(access, None, None);
    let may_use_cache = !options.live && (is_cache_only || !wants_secret_values);

    let mut found: Vec<(Arc<Key>, Arc<str>)> = Vec::new();
    let mut size = 0;
    let mut keep = |object: &Object| {
        let is_hidden_match =
            index.is_some_and(|index| object.hides_match(policy, &index.path, &index.value));
        if permit.shows(&object.key, &object.meta) && !is_hidden_match {
            let json = object.json_for(policy);
            size += json.len();
            found.push((object.key.clone(), json));
        }
        if size > LARGEST_LIST {
            return Err(cluster::Error::too_large(
                "the list is larger than 64 MiB: narrow it with a selector",
            ));
        }
        Ok(())
    };
    for namespace in namespaces {
        query.namespace = namespace;
        if may_use_cache && let Some(cached) = list_cached(objects, &query, index).await? {
            cached.iter().try_for_each(|object| keep(object))?;
        } else if is_cache_only {
            return Err(cache_cannot_answer(objects, query.namespace.as_deref()));
        } else {
            list_live(objects, &query, index, &mut keep).await?;
        }
    }
    found.sort_by(|(first, _), (second, _)| first.cmp(second));
    Ok(Reply::List(
        found.into_iter().map(|(_, json)| json).collect(),
    ))
}

/// Gives none if the API server has to be asked.
async fn list_cached(
    objects: &Objects<'_>,
    query: &Query,
    index: Option<&IndexMatch>,
) -> Result<Option<Vec<Arc<Object>>>, Error> {
    let ask_cache = || objects.views.list(query, index, writes_to_reflect(objects));
    let mut listing = ask_cache();
    if let Listing::Lacks(keys) = &listing {
        // A create that left the name to the server, and got no reply, has no name to ask for.
        let named = keys.iter().filter(|key| !key.name.is_empty());
        for key in named.take(MOST_FETCHES_FOR_A_LIST) {
            objects.fetch(key).await?;
        }
        listing = ask_cache();
    }
    match listing {
        Listing::Found(found) => Ok(Some(found)),
        Listing::Lacks(_) | Listing::Unknown => Ok(None),
    }
}

async fn list_live(
    objects: &Objects<'_>,
    query: &Query,
    index: Option<&IndexMatch>,
    keep: &mut impl FnMut(&Object) -> Result<(), cluster::Error>,
) -> Result<(), Error> {
    let Objects {
        session, client, ..
    } = objects;
    let began = Instant::now();
    let visit = |json: &[u8]| {
        let object = objects.parse(json, Verb::List)?;
        objects.observe(&object.key, Seen::version_of(&object), began);
        if index.is_none_or(|index| object.holds(index)) {
            session.memory.hold(object.json.len());
            keep(&object)?;
        }
        Ok(())
    };
    let version = client
        .list(query, session.reads_per_second, &session.memory, visit)
        .await?;
    client.writes().observe_list(query, &version, began);
    Ok(())
}

/// The error of a read that may not go to the API server.
fn cache_cannot_answer(objects: &Objects<'_>, namespace: Option<&str>) -> Error {
    let outage = objects.views.outage(&objects.resource, namespace);
    outage.map_or_else(only_the_cache, Error::from)
}

/// The writes to lay over the cache.
fn writes_to_reflect<'a>(objects: &Objects<'a>) -> Option<&'a Writes> {
    match objects.read_mode {
        ReadMode::CacheOnly => None,
        ReadMode::Current => Some(objects.client.writes()),
    }
}

/// Refuses a read of a Secret that no rule allows, whatever its labels.
pub fn authorize_secret_read(policy: &Policy, secret: &Key) -> Result<(), Error> {
    policy.permit(Address::of_secret(secret).access(Verb::Get).on(secret))?;
    Ok(())
}

/// A Secret from the API server, and the same with nothing hidden.
pub async fn fetch_secret(
    session: &Session,
    permit: &Permit,
    secret: &Key,
) -> Result<(Object, Value), Error> {
    let address = Address::of_secret(secret);
    let access = address.access(Verb::Get).on(secret);
    let policy = &permit.policy;
    let client = permit.client(session)?;
    let objects = Objects::open(session, &client, policy, &address, ReadMode::Current).await?;
    let (object, json) = objects
        .fetch_unpaced(secret)
        .await?
        .ok_or_else(|| objects.not_found(secret))?;
    policy.permit(access)?.check(&[&object.meta])?;
    Ok((object, serde_json::from_slice(&json).unwrap_or_default()))
}

/// One value of a Secret, from the API server.
pub async fn read_secret(
    session: &Session,
    permit: &Permit,
    secret: &Key,
    data_key: &str,
) -> Result<Held, Error> {
    let (object, stored) = fetch_secret(session, permit, secret).await?;
    let policy = &permit.policy;
    let decoded = stored["data"][data_key]
        .as_str()
        .and_then(|text| BASE64_STANDARD.decode(text).ok());
    let bytes = decoded
        .ok_or_else(|| Error::NotFound(format!("the Secret {secret} has no key {data_key}")))?;
    let address = Address::of_secret(secret);
    let access = address.access(Verb::Get).on(secret);
    let sources = if policy.reveals(access, Some(&object.meta), Some(data_key)) {
        Sources::default()
    } else {
        policy.sources_of_stored(secret, data_key)
    };
    Ok(Held {
        bytes: bytes.into(),
        sources,
    })
}
