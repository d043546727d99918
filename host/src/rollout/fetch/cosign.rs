//! Checks cosign's signatures against public keys. No transparency log is consulted.

use super::Error;
use super::oci::Repository;
use aws_lc_rs::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use base64::prelude::{BASE64_STANDARD, Engine};
use oci_client::manifest::ImageIndexEntry;
use serde_json::Value;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};

const LEGACY_SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const PREDICATE_ANNOTATION: &str = "dev.sigstore.bundle.predicateType";
const MOST_SIGNATURES: usize = 32;
const LARGEST_SIGNATURE: usize = 1 << 20;

/// A key fits only those of its own type.
const ALGORITHMS: [&dyn VerificationAlgorithm; 7] = [
    &signature::ECDSA_P256_SHA256_ASN1,
    &signature::ECDSA_P384_SHA384_ASN1,
    &signature::ECDSA_P384_SHA256_ASN1,
    &signature::ECDSA_P521_SHA512_ASN1,
    &signature::ECDSA_P521_SHA256_ASN1,
    &signature::RSA_PKCS1_2048_8192_SHA256,
    &signature::ED25519,
];

/// With no keys, nothing has to be signed.
pub struct Keys(Vec<Vec<u8>>);

impl Keys {
    pub fn parse(texts: &[String]) -> Result<Self, Error> {
        let parse = |(index, text): (usize, &String)| {
            let block = pem::parse(text)
                .ok()
                .filter(|block| block.tag() == "PUBLIC KEY");
            let key = block.and_then(|block| {
                Some(
                    SubjectPublicKeyInfo::from_der(block.contents())
                        .ok()?
                        .1
                        .subject_public_key
                        .data
                        .to_vec(),
                )
            });
            key.ok_or_else(|| {
                Error::Spec(format!(
                    "publicKeys[{index}] is not a PEM public key, such as cosign.pub holds"
                ))
            })
        };
        texts
            .iter()
            .enumerate()
            .map(parse)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn verify_blob(&self, wasm: &[u8], signature: Option<&str>) -> Result<(), Error> {
        match signature {
            _ if self.0.is_empty() => Ok(()),
            Some(signature) if self.signed(wasm, signature) => Ok(()),
            Some(_) => Err(Error::Signature(
                "spec.module.signature is no signature of this module by any of publicKeys".into(),
            )),
            None => Err(Error::Signature(
                "the module is unsigned: set spec.module.signature, or use oci".into(),
            )),
        }
    }

    /// Gives the digest of the manifest that is signed, unless there are no keys. It comes before the manifest is
    /// pulled, so that waiting for a signature spends none of a registry's quota.
    pub async fn verify_artifact(&self, repository: &Repository) -> Result<Option<String>, Error> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let digest = repository.resolve().await?;
        self.find_signature(repository, &digest)
            .await
            .map(|()| Some(digest))
    }

    /// Looks in both of cosign's formats. A signature that cannot be read does not hide the others.
    async fn find_signature(&self, repository: &Repository, digest: &str) -> Result<(), Error> {
        let (mut seen, mut outage) = (0, None);
        let mut note = |read: Result<bool, Error>| {
            seen += 1;
            match read {
                Err(error @ (Error::Unavailable(_) | Error::RateLimited(_))) => {
                    outage = Some(error)
                }
                read => return read.unwrap_or(false),
            }
            false
        };
        for layer in repository
            .layers_attached_to(digest, ".sig")
            .await?
            .iter()
            .take(MOST_SIGNATURES)
        {
            let Some(signature) = layer
                .annotations
                .as_ref()
                .and_then(|annotations| annotations.get(LEGACY_SIGNATURE))
            else {
                continue;
            };
            let payload = repository.blob(layer, LARGEST_SIGNATURE).await;
            if note(payload.map(|payload| self.vouch_in_payload(&payload, signature, digest))) {
                return Ok(());
            }
        }
        let mut referrers = repository.referrers(digest).await?;
        // Only an order, since some of cosign's indexes lack the annotation.
        referrers.sort_by_key(|referrer| !claims_to_be_signature(referrer));
        for referrer in referrers.iter().take(MOST_SIGNATURES) {
            let layers = repository.layers_of(referrer).await?;
            let Some(layer) = layers
                .iter()
                .find(|layer| layer.media_type.starts_with(BUNDLE_TYPE))
            else {
                continue;
            };
            let bundle = repository.blob(layer, LARGEST_SIGNATURE).await;
            if note(bundle.map(|bundle| self.vouch_in_bundle(&bundle, digest) == Some(true))) {
                return Ok(());
            }
        }
        let artifact = repository.pinned(digest);
        Err(outage.unwrap_or(Error::Signature(match seen {
            0 => format!("{artifact} is unsigned: sign it with `cosign sign --key`"),
            _ => format!(
                "{artifact} has no valid signature by any of publicKeys, among the {seen} found"
            ),
        })))
    }

