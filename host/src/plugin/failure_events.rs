//! The Warnings on objects whose reconciles have failed.
//!
//! They are sent in the background, one at a time. When a server that many plugins depend on
//! fails, they would otherwise all reach the API server at once, and delay every other request.

use super::{PluginState, QueueId};
use crate::cluster::{Client, ObjectReference};
use oarlock_contract::kube::Event;
use parking_lot::Mutex;
use std::collections::{HashMap, VecDeque};
use std::num::NonZeroU32;
use std::sync::{Arc, Weak};
use tracing::Instrument;

/// Of less than 2 KiB each. A failure that finds no room is reported when it recurs.
const MOST_WAITING: usize = 8192;

/// Two controllers can fail on one object.
type Subject = (QueueId, ObjectReference);

#[derive(Default)]
pub struct FailureEvents(Mutex<State>);

#[derive(Default)]
struct State {
    /// The oldest is first. It stays here while it is sent.
    objects: VecDeque<Subject>,
    /// The latest of each object.
    events: HashMap<Subject, Waiting>,
}

#[derive(Clone)]
struct Waiting {
    event: Event,
    /// That of the revision which failed.
    client: Arc<Client>,
}

impl PluginState {
    /// Whether such an Event has yet to be stored.
    pub fn has_unreported_failures(&self) -> bool {
        !self.failure_events.0.lock().objects.is_empty()
    }

    /// A new Event counts as one of the plugin's writes, since the plugin chooses the text.
    pub fn report_failure(
        self: &Arc<Self>,
        client: Arc<Client>,
        queue: QueueId,
        regarding: ObjectReference,
        event: Event,
        writes_per_second: NonZeroU32,
    ) {
        if client.repeat_event(&regarding, &event) {
            return;
        }
        let regarding = (queue, regarding);
        let waiting = Waiting { event, client };
        let mut state = self.failure_events.0.lock();
        if state.objects.len() >= MOST_WAITING
            || state.events.insert(regarding.clone(), waiting).is_some()
        {
            return;
        }
        state.objects.push_back(regarding);
        if state.objects.len() == 1 {
            let span = tracing::error_span!(parent: None, "events", plugin = self.name);
            tokio::spawn(send_all(Arc::downgrade(self), writes_per_second).instrument(span));
        }
    }
}

/// Ends when none is left, or the plugin is gone.
async fn send_all(plugin: Weak<PluginState>, writes_per_second: NonZeroU32) -> Option<()> {
    loop {
        let plugin = plugin.upgrade()?;
        plugin.client.pace_failure_event().await;
        plugin.write_limiter.wait(writes_per_second).await;
        let ((_, regarding), Waiting { event, client }) = plugin.failure_events.next()?;
        if let Err(error) = client.record_event(&regarding, &event).await {
            tracing::debug!(%error, "cannot record the failure as an Event");
        }
        if !plugin.failure_events.finish(&event) {
            return None;
        }
    }
}

impl FailureEvents {
    fn next(&self) -> Option<(Subject, Waiting)> {
        let state = self.0.lock();
        let regarding = state.objects.front()?;
        Some((regarding.clone(), state.events.get(regarding)?.clone()))
    }

    /// The first object has been given this Event. Tells whether more wait.
    fn finish(&self, sent: &Event) -> bool {
        let state = &mut *self.0.lock();
        if let Some(regarding) = state.objects.pop_front() {
            let latest = state.events.get(&regarding);
            if latest.is_some_and(|latest| latest.event == *sent) {
                state.events.remove(&regarding);
            } else {
                state.objects.push_back(regarding);
            }
        }
        if state.objects.is_empty() {
            *state = State::default();
        }
        !state.objects.is_empty()
    }
}
