//! Keys and certificates. The host makes and keeps every private key.
//!
//! This controller keeps a TLS Secret for each labelled Service, and renews it a month before it
//! ends:
//!
//! ```
//! use oarlock_sdk::objects::Secret;
//! use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, PkiOperation, PkiRule, Usage};
//! use oarlock_sdk::{prelude::*, secrets};
//! use std::time::Duration;
//!
//! #[derive(serde::Deserialize)]
//! struct Service {
//!     metadata: ObjectMeta,
//! }
//! oarlock_sdk::resource!(Service, "v1", "Service", "services");
//!
//! const DAY: u64 = 24 * 3600;
//!
//! fn describe(_: &()) -> Controller {
//!     Controller::new(Watch::of::<Service>().labels("tls"))
//!         .owns_with(Watch::of::<Secret>().labels("issued"))
//!         .needs(Rule::of::<Secret>([Verb::Get]).namespaces(["pki"]).names(["ca"]))
//!         .needs(PkiRule {
//!             operations: vec![PkiOperation::Generate, PkiOperation::Issue],
//!             issuers: vec!["pki/ca".into()],
//!             subjects: vec!["{name}".into(), "{name}.{namespace}.svc".into()],
//!             ..PkiRule::default()
//!         })
//! }
//!
//! fn reconcile(service: Service, cx: &Context<()>) -> Result<Action> {
//!     let namespace = service.namespace();
//!     let name = format!("{}-tls", service.name());
//!     let api = cx.api::<Secret>(namespace);
//!     let not_after = match api.get(&name).found()? {
//!         Some(_) => secrets::read(namespace, &name, "tls.crt")?.certificates()?[0].not_after,
//!         None => 0,
//!     };
//!     if not_after < cx.now().as_second() + 30 * DAY as i64 {
//!         let request = CertificateRequest {
//!             common_name: service.name().into(),
//!             alternative_names: vec![format!("{}.{namespace}.svc", service.name())],
//!             usages: vec![Usage::Server],
//!             validity_seconds: 90 * DAY,
//!             ..CertificateRequest::default()
//!         };
//!         let ca = secrets::read_identity("pki", "ca", "tls.crt", "tls.key")?;
//!         let leaf = pki::issue(ca, Algorithm::EcdsaP256, &request)?;
//!         let mut secret = Secret {
//!             metadata: cx.owned_metadata(&name),
//!             ..Secret::default()
//!         };
//!         secret.metadata.labels.insert("issued".into(), "true".into());
//!         api.fill("tls.crt", leaf.certificate).fill("tls.key", leaf.key).apply(&secret)?;
//!     }
//!     Ok(Action::requeue(Duration::from_secs(DAY)))
//! }
//!
//! // Its test.
//! use oarlock_sdk::testing::{self, FakeHost};
//! use serde_json::json;
//!
//! let host = FakeHost::new();
//! let facts = pki::Certificate { is_ca: true, not_after: i64::MAX, ..Default::default() };
//! let mut ca = Secret::default();
//! ca.metadata.namespace = Some("pki".into());
//! ca.metadata.name = "ca".into();
//! ca.set_value("tls.crt", testing::certificate(&facts));
//! ca.set_value("tls.key", "any text");
//! host.insert::<Secret>(ca);
//! host.insert::<Service>(json!({"metadata": {"namespace": "shop", "name": "web"}}));
//! for (days_later, writes) in [(0, 1), (59, 0), (2, 1)] {
//!     host.advance(Duration::from_secs(days_later * DAY));
//!     host.reconcile(reconcile, (), &Key::new(Some("shop"), "web")).unwrap();
//!     assert_eq!(host.take_writes().len(), writes);
//! }
//! ```

use crate::secrets::{Handle, Identity};
use crate::{Result, host};
use oarlock_contract::pki::KeyRequest;

pub use oarlock_contract::grants::{PkiOperation, PkiRule};
pub use oarlock_contract::pki::{
    Algorithm, Certificate, CertificateRequest, PublicKey, SigningRequest, Usage,
};

/// A new key with a self-signed CA certificate. It needs `generate` and `self-sign`.
pub fn new_ca(algorithm: Algorithm, request: &CertificateRequest) -> Result<Identity> {
    let key = host::pki::generate_key(&KeyRequest { algorithm })?;
    let certificate = host::pki::self_sign(key, request)?;
    Ok(Identity { certificate, key })
}

/// A new key with a leaf certificate that `issuer` signs. It needs `generate` and `issue`.
///
/// The issuer must be a CA that has not expired. A leaf may outlast it, and is of no use from then
/// on.
pub fn issue(
    issuer: Identity,
    algorithm: Algorithm,
    request: &CertificateRequest,
) -> Result<Identity> {
    let key = host::pki::generate_key(&KeyRequest { algorithm })?;
    let certificate = host::pki::issue(key, issuer, request)?;
    Ok(Identity { certificate, key })
}

/// A leaf certificate for the key that signed a certificate signing request, and then its issuer.
/// It needs `issue`.
///
/// The certificate says what `request` does, and nothing else. To see what was asked for, call
/// [`HandleExt::signing_request`](crate::secrets::HandleExt::signing_request).
pub fn issue_for(
    issuer: Identity,
    signing_request: Handle,
    request: &CertificateRequest,
) -> Result<Handle> {
    Ok(host::pki::issue_for(signing_request, issuer, request)?)
}
