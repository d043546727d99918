//! The `secrets` interface: handles to values that stay in the host.
//!
//! No error here says anything about a value beyond its form.

mod bindings;
mod derive;

use super::definition::{Capability, no_dry_run};
use super::error::Error;
use super::handles::Held;
use super::invocation::{Effect, Invocation};
use super::kube;
use crate::cluster::preview::Preview;
use crate::record::{Entry, Exposure, Reply, encoding};
use oarlock_contract::grants::Grants;
use oarlock_contract::reconcile::Key;
use oarlock_contract::secrets::{FieldOptions, Handle};
use oarlock_policy::InvalidRule;
use oarlock_policy::{Policy, Sources};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Secrets(Operation),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    Read {
        namespace: String,
        name: String,
        key: String,
    },
    FromBytes(#[serde(with = "encoding::bytes")] Vec<u8>),
    Length(Handle),
    JsonField {
        value: Handle,
        pointer: String,
        options: FieldOptions,
    },
    Base64Decode(Handle),
    Reveal(Handle),
}

pub struct Secrets;

impl Capability for Secrets {
    const INTERFACE: &'static str = "secrets";
    const IS_FOR_RENDERERS: bool = false;

    type Call = Call;
    type Request = Operation;
    /// A read consults it again, once the Secret's labels are known.
    type Permit = Policy;

    /// It is granted by the `kube` rules for Secrets.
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

    fn effect(Call::Secrets(operation): &Call) -> Effect {
        match operation {
            Operation::Read { .. } => Effect::Reads,
            Operation::FromBytes(_)
            | Operation::Length(_)
            | Operation::JsonField { .. }
            | Operation::Base64Decode(_)
            | Operation::Reveal(_) => Effect::Computes,
        }
    }

    fn validate(Call::Secrets(operation): Call) -> Result<Operation, Error> {
        Ok(operation)
    }

    fn authorize(operation: &Operation, invocation: &Invocation) -> Result<Policy, Error> {
        let policy = invocation.policy()?;
        match operation {
            Operation::Read {
                namespace, name, ..
            } => {
                kube::authorize_secret_read(&policy, &Key::new(Some(namespace), name))?;
            }
            Operation::Reveal(handle) => {
                let held = invocation.session()?.handles.get_any(*handle)?;
                if !held.sources.is_public() {
                    return Err(Error::denied(
                        "this value stays in the host: the rule that it came through lacks \
                         `reveal`, \
                         or it is a key or rendered",
                    ));
                }
            }
            // What these make is as hidden as what they start from.
            Operation::FromBytes(_)
            | Operation::Length(_)
            | Operation::JsonField { .. }
            | Operation::Base64Decode(_) => {}
        }
        Ok(policy)
    }

    async fn perform(
        operation: Operation,
        policy: Policy,
        invocation: &mut Invocation,
    ) -> Result<Reply, Error> {
        let session = invocation.session_mut()?;
        let handles = &session.handles;
        let held = match operation {
            Operation::Length(handle) => {
                return Ok(Reply::Number(handles.get(handle)?.bytes.len() as u64));
            }
            Operation::Reveal(handle) => {
                return Ok(Reply::Bytes(handles.get(handle)?.bytes.to_vec()));
            }
            Operation::Read {
                namespace,
                name,
                key,
            } => {
                let secret = Key {
                    namespace: Some(namespace),
                    name,
                };
                kube::read_secret(session, &policy, &secret, &key).await?
            }
            Operation::FromBytes(bytes) => Held {
                bytes: bytes.into(),
                sources: Sources::default(),
            },
            Operation::JsonField {
                value,
                pointer,
                options,
            } => derive::field(handles.get(value)?, &pointer, &options)?,
            Operation::Base64Decode(handle) => derive::base64_decoded(handles.get(handle)?)?,
        };
        session
            .handles
            .keep(held.bytes, held.sources)
            .map(Reply::Handle)
    }

    async fn dry_run(
        _: Operation,
        _: Policy,
        _: &mut Invocation,
        _: Arc<Preview>,
    ) -> Result<Reply, Error> {
        Err(no_dry_run())
    }

    fn mask(call: &Call) -> Entry {
        let Call::Secrets(operation) = call;
        match operation {
            Operation::FromBytes(bytes) if !bytes.is_empty() => Entry::call(
                &Call::Secrets(Operation::FromBytes(Vec::new())),
                Exposure::StoresOwnValue,
            ),
            Operation::Reveal(_) => Entry::call(call, Exposure::RevealsValue),
            Operation::FromBytes(_)
            | Operation::Read { .. }
            | Operation::Length(_)
            | Operation::JsonField { .. }
            | Operation::Base64Decode(_) => Entry::call(call, Exposure::None),
        }
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self::Secrets(operation) = self;
        write!(f, "secrets {}", json!(operation))
    }
}
