//! Answers a plugin from a recording.

use super::Exchange;
use super::format::masked;
use crate::effect::{Call, Effects, Level, Reply};
use oarlock_contract::Failure;
use serde::Serialize;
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
        call: Call,
        recorded: Option<Call>,
    },
    /// Time ran out during this call.
    Unanswered(Call),
}

pub struct Player {
    calls: VecDeque<Exchange>,
    time: Duration,
    audience: UnboundedSender<Moment>,
}

/// Another build may log and look at the clock differently, and still do the same.
pub fn is_incidental(call: &Call) -> bool {
    matches!(call, Call::Log { .. } | Call::Now)
}

impl Player {
    pub fn new(calls: &[Exchange], start: jiff::Timestamp, audience: UnboundedSender<Moment>) -> Self {
        let calls = calls.iter().filter(|it| !matches!(it.call, Call::Log { .. })).cloned().collect();
        Self { calls, time: start.as_duration().unsigned_abs(), audience }
    }

    fn tell(&self, moment: Moment) {
        // Nobody listens once the replay has ended.
        let _ = self.audience.send(moment);
    }

    fn look_at_clock(&mut self) -> Option<()> {
        if let Some(Reply::Time(time)) = self.calls.pop_front_if(|next| next.call == Call::Now)?.reply {
            self.time = time;
        }
        Some(())
    }

    fn answer(&mut self, call: Call) -> Result<Result<Reply, Failure>, Box<Moment>> {
        let reply = if call == Call::Now {
            self.look_at_clock();
            Ok(Reply::Time(self.time))
        } else {
            while self.look_at_clock().is_some() {}
            match self.calls.pop_front() {
                Some(next) if next.call == call => next.answer().ok_or(Moment::Unanswered(next.call))?,
                next => return Err(Moment::Diverged { call, recorded: next.map(|next| next.call) }.into()),
            }
        };
        let mut exchange = Exchange::unanswered(call);
        exchange.settle(&reply);
        self.tell(Moment::Answered(exchange));
        Ok(reply)
    }
}

#[async_trait::async_trait]
impl Effects for Player {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure> {
        match call {
            Call::Log { level, message } => self.tell(Moment::Log { level, message }),
            Call::Metric(_) => {}
            call => match self.answer(masked(&call)) {
                Ok(reply) => return reply,
                Err(end) => {
                    self.tell(*end);
                    std::future::pending().await
                }
            },
        }
        Ok(Reply::Nothing)
    }

    fn trapped(&mut self, frames: Vec<String>) {
        self.tell(Moment::Backtrace(frames));
    }
}
