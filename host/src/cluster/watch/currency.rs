//! Whether the caches have caught up with the API server.
//!
//! Resource versions cannot tell: a watch hears of none while its own objects stay as they are. So
//! each cache is compared with a new list, which only a cluster as small as a test's can afford.

use super::{Watch, Watches};
use crate::cluster::error::Error;
use crate::cluster::list::list;
use crate::cluster::object::Object;
use crate::cluster::server::Server;

impl Watches {
    /// Whether each cache holds what the server does, and its listeners have heard of that.
    pub async fn are_current(&self) -> Result<bool, Error> {
        for watch in self.running() {
            if !watch.is_current(&self.server).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Watch {
    async fn is_current(&self, server: &Server) -> Result<bool, Error> {
        let mut listed = Vec::new();
        let keep = |json: &[u8]| {
            let object = Object::parse(json, &self.query.resource)?;
            if self.query.keeps(&object) {
                listed.push(object);
            }
            Ok(())
        };
        list(server, &self.query, keep).await?;

        let store = &self.store;
        let is_cached = |object: &Object| {
            let cached = store.get(&object.key);
            cached.is_some_and(|cached| cached.version == object.version)
        };
        Ok(store.progress().is_some()
            && store.len() == listed.len()
            && listed.iter().all(is_cached)
            && !store.is_committing())
    }
}
