//! What every capability has to say about itself.

use super::error::Error;
use super::invocation::{Effect, Invocation};
use crate::cluster::preview::Preview;
use crate::plugin::Summary;
use crate::record::{Entry, Reply};
use oarlock_contract::grants::Grants;
use oarlock_policy::InvalidRule;
use oarlock_sandbox::Instance;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::sync::Arc;
use wasmtime::component::Linker;

/// One WIT interface that plugins import. The dispatcher takes each host call through these steps,
/// in this order: `effect`, `validate`, `authorize`, then `perform` or `dry_run`, with `mask` for
/// the recording.
///
/// No safety step has a default, so a capability that forgets one does not compile.
pub trait Capability: 'static {
    /// The interface's name, which is a label in metrics.
    const INTERFACE: &'static str;
    /// Whether a renderer, which sees keys, may import it.
    const IS_FOR_RENDERERS: bool;

    /// A host call as the plugin made it. It is an enum whose serde tags no other capability uses,
    /// since recordings store it. `Display` is its line in `oarlock replay`.
    type Call: DeserializeOwned + Display + Send;
    /// A host call whose arguments are well-formed.
    type Request: Send + Sync;
    /// What `authorize` has learned from the rules and performing needs to know, if anything.
    type Permit: Send;

    /// Refuses needs or grants whose rules for this interface cannot work.
    fn check_rules(rules: &Grants) -> Result<(), InvalidRule>;

    /// Adds to `missing` each need that no grant covers, however narrowly. A plugin with any does
    /// not start.
    fn find_missing(needs: &Grants, grants: &Grants, missing: &mut Grants);

    /// Where these rules amount to more than they say, for `oarlock inspect`.
    fn warnings(rules: &Grants) -> Vec<String>;

    /// Whether these rules can show a plugin a hidden value, so that its recordings may hold one.
    fn reveals(rules: &Grants) -> bool;

    /// It decides which invocations may make the call, and whether that is paced, needs the Lease,
    /// and has a dry run.
    fn effect(call: &Self::Call) -> Effect;

    /// Parses the arguments. It looks at nothing else.
    fn validate(call: Self::Call) -> Result<Self::Request, Error>;

    /// Asks the policy. It sends nothing, and may be asked twice.
    fn authorize(request: &Self::Request, invocation: &Invocation) -> Result<Self::Permit, Error>;

    fn perform(
        request: Self::Request,
        permit: Self::Permit,
        invocation: &mut Invocation,
    ) -> impl Future<Output = Result<Reply, Error>> + Send;

    /// Takes the place of `perform` for a write in `oarlock diff`, and must change nothing outside
    /// the host. A capability with no writes returns [`no_dry_run`], so that one added later fails
    /// instead of happening.
    fn dry_run(
        request: Self::Request,
        permit: Self::Permit,
        invocation: &mut Invocation,
        preview: Arc<Preview>,
    ) -> impl Future<Output = Result<Reply, Error>> + Send;

    /// The call as a recording may keep it: without any secret among its arguments.
    fn mask(call: &Self::Call) -> Entry;

    /// The call as status and traces name it. It is asked before the call is validated.
    fn summary(_: &Self::Call) -> Summary {
        Summary {
            operation: Self::INTERFACE.into(),
            target: String::new(),
        }
    }
}

/// The part of a capability that wasmtime sees.
pub trait Bindings: Capability {
    /// Adds the interface's functions, each of which passes a `Call` to
    /// [`wire::answer`](super::wire::answer).
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()>;
}

pub fn no_dry_run() -> Error {
    Error::Internal {
        task: "preview this write",
        source: None,
    }
}

/// For a [`Summary`]: only the origin of a URL, since the rest may hold a token.
pub fn server_in(url: &str) -> String {
    let url = oarlock_policy::url::parse(url);
    url.map_or_else(|_| String::new(), |url| oarlock_policy::url::origin(&url))
}
