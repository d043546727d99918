//! What the answers to one question amount to, and when it is asked again.

use crate::cluster::error::Error;
use std::time::Duration;
use tokio::time::Instant;

/// How often a question is asked again.
const PERIOD: Duration = Duration::from_secs(15);
/// A no is asked about again sooner, since roles are often applied a moment after their Plugin.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// How long a yes counts while no review gets an answer. With one more pause and one more round,
/// that is under a minute. Before it is up, a watch has noticed any outage too.
const LIFETIME: Duration = Duration::from_secs(35);

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// No review has ended yet.
    Pending,
    Allowed,
    Refused(Error),
    /// Reviews get no answer, and there is no recent yes.
    Unknown(Error),
}

pub struct Standing {
    pub verdict: Verdict,
    pub due_at: Instant,
    /// When the latest review that was answered began.
    answered_at: Instant,
    pause: Duration,
}

impl Standing {
    pub fn pending() -> Self {
        let now = Instant::now();
        Self {
            verdict: Verdict::Pending,
            due_at: now,
            answered_at: now,
            pause: FIRST_PAUSE,
        }
    }

    pub fn note(&mut self, answer: Result<(), Error>, asked_at: Instant) {
        match answer {
            Ok(()) => {
                self.verdict = Verdict::Allowed;
                self.answered_at = asked_at;
                self.due_at = asked_at + PERIOD;
                self.pause = FIRST_PAUSE;
            }
            Err(error) if error.is_unanswered() => {
                let still_holds = match self.verdict {
                    Verdict::Allowed => self.answered_at.elapsed() < LIFETIME,
                    Verdict::Refused(_) => true,
                    Verdict::Pending | Verdict::Unknown(_) => false,
                };
                if !still_holds {
                    self.verdict = Verdict::Unknown(error);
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
    async fn a_yes_outlasts_a_short_outage_but_not_a_long_one() {
        let mut standing = Standing::pending();
        standing.note(Ok(()), Instant::now());
        advance(LIFETIME - FIRST_PAUSE).await;
        standing.note(Err(outage()), Instant::now());
        assert_eq!(standing.verdict, Verdict::Allowed);
        advance(FIRST_PAUSE).await;
        standing.note(Err(outage()), Instant::now());
        assert_eq!(standing.verdict, Verdict::Unknown(outage()));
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
