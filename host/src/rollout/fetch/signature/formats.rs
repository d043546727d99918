//! The forms that cosign gives a signature, and what each says that it signs.

use super::refusal::Mismatch;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sigstore_verify::crypto::sha256;
use sigstore_verify::types::{
    Bundle, DerCertificate, DsseEnvelope, MediaType, Sha256Hash, SignatureContent, Statement,
};
use std::collections::BTreeMap;

pub const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
const LEGACY_SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const LEGACY_CERTIFICATE: &str = "dev.sigstore.cosign/certificate";
const LEGACY_LOG_ENTRY: &str = "dev.sigstore.cosign/bundle";

/// What has to be signed.
#[derive(Clone)]
pub enum Subject {
    Manifest(Sha256Hash),
    Module(Bytes),
}

#[derive(Clone)]
pub enum Signature {
    /// In base64, of the module itself.
    Bare(String),
    /// A Sigstore bundle, in JSON.
    Bundle(Bytes),
    /// A layer under the tag `sha256-HEX.sig`.
    Legacy {
        payload: Bytes,
        annotations: BTreeMap<String, String>,
    },
}

/// A signature that says that it approves of the subject. Nothing in it has been verified.
pub struct Claim {
    /// What the signature covers.
    pub message: Bytes,
    pub signature: Vec<u8>,
    /// Whether it comes with a certificate.
    pub is_keyless: bool,
}

/// As much of a bundle as a key needs. `Bundle` refuses one with an entry of an unknown log format.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LooseBundle {
    #[serde(default)]
    verification_material: Value,
    #[serde(flatten)]
    content: SignatureContent,
}

impl Subject {
    /// From `sha256:HEX`.
    pub fn manifest(digest: &str) -> Option<Self> {
        let hex = digest.strip_prefix("sha256:")?;
        Sha256Hash::from_hex(hex).ok().map(Self::Manifest)
    }

    pub fn digest(&self) -> Sha256Hash {
        match self {
            Self::Manifest(digest) => *digest,
            Self::Module(wasm) => sha256(wasm),
        }
    }

    fn module(&self) -> Result<Bytes, Mismatch> {
        match self {
            Self::Manifest(_) => Err(Mismatch::OtherSubject),
            Self::Module(wasm) => Ok(wasm.clone()),
        }
    }
}

impl Signature {
    pub fn claim(&self, subject: &Subject) -> Result<Claim, Mismatch> {
        match self {
            Self::Bare(signature) => Ok(Claim {
                message: subject.module()?,
                signature: from_base64(signature)?,
                is_keyless: false,
            }),
            Self::Bundle(json) => claim_of_bundle(from_json(json)?, subject),
            Self::Legacy {
                payload,
                annotations,
            } => {
                let described: Value = from_json(payload)?;
                let digest = format!("sha256:{}", subject.digest().to_hex());
                if described["critical"]["image"]["docker-manifest-digest"] != digest {
                    return Err(Mismatch::OtherSubject);
                }
                Ok(Claim {
                    message: payload.clone(),
                    signature: from_base64(annotation(annotations, LEGACY_SIGNATURE)?)?,
                    is_keyless: annotations.contains_key(LEGACY_CERTIFICATE),
                })
            }
        }
    }

    /// The signature with its certificate and its proofs.
    pub fn to_bundle(&self) -> Result<Bundle, Mismatch> {
        match self {
            Self::Bare(_) => Err(Mismatch::OtherKey),
            Self::Bundle(json) => from_json(json),
            Self::Legacy { annotations, .. } => bundle_of_legacy(annotations),
        }
    }
}

fn claim_of_bundle(bundle: LooseBundle, subject: &Subject) -> Result<Claim, Mismatch> {
    let (message, signature) = match bundle.content {
        SignatureContent::DsseEnvelope(envelope) => {
            require_approval(&envelope, subject)?;
            (envelope.pae().into(), envelope.signature.sig)
        }
        SignatureContent::MessageSignature(signed) => (subject.module()?, signed.signature),
        _ => return Err(Mismatch::malformed("its content is of an unknown kind")),
    };
    let material = &bundle.verification_material;
    let certificate = material.get("certificate");
    let chain = material.get("x509CertificateChain");
    Ok(Claim {
        message,
        signature: signature.into_bytes(),
        is_keyless: certificate.or(chain).is_some(),
    })
}

/// An attestation, such as a scan report, is also a statement, but approves of nothing. The crate
/// takes any predicate.
fn require_approval(envelope: &DsseEnvelope, subject: &Subject) -> Result<(), Mismatch> {
    if envelope.payload_type != STATEMENT_TYPE {
        return Err(Mismatch::Attestation);
    }
    let statement: Statement = from_json(envelope.payload.as_bytes())?;
    if statement.predicate_type != SIGNATURE_PREDICATE {
        return Err(Mismatch::Attestation);
    }
    if !statement.matches_sha256(&subject.digest()) {
        return Err(Mismatch::OtherSubject);
    }
    Ok(())
}

/// A legacy signature has the parts of a bundle of version 0.1: the certificate, and the log's
/// signed promise to include it.
fn bundle_of_legacy(annotations: &BTreeMap<String, String>) -> Result<Bundle, Mismatch> {
    let certificate = DerCertificate::from_pem(annotation(annotations, LEGACY_CERTIFICATE)?);
    let certificate = certificate.map_err(Mismatch::malformed)?;
    let Some(logged) = annotations.get(LEGACY_LOG_ENTRY) else {
        return Err(Mismatch::Unlogged);
    };
    let logged: Value = from_json(logged.as_bytes())?;
    let entry = &logged["Payload"];
    let log_id = hex::decode(entry["logID"].as_str().unwrap_or_default());
    let log_id = log_id.map_err(Mismatch::malformed)?;
    let bundle = json!({
        "mediaType": MediaType::Bundle0_1,
        "messageSignature": {"signature": annotation(annotations, LEGACY_SIGNATURE)?},
        "verificationMaterial": {
            "x509CertificateChain": {"certificates": [{"rawBytes": certificate}]},
            "tlogEntries": [{
                "kindVersion": {"kind": "hashedrekord", "version": "0.0.1"},
                "logId": {"keyId": BASE64_STANDARD.encode(log_id)},
                "logIndex": entry["logIndex"].to_string(),
                "integratedTime": entry["integratedTime"].to_string(),
                "canonicalizedBody": entry["body"],
                "inclusionPromise": {"signedEntryTimestamp": logged["SignedEntryTimestamp"]},
            }],
        },
    });
    serde_json::from_value(bundle).map_err(Mismatch::malformed)
}

fn annotation<'a>(all: &'a BTreeMap<String, String>, name: &str) -> Result<&'a str, Mismatch> {
    let value = all.get(name).map(String::as_str);
    value.ok_or_else(|| Mismatch::malformed(format!("it lacks the annotation {name}")))
}

/// Editors on Windows begin a file with a byte order mark.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Mismatch> {
    serde_json::from_slice(without_byte_order_mark(json)).map_err(Mismatch::malformed)
}

fn from_base64(text: &str) -> Result<Vec<u8>, Mismatch> {
    let decoded = BASE64_STANDARD.decode(without_byte_order_mark(text.as_bytes()).trim_ascii());
    decoded.map_err(|_| Mismatch::malformed("it is not in base64"))
}
