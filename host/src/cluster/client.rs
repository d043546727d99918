//! One plugin's way to the cluster. Nothing else of the cluster is in its reach.

use super::caller::Caller;
use super::clearance::{Clearances, Question, Verdict};
use super::discovery::Discovery;
use super::error::Error;
use super::events::{ObjectReference, Recorder};
use super::lease_guard::LeaseGuard;
use super::list::{Page, Pages, Query};
use super::preview::Preview;
use super::request::Request;
use super::resource::{self, Resource};
use super::server::Server;
use super::transport::Transport;
use super::view::{View, ViewOptions};
use super::watch::{Account, Membership, Watches};
use super::writes::Writes;
use crate::rate_limiter::RateLimiter;
use bytes::Bytes;
use http::HeaderValue;
use oarlock_contract::discovery::is_version_choice;
use oarlock_contract::kube::Event;
use oarlock_sandbox::MemoryMeter;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

const FAILURE_EVENTS_PER_SECOND: NonZeroU32 = NonZeroU32::new(100).unwrap();

/// It acts in the plugin's name and as its account, sends nothing without the Lease, and in
/// `oarlock diff` turns every write into a dry run.
#[derive(Clone)]
pub struct Client {
    pub(super) plugin: String,
    pub(super) server: Server,
    pub(super) clearances: Arc<Clearances>,
    pub(super) discovery: Arc<Discovery>,
    pub(super) watches: Arc<Watches>,
    pub(super) events: Recorder,
    pub(super) writes: Arc<Writes>,
    pub(super) read_limiter: Arc<RateLimiter>,
    /// Shared by all plugins.
    pub(super) failure_limiter: Arc<RateLimiter>,
}

impl Client {
    /// From now on, the requests of all the plugin's clients are made as this user, or else as the
    /// host. Tells whether that is a change.
    pub fn act_as(&self, user: Option<String>) -> bool {
        self.clearances.act_as(user.map(Into::into))
    }

    /// From now on, a plugin with no account makes no request and joins no watch.
    pub fn never_act_as_host(&self) {
        self.clearances.identity.require_user();
    }

    /// Waits until it is known whether the plugin's account can be used.
    pub async fn check_account(&self) -> Result<(), Error> {
        let verdict = || self.clearances.verdict(&Question::Account);
        let is_decided = || verdict() != Verdict::Pending;
        self.clearances.wait_until(is_decided).await;
        match verdict() {
            Verdict::Refused(error) | Verdict::Unknown { error, .. } => Err(error),
            Verdict::Allowed | Verdict::Pending => Ok(()),
        }
    }

    /// Why the plugin's account can no longer be used.
    pub fn account_refusal(&self) -> Option<Error> {
        match self.clearances.verdict(&Question::Account) {
            Verdict::Refused(error) => Some(error),
            _ => None,
        }
    }

    /// One whose requests also name a revision and a part of it, such as `controller/pods`. It
    /// tells its own writes from those of other parts, and shares all else with this one.
    pub fn for_revision(&self, revision: &str, part: Option<String>) -> Self {
        let writes = self.writes.for_writer(part.as_deref().unwrap_or_default());
        let caller = Arc::new(Caller::revision(&self.plugin, revision, part));
        Self {
            writes: Arc::new(writes),
            server: self.server.for_caller(&caller),
            events: self.events.for_caller(&caller),
            ..self.clone()
        }
    }

    /// One for another cluster. It shares the plugin's name, its pace, the Lease and the preview,
    /// and nothing that was learned from a server.
    pub fn elsewhere(
        &self,
        transport: Arc<dyn Transport>,
        name: Arc<str>,
        timeout: Duration,
    ) -> Self {
        let server = self.server.elsewhere(transport, name, timeout);
        Self {
            discovery: Arc::new(Discovery::new(server.clone())),
            writes: Arc::default(),
            server,
            ..self.clone()
        }
    }

    /// One that knows of no earlier write. Where there is no cache, nothing would forget them.
    pub fn without_writes(&self) -> Self {
        Self {
            writes: Arc::default(),
            ..self.clone()
        }
    }

    /// What people call its cluster, unless that is the host's own.
    pub fn remote(&self) -> Option<&str> {
        self.server.remote.as_deref()
    }

    pub fn user_agent(&self) -> &HeaderValue {
        &self.server.caller.user_agent
    }

    /// Waits until one more request that reads may go, to whichever server.
    pub async fn pace_read(&self, per_second: NonZeroU32) {
        self.read_limiter.wait(per_second).await;
    }

    /// What the server knows about a kind. Asking it counts as a read.
    pub async fn resolve(
        &self,
        api_version: &str,
        plural: &str,
        reads_per_second: NonZeroU32,
    ) -> Result<Arc<Resource>, Error> {
        if let Some(resource) = self.discovery.known(api_version, plural) {
            return Ok(resource);
        }
        if is_version_choice(api_version) {
            return Box::pin(self.choose_version(api_version, plural, reads_per_second)).await;
        }
        self.pace_read(reads_per_second).await;
        Box::pin(self.discovery.resolve(api_version, plural)).await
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

    /// Asks the server, hands each object's JSON to `visit`, and gives the list's resource version.
    /// Each page counts as a read, and `meter` is charged for it.
    pub async fn list(
        &self,
        query: &Query,
        reads_per_second: NonZeroU32,
        meter: &MemoryMeter,
        mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<String, Error> {
        let mut pages = Pages::new(&self.server, query);
        pages.meter = meter.clone();
        loop {
            self.pace_read(reads_per_second).await;
            if let Page::Last(version) = pages.next(&mut visit).await? {
                return Ok(version);
            }
        }
    }

    /// For the watches of one revision, which may hold this many bytes.
    pub fn watch_account(&self, most_bytes: u64) -> Arc<Account> {
        self.watches.budget.open_account(most_bytes)
    }

    /// A view of the shared watches of a query. It joins them once it has a scope.
    pub fn view(&self, account: &Arc<Account>, query: Query, options: ViewOptions) -> Arc<View> {
        let view = Arc::new(View::new(self, account.clone(), query, options));
        self.clearances.add(&view);
        view
    }

    /// For the host's own use on the plugin's behalf.
    pub fn watch_namespaces(&self) -> Membership {
        self.watches.join(Query {
            metadata_only: true,
            ..Query::all(resource::namespaces().into())
        })
    }

    /// Waits until the host may report one more failure as an Event.
    pub async fn pace_failure_event(&self) {
        self.failure_limiter.wait(FAILURE_EVENTS_PER_SECOND).await;
    }

    /// If the object has this Event already, adds to its count and says so. That sends nothing now.
    pub fn repeat_event(&self, regarding: &ObjectReference, event: &Event) -> bool {
        self.events.repeat(&self.plugin, regarding, event)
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
        super::manager::of_plugin(&self.plugin, suffix)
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
