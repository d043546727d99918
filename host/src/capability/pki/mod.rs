//! The `pki` interface: keys and certificates, behind handles.

mod bindings;
mod generate;
pub mod material;
mod public_key;
pub(super) mod rules;
pub mod sign;
mod signing_request;

use super::definition::{Capability, no_dry_run};
use super::error::Error;
use super::invocation::{Effect, Invocation};
use crate::cluster::preview::Preview;
use crate::record::{Entry, Exposure, Reply};
use oarlock_contract::grants::Grants;
use oarlock_contract::grants::PkiOperation;
use oarlock_contract::pki::{CertificateRequest, KeyRequest};
use oarlock_contract::secrets::{Handle, Identity};
use oarlock_policy::InvalidRule;
use oarlock_policy::Origin;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Pki(Operation),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    GenerateKey(KeyRequest),
    SelfSign {
        key: Handle,
        request: CertificateRequest,
    },
    Issue {
        key: Handle,
        issuer: Identity,
        request: CertificateRequest,
    },
    Certificates(Handle),
    SigningRequest(Handle),
    #[serde(rename_all = "camelCase")]
    IssueFor {
        signing_request: Handle,
        issuer: Identity,
        request: CertificateRequest,
    },
    PublicKey(Handle),
}

pub struct Pki;

impl Capability for Pki {
    const INTERFACE: &'static str = "pki";
    const IS_FOR_RENDERERS: bool = false;

    type Call = Call;
    type Request = Operation;
    type Permit = ();

    fn check_rules(rules: &Grants) -> Result<(), InvalidRule> {
        rules::check(&rules.pki)
    }

    fn find_missing(needs: &Grants, grants: &Grants, missing: &mut Grants) {
        missing.pki = rules::missing(&needs.pki, &grants.pki);
    }

    fn warnings(_: &Grants) -> Vec<String> {
        Vec::new()
    }

    fn reveals(_: &Grants) -> bool {
        false
    }

    fn effect(_: &Call) -> Effect {
        Effect::Computes
    }

    fn validate(Call::Pki(operation): Call) -> Result<Operation, Error> {
        Ok(operation)
    }

    fn authorize(operation: &Operation, invocation: &Invocation) -> Result<(), Error> {
        let policy = invocation.policy()?;
        let handles = &invocation.session()?.handles;
        match operation {
            // These are public, wherever they are kept.
            Operation::Certificates(_) | Operation::SigningRequest(_) | Operation::PublicKey(_) => {
            }
            Operation::GenerateKey(_) => rules::permit_generate(&policy)?,
            Operation::SelfSign { key, request } => {
                rules::permit_sign(
                    &policy,
                    PkiOperation::SelfSign,
                    &handles.get(*key)?.sources,
                    request,
                )?;
            }
            Operation::Issue {
                issuer, request, ..
            }
            | Operation::IssueFor {
                issuer, request, ..
            } => {
                rules::permit_sign(
                    &policy,
                    PkiOperation::Issue,
                    &handles.get(issuer.key)?.sources,
                    request,
                )?;
            }
        }
        Ok(())
    }

    async fn perform(
        operation: Operation,
        (): (),
        invocation: &mut Invocation,
    ) -> Result<Reply, Error> {
        let session = invocation.session_mut()?;
        let bytes_of = |handle| session.handles.get(handle).map(|held| &held.bytes);
        let shown = |handle| {
            session
                .handles
                .get_to_describe(handle)
                .map(|held| &held.bytes)
        };
        let (pem, origin) = match operation {
            Operation::Certificates(value) => {
                return Ok(Reply::json(&material::describe(shown(value)?)?));
            }
            Operation::SigningRequest(value) => {
                return Ok(Reply::json(&signing_request::verify(shown(value)?)?.facts));
            }
            Operation::PublicKey(key) => {
                return Ok(Reply::json(&public_key::describe(shown(key)?)?));
            }
            Operation::IssueFor {
                signing_request,
                issuer,
                request,
            } => {
                let leaf = sign::leaf_for(
                    &signing_request::verify(bytes_of(signing_request)?)?.key,
                    bytes_of(issuer.certificate)?,
                    bytes_of(issuer.key)?,
                    &request,
                )?;
                (leaf, Origin::Public)
            }
            Operation::GenerateKey(request) => (
                generate::key(session, request.algorithm).await?,
                Origin::GeneratedKey,
            ),
            Operation::SelfSign { key, request } => {
                (sign::authority(bytes_of(key)?, &request)?, Origin::Public)
            }
            Operation::Issue {
                key,
                issuer,
                request,
            } => {
                let leaf = sign::leaf(
                    bytes_of(key)?,
                    bytes_of(issuer.certificate)?,
                    bytes_of(issuer.key)?,
                    &request,
                )?;
                (leaf, Origin::Public)
            }
        };
        session.handles.keep(pem, origin).map(Reply::Handle)
    }

    async fn dry_run(
        _: Operation,
        _: (),
        _: &mut Invocation,
        _: Arc<Preview>,
    ) -> Result<Reply, Error> {
        Err(no_dry_run())
    }

    /// Keys appear only as handles.
    fn mask(call: &Call) -> Entry {
        Entry::call(call, Exposure::None)
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self::Pki(operation) = self;
        write!(f, "pki {}", json!(operation))
    }
}
