//! The `kube` interface: Kubernetes objects and Events. Its rules are in `oarlock_policy`, since
//! watches use them too.

mod bindings;
mod call;
mod discover;
mod event;
mod objects;
mod read;
mod remote;
mod remove;
mod repeat;
mod request;
mod review;
mod token;
mod update;
mod write;

pub use call::Call;
#[cfg(test)]
pub use call::Operation;
pub use read::{authorize_secret_read, fetch_secret, read_secret};
pub use remote::Permit;

use super::definition::Capability;
use super::error::Error;
use super::invocation::{Effect, Invocation, ReadMode};
use crate::cluster::preview::Preview;
use crate::plugin::Summary;
use crate::record::{Entry, Reply};
use oarlock_contract::discovery::DiscoveryQuery;
use oarlock_contract::grants::{Grants, KubeRule};
use oarlock_contract::kube::Event;
use oarlock_policy::{InvalidRule, Policy};
use objects::Objects;
use remove::Way;
use request::{Action, Address};
use std::sync::Arc;

pub enum Request {
    Objects(Address, Action),
    Event(Event),
    Discover(DiscoveryQuery),
}

pub struct Kube;

impl Capability for Kube {
    const INTERFACE: &'static str = "kube";
    const IS_FOR_RENDERERS: bool = false;

    type Call = Call;
    type Request = Request;
    /// A rule may depend on an object's labels and owners, so each operation consults it again once
    /// it knows them.
    type Permit = Permit;

    /// `Rules::new` checks them, as it parses their selectors.
    fn check_rules(_: &Grants) -> Result<(), InvalidRule> {
        Ok(())
    }

    fn find_missing(needs: &Grants, grants: &Grants, missing: &mut Grants) {
        missing.kube = oarlock_policy::missing_kube_rules(needs, grants);
        missing.clusters = oarlock_policy::missing_cluster_rules(needs, grants);
    }

    fn warnings(rules: &Grants) -> Vec<String> {
        let mut warnings = oarlock_policy::kube_warnings(rules);
        warnings.extend(oarlock_policy::cluster_warnings(rules));
        warnings.extend(oarlock_policy::admission_warnings(rules));
        warnings
    }

    fn reveals(rules: &Grants) -> bool {
        let elsewhere = rules.clusters.iter().flat_map(|entry| &entry.kube);
        elsewhere.chain(&rules.kube).any(KubeRule::reveals_anything)
    }

    fn effect(call: &Call) -> Effect {
        call.effect()
    }

    fn validate(call: Call) -> Result<Request, Error> {
        match call {
            Call::Kube {
                collection,
                request,
            } => {
                let (address, action) = request::parse(collection, request)?;
                Ok(Request::Objects(address, action))
            }
            Call::Event(event) => {
                event::validate(&event)?;
                Ok(Request::Event(event))
            }
            Call::Discover(query) => {
                discover::validate(&query)?;
                Ok(Request::Discover(query))
            }
        }
    }

    fn authorize(request: &Request, invocation: &Invocation) -> Result<Permit, Error> {
        let (cluster, sent) = match request {
            Request::Objects(_, action) => (action.cluster(), action.fills()),
            Request::Discover(query) => (query.cluster.as_ref(), &[][..]),
            Request::Event(_) => (None, &[][..]),
        };
        let permit = Permit::new(invocation.policy()?, invocation.session()?, cluster, sent)?;
        authorize(request, &permit.policy, invocation).map_err(|error| permit.locate(error))?;
        Ok(permit)
    }

    async fn perform(
        request: Request,
        permit: Permit,
        invocation: &mut Invocation,
    ) -> Result<Reply, Error> {
        let result = perform(request, &permit, invocation).await;
        result.map_err(|error| permit.locate(error))
    }

    /// The preview lies beneath the plugin's client, where it turns each write into a dry run of
    /// the API server's, and lays the results over later reads. So the checks are those of a real
    /// write.
    async fn dry_run(
        request: Request,
        permit: Permit,
        invocation: &mut Invocation,
        _: Arc<Preview>,
    ) -> Result<Reply, Error> {
        Self::perform(request, permit, invocation).await
    }

    fn mask(call: &Call) -> Entry {
        call.masked()
    }

    fn summary(call: &Call) -> Summary {
        call.summary()
    }
}

/// `policy` has the rules for the cluster that the request goes to.
fn authorize(request: &Request, policy: &Policy, invocation: &Invocation) -> Result<(), Error> {
    match request {
        Request::Objects(address, action) => request::authorize(policy, address, action)?,
        Request::Discover(query) => discover::authorize(policy, query)?,
        Request::Event(event) => event::authorize(policy, event, &invocation.target()?.reference)?,
    }
    Ok(())
}

/// The rarer operations are boxed, so that they add nothing to the size of every call's future.
async fn perform(
    request: Request,
    permit: &Permit,
    invocation: &mut Invocation,
) -> Result<Reply, Error> {
    let session = invocation.session()?;
    let policy = &permit.policy;
    let client = &permit.client(session)?;
    let (address, action) = match request {
        Request::Objects(address, action) => (address, action),
        Request::Discover(query) if invocation.read_mode() == ReadMode::CacheOnly => {
            return discover::among_watches(&session.views, policy, &query);
        }
        Request::Discover(query) => {
            return Box::pin(discover::discover(session, client, policy, &query)).await;
        }
        Request::Event(event) => {
            let regarding = event::subject(&event, &invocation.target()?.reference);
            Box::pin(session.client.record_event(&regarding, &event)).await?;
            return Ok(Reply::Nothing);
        }
    };
    let objects = Objects::open(session, client, policy, &address, invocation.read_mode()).await?;
    let reply = match action {
        Action::Get(key, options) => return read::get(&objects, &key, &options).await,
        Action::List(options) => return Box::pin(read::list(&objects, &options)).await,
        Action::Write(key, body, options) => write::write(&objects, &key, body, &options).await?,
        Action::Delete(key, options) => {
            let gate = invocation.target()?.delete_gate.as_deref();
            Box::pin(remove::delete(&objects, &key, Way::Delete, &options, gate)).await?
        }
        Action::Evict(key, options) => {
            let gate = invocation.target()?.delete_gate.as_deref();
            Box::pin(remove::delete(&objects, &key, Way::Evict, &options, gate)).await?
        }
        Action::RequestToken(key, wanted) => {
            let issued = Box::pin(token::request(&objects, &key, &wanted)).await?;
            return issued.keep(&mut invocation.session_mut()?.handles);
        }
        Action::Review(review, key, body, options) => {
            let asking = review::review(&objects, review, &key, body, &options.fill);
            return Box::pin(asking).await;
        }
        Action::Finalize(key, change) => {
            Box::pin(remove::finalize(&objects, &key, &change)).await?
        }
    };
    session.signals.lock().has_written |= !address.is_dry_run;
    Ok(reply)
}
