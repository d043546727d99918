//! Answers a plugin's host calls from a recording.

use super::entry::Entry;
use super::format::Exchange;
use super::reply::Reply;
use oarlock_contract::Failure;
use oarlock_sandbox::Level;
use serde::Serialize;
use serde_json::Value;
use std::collections::VecDeque;
use std::time::Duration;
use tokio::sync::mpsc::UnboundedSender;

/// Something that happened in a replay. After the last two kinds, the plugin gets no answer.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Moment {
    Log {
        level: Level,
        message: String,
    },
    Answered(Exchange),
    Backtrace(Vec<String>),
    /// The recording has another call here, or has ended.
    Diverged {
        call: Value,
        recorded: Option<Value>,
    },
    /// Time ran out during this call.
    Unanswered(Value),
}

pub struct Player {
    remaining: VecDeque<Exchange>,
    /// What the clock last showed.
    time: Duration,
    moments: UnboundedSender<Moment>,
}

impl Player {
    pub fn new(
        calls: &[Exchange],
        start: jiff::Timestamp,
        moments: UnboundedSender<Moment>,
    ) -> Self {
        let remaining = calls
            .iter()
            .filter(|exchange| !exchange.is_log())
            .cloned()
            .collect();
        Self {
            remaining,
            time: start.as_duration().unsigned_abs(),
            moments,
        }
    }

    /// Never returns if the recording has no answer. Whoever hears the last moment ends the replay.
    pub async fn answer(&mut self, entry: Entry) -> Result<Reply, Failure> {
        match entry {
            Entry::Omitted => Ok(Reply::Nothing),
            Entry::Log { level, message } => {
                self.report(Moment::Log { level, message });
                Ok(Reply::Nothing)
            }
            Entry::Clock => self.read_clock(),
            Entry::Call { masked, .. } => match self.recorded_answer(masked) {
                Some(answer) => answer,
                None => std::future::pending().await,
            },
        }
    }

    pub fn report(&self, moment: Moment) {
        // Nobody listens once the replay has ended.
        let _ = self.moments.send(moment);
    }

    fn read_clock(&mut self) -> Result<Reply, Failure> {
        self.take_clock_reading();
        let answer = Ok(Reply::Time(self.time));
        let mut exchange = Exchange::of_clock();
        exchange.settle(&answer);
        self.report(Moment::Answered(exchange));
        answer
    }

    fn recorded_answer(&mut self, call: Value) -> Option<Result<Reply, Failure>> {
        while self.take_clock_reading() {}
        match self.remaining.pop_front() {
            Some(next) if next.call == call => {
                let answer = next.answer();
                self.report(if answer.is_some() {
                    Moment::Answered(next)
                } else {
                    Moment::Unanswered(call)
                });
                answer
            }
            next => {
                self.report(Moment::Diverged {
                    call,
                    recorded: next.map(|next| next.call),
                });
                None
            }
        }
    }

    /// Returns whether the recording had one at this point.
    fn take_clock_reading(&mut self) -> bool {
        let Some(reading) = self.remaining.pop_front_if(|next| next.is_clock()) else {
            return false;
        };
        if let Some(Reply::Time(time)) = reading.reply {
            self.time = time;
        }
        true
    }
}
