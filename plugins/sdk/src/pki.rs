//! Keys and certificates. The host makes and keeps every private key.

use crate::secrets::Identity;
use crate::{Result, host};
use oarlock_contract::pki::KeyRequest;

pub use oarlock_contract::grants::{PkiOperation, PkiRule};
pub use oarlock_contract::pki::{Algorithm, Certificate, CertificateRequest, Usage};

/// A new key with a self-signed CA certificate. It needs `generate` and `self-sign`.
pub fn new_ca(algorithm: Algorithm, request: &CertificateRequest) -> Result<Identity> {
    let key = host::pki::generate_key(&KeyRequest { algorithm })?;
    Ok(Identity { certificate: host::pki::self_sign(key, request)?, key })
}

/// A new key with a leaf certificate that `issuer` signs. It needs `generate` and `issue`.
pub fn issue(issuer: Identity, algorithm: Algorithm, request: &CertificateRequest) -> Result<Identity> {
    let key = host::pki::generate_key(&KeyRequest { algorithm })?;
    Ok(Identity { certificate: host::pki::issue(key, issuer, request)?, key })
}
