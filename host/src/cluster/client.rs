//! One plugin's way to the cluster. Nothing else of the cluster is in its reach.

use super::discovery::Discovery;
use super::error::Error;
use super::events::{ObjectReference, Recorder};
use super::lease_guard::LeaseGuard;
use super::list::{Query, list};
use super::preview::Preview;
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use super::view::View;
use super::watch::Watches;
use super::writes::Writes;
use bytes::Bytes;
use oarlock_contract::kube::Event;
use oarlock_policy::Scope;
use std::sync::Arc;

/// It acts in the plugin's name, sends nothing without the Lease, and in `oarlock diff` turns every
/// write into a dry run.
pub struct Client {
    pub(super) plugin: String,
    pub(super) server: Server,
    pub(super) discovery: Arc<Discovery>,
    pub(super) watches: Arc<Watches>,
    pub(super) events: Recorder,
    pub(super) writes: Writes,
}

impl Client {
    /// What the server knows about a kind.
    pub async fn resolve(&self, api_version: &str, plural: &str) -> Result<Arc<Resource>, Error> {
        self.discovery.resolve(api_version, plural).await
    }

    /// Sends a request about a kind. If that turns out to be gone, it is discovered anew the next
    /// time.
    pub async fn send(&self, resource: &Resource, request: &Request) -> Result<Bytes, Error> {
        let result = self.server.send(request).await;
        if matches!(result, Err(Error::UnknownKind(_))) {
            self.discovery.forget(&resource.api_version);
        }
        result
    }

    /// Asks the server, and hands each object's JSON to `visit`.
    pub async fn list(
        &self,
        query: &Query,
        visit: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        list(&self.server, query, visit).await?;
        Ok(())
    }

    /// Joins the shared watches that cover a query within a scope.
    pub fn watch(&self, query: Query, scope: &Scope) -> View {
        View::open(&self.watches, query, scope)
    }

    pub async fn record_event(
        &self,
        regarding: &ObjectReference,
        event: &Event,
    ) -> Result<(), Error> {
        self.events.record(&self.plugin, regarding, event).await
    }

    /// The name under which the server records who set a field.
    pub fn field_manager(&self, suffix: Option<&str>) -> String {
        match suffix {
            Some(suffix) => format!("oarlock/{}/{suffix}", self.plugin),
            None => format!("oarlock/{}", self.plugin),
        }
    }

    /// The plugin's writes that a cache may not have seen yet.
    pub fn writes(&self) -> &Writes {
        &self.writes
    }

    pub fn lease_guard(&self) -> &LeaseGuard {
        &self.server.lease_guard
    }

    /// Set in `oarlock diff`.
    pub fn preview(&self) -> Option<&Arc<Preview>> {
        self.server.preview.as_ref()
    }
}
