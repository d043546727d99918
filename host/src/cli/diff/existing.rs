//! Reads the objects that webhooks are tried on.

use crate::cluster::preview::Address;
use crate::cluster::{self, Cluster, Error, Object, Query, Resource};
use oarlock_contract::reconcile::Key;
use oarlock_text::json;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Reader<'a> {
    pub cluster: &'a Cluster,
    /// As `--object` gives it.
    pub only: Option<&'a str>,
}

/// An object as the cluster holds it, with a Secret's values.
pub struct Existing {
    pub resource: Arc<Resource>,
    pub key: Key,
    text: Box<[u8]>,
}

impl Reader<'_> {
    /// Those in some namespaces, or else in all. No write of the preview shows in them.
    pub async fn list(
        &self,
        resource: &Arc<Resource>,
        namespaces: Option<&BTreeSet<String>>,
    ) -> Result<Vec<Existing>, Error> {
        let mut found = Vec::new();
        for query in self.queries(resource, namespaces) {
            let keep = |text: &[u8]| {
                found.push(Existing {
                    resource: resource.clone(),
                    key: Key::clone(&Object::parse(text, resource)?.key),
                    text: text.into(),
                });
                Ok(())
            };
            cluster::list(&self.cluster.unguarded, &query, keep).await?;
        }
        Ok(found)
    }

    fn queries(
        &self,
        resource: &Arc<Resource>,
        namespaces: Option<&BTreeSet<String>>,
    ) -> Vec<Query> {
        let all = Query::all(resource.clone());
        if let Some(only) = self.only {
            let key = match only.split_once('/') {
                Some((namespace, name)) => Key::new(Some(namespace), name),
                None => Key::new(None, only),
            };
            let could_exist = resource.object_path(&key, None).is_ok();
            return Vec::from_iter(could_exist.then(|| all.of(&key)));
        }
        let within = |namespace: &String| Query {
            namespace: Some(namespace.clone()),
            ..all.clone()
        };
        match namespaces.filter(|_| resource.namespaced) {
            Some(namespaces) => namespaces.iter().map(within).collect(),
            None => vec![all],
        }
    }
}

impl Existing {
    pub fn address(&self) -> Address {
        Address {
            cluster: None,
            namespace: self.key.namespace.clone(),
            api_version: self.resource.api_version.clone(),
            plural: self.resource.plural.clone(),
            name: self.key.name.clone(),
        }
    }

    /// With `apiVersion` and `kind`, and without `managedFields`.
    pub fn value(&self) -> Result<Value, Error> {
        let mut object = json::parse(&self.text)?;
        object["apiVersion"] = self.resource.api_version.as_str().into();
        object["kind"] = self.resource.kind.as_str().into();
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        Ok(object)
    }

    /// A state of it, as a webhook gets that.
    pub fn shown(&self, state: &Value) -> Result<Arc<Object>, Error> {
        let object = Object::parse(state.to_string().as_bytes(), &self.resource)?;
        Ok(object.into())
    }
}
