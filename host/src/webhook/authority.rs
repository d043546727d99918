//! Where the server's certificate comes from: the host's own CA, or a Secret that it is given.

use crate::capability::sign;
use crate::cluster::{self, Cluster, Request, secrets};
use crate::net::tls::{Identity, pem};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use jiff::Timestamp;
use oarlock_contract::pki::{CertificateRequest, Usage};
use oarlock_contract::reconcile::Key;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const AUTHORITY: &str = "ca.crt";
const TRANSIENT_VALIDITY: Duration = Duration::from_secs(365 * 24 * 3600);

pub enum Source {
    /// A Secret with a CA that the leader makes and replaces. Each replica signs its own leaf.
    Own { secret: Key, validity: Duration },
    /// A Secret with a leaf, which someone else renews.
    Given(Key),
    /// A CA that only this process has.
    Transient,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error("{0}")]
    Unusable(String),
}

/// What the server presents, with what the API server needs in order to trust it.
#[derive(Clone)]
pub struct Credentials {
    pub key: Arc<CertifiedKey>,
    /// In PEM.
    pub authority: String,
    pub expires: Timestamp,
}

/// Reads a source again and again.
pub struct Reader<'a> {
    pub source: &'a Source,
    pub cluster: &'a Cluster,
    pub server_name: String,
    /// The Secret's data, and what was made of it.
    pub latest: Option<(Value, Credentials)>,
}

impl Source {
    pub fn secret(&self) -> Option<&Key> {
        match self {
            Self::Own { secret, .. } | Self::Given(secret) => Some(secret),
            Self::Transient => None,
        }
    }
}

impl Reader<'_> {
    /// On the leader, it also makes the host's own CA when that is missing, broken or due.
    pub async fn read(&mut self) -> Result<Credentials, Error> {
        let (secret, validity) = match self.source {
            Source::Own { secret, validity } => (secret, *validity),
            Source::Given(secret) => {
                let stored = self.cluster.unguarded.get(&secrets(), secret).await?;
                return self.parse(&stored["data"], given);
            }
            Source::Transient => {
                let data = match &self.latest {
                    Some((data, _)) => data.clone(),
                    None => new_authority(TRANSIENT_VALIDITY)?,
                };
                return self.parse(&data, issued);
            }
        };
        let is_leading = self.cluster.is_leading();
        let stored = match self.cluster.unguarded.get(&secrets(), secret).await {
            Err(cluster::Error::NotFound(_)) if is_leading => Value::Null,
            stored => stored?,
        };
        let credentials = self.parse(&stored["data"], issued);
        let is_fresh = |found: &Credentials| time_left(found.expires) > validity / 3;
        if !is_leading || credentials.as_ref().is_ok_and(is_fresh) {
            return credentials;
        }
        let data = new_authority(validity)?;
        self.store(secret, stored, &data).await?;
        tracing::info!(%secret, "made a new CA for webhooks");
        self.parse(&data, issued)
    }

    fn parse(
        &mut self,
        data: &Value,
        make: fn(&Value, &str) -> Result<Credentials, Error>,
    ) -> Result<Credentials, Error> {
        let credentials = match &self.latest {
            Some((known, credentials)) if known == data => credentials.clone(),
            _ => make(data, &self.server_name)?,
        };
        self.latest = Some((data.clone(), credentials.clone()));
        if time_left(credentials.expires).is_zero() {
            let expired = credentials.expires;
            return Err(unusable(format!(
                "the certificate expired at {expired}: renew it"
            )));
        }
        Ok(credentials)
    }

    /// It fails if the Secret is no longer as it was read, which may be absent.
    async fn store(&self, key: &Key, mut secret: Value, data: &Value) -> Result<(), Error> {
        let request = if secret.is_null() {
            secret = json!({"metadata": {"name": key.name}, "type": "kubernetes.io/tls"});
            Request::new(Method::POST, secrets().parent_path(key)?)
        } else {
            Request::new(Method::PUT, secrets().object_path(key, None)?)
        };
        secret["data"] = data.clone();
        let request = request.query("fieldManager", "oarlock");
        let request = request.body("application/json", secret.to_string());
        self.cluster.server.send(&request).await?;
        Ok(())
    }
}

