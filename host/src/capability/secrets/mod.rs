//! The `secrets` interface: handles to values that stay in the host.
//!
//! No error here says anything about a value beyond its form.

mod bindings;
mod crypto;
mod derive;
mod fingerprint;
mod join;
pub(super) mod rules;
mod scalar;

pub use fingerprint::{FingerprintKey, KeyError};

use super::definition::{Capability, no_dry_run};
use super::error::Error;
use super::handles::Held;
use super::invocation::{Effect, Invocation, Session};
use super::kube;
use crate::cluster::preview::Preview;
use crate::record::{Entry, Exposure, Reply, encoding};
use oarlock_contract::grants::{Grants, SecretsOperation};
use oarlock_contract::reconcile::Key;
use oarlock_contract::remote::ReadOptions;
use oarlock_contract::secrets::{
    FieldOptions, FingerprintOptions, Handle, HashOptions, JoinRequest, SignOptions,
};
use oarlock_policy::InvalidRule;
use oarlock_policy::Sources;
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
    Fingerprint {
        namespace: String,
        name: String,
        options: FingerprintOptions,
    },
    Keys {
        value: Handle,
        pointer: String,
        options: FieldOptions,
    },
    Join(JoinRequest),
    Digest {
        value: Handle,
        options: HashOptions,
    },
    Hmac {
        key: Handle,
        message: Handle,
        options: HashOptions,
    },
    Sign {
        key: Handle,
        message: Handle,
        options: SignOptions,
    },
    ReadWith {
        namespace: String,
        name: String,
        key: String,
        options: ReadOptions,
    },
}

pub struct Permit {
    /// A read consults it again, once the Secret's labels are known.
    cluster: kube::Permit,
    /// Those of a digest, a MAC or a signature.
    result: Sources,
}

pub struct Secrets;

impl Capability for Secrets {
    const INTERFACE: &'static str = "secrets";
    const IS_FOR_RENDERERS: bool = false;

    type Call = Call;
    type Request = Operation;
    type Permit = Permit;

    /// Reading is granted by the `kube` rules for Secrets.
    fn check_rules(rules: &Grants) -> Result<(), InvalidRule> {
        rules::check(&rules.secrets)
    }

    fn find_missing(needs: &Grants, grants: &Grants, missing: &mut Grants) {
        missing.secrets = rules::missing(&needs.secrets, &grants.secrets);
    }

    fn warnings(rules: &Grants) -> Vec<String> {
        let mut warnings = rules::warnings(&rules.secrets);
        warnings.extend(oarlock_policy::refused_writes(rules));
        warnings
    }

    fn reveals(rules: &Grants) -> bool {
        rules.secrets.iter().any(|rule| rule.reveal)
    }

    fn effect(Call::Secrets(operation): &Call) -> Effect {
        match operation {
            Operation::Read { .. } | Operation::ReadWith { .. } | Operation::Fingerprint { .. } => {
                Effect::Reads
            }
            Operation::FromBytes(_)
            | Operation::Length(_)
            | Operation::JsonField { .. }
            | Operation::Base64Decode(_)
            | Operation::Reveal(_)
            | Operation::Keys { .. }
            | Operation::Join(_)
            | Operation::Digest { .. }
            | Operation::Hmac { .. }
            | Operation::Sign { .. } => Effect::Computes,
        }
    }

    fn validate(Call::Secrets(operation): Call) -> Result<Operation, Error> {
        Ok(operation)
    }

    fn authorize(operation: &Operation, invocation: &Invocation) -> Result<Permit, Error> {
        let session = invocation.session()?;
        let remote = match operation {
            Operation::ReadWith { options, .. } => options.cluster.as_ref(),
            _ => None,
        };
        let cluster = kube::Permit::new(invocation.policy()?, session, remote, &[])?;
        let policy = &cluster.policy;
        let handles = &session.handles;
        let sources = |handle: &Handle| handles.get_any(*handle).map(|held| &held.sources);
        let none = Sources::default();
        let result = match operation {
            Operation::Read {
                namespace, name, ..
            }
            | Operation::ReadWith {
                namespace, name, ..
            }
            | Operation::Fingerprint {
                namespace, name, ..
            } => {
                let secret = Key::new(Some(namespace), name);
                kube::authorize_secret_read(policy, &secret)
                    .map_err(|error| cluster.locate(error))?;
                none
            }
            Operation::Reveal(handle) if !sources(handle)?.is_public() => {
                return Err(Error::denied(
                    "this value stays in the host: the rule that it came through lacks `reveal`, \
                     or it is a key or rendered",
                ));
            }
            Operation::Keys { value, .. } => {
                rules::permit(policy, SecretsOperation::Keys, &none, sources(value)?)?
            }
            Operation::Digest { value, .. } => {
                rules::permit(policy, SecretsOperation::Digest, &none, sources(value)?)?
            }
            Operation::Hmac { key, message, .. } => rules::permit(
                policy,
                SecretsOperation::Hmac,
                sources(key)?,
                sources(message)?,
            )?,
            Operation::Sign { key, message, .. } => rules::permit(
                policy,
                SecretsOperation::Sign,
                sources(key)?,
                sources(message)?,
            )?,
            // What these make is as hidden as what they start from.
            Operation::Reveal(_)
            | Operation::FromBytes(_)
            | Operation::Length(_)
            | Operation::JsonField { .. }
            | Operation::Base64Decode(_)
            | Operation::Join(_) => none,
        };
        Ok(Permit { cluster, result })
    }

