//! Admission hooks: what one is asked about, what it is told, and what it answers.

mod hook;
mod request;
mod verdict;

pub use hook::Hook;
pub use request::Admission;
pub use verdict::Verdict;

use crate::edit::carry_over;
use crate::json::decode;
use crate::{Context, Operation, Result, ResultExt};
use oarlock_contract::webhook::AdmissionRequest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A hook's function, behind the parsing that its type needs.
pub(crate) type Admit<C> = Box<dyn Fn(&AdmissionRequest, &Context<C>) -> Result<Reply>>;

/// What the SDK uses of the contract's `AdmissionReply`.
#[derive(Serialize)]
pub(crate) struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    denial: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Value>,
}

impl Reply {
    fn new(verdict: Verdict, object: Option<Value>) -> Self {
        Self {
            denial: verdict.denial,
            warnings: verdict.warnings,
            object,
        }
    }
}

pub(crate) fn validating<T: DeserializeOwned + 'static, C: 'static>(
    validate: fn(&T, &Admission<T>, &Context<C>) -> Result<Verdict>,
) -> Admit<C> {
    Box::new(move |request, cx| {
        let admission = Admission::new(request);
        let object = read(admission.subject()?)?;
        let verdict = validate(&object, &admission, cx)?;
        Ok(Reply::new(verdict, None))
    })
}

pub(crate) fn mutating<T: Serialize + DeserializeOwned + 'static, C: 'static>(
    mutate: fn(&mut T, &Admission<T>, &Context<C>) -> Result<Verdict>,
) -> Admit<C> {
    Box::new(move |request, cx| {
        let admission = Admission::new(request);
        let mut object = read(admission.subject()?)?;
        let before = serde_json::to_string(&object)?;
        let verdict = mutate(&mut object, &admission, cx)?;
        if verdict.denial.is_some() || request.operation == Operation::Delete {
            return Ok(Reply::new(verdict, None));
        }

        let after = serde_json::to_string(&object)?;
        if after == before {
            return Ok(Reply::new(verdict, None));
        }

        let sent = decode(admission.subject()?)?;
        let changed = carry_over::<T>(&sent, &decode(&before)?, &decode(&after)?)?;
        Ok(Reply::new(verdict, Some(changed)))
    })
}

/// Failing, and not denying, lets the host roll back a revision whose types fit no object.
fn read<T: DeserializeOwned>(object: &str) -> Result<T> {
    decode(object).context("cannot read the object")
}
