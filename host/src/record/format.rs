//! A recording as it is stored. Every later host must read what an earlier one wrote.

use super::reply::Reply;
use oarlock_api::{Limits, Work};
use oarlock_contract::Failure;
use oarlock_contract::errors::without_value;
use oarlock_contract::reconcile::Outcome;
use oarlock_sandbox::{Fault, Level};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It is no source, which would be printed whole: a recording may hold Secret values.
    #[error("it is not a whole recording: {}", without_value(.0))]
    Malformed(serde_json::Error),
    #[error("it has format version {0}, but this oarlock reads only version {current}: upgrade it", current = Recording::VERSION)]
    Version(u32),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    pub format_version: u32,
    pub time: jiff::Timestamp,
    pub plugin: String,
    pub revision: String,
    /// The SHA-256 of the module.
    pub module: String,
    pub object: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timer: Option<String>,
    /// The admission hook that was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admission: Option<String>,
    /// The CRD whose objects were to be converted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversion: Option<String>,
    pub limits: Limits,
    /// The export's argument.
    pub request: Box<RawValue>,
    pub calls: Vec<Exchange>,
    pub ending: Ending,
}

/// It has a reply or a failure, unless time ran out first.
#[derive(Clone, Serialize, Deserialize)]
pub struct Exchange {
    /// As its capability serializes it.
    pub call: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Reply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    /// What `reconcile` returned.
    Returned(String),
    /// The reply of `admit` or `convert`.
    Answered(String),
    /// Their error.
    Failed(String),
    /// A reply of theirs that the host refused.
    Unusable { reply: String, problem: String },
    /// A trap or a broken limit.
    Fault { kind: FaultKind, message: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FaultKind {
    Trap,
    Memory,
    CpuTime,
    Timeout,
    HostCalls,
    HostCallBytes,
}

impl Recording {
    pub const VERSION: u32 = 1;

    pub fn work(&self) -> Work {
        Work {
            object: self.object.clone(),
            controller: self.controller.clone(),
            timer: self.timer.clone(),
        }
    }

    /// The name of its controller, timer or webhook, if that has one.
    pub fn part(&self) -> Option<&str> {
        let names = [
            &self.controller,
            &self.timer,
            &self.admission,
            &self.conversion,
        ];
        names.into_iter().find_map(Option::as_deref)
    }

    pub fn read(json: &[u8]) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            format_version: u32,
        }
        match serde_json::from_slice::<Header>(json)
            .map_err(ReadError::Malformed)?
            .format_version
        {
            Self::VERSION => serde_json::from_slice(json).map_err(ReadError::Malformed),
            other => Err(ReadError::Version(other)),
        }
    }
}

impl Exchange {
    pub(super) fn of_log(level: Level, message: &str) -> Self {
        Self::unanswered(json!({"log": {"level": level, "message": message}}))
    }

    pub(super) fn of_clock() -> Self {
        Self::unanswered(json!("now"))
    }

    pub(super) fn is_log(&self) -> bool {
        self.call.get("log").is_some()
    }

    pub(super) fn is_clock(&self) -> bool {
        self.call == "now"
    }

    /// Another build may log and look at the clock differently, and still do the same.
    pub fn is_incidental(&self) -> bool {
        self.is_log() || self.is_clock()
    }

    pub(super) fn unanswered(call: Value) -> Self {
        Self {
            call,
            reply: None,
            failure: None,
        }
    }

    pub fn settle(&mut self, answer: &Result<Reply, Failure>) {
        self.reply = answer.as_ref().ok().cloned();
        self.failure = answer.as_ref().err().cloned();
    }

    pub fn answer(&self) -> Option<Result<Reply, Failure>> {
        self.reply
            .clone()
            .map(Ok)
            .or_else(|| self.failure.clone().map(Err))
    }
}

