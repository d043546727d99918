//! The one path of every host call.

use super::definition::Capability;
use super::error::Error;
use super::invocation::{Effect, Invocation};
use crate::record::{Player, Reply, Tape};
use crate::traces;
use oarlock_contract::Failure;
use opentelemetry::Context;

use parking_lot::Mutex;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

static WRITE_OBSERVER: OnceLock<fn()> = OnceLock::new();

/// Has a function run after each write of any plugin, before the plugin hears of it. The `oarlock`
/// binary sets none.
pub fn observe_writes(observer: fn()) {
    WRITE_OBSERVER.get_or_init(|| observer);
}

/// Serves the host calls of one instance.
#[expect(clippy::large_enum_variant, reason = "it is always boxed")]
pub enum Dispatcher {
    Live {
        invocation: Invocation,
        tape: Option<Arc<Mutex<Tape>>>,
    },
    Replay(Player),
}

impl Dispatcher {
    /// One that records nothing.
    pub fn live(invocation: Invocation) -> Box<Self> {
        Box::new(Self::Live {
            invocation,
            tape: None,
        })
    }

    /// What the host keeps for the invocation between its host calls.
    pub(super) fn held_bytes(&self) -> usize {
        let Self::Live { invocation, tape } = self else {
            return 0;
        };
        let in_handles = invocation
            .session_if_any()
            .map_or(0, |session| session.handles.bytes());
        let on_tape = tape.as_ref().map_or(0, |tape| tape.lock().held_bytes());
        in_handles + on_tape
    }

    /// Answers a host call from a recording, or makes it and records it with its secrets masked.
    pub(super) async fn dispatch<C: Capability>(
        &mut self,
        call: C::Call,
    ) -> Result<Reply, Failure> {
        let (invocation, tape) = match self {
            Self::Live { invocation, tape } => (invocation, tape),
            Self::Replay(player) => return player.answer(C::mask(&call)).await,
        };
        if let Some(tape) = tape {
            tape.lock().begin(C::mask(&call));
        }
        if let Some(session) = invocation.session_if_any() {
            session
                .plugin
                .meters
                .host_calls
                .with_label_values(&[C::INTERFACE])
                .inc();
        }

        // The log and the clock never wait, and would bury the other calls of a trace.
        let reconcile = invocation
            .session_if_any()
            .filter(|_| C::effect(&call) != Effect::Ambient)
            .and_then(|session| session.reconcile.clone());
        let trace = match &reconcile {
            Some(reconcile) => reconcile.begin_call(C::summary(&call)),
            None => Context::new(),
        };

        let result = traces::within(&trace, pin!(run::<C>(call, invocation))).await;

        if let Err(error) = &result
            && let Some(session) = invocation.session_if_any()
        {
            session.note_failure(error);
        }
        let answer = result.map_err(Failure::from);
        if let Some(reconcile) = reconcile {
            let failure = answer.as_ref().err();
            reconcile.end_call(&trace, failure.map(|failure| failure.reason.as_str()));
        }
        if let Some(tape) = tape {
            tape.lock().end(&answer);
        }
        answer
    }
}

/// The steps of a host call: validate, authorize, pace, check the Lease, then perform or dry-run.
async fn run<C: Capability>(call: C::Call, invocation: &mut Invocation) -> Result<Reply, Error> {
    let effect = C::effect(&call);
    invocation.allow(effect)?;
    let request = C::validate(call)?;
    let grants = invocation
        .session_if_any()
        .map(|session| session.plugin.grants.read().clone());
    let mut permit = C::authorize(&request, invocation)?;
    if effect == Effect::Ambient {
        return C::perform(request, permit, invocation).await;
    }

    let session = invocation.session()?;
    let is_write = effect == Effect::Writes;
    let plugin = &session.plugin;
    match effect {
        Effect::Writes => plugin.write_limiter.wait(session.writes_per_second).await,
        Effect::Reads => plugin.client.pace_read(session.reads_per_second).await,
        // Reads of objects are paced where they turn out to need the API server.
        Effect::Ambient | Effect::ReadsObjects | Effect::Computes => {}
    }
    let grants_have_changed =
        grants.is_some_and(|before| !Arc::ptr_eq(&before, &plugin.grants.read()));
    if grants_have_changed {
        permit = C::authorize(&request, invocation)?;
    }
    // The cluster's client checks again before each request, and `net` after it has connected.
    let reaches_a_server = matches!(effect, Effect::Reads | Effect::Writes);
    if reaches_a_server {
        session.plugin.client.lease_guard().check()?;
    }

    let preview = session
        .plugin
        .client
        .preview()
        .filter(|_| is_write)
        .cloned();
    invocation.session_mut()?.may_connect = reaches_a_server && preview.is_none();
    let result = match preview {
        // Boxed, so that a dry run adds nothing to the size of every host call's future.
        Some(preview) => Box::pin(C::dry_run(request, permit, invocation, preview)).await,
        None => C::perform(request, permit, invocation).await,
    };
    invocation.session_mut()?.may_connect = false;

    if is_write && let Some(observer) = WRITE_OBSERVER.get() {
        observer();
    }
    result
}
