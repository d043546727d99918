//! One object that the host keeps an eye on.

use super::News;
use crate::cluster::{Cluster, Error, Membership, Object, Query, Resource, Subscription};
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

/// It is watched by name, which RBAC can allow for that object alone.
pub struct Followed {
    pub key: Key,
    watch: Membership,
    _listener: Subscription,
}

impl Followed {
    pub(super) fn new(cluster: &Cluster, resource: Resource, key: Key, news: &News) -> Self {
        let watch = cluster.watches.join(Query::all(resource.into()).of(&key));
        let news = news.clone();
        let listener: Subscription = Arc::new(move |_| news.announce());
        watch.store.subscribe(&listener);
        Self {
            key,
            watch,
            _listener: listener,
        }
    }

    /// The object, as far as the cache knows.
    pub async fn get(&self) -> Result<Option<Arc<Object>>, Error> {
        self.watch.synced().await?;
        Ok(self.watch.store.get(&self.key))
    }

    pub fn path(&self) -> Result<String, Error> {
        self.watch.query.resource.object_path(&self.key, None)
    }
}
