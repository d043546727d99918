//! A recording as it is stored. Every later host must read what an earlier one wrote.

use crate::api::Limits;
use crate::effect::{Call, KubeCall, Reply, SecretsCall, check_json};
use crate::policy;
use oarlock_contract::Failure;
use oarlock_contract::reconcile::Outcome;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

const MASK: &str = "***";

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a whole recording: {0}")]
    Malformed(#[from] serde_json::Error),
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

#[derive(Clone, Serialize, Deserialize)]
pub struct Exchange {
    pub call: Call,
    /// Unset if time ran out first.
    pub reply: Option<Result<Reply, Failure>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    /// What `reconcile` returned.
    Returned(String),
    /// A trap or a broken limit.
    Fault(String),
}

impl Recording {
    pub const VERSION: u32 = 1;

    pub fn read(json: &[u8]) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            format_version: u32,
        }
        match serde_json::from_slice::<Header>(json)?.format_version {
            Self::VERSION => Ok(serde_json::from_slice(json)?),
            other => Err(ReadError::Version(other)),
        }
    }
}

impl Ending {
    pub fn of(result: &Result<String, impl ToString>) -> Self {
        result.as_ref().map_or_else(|fault| Self::Fault(fault.to_string()), |reply| Self::Returned(reply.clone()))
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
        Call::Kube(of, KubeCall::Create { body, .. } | KubeCall::Apply { body, .. } | KubeCall::Patch { body, .. })
            if of.api_version == "v1" && of.plural == "secrets" =>
        {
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
