//! The CustomResourceDefinitions that a module carries.
//!
//! Those from files are in a custom section, and those from types come from an export. Only the
//! command line reads either: a running host never does, so they cost a load nothing.

mod crd;
mod error;
pub mod pruning;
pub mod section;

pub use crd::{API_VERSION, Crd, KIND};
pub use error::Error;

use crate::capability::{Dispatcher, Invocation};
use crate::controller::allowance;
use bytes::Bytes;
use oarlock_api::{ByteSize, Limits, Span};
use oarlock_sandbox::{Sandbox, SchedulingGroup, digest};
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::Duration;

/// Of the section's JSON. The sandbox bounds the export's alike.
const LARGEST_LIST: usize = 8 << 20;
const MOST_CRDS: usize = 256;
const EXPORT_MEMORY: ByteSize = ByteSize(256 << 20);
const EXPORT_CPU_TIME: Span = Span(Duration::from_secs(10));

/// The CRDs of a module, ordered by name. It is compiled only if it has the export.
pub async fn of_module(wasm: &Bytes, sandbox: &Sandbox) -> Result<Vec<Crd>, Error> {
    oarlock_sandbox::check_component(wasm)?;
    let contents = section::scan(wasm)?;
    let mut crds = Vec::new();
    if let Some(list) = contents.list {
        crds.extend(parse(list)?);
    }
    if contents.may_have_export
        && let Some(list) = call_export(wasm, sandbox).await?
    {
        crds.extend(parse(list.as_bytes())?);
    }
    by_name(crds)
}

/// Whether [`of_module`] may find any. It needs no sandbox.
pub fn may_be_in(wasm: &[u8]) -> bool {
    section::scan(wasm).is_ok_and(|contents| contents.list.is_some() || contents.may_have_export)
}

async fn call_export(wasm: &Bytes, sandbox: &Sandbox) -> Result<Option<String>, Error> {
    let program = sandbox.load(wasm.clone(), &digest(wasm)).await?;
    let Some(export) = program.crds else {
        return Ok(None);
    };
    let limits = Limits {
        memory: EXPORT_MEMORY,
        cpu_time: EXPORT_CPU_TIME,
        ..Limits::default()
    };
    let dispatcher = Dispatcher::live(Invocation::Describe);
    let group = SchedulingGroup::default();
    let invocation = program.invoke(export, (), dispatcher, allowance(&limits), &group);
    invocation.await?.map(Some).map_err(Error::Refused)
}

fn parse(list: &[u8]) -> Result<Vec<Crd>, Error> {
    if list.len() > LARGEST_LIST {
        return Err(Error::TooLarge);
    }
    let objects: Vec<Value> = serde_json::from_slice(list).map_err(|_| Error::NotList)?;
    objects.into_iter().map(Crd::new).collect()
}

/// A CRD may be given twice only if both are the same.
fn by_name(crds: Vec<Crd>) -> Result<Vec<Crd>, Error> {
    let mut unique = BTreeMap::new();
    for crd in crds {
        let first = unique
            .entry(crd.name().to_owned())
            .or_insert_with(|| crd.clone());
        if *first != crd {
            return Err(Error::Twice(crd.name().to_owned()));
        }
    }
    if unique.len() > MOST_CRDS {
        return Err(Error::TooLarge);
    }
    Ok(unique.into_values().collect())
}