impl From<&Fault> for FaultKind {
    fn from(fault: &Fault) -> Self {
        match fault {
            // The host's trouble is neither recorded nor compared.
            Fault::Trap(_) | Fault::Host(_) => Self::Trap,
            Fault::Memory(_) => Self::Memory,
            Fault::CpuTime(_) => Self::CpuTime,
            Fault::Timeout(_) | Fault::Late => Self::Timeout,
            Fault::HostCalls(_) => Self::HostCalls,
            Fault::Bytes => Self::HostCallBytes,
        }
    }
}

impl Ending {
    pub fn of(result: &Result<String, Fault>) -> Self {
        match result {
            Ok(reply) => Self::Returned(reply.clone()),
            Err(fault) => Self::of_fault(fault),
        }
    }

    pub fn of_webhook(result: &Result<Result<String, String>, Fault>) -> Self {
        match result {
            Ok(Ok(reply)) => Self::Answered(reply.clone()),
            Ok(Err(message)) => Self::Failed(message.clone()),
            Err(fault) => Self::of_fault(fault),
        }
    }

    fn of_fault(fault: &Fault) -> Self {
        Self::Fault {
            kind: fault.into(),
            message: fault.to_string(),
        }
    }

    /// The text that tells one failure from another.
    pub fn text(&self) -> &str {
        match self {
            Self::Returned(text) | Self::Answered(text) | Self::Failed(text) => text,
            Self::Unusable { problem, .. } => problem,
            Self::Fault { message, .. } => message,
        }
    }

    /// A fault's message does not count, since another host may word it otherwise.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Returned(one), Self::Returned(other))
            | (Self::Failed(one), Self::Failed(other))
            | (Self::Answered(one), Self::Answered(other) | Self::Unusable { reply: other, .. }) => {
                one == other
            }
            (Self::Fault { kind, .. }, Self::Fault { kind: other, .. }) => kind == other,
            _ => false,
        }
    }

    pub fn is_failure(&self) -> bool {
        match self {
            Self::Returned(reply) => !matches!(
                serde_json::from_str(reply),
                Ok(Outcome::Done {} | Outcome::Requeue { .. } | Outcome::Retry {})
            ),
            Self::Answered(_) => false,
            Self::Failed(_) | Self::Unusable { .. } | Self::Fault { .. } => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    /// Files like it exist outside this repository. Add to it, and never change what it holds.
    const V1: &[u8] = include_bytes!("v1.json");

    #[test]
    fn a_stored_recording_is_read_and_written_back_unchanged() {
        let recording = Recording::read(V1).unwrap();
        assert_eq!(
            json!(recording),
            serde_json::from_slice::<Value>(V1).unwrap()
        );
        for reply in [
            Reply::Bytes(vec![0, 0xfb, 0xff, 1]),
            Reply::Time(Duration::new(1_700_000_000, 123_456_789)),
        ] {
            assert!(
                recording
                    .calls
                    .iter()
                    .any(|exchange| exchange.reply.as_ref() == Some(&reply)),
                "{reply:?}"
            );
        }
    }

    #[test]
    fn an_ending_is_like_a_stored_one_of_its_kind_whatever_the_wording() {
        let fault = |kind| json!({"fault": {"kind": kind, "message": "in other words"}});
        let endings = [
            (json!({"returned": "a"}), Ok("a".into())),
            (json!({"returned": "b"}), Ok("b".into())),
            (fault("trap"), Err(Fault::Trap("unreachable".into()))),
            (fault("memory"), Err(Fault::Memory(1))),
            (fault("cpuTime"), Err(Fault::CpuTime(Duration::ZERO))),
            (fault("timeout"), Err(Fault::Timeout(Duration::ZERO))),
            (fault("hostCalls"), Err(Fault::HostCalls(1))),
            (fault("hostCallBytes"), Err(Fault::Bytes)),
        ];
        for (stored, own) in &endings {
            let stored = Ending::deserialize(stored).unwrap();
            for (_, result) in &endings {
                assert_eq!(
                    Ending::of(result).is_like(&stored),
                    result == own,
                    "{result:?} and {stored:?}"
                );
            }
        }
    }
}
