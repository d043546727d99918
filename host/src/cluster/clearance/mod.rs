//! Lets a plugin into a shared watch only while its own account could list and watch.
//!
//! The host runs every watch as itself, so the API server never checks the plugin's account. Each
//! [`View`] therefore asks here before it joins one. A task reviews what the views want, in rounds,
//! and has them join and leave by the verdicts. A plugin with no account has no task.

mod question;
mod verdict;

pub use question::Question;
pub use verdict::{Seat, Verdict};

use super::error::Error;
use super::identity::Identity;
use super::server::Server;
use super::view::View;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use question::Asker;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use verdict::Standing;

const LONGEST_ROUND: Duration = Duration::from_secs(15);
const REVIEWS_AT_ONCE: usize = 8;
/// From this many namespaces on, one review of the whole cluster is tried first.
const MANY_NAMESPACES: usize = 4;

type Answers = HashMap<Question, Result<(), Error>>;

/// Those of one plugin.
pub struct Clearances {
    /// It acts as the host, and needs no Lease, since a standby's webhooks have watches too.
    server: Server,
    pub identity: Arc<Identity>,
    runtime: tokio::runtime::Handle,
    views: Mutex<Vec<Weak<View>>>,
    /// The identity's user changes only under this lock, so all of these are about that user.
    standings: Mutex<HashMap<Question, Standing>>,
    has_questions: Arc<Notify>,
    /// Fires when the views have followed a round's verdicts.
    rounds: watch::Sender<()>,
    task: OnceLock<AbortOnDropHandle<()>>,
}

impl Clearances {
    pub fn new(server: Server, identity: Arc<Identity>, runtime: tokio::runtime::Handle) -> Self {
        Self {
            server,
            identity,
            runtime,
            views: Mutex::default(),
            standings: Mutex::default(),
            has_questions: Arc::default(),
            rounds: watch::Sender::default(),
            task: OnceLock::new(),
        }
    }

    /// Tells whether the user is new. Views keep their watches until the next round ends.
    pub fn act_as(self: &Arc<Self>, user: Option<Arc<str>>) -> bool {
        let mut standings = self.standings.lock();
        if self.identity.user() == user {
            return false;
        }
        self.identity.set_user(user);
        standings.clear();
        self.has_questions.notify_one();
        self.task.get_or_init(|| {
            let reviewing = keep_reviewing(Arc::downgrade(self), self.has_questions.clone());
            AbortOnDropHandle::new(self.runtime.spawn(reviewing))
        });
        true
    }

    pub fn add(&self, view: &Arc<View>) {
        let mut views = self.views.lock();
        views.retain(|view| view.strong_count() > 0);
        views.push(Arc::downgrade(view));
    }

    /// One that is pending is asked for at once.
    pub fn verdict(&self, question: &Question) -> Verdict {
        if let Question::Watch(watched) = question
            && let Err(error) = self.identity.check_reach(watched.namespace.as_deref())
        {
            return Verdict::Refused(error);
        }
        let standings = self.standings.lock();
        if self.identity.user().is_none() {
            let as_host = self.identity.check_may_be_host();
            return as_host.map_or_else(Verdict::Refused, |()| Verdict::Allowed);
        }
        let verdict_on = |question| standings.get(question).map(|known| known.verdict.clone());
        match (verdict_on(&Question::Account), verdict_on(question)) {
            (Some(Verdict::Refused(error)), _) => Verdict::Refused(error),
            (_, Some(verdict)) => verdict,
            (_, None) => {
                self.has_questions.notify_one();
                Verdict::Pending
            }
        }
    }

    /// Waits for as many rounds as it takes.
    pub async fn wait_until(&self, is_decided: impl Fn() -> bool) {
        let mut rounds = self.rounds.subscribe();
        while !is_decided() && rounds.changed().await.is_ok() {}
    }

