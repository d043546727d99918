//! Admission hooks: what one is asked about, what it is told, and what it answers.

mod edit;
mod hook;
mod request;
mod verdict;

pub use hook::Hook;
pub use request::Admission;
pub use verdict::Verdict;

use crate::json::decode;
use crate::{Context, Operation, Result, ResultExt};
use edit::Edit;
use oarlock_contract::webhook::AdmissionRequest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

/// A hook's function, behind the parsing that its type needs.
pub(crate) type Admit<C> = Box<dyn Fn(&AdmissionRequest, &Context<C>) -> Result<Reply>>;

/// The contract's `AdmissionReply`, with objects that are already text.
#[derive(Serialize)]
pub(crate) struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    denial: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<Box<RawValue>>,
}

impl Reply {
    fn new(verdict: Verdict, edit: Edit) -> Self {
        Self {
            denial: verdict.denial,
            warnings: verdict.warnings,
            object: edit.object,
            baseline: edit.baseline,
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
        Ok(Reply::new(verdict, Edit::default()))
    })
}

pub(crate) fn mutating<T: Serialize + DeserializeOwned + 'static, C: 'static>(
    mutate: fn(&mut T, &Admission<T>, &Context<C>) -> Result<Verdict>,
) -> Admit<C> {
    Box::new(move |request, cx| {
        let admission = Admission::new(request);
        let mut object = read(admission.subject()?)?;
        let before = to_raw_value(&object)?;
        let verdict = mutate(&mut object, &admission, cx)?;
        if verdict.denial.is_some() || request.operation == Operation::Delete {
            return Ok(Reply::new(verdict, Edit::default()));
        }

        let edit = Edit::between::<T>(before, to_raw_value(&object)?);
        Ok(Reply::new(verdict, edit))
    })
}

/// Failing, and not denying, lets the host roll back a revision whose types fit no object.
fn read<T: DeserializeOwned>(object: &str) -> Result<T> {
    decode(object).context("cannot read the object")
}
