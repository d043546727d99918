//! The `pki` interface.

pub mod material;
mod sign;

use super::secrets::Handles;
use crate::effect::{PkiCall, Reply};
use crate::policy::{Origin, Policy};
use oarlock_contract::grants::PkiOperation;
use oarlock_contract::{Failure, reason};
use tokio::sync::{Semaphore, SemaphorePermit};

/// An RSA key can take seconds, which no CPU limit sees and no timeout stops. So one is made at a time.
static GENERATOR: Semaphore = Semaphore::const_new(1);
const MOST_RSA_KEYS: u32 = 16;

pub async fn perform(handles: &mut Handles, policy: &Policy, call: PkiCall) -> Result<Reply, Failure> {
    let (pem, origin) = match call {
        PkiCall::Certificates(value) => return Ok(Reply::json(&material::describe(&handles.get(value)?.bytes)?)),
        PkiCall::GenerateKey(request) => {
            policy.permit_generate()?;
            let turn = if material::is_slow(request.algorithm) { rsa_turn(handles).await? } else { None };
            let key = tokio::task::spawn_blocking(move || (material::generate(request.algorithm), turn).0).await;
            (key.ok().flatten().ok_or_else(|| Failure::unavailable("cannot generate a key"))?, Origin::GeneratedKey)
        }
        PkiCall::SelfSign { key, request } => {
            let key = handles.get(key)?;
            policy.permit_sign(PkiOperation::SelfSign, &key.origin, &request)?;
            (sign::authority(&key.bytes, &request)?, Origin::Public)
        }
        PkiCall::Issue { key, issuer, request } => {
            let issuer_key = handles.get(issuer.key)?;
            policy.permit_sign(PkiOperation::Issue, &issuer_key.origin, &request)?;
            let (key, certificate) = (handles.get(key)?, handles.get(issuer.certificate)?);
            (sign::leaf(&key.bytes, &certificate.bytes, &issuer_key.bytes, &request)?, Origin::Public)
        }
    };
    handles.keep(pem, origin).map(Reply::Handle)
}

async fn rsa_turn(handles: &mut Handles) -> Result<Option<SemaphorePermit<'static>>, Failure> {
    if handles.rsa_keys >= MOST_RSA_KEYS {
        return Err(Failure::new(reason::TOO_LARGE, format!("one call may generate {MOST_RSA_KEYS} RSA keys")));
    }
    handles.rsa_keys += 1;
    Ok(GENERATOR.acquire().await.ok())
}
