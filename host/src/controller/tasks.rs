//! The tasks that a plugin's loop starts, and what each leaves in its inbox.

use super::claims::Claim;
use super::deletions::Noted;
use super::hooks::{Hook, Question};
use super::inbox::{Inbox, Notice};
use super::judge::{Assignment, Purpose, Report};
use super::queue::{Next, Priority};
use super::reconciler::{Finished, Occasion};
use super::watch_set::PRIMARY;
use crate::log::INVOCATION_SPAN;
use crate::plugin::{PluginState, QueueId, QueueKey};
use futures::FutureExt;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::SchedulingGroup;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;
use tracing::Instrument;

/// It counts towards its queue's concurrency until it is dropped.
pub struct Task {
    inbox: Arc<Inbox>,
    group: SchedulingGroup,
}

impl Task {
    pub fn new(inbox: &Arc<Inbox>, group: &SchedulingGroup) -> Self {
        inbox.running.fetch_add(1, SeqCst);
        inbox.meters.workers.inc();
        Self {
            inbox: inbox.clone(),
            group: group.clone(),
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.inbox.running.fetch_sub(1, SeqCst);
        self.inbox.meters.workers.dec();
    }
}

pub async fn reconcile(
    task: Task,
    assignment: Assignment,
    claim: Option<Claim>,
    key: QueueKey,
    is_offered: bool,
) {
    let inbox = &task.inbox;
    let object = &key.object;
    let reconciler = assignment.reconciler.as_deref();
    let _slot = match reconciler {
        Some(reconciler) => Some(reconciler.slots.acquire().await),
        None => None,
    };
    let occasion = Occasion {
        key: &key,
        is_offered,
        noted: Noted {
            deletion: inbox.deletions.oldest(object),
            all: &inbox.deletions,
        },
        assignment: &assignment,
        group: &task.group,
        judge: &*inbox.judge,
    };
    let active = &assignment.active;
    let finished = match reconciler {
        Some(reconciler) => {
            let span = span(
                &active.plugin,
                active.revision_id(),
                reconciler.queue(),
                object,
            );
            let reconciling = reconciler.reconcile(&occasion).instrument(span);
            // A bug in the host must not leave the key marked as running for ever.
            let caught = AssertUnwindSafe(reconciling).catch_unwind().await;
            caught.unwrap_or(Finished::AFTER_PANIC)
        }
        None => skip(&occasion),
    };

    if let Some(deletion) = &occasion.noted.deletion
        && (finished.had_object || !finished.is_unfinished)
    {
        inbox.deletions.remove(object, deletion);
        let has_successor = !finished.had_object && active.has(&key);
        if has_successor || inbox.deletions.oldest(object).is_some() {
            inbox.add(vec![object.clone()], Priority::Change);
        }
    }

    drop(claim);
    let mut queue = inbox.queue.lock();
    let now = Instant::now();
    if finished.is_costly {
        queue.throttle.charge(Key::clone(object), now);
    }
    queue.finish(object.clone(), finished.next, now);
}

/// The revision that has the key lacks its controller or timer.
fn skip(occasion: &Occasion) -> Finished {
    let Assignment {
        active, purpose, ..
    } = occasion.assignment;
    let report = Report::skipped(active.revision_id(), occasion.key, *purpose);
    occasion.judge.finished(report);
    if *purpose != Purpose::Control {
        return Finished::idle(Next::AwaitChange);
    }
    // The candidate has yet to succeed.
    Finished {
        is_unfinished: true,
        ..Finished::idle(Next::Retry)
    }
}

pub async fn ask(task: Task, hook: Hook, notice: Notice) {
    let inbox = &task.inbox;
    let hooks = notice.hooks.clone();
    let watched = &hooks.watched;
    let changed = notice.change.states().next();
    let key = changed.map(|object| object.key.clone()).unwrap_or_default();
    let span = span(&watched.plugin, watched.revision_id(), &inbox.id, &key);
    let question = Question {
        watch: notice.watch,
        change: &notice.change,
        group: &task.group,
    };
    let judge = Some(&*inbox.judge);
    if hook == Hook::Map {
        match hooks.map(question, judge).instrument(span).await {
            Some(keys) => inbox.add(keys, Priority::Change),
            None => inbox.note_lost_changes(),
        }
    } else if hooks.filter(question, judge).instrument(span).await {
        inbox.trigger(notice);
    } else if let (PRIMARY, Some(old), None) =
        (notice.watch, &notice.change.old, &notice.change.new)
    {
        if inbox.is_divided.load(SeqCst) {
            return inbox.trigger(notice);
        }
        inbox.deletions.dismiss(&key, &old.uid);
        // No reconcile will tell the judge that it is gone.
        if watched.object(&key).is_none() {
            let key = inbox.id.key(key);
            let report = Report::skipped(watched.revision_id(), &key, Purpose::Usual);
            inbox.judge.finished(report);
        }
    }
}

fn span(plugin: &PluginState, revision: &str, queue: &QueueId, key: &Key) -> tracing::Span {
    let log_level = plugin.log_level_name();
    let plugin = &plugin.name;
    let controller = queue.controller();
    let timer = queue.timer();
    let object = timer.is_none().then(|| tracing::field::display(key));
    tracing::error_span!(parent: None, INVOCATION_SPAN, log_level, plugin, revision, controller, timer, object)
}
