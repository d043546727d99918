//! The `secrets` interface, and the values behind one instance's handles.

use super::{Session, kube};
use crate::effect::{Reply, SecretsCall, check_json};
use crate::policy::{self, Origin, Policy};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use oarlock_contract::reconcile::Key;
use oarlock_contract::secrets::Handle;
use oarlock_contract::{Failure, reason};

const MOST_HANDLES: usize = 256;
const MOST_BYTES: usize = 32 << 20;
const LARGEST_YAML: usize = 1 << 20;
const MOST_YAML_VALUES: usize = 25_000;

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Held {
    pub bytes: Bytes,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Handles {
    held: Vec<Held>,
    bytes: usize,
    pub rsa_keys: u32,
}

impl Handles {
    pub fn keep(&mut self, bytes: impl Into<Bytes>, origin: Origin) -> Result<Handle, Failure> {
        let bytes = bytes.into();
        if self.held.len() >= MOST_HANDLES || self.bytes + bytes.len() > MOST_BYTES {
            let limit = format!("one call may hold {MOST_HANDLES} handles, with {} MiB in all", MOST_BYTES >> 20);
            return Err(Failure::new(reason::TOO_LARGE, limit));
        }
        self.bytes += bytes.len();
        self.held.push(Held { bytes, origin });
        // Counted from 1, so that a handle that was never set names nothing.
        Ok(Handle(self.held.len() as u32))
    }

    pub fn get(&self, handle: Handle) -> Result<&Held, Failure> {
        let held = (handle.0 as usize).checked_sub(1).and_then(|index| self.held.get(index));
        held.ok_or_else(|| Failure::invalid(format!("there is no handle {}: a handle lasts for one call", handle.0)))
    }
}

/// No error here says anything about a value beyond its form.
pub async fn perform(session: &mut Session, policy: &Policy, call: SecretsCall) -> Result<Reply, Failure> {
    let handles = &session.handles;
    let Held { bytes, origin } = match call {
        SecretsCall::Length(handle) => return Ok(Reply::Number(handles.get(handle)?.bytes.len() as u64)),
        SecretsCall::Reveal(handle) => {
            let held = Some(handles.get(handle)?).filter(|held| held.origin == Origin::Public);
            let hidden = || {
                Failure::denied(
                    "this value stays in the host: the rule that it came through lacks `reveal`, or it is a key or rendered",
                )
            };
            return Ok(Reply::Bytes(held.ok_or_else(hidden)?.bytes.to_vec()));
        }
        SecretsCall::Read { namespace, name, key } => {
            kube::read_secret(session, policy, &Key { namespace: Some(namespace), name }, &key).await?
        }
        SecretsCall::FromBytes(bytes) => Held { bytes: bytes.into(), origin: Origin::Public },
        SecretsCall::JsonField { value, pointer, options } => {
            let source = handles.get(value)?;
            let document = if options.yaml { parse_yaml(&source.bytes)? } else { parse_json(&source.bytes)? };
            let missing = || Failure::new(reason::NOT_FOUND, format!("the value has no string at {pointer}"));
            Held {
                bytes: options.find(&document, &pointer).ok_or_else(missing)?.to_owned().into(),
                origin: source.origin.clone(),
            }
        }
        SecretsCall::Base64Decode(handle) => {
            let source = handles.get(handle)?;
            let text: Vec<u8> = source.bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
            let bytes = BASE64_STANDARD.decode(text).map_err(|_| Failure::invalid("the value is not base64"))?;
            Held { bytes: bytes.into(), origin: source.origin.clone() }
        }
    };
    session.handles.keep(bytes, origin).map(Reply::Handle)
}

fn parse_json(bytes: &[u8]) -> Result<serde_json::Value, Failure> {
    check_json(bytes)?;
    policy::json::parse(bytes).map_err(|_| Failure::invalid("the value is not JSON"))
}

fn parse_yaml(bytes: &[u8]) -> Result<serde_json::Value, Failure> {
    if bytes.len() > LARGEST_YAML {
        return Err(Failure::new(reason::TOO_LARGE, format!("YAML may have {} MiB", LARGEST_YAML >> 20)));
    }
    // The budget counts what aliases expand to.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: MOST_YAML_VALUES, max_total_scalar_bytes: LARGEST_YAML },
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    serde_saphyr::from_slice_with_options(bytes, options)
        .map_err(|_| Failure::invalid(format!("the value is not one YAML document of up to {MOST_YAML_VALUES} values")))
}