    async fn perform(
        operation: Operation,
        Permit { cluster, result }: Permit,
        invocation: &mut Invocation,
    ) -> Result<Reply, Error> {
        let session = invocation.session_mut()?;
        let handles = &session.handles;
        let computed = |bytes: Vec<u8>| Held {
            bytes: bytes.into(),
            sources: result,
        };
        let held = match operation {
            Operation::Length(handle) => {
                return Ok(Reply::Number(handles.get(handle)?.bytes.len() as u64));
            }
            Operation::Reveal(handle) => {
                return Ok(Reply::Bytes(handles.get(handle)?.bytes.to_vec()));
            }
            Operation::Fingerprint {
                namespace,
                name,
                options,
            } => {
                let secret = Key::new(Some(&namespace), &name);
                return take_fingerprint(session, &cluster, &secret, &options).await;
            }
            Operation::Keys {
                value,
                pointer,
                options,
            } => {
                let keys = derive::keys(handles.get(value)?, &pointer, &options)?;
                return Ok(Reply::List(keys.into_iter().map(Arc::from).collect()));
            }
            Operation::Read {
                namespace,
                name,
                key,
            }
            | Operation::ReadWith {
                namespace,
                name,
                key,
                ..
            } => {
                let secret = Key::new(Some(&namespace), &name);
                let read = kube::read_secret(session, &cluster, &secret, &key).await;
                let held = read.map_err(|error| cluster.locate(error))?;
                if !cluster.is_remote() {
                    let handle = session.handles.keep_stored(held, secret, key)?;
                    return Ok(Reply::Handle(handle));
                }
                held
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
            Operation::Join(request) => join::join(&request.parts, handles)?,
            Operation::Digest { value, options } => {
                let value = &handles.get_any(value)?.bytes;
                computed(crypto::digest(options.algorithm, value))
            }
            Operation::Hmac {
                key,
                message,
                options,
            } => {
                let key = &handles.get_any(key)?.bytes;
                let message = &handles.get_any(message)?.bytes;
                computed(crypto::hmac(options.algorithm, key, message))
            }
            Operation::Sign {
                key,
                message,
                options,
            } => {
                let key = &handles.get(key)?.bytes;
                let message = &handles.get_to_pass_on(message)?.bytes;
                computed(crypto::sign(options.algorithm, key, message)?)
            }
        };
        session
            .handles
            .keep(held.bytes, held.sources)
            .map(Reply::Handle)
    }

    async fn dry_run(
        _: Operation,
        _: Permit,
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
            // As with bytes, the plugin's own text may be a secret.
            Operation::Join(request) => {
                let mut masked = request.clone();
                for part in &mut masked.parts {
                    part.text.clear();
                }
                Entry::call(
                    &Call::Secrets(Operation::Join(masked)),
                    Exposure::StoresOwnValue,
                )
            }
            Operation::Reveal(_) => Entry::call(call, Exposure::RevealsValue),
            Operation::FromBytes(_)
            | Operation::Read { .. }
            | Operation::ReadWith { .. }
            | Operation::Length(_)
            | Operation::JsonField { .. }
            | Operation::Base64Decode(_)
            | Operation::Fingerprint { .. }
            | Operation::Keys { .. }
            | Operation::Digest { .. }
            | Operation::Hmac { .. }
            | Operation::Sign { .. } => Entry::call(call, Exposure::None),
        }
    }
}

async fn take_fingerprint(
    session: &Session,
    cluster: &kube::Permit,
    secret: &Key,
    options: &FingerprintOptions,
) -> Result<Reply, Error> {
    let (_, stored) = kube::fetch_secret(session, cluster, secret).await?;
    let is_preview = session.client.preview().is_some();
    let key = session.services.fingerprint_key.get(is_preview).await?;
    let manager = session.client.field_manager(None);
    Ok(Reply::json(&fingerprint::of(
        key,
        &stored,
        &options.keys,
        &manager,
    )))
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self::Secrets(operation) = self;
        write!(f, "secrets {}", json!(operation))
    }
}
