//! The tasks that a plugin's loop starts, and what each leaves in its inbox.

use super::claims::Claim;
use super::deletions::Noted;
use super::hooks::{Hook, Question};
use super::inbox::{Inbox, Notice, WalkGuard};
use super::judge::{Assignment, Purpose, Report};
use super::mapped::Mapped;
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

    fn question<'a>(&'a self, notice: &'a Notice) -> Question<'a> {
        Question {
            watch: notice.watch,
            change: &notice.change,
            group: &self.group,
            is_in_pass: false,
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
            // Boxed, since a task is copied several times as it starts and ends.
            let reconciling = Box::pin(reconciler.reconcile(&occasion)).instrument(span);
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
            inbox.add_or_offer(vec![object.clone()]);
        }
    }

    drop(claim);
    let mut queue = inbox.queue.lock();
    let now = Instant::now();
    if finished.is_costly {
        queue.throttle.charge(Key::clone(object), now);
    }
    if finished.is_undecided {
        queue.put_back(object.clone(), finished.next, now);
    } else {
        queue.finish(object.clone(), finished.next, now);
    }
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
    let span = span_of_notice(&notice);
    match hook {
        Hook::Filter => filter(&task, notice).instrument(span).await,
        Hook::Map => map(&task, &notice).instrument(span).await,
    }
}

/// One step of a walk.
pub async fn step(task: Task, notice: Notice, _walk: WalkGuard) {
    let inbox = &task.inbox;
    let stepping = async {
        let question = Question {
            is_in_pass: true,
            ..task.question(&notice)
        };
        let mapped = notice
            .hooks
            .map_in_pass(question, Some(&*inbox.judge))
            .await;
        add_mapped(inbox, &notice, mapped, Priority::Resync);
    };
    stepping.instrument(span_of_notice(&notice)).await;
}

async fn map(task: &Task, notice: &Notice) {
    let inbox = &task.inbox;
    let question = task.question(notice);
    match notice.hooks.map(question, Some(&*inbox.judge)).await {
        Some(mapped) => add_mapped(inbox, notice, mapped, Priority::Change),
        None => inbox.note_lost_changes(),
    }
}

fn add_mapped(inbox: &Inbox, notice: &Notice, mapped: Mapped, priority: Priority) {
    let watched = &notice.hooks.watched;
    // No reconcile would take the deletion of an object whose own key does not count.
    if let (PRIMARY, Some(old)) = (notice.watch, &notice.change.old)
        && notice.change.edit().is_none()
        && watched.has_only_mapped_keys()
        && !mapped.keys().any(|key| *key == old.key)
    {
        inbox.deletions.dismiss(&old.key, &old.uid);
    }
    inbox.add_mapped(mapped, priority, watched);
}

async fn filter(task: &Task, notice: Notice) {
    let inbox = &task.inbox;
    let question = task.question(&notice);
    match notice.hooks.filter(question, Some(&*inbox.judge)).await {
        Ok(true) => inbox.trigger(notice),
        Ok(false) => dismiss(inbox, notice),
        Err(_) => inbox.without_filter(notice),
    }
}

/// For a change that the filter has refused. Only a deletion leaves anything to do.
fn dismiss(inbox: &Inbox, notice: Notice) {
    let watched = &notice.hooks.watched;
    let (PRIMARY, Some(old), None) = (notice.watch, &notice.change.old, &notice.change.new) else {
        return;
    };
    let is_guarded = watched.is_guarded(PRIMARY);
    let gives_own_keys = watched.gives_own_keys(PRIMARY);
    if inbox.is_divided.load(SeqCst) && (gives_own_keys || !is_guarded) {
        return inbox.without_filter(notice);
    }
    let is_gone = watched.object(&old.key).is_none();
    if is_gone && is_guarded {
        // An offer that still waits would reach the plugin with no object.
        let mut queue = inbox.queue.lock();
        if queue.is_offered(&old.key) {
            queue.remove_all(std::slice::from_ref(&old.key));
        }
    }
    inbox.deletions.dismiss(&old.key, &old.uid);
    // No reconcile will tell the judge that it is gone.
    if is_gone {
        let key = inbox.id.key(old.key.clone());
        let report = Report::skipped(watched.revision_id(), &key, Purpose::Usual);
        inbox.judge.finished(report);
    }
}

fn span_of_notice(notice: &Notice) -> tracing::Span {
    let watched = &notice.hooks.watched;
    let changed = notice.change.states().next();
    let key = changed.map(|object| object.key.clone()).unwrap_or_default();
    span(
        &watched.plugin,
        watched.revision_id(),
        watched.queue(),
        &key,
    )
}

fn span(plugin: &PluginState, revision: &str, queue: &QueueId, key: &Key) -> tracing::Span {
    let log_level = plugin.log_level_name();
    let plugin = &plugin.name;
    let controller = queue.controller();
    let timer = queue.timer();
    let object = timer.is_none().then(|| tracing::field::display(key));
    tracing::error_span!(parent: None, INVOCATION_SPAN, log_level, plugin, revision, controller, timer, object)
}