    fn views(&self) -> Vec<Arc<View>> {
        self.views.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Gives the time at which the next one is due.
    async fn round(&self) -> Option<Instant> {
        if let Some(user) = self.identity.user() {
            let asked_at = Instant::now();
            let due = self.due_questions();
            let answers = ask_all(&Asker::new(&self.server, &user), due).await;
            self.note(&user, answers, asked_at);
        }
        for view in self.views() {
            view.follow_verdicts();
        }
        self.rounds.send_replace(());
        let standings = self.standings.lock();
        standings.values().map(|standing| standing.due_at).min()
    }

    /// All are due whenever that about the account is, so that they are asked together. It also
    /// forgets those that no view has any more.
    fn due_questions(&self) -> Vec<Question> {
        let mut wanted = HashSet::from([Question::Account]);
        for view in self.views() {
            wanted.extend(view.questions());
        }
        let mut standings = self.standings.lock();
        standings.retain(|question, _| wanted.contains(question));
        let now = Instant::now();
        let is_due = |question: &Question| {
            standings
                .get(question)
                .is_none_or(|known| known.due_at <= now)
        };
        if !is_due(&Question::Account) {
            wanted.retain(is_due);
        }
        wanted.into_iter().collect()
    }

    fn note(&self, user: &Arc<str>, answers: Answers, asked_at: Instant) {
        let mut standings = self.standings.lock();
        if self.identity.user().as_ref() != Some(user) {
            return;
        }
        for (question, mut answer) in answers {
            if question == Question::Account {
                answer = self.note_existence(answer);
            }
            let standing = standings.entry(question).or_insert_with(Standing::pending);
            standing.note(answer, asked_at);
        }
    }

    /// A plugin would take `NotFound` to be about its own object, so that becomes a refusal.
    fn note_existence(&self, answer: Result<(), Error>) -> Result<(), Error> {
        match answer {
            Ok(()) => {
                self.identity.set_deleted(None);
                Ok(())
            }
            Err(Error::NotFound(status)) => {
                let refusal = Error::forbidden(status.message);
                self.identity.set_deleted(Some(refusal.clone()));
                Err(refusal)
            }
            other => other,
        }
    }
}

async fn keep_reviewing(clearances: Weak<Clearances>, has_questions: Arc<Notify>) {
    let mut due_at = None;
    loop {
        match due_at {
            Some(time) => drop(tokio::time::timeout_at(time, has_questions.notified()).await),
            None => has_questions.notified().await,
        }
        let Some(clearances) = clearances.upgrade() else {
            return;
        };
        due_at = clearances.round().await;
    }
}

async fn ask_all(asker: &Asker, questions: Vec<Question>) -> Answers {
    let deadline = Instant::now() + LONGEST_ROUND;
    let mut counts: HashMap<Question, usize> = HashMap::new();
    for wide in questions.iter().filter_map(Question::widened) {
        *counts.entry(wide).or_default() += 1;
    }
    counts.retain(|_, count| *count >= MANY_NAMESPACES);
    let wide_answers = ask_each(asker, counts.into_keys().collect(), deadline).await;

    let is_covered = |question: &Question| {
        let wide_answer = question.widened().and_then(|wide| wide_answers.get(&wide));
        wide_answer.is_some_and(Result::is_ok)
    };
    let (covered, open): (Vec<_>, _) = questions.into_iter().partition(is_covered);
    let mut answers = ask_each(asker, open, deadline).await;
    answers.extend(covered.into_iter().map(|question| (question, Ok(()))));
    answers
}

async fn ask_each(asker: &Asker, questions: Vec<Question>, deadline: Instant) -> Answers {
    let asking = stream::iter(questions).map(|question| async move {
        let late = Err(Error::Timeout(LONGEST_ROUND));
        if Instant::now() >= deadline {
            return (question, late);
        }
        let answer = tokio::time::timeout_at(deadline, asker.ask(&question)).await;
        (question, answer.unwrap_or(late))
    });
    asking.buffer_unordered(REVIEWS_AT_ONCE).collect().await
}
