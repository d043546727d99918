//! A recording as it is stored. Every later host must read what an earlier one wrote.

use crate::api::Limits;
use crate::effect::{Call, KubeCall, Reply, SecretsCall, check_json};
use crate::policy;
use crate::sandbox::Fault;
use oarlock_contract::Failure;
use oarlock_contract::errors::without_value;
use oarlock_contract::reconcile::Outcome;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

const MASK: &str = "***";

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
    pub limits: Limits,
    /// The argument of `reconcile`.
    pub request: Box<RawValue>,
    pub calls: Vec<Exchange>,
    pub ending: Ending,
}

/// It has a reply or a failure, unless time ran out first.
#[derive(Clone, Serialize, Deserialize)]
pub struct Exchange {
    pub call: Call,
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

    pub fn read(json: &[u8]) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            format_version: u32,
        }
        match serde_json::from_slice::<Header>(json).map_err(ReadError::Malformed)?.format_version {
            Self::VERSION => serde_json::from_slice(json).map_err(ReadError::Malformed),
            other => Err(ReadError::Version(other)),
        }
    }
}

impl Exchange {
    pub fn unanswered(call: Call) -> Self {
        Self { call, reply: None, failure: None }
    }

    pub fn settle(&mut self, answer: &Result<Reply, Failure>) {
        (self.reply, self.failure) = (answer.as_ref().ok().cloned(), answer.as_ref().err().cloned());
    }

    pub fn answer(&self) -> Option<Result<Reply, Failure>> {
        self.reply.clone().map(Ok).or_else(|| self.failure.clone().map(Err))
    }
}

impl From<&Fault> for FaultKind {
    fn from(fault: &Fault) -> Self {
        match fault {
            Fault::Trap(_) => Self::Trap,
            Fault::Memory(_) => Self::Memory,
            Fault::CpuTime(_) => Self::CpuTime,
            Fault::Timeout(_) => Self::Timeout,
            Fault::HostCalls(_) => Self::HostCalls,
            Fault::Bytes => Self::HostCallBytes,
        }
    }
}

impl Ending {
    pub fn of(result: &Result<String, Fault>) -> Self {
        match result {
            Ok(reply) => Self::Returned(reply.clone()),
            Err(fault) => Self::Fault { kind: fault.into(), message: fault.to_string() },
        }
    }

    /// A fault's message does not count, since another host may word it otherwise.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Returned(one), Self::Returned(other)) => one == other,
            (Self::Fault { kind, .. }, Self::Fault { kind: other, .. }) => kind == other,
            _ => false,
        }
    }

    pub fn is_failure(&self) -> bool {
        let Self::Returned(reply) = self else { return true };
        !matches!(serde_json::from_str(reply), Ok(Outcome::Done {} | Outcome::Requeue { .. }))
    }
}

/// A call as it is recorded: without what it puts into a handle or a Secret.
pub fn masked(call: &Call) -> Call {
    let mut call = call.clone();
    match &mut call {
        Call::Secrets(SecretsCall::FromBytes(bytes)) => bytes.clear(),
        Call::Kube {
            collection,
            request: KubeCall::Create { body, .. } | KubeCall::Apply { body, .. } | KubeCall::Patch { body, .. },
        } if collection.api_version == "v1" && collection.plural == "secrets" => {
            mask_secret(body);
        }
        _ => {}
    }
    call
}

fn mask_secret(text: &mut String) {
    let body = check_json(&text).ok().and_then(|()| policy::json::parse(text.as_bytes()).ok());
    let Some(mut body) = body else { return *text = MASK.into() };
    let values: Vec<&mut Value> = match &mut body {
        Value::Array(operations) => operations.iter_mut().filter_map(|it| it.get_mut("value")).collect(),
        Value::Object(fields) => {
            (fields.iter_mut().filter(|(name, _)| ["data", "stringData"].contains(&name.as_str())))
                .filter_map(|(_, data)| data.as_object_mut())
                .flat_map(|data| data.values_mut())
                .collect()
        }
        _ => vec![],
    };
    if !values.is_empty() {
        values.into_iter().for_each(|value| *value = MASK.into());
        *text = body.to_string();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::effect::{Level, PkiCall};
    use serde::de::DeserializeOwned;
    use serde_json::json;
    use std::collections::BTreeSet;
    use std::time::Duration;

    /// Files like it exist outside this repository. Add to it, and never change what it holds.
    const V1: &[u8] = include_bytes!("v1.json");

    /// serde lists an enum's variants when it refuses another.
    fn variants<T: DeserializeOwned>() -> BTreeSet<String> {
        let refusal = T::deserialize(json!("?")).err().unwrap().to_string();
        refusal.split('`').skip(3).step_by(2).map(str::to_owned).collect()
    }

    fn stored_variants(pointer: &str) -> BTreeSet<String> {
        let stored: Value = serde_json::from_slice(V1).unwrap();
        let values = stored["calls"].as_array().unwrap().iter().filter_map(|exchange| exchange.pointer(pointer));
        values.filter_map(|it| it.as_str().or_else(|| Some(it.as_object()?.keys().next()?))).map(Into::into).collect()
    }

    #[test]
    fn a_stored_recording_is_read_and_written_back_unchanged() {
        let recording = Recording::read(V1).unwrap();
        assert_eq!(json!(recording), serde_json::from_slice::<Value>(V1).unwrap());
        for reply in [Reply::Bytes(vec![0, 0xfb, 0xff, 1]), Reply::Time(Duration::new(1_700_000_000, 123_456_789))] {
            assert!(recording.calls.iter().any(|exchange| exchange.reply.as_ref() == Some(&reply)), "{reply:?}");
        }
    }

    #[test]
    fn the_stored_recording_has_every_variant() {
        assert_eq!(stored_variants("/call"), variants::<Call>());
        assert_eq!(stored_variants("/call/kube/request"), variants::<KubeCall>());
        assert_eq!(stored_variants("/call/secrets"), variants::<SecretsCall>());
        assert_eq!(stored_variants("/call/pki"), variants::<PkiCall>());
        assert_eq!(stored_variants("/call/log/level"), variants::<Level>());
        assert_eq!(stored_variants("/reply"), variants::<Reply>());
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
                assert_eq!(Ending::of(result).is_like(&stored), result == own, "{result:?} and {stored:?}");
            }
        }
    }
}
