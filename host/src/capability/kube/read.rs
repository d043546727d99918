//! Get and list.

use super::Kube;
use crate::capability::only_the_cache;
use crate::capability::secrets::Held;
use crate::cluster::{self, Object, Query, Request, Writes};
use crate::effect::Reply;
use crate::policy::{Origin, Scope};
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{GetOptions, ListOptions};
use oarlock_contract::reconcile::Key;
use oarlock_contract::{Failure, reason};
use std::sync::Arc;
use std::time::Instant;

const LARGEST_LIST: usize = 64 << 20;

impl Kube<'_> {
    pub async fn get(&self, key: &Key, options: &GetOptions) -> Result<Reply, Failure> {
        let access = self.access(Verb::Get).on(key);
        let permit = self.policy.permit(access)?;
        let resource = self.resource().await?;
        let path = resource.object_path(key, self.subresource)?;
        let wants_values = |object: &Object| {
            resource.is_secret() && !options.metadata_only && self.policy.reveals(access, Some(&object.meta), None)
        };

        if !options.live
            && self.subresource.is_none()
            && let Some(cached) = self.session.views.get(&resource, key, options.metadata_only, self.own_writes())
        {
            let object = cached.ok_or_else(|| self.not_found(key))?;
            permit.check(&[&object.meta])?;
            if self.is_map() || !wants_values(&object) {
                return Ok(Reply::Json(object.json_for(self.policy)));
            }
        }
        if self.is_map() {
            return Err(only_the_cache());
        }
        let (object, mut json) = self.fetch(&resource, key).await?.ok_or_else(|| self.not_found(key))?;
        permit.check(&[&object.meta])?;
        if self.subresource.is_some() {
            json = self.send_about(&resource, key, &Request::get(path)).await?;
        } else if !wants_values(&object) {
            return Ok(Reply::Json(object.json_for(self.policy)));
        }
        Ok(Reply::Json(self.parse(&json, &resource, Verb::Get)?.json_for(self.policy)))
    }

    pub async fn secret_value(&self, key: &Key, data_key: &str) -> Result<Held, Failure> {
        let access = self.access(Verb::Get).on(key);
        let permit = self.policy.permit(access)?;
        let (object, json) = self.fetch(&*self.resource().await?, key).await?.ok_or_else(|| self.not_found(key))?;
        permit.check(&[&object.meta])?;
        let secret: serde_json::Value = serde_json::from_slice(&json).unwrap_or_default();
        let bytes = secret["data"][data_key].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        let bytes =
            bytes.ok_or_else(|| Failure::new(reason::NOT_FOUND, format!("the Secret {key} has no key {data_key}")))?;
        let is_revealed = self.policy.reveals(access, Some(&object.meta), Some(data_key));
        Ok(Held { bytes: bytes.into(), origin: if is_revealed { Origin::Public } else { Origin::Secret(key.clone()) } })
    }

    pub async fn list(&self, options: &ListOptions) -> Result<Reply, Failure> {
        let access = self.access(Verb::List);
        let permit = self.policy.permit(access)?;
        let resource = self.resource().await?;
        resource.collection_path(access.namespace)?;
        let labels = options.label_selector.as_deref().unwrap_or_default().parse();
        let query = Query {
            labels: labels.map_err(|error| Failure::invalid(format!("labelSelector: {error}")))?,
            fields: options.field_selector.clone().unwrap_or_default(),
            metadata_only: options.metadata_only,
            namespace: None,
            resource: resource.clone(),
        };
        let namespaces = match permit.scope() {
            Scope::Only(namespaces) if resource.namespaced => namespaces.into_iter().map(Some).collect(),
            _ => vec![None],
        };
        let wants_values = resource.is_secret() && !options.metadata_only && self.policy.reveals(access, None, None);
        let may_use_cache = !options.live && (self.is_map() || !wants_values);

        let (mut found, mut size) = (Vec::new(), 0);
        let mut keep = |object: Arc<Object>| {
            let is_hidden_match =
                options.index.as_ref().is_some_and(|index| object.hides_match(self.policy, &index.path, &index.value));
            if permit.shows(&object.key, &object.meta) && !is_hidden_match {
                let json = object.json_for(self.policy);
                size += json.len();
                found.push((object.key.clone(), json));
            }
            if size > LARGEST_LIST {
                return Err(Failure::new(
                    reason::TOO_LARGE,
                    "the list is larger than 64 MiB: narrow it with a selector",
                ));
            }
            Ok(())
        };
        for namespace in namespaces {
            let query = Query { namespace, ..query.clone() };
            let cached =
                may_use_cache.then(|| self.session.views.list(&query, options.index.as_ref(), self.own_writes()));
            match cached.flatten() {
                Some(objects) => objects.into_iter().try_for_each(&mut keep)?,
                None if self.is_map() => return Err(only_the_cache()),
                None => {
                    let began = Instant::now();
                    let visit = |json: &[u8]| {
                        let object = self.parse(json, &resource, Verb::List)?;
                        self.session.tenant.writes.observe(&resource, &object.key, (&object).into(), began);
                        if options.index.as_ref().is_none_or(|index| object.holds(index)) {
                            keep(object.into())
                        } else {
                            Ok(())
                        }
                    };
                    cluster::list(&self.session.services.cluster.server, &query, visit).await?;
                }
            }
        }
        found.sort_by(|(first, _), (second, _)| first.cmp(second));
        Ok(Reply::List(found.into_iter().map(|(_, json)| json).collect()))
    }

    fn is_map(&self) -> bool {
        self.session.reconciled.is_none()
    }

    /// `map` takes the cache as it is.
    fn own_writes(&self) -> Option<&Writes> {
        (!self.is_map()).then_some(&self.session.tenant.writes)
    }
}