pub fn time_left(until: Timestamp) -> Duration {
    Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default()
}

fn unusable(problem: impl ToString) -> Error {
    Error::Unusable(problem.to_string())
}

fn field(data: &Value, name: &str) -> Result<Vec<u8>, Error> {
    let bytes = data[name]
        .as_str()
        .and_then(|text| BASE64_STANDARD.decode(text).ok());
    let bytes = bytes.filter(|bytes| !bytes.is_empty());
    bytes.ok_or_else(|| unusable(format!("it has no {name}")))
}

fn new_key() -> Result<String, Error> {
    Ok(rcgen::KeyPair::generate()
        .map_err(unusable)?
        .serialize_pem())
}

/// As the data of a Secret.
fn new_authority(validity: Duration) -> Result<Value, Error> {
    let key = new_key()?;
    let request = CertificateRequest {
        // Two that are trusted at once should differ in name.
        common_name: format!("oarlock-webhooks-{:08x}", fastrand::u32(..)),
        validity_seconds: validity.as_secs(),
        ..CertificateRequest::default()
    };
    let certificate = sign::authority(key.as_bytes(), &request).map_err(unusable)?;
    Ok(json!({CERTIFICATE: BASE64_STANDARD.encode(certificate), KEY: BASE64_STANDARD.encode(key)}))
}

/// A new leaf from the CA in a Secret. Its key never leaves the process, so it lasts as long.
fn issued(data: &Value, server_name: &str) -> Result<Credentials, Error> {
    let authority = field(data, CERTIFICATE)?;
    let authorities = pem::certificates(&authority);
    let expires = expiry(&authorities)?;
    let key = new_key()?;
    let request = CertificateRequest {
        alternative_names: vec![server_name.to_owned()],
        usages: vec![Usage::Server],
        validity_seconds: time_left(expires).as_secs() + 1,
        ..CertificateRequest::default()
    };
    let chain = sign::leaf(key.as_bytes(), &authority, &field(data, KEY)?, &request);
    let identity = Identity::from_pem(chain.map_err(unusable)?.as_bytes(), key.as_bytes());
    Ok(Credentials {
        key: identity.map_err(unusable)?.0.into(),
        authority: to_pem(&authorities),
        expires,
    })
}

fn given(data: &Value, server_name: &str) -> Result<Credentials, Error> {
    let identity = Identity::from_pem(&field(data, CERTIFICATE)?, &field(data, KEY)?);
    let Identity(key) = identity.map_err(unusable)?;
    let leaf = key.end_entity_cert().and_then(ParsedCertificate::try_from);
    let name = ServerName::try_from(server_name).map_err(unusable)?;
    if leaf
        .and_then(|leaf| rustls::client::verify_server_name(&leaf, &name))
        .is_err()
    {
        return Err(unusable(format!(
            "the certificate must have {server_name} among its alternative names"
        )));
    }
    let mut authorities = pem::certificates(&field(data, AUTHORITY).unwrap_or_default());
    // The API server trusts whatever is in the bundle, even a leaf.
    if authorities.is_empty() {
        authorities.extend(key.cert.last().cloned());
    }
    Ok(Credentials {
        expires: expiry(&key.cert)?,
        authority: to_pem(&authorities),
        key: key.into(),
    })
}

/// Of the first.
fn expiry(chain: &[CertificateDer]) -> Result<Timestamp, Error> {
    let first = chain
        .first()
        .and_then(|der| x509_parser::parse_x509_certificate(der).ok());
    let (_, certificate) = first.ok_or_else(|| unusable("it holds no PEM certificate"))?;
    Timestamp::from_second(certificate.validity().not_after.timestamp()).or(Ok(Timestamp::MAX))
}

fn to_pem(certificates: &[CertificateDer]) -> String {
    let block = |der: &CertificateDer| sign::to_pem("CERTIFICATE", der);
    certificates.iter().map(block).collect()
}