    fn vouch_in_payload(&self, payload: &[u8], signature: &str, digest: &str) -> bool {
        let claim: Value = serde_json::from_slice(payload).unwrap_or_default();
        self.signed(payload, signature)
            && claim["critical"]["image"]["docker-manifest-digest"] == digest
    }

    /// An attestation, such as a scan report, is also a bundle, but approves of nothing.
    fn vouch_in_bundle(&self, bundle: &[u8], digest: &str) -> Option<bool> {
        let bundle: Value = serde_json::from_slice(bundle).ok()?;
        let envelope = &bundle["dsseEnvelope"];
        let payload = BASE64_STANDARD.decode(envelope["payload"].as_str()?).ok()?;
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let message = [
            format!(
                "DSSEv1 {} {STATEMENT_TYPE} {} ",
                STATEMENT_TYPE.len(),
                payload.len()
            )
            .as_bytes(),
            &payload,
        ]
        .concat();
        let mut signatures = envelope["signatures"]
            .as_array()?
            .iter()
            .take(MOST_SIGNATURES)
            .filter_map(|entry| entry["sig"].as_str());
        let names_it = |subject: &Value| {
            subject["digest"]["sha256"]
                .as_str()
                .is_some_and(|hex| digest == format!("sha256:{hex}"))
        };
        Some(
            statement["predicateType"] == SIGNATURE_PREDICATE
                && statement["subject"].as_array()?.iter().any(names_it)
                && signatures.any(|signature| self.signed(&message, signature)),
        )
    }

    fn signed(&self, message: &[u8], signature: &str) -> bool {
        let Ok(signature) = BASE64_STANDARD.decode(signature.trim()) else {
            return false;
        };
        let by = |key| {
            ALGORITHMS.iter().any(|algorithm| {
                UnparsedPublicKey::new(*algorithm, key)
                    .verify(message, &signature)
                    .is_ok()
            })
        };
        self.0.iter().any(by)
    }
}

fn claims_to_be_signature(referrer: &ImageIndexEntry) -> bool {
    let predicate = referrer
        .annotations
        .as_ref()
        .and_then(|annotations| annotations.get(PREDICATE_ANNOTATION));
    predicate.is_some_and(|predicate| predicate == SIGNATURE_PREDICATE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rcgen::{KeyPair, SigningKey};
    use serde_json::json;

    #[test]
    fn a_signature_counts_only_for_its_own_artifact_and_purpose() {
        let key = KeyPair::generate().unwrap();
        let keys = Keys::parse(&[key.public_key_pem()]).unwrap();
        let sign = |message: &str| BASE64_STANDARD.encode(key.sign(message.as_bytes()).unwrap());

        let payload =
            json!({"critical": {"image": {"docker-manifest-digest": "sha256:aa"}}}).to_string();
        assert!(keys.vouch_in_payload(payload.as_bytes(), &sign(&payload), "sha256:aa"));
        assert!(!keys.vouch_in_payload(payload.as_bytes(), &sign(&payload), "sha256:bb"));

        let vouches = |predicate: &str, digest| {
            let statement =
                json!({"predicateType": predicate, "subject": [{"digest": {"sha256": "aa"}}]})
                    .to_string();
            let sig = sign(&format!(
                "DSSEv1 28 application/vnd.in-toto+json {} {statement}",
                statement.len()
            ));
            let bundle = json!({"dsseEnvelope": {"payload": BASE64_STANDARD.encode(statement), "signatures": [{"sig": sig}]}});
            keys.vouch_in_bundle(bundle.to_string().as_bytes(), digest)
                .unwrap()
        };
        assert!(vouches(SIGNATURE_PREDICATE, "sha256:aa"));
        assert!(
            !vouches(SIGNATURE_PREDICATE, "sha256:bb")
                && !vouches("https://spdx.dev/Document", "sha256:aa")
        );
    }
}
