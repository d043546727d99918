//! The clock and random bytes. The sandbox links WASI's functions for them, with the rest of WASI.

use super::definition::{Bindings, Capability, no_dry_run};
use super::error::Error;
use super::invocation::{Effect, Invocation};
use crate::cluster::preview::Preview;
use crate::record::{Entry, Exposure, Reply};
use oarlock_contract::grants::Grants;
use oarlock_policy::InvalidRule;
use oarlock_sandbox::Instance;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use wasmtime::component::Linker;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Now,
    Random(usize),
}

pub struct Wasi;

impl Capability for Wasi {
    const INTERFACE: &'static str = "wasi";
    const IS_FOR_RENDERERS: bool = true;

    type Call = Call;
    type Request = Call;
    type Permit = ();

    /// It needs no grant.
    fn check_rules(_: &Grants) -> Result<(), InvalidRule> {
        Ok(())
    }

    fn find_missing(_: &Grants, _: &Grants, _: &mut Grants) {}

    fn warnings(_: &Grants) -> Vec<String> {
        Vec::new()
    }

    fn reveals(_: &Grants) -> bool {
        false
    }

    fn effect(_: &Call) -> Effect {
        Effect::Ambient
    }

    fn validate(call: Call) -> Result<Call, Error> {
        Ok(call)
    }

    fn authorize(_: &Call, _: &Invocation) -> Result<(), Error> {
        Ok(())
    }

    async fn perform(call: Call, (): (), invocation: &mut Invocation) -> Result<Reply, Error> {
        match call {
            Call::Now if invocation.is_repeatable() => Ok(Reply::Time(Duration::ZERO)),
            Call::Now => Ok(Reply::Time(
                SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            )),
            Call::Random(length) => {
                let mut bytes = vec![0; length];
                if !invocation.is_repeatable() {
                    aws_lc_rs::rand::fill(&mut bytes).map_err(Error::no_random_bytes)?;
                }
                Ok(Reply::Bytes(bytes))
            }
        }
    }

    async fn dry_run(_: Call, _: (), _: &mut Invocation, _: Arc<Preview>) -> Result<Reply, Error> {
        Err(no_dry_run())
    }

    fn mask(call: &Call) -> Entry {
        match call {
            Call::Now => Entry::Clock,
            Call::Random(_) => Entry::call(call, Exposure::DrawsRandomBytes),
        }
    }
}

impl Bindings for Wasi {
    fn link(_: &mut Linker<Instance>) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Now => f.write_str("clock"),
            Self::Random(length) => write!(f, "random {length} bytes"),
        }
    }
}
