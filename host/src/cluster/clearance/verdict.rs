//! What the answers to one question amount to, and when it is asked again.

use crate::cluster::error::Error;
use parking_lot::Mutex;
use std::time::Duration;
use tokio::time::Instant;

/// How often a question is asked again.
const PERIOD: Duration = Duration::from_secs(15);
/// A no is asked about again sooner, since roles are often applied a moment after their Plugin.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// How long a yes counts while no review gets an answer. With one more pause and one more round,
/// that is under a minute.
const LIFETIME: Duration = Duration::from_secs(35);
/// How long an earlier account's yes counts. Without an end, a spec whose account keeps changing
/// would never be reviewed.
const CHANGEOVER: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// No review has ended yet.
    Pending,
    Allowed,
    Refused(Error),
    /// Reviews have got no answer since then, and there is no recent yes.
    Unknown {
        error: Error,
        since: Instant,
    },
}

/// A view's place in a watch that it has joined.
#[derive(Default)]
pub struct Seat {
    pending_since: Mutex<Option<Instant>>,
}

impl Seat {
    /// `heard_at` is when the watch last heard from the server.
    pub fn is_kept(&self, verdict: &Verdict, heard_at: Option<std::time::Instant>) -> bool {
        let mut pending_since = self.pending_since.lock();
        match verdict {
            Verdict::Allowed => {
                *pending_since = None;
                true
            }
            Verdict::Pending => {
                pending_since.get_or_insert_with(Instant::now).elapsed() < CHANGEOVER
            }
            // In an outage the watch shows nothing new either, and afterwards only its cache can
            // tell what was deleted.
            Verdict::Unknown { since, .. } => heard_at.is_none_or(|time| time < since.into_std()),
            Verdict::Refused(_) => false,
        }
    }
}

pub struct Standing {
    pub verdict: Verdict,
    pub due_at: Instant,
    /// When the latest review that was answered began.
    answered_at: Instant,
    /// When the first of those ended that have not been since.
    unanswered_since: Option<Instant>,
    pause: Duration,
}

impl Standing {
    pub fn pending() -> Self {
        let now = Instant::now();
        Self {
            verdict: Verdict::Pending,
            due_at: now,
            answered_at: now,
            unanswered_since: None,
            pause: FIRST_PAUSE,
        }
    }

    pub fn note(&mut self, answer: Result<(), Error>, asked_at: Instant) {
        let unanswered_since = self.unanswered_since.take();
        match answer {
            Ok(()) => {
                self.verdict = Verdict::Allowed;
                self.answered_at = asked_at;
                self.due_at = asked_at + PERIOD;
                self.pause = FIRST_PAUSE;
            }
            Err(error) if error.is_unanswered() => {
                let since = unanswered_since.unwrap_or_else(Instant::now);
                self.unanswered_since = Some(since);
                let still_holds = match self.verdict {
                    Verdict::Allowed => self.answered_at.elapsed() < LIFETIME,
                    Verdict::Refused(_) => true,
                    Verdict::Pending | Verdict::Unknown { .. } => false,
                };
                if !still_holds {
                    self.verdict = Verdict::Unknown { error, since };
                }
                self.due_at = Instant::now() + FIRST_PAUSE;
            }
            Err(error) => {
                self.verdict = Verdict::Refused(error);
                self.due_at = Instant::now() + self.pause;
                self.pause = PERIOD.min(self.pause * 2);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::time::advance;

    fn outage() -> Error {
        Error::Unreachable("down".into())
    }

    #[tokio::test(start_paused = true)]
    async fn without_answers_a_yes_runs_out_unless_the_watch_hears_nothing_either() {
        let mut standing = Standing::pending();
        standing.note(Ok(()), Instant::now());
        advance(LIFETIME - FIRST_PAUSE).await;
        standing.note(Err(outage()), Instant::now());
        assert_eq!(standing.verdict, Verdict::Allowed);
        advance(FIRST_PAUSE).await;
        standing.note(Err(outage()), Instant::now());

        let keeps_watch_that_heard = |ago: Duration| {
            let heard_at = (Instant::now() - ago).into_std();
            Seat::default().is_kept(&standing.verdict, Some(heard_at))
        };
        assert!(!keeps_watch_that_heard(Duration::ZERO));
        assert!(keeps_watch_that_heard(2 * FIRST_PAUSE));
    }

    #[tokio::test(start_paused = true)]
    async fn a_watch_is_kept_only_briefly_for_an_account_that_is_not_reviewed() {
        let seat = Seat::default();
        assert!(seat.is_kept(&Verdict::Pending, None));
        advance(CHANGEOVER).await;
        assert!(!seat.is_kept(&Verdict::Pending, None));
        assert!(seat.is_kept(&Verdict::Allowed, None) && seat.is_kept(&Verdict::Pending, None));
    }

    #[tokio::test(start_paused = true)]
    async fn a_no_counts_at_once_and_no_outage_undoes_it() {
        let mut standing = Standing::pending();
        standing.note(Ok(()), Instant::now());
        let refused = Verdict::Refused(Error::forbidden("no"));
        standing.note(Err(Error::forbidden("no")), Instant::now());
        assert_eq!(standing.verdict, refused);
        standing.note(Err(outage()), Instant::now());
        assert_eq!(standing.verdict, refused);
    }
}
