//! Checks cosign's signatures against public keys. No transparency log is consulted.

use super::error::{Error, SignatureError};
use super::oci::{Descriptor, Repository};
use aws_lc_rs::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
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

/// The public keys of one module. With none, nothing has to be signed.
pub struct Keys(Vec<Vec<u8>>);

impl Keys {
    pub fn parse(texts: &[String]) -> Result<Self, Error> {
        let mut keys = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            let Some(key) = parse_public_key(text) else {
                return Err(Error::Spec(format!(
                    "publicKeys[{index}] is not a PEM public key, such as cosign.pub holds"
                )));
            };
            keys.push(key);
        }
        Ok(Self(keys))
    }

    /// Checks a signature made by `cosign sign-blob`.
    pub fn verify_blob(&self, wasm: &[u8], signature: Option<&str>) -> Result<(), Error> {
        if self.0.is_empty() {
            return Ok(());
        }
        let signature = signature.ok_or(SignatureError::UnsignedModule)?;
        if !self.signed(wasm, signature) {
            return Err(SignatureError::WrongSignature.into());
        }
        Ok(())
    }

    /// Gives the digest of the manifest that is signed, unless there are no keys. It comes before
    /// the manifest is pulled, so that waiting for a signature spends none of a registry's quota.
    pub async fn verify_artifact(&self, repository: &Repository) -> Result<Option<String>, Error> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let digest = repository.resolve().await?;
        let mut search = Search {
            keys: self,
            repository,
            digest: &digest,
            found: 0,
            outage: None,
        };
        if search.has_legacy_signature().await? || search.has_bundle().await? {
            return Ok(Some(digest));
        }
        Err(search.into_error())
    }

    fn verify_payload(&self, payload: &[u8], signature: &str, digest: &str) -> bool {
        let claim: Value = serde_json::from_slice(payload).unwrap_or_default();
        self.signed(payload, signature)
            && claim["critical"]["image"]["docker-manifest-digest"] == digest
    }

    fn verify_bundle(&self, bundle: &[u8], digest: &str) -> bool {
        let bundle: Value = serde_json::from_slice(bundle).unwrap_or_default();
        let envelope = &bundle["dsseEnvelope"];
        let encoded = envelope["payload"].as_str().unwrap_or_default();
        let Ok(statement) = BASE64_STANDARD.decode(encoded) else {
            return false;
        };
        let Some(signatures) = envelope["signatures"].as_array() else {
            return false;
        };
        if !approves_of(&statement, digest) {
            return false;
        }
        let message = pre_authentication_encoding(&statement);
        signatures
            .iter()
            .take(MOST_SIGNATURES)
            .filter_map(|entry| entry["sig"].as_str())
            .any(|signature| self.signed(&message, signature))
    }

    /// Whether any of the keys made this signature, which is in base64.
    fn signed(&self, message: &[u8], signature: &str) -> bool {
        let Ok(signature) = BASE64_STANDARD.decode(signature.trim()) else {
            return false;
        };
        for key in &self.0 {
            for algorithm in ALGORITHMS {
                let key = UnparsedPublicKey::new(algorithm, key);
                if key.verify(message, &signature).is_ok() {
                    return true;
                }
            }
        }
        false
    }
}

/// The search for a valid signature of one manifest, in both of cosign's formats.
struct Search<'a> {
    keys: &'a Keys,
    repository: &'a Repository,
    digest: &'a str,
    /// How many signatures it has come across.
    found: usize,
    /// Why one of them could not be read, if trying again may help.
    outage: Option<Error>,
}

impl Search<'_> {
    /// Looks under the tag `sha256-HEX.sig`.
    async fn has_legacy_signature(&mut self) -> Result<bool, Error> {
        let repository = self.repository;
        let layers = repository.layers_attached_to(self.digest, ".sig").await?;
        for layer in layers.iter().take(MOST_SIGNATURES) {
            if let Some(annotations) = &layer.annotations
                && let Some(signature) = annotations.get(LEGACY_SIGNATURE)
                && let Some(payload) = self.read(layer).await
                && self.keys.verify_payload(&payload, signature, self.digest)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Looks among the artifacts that refer to the manifest.
    async fn has_bundle(&mut self) -> Result<bool, Error> {
        let mut referrers = self.repository.referrers(self.digest).await?;
        // Only an order, since some of cosign's indexes lack the annotation.
        referrers.sort_by_key(|referrer| !claims_to_be_signature(referrer));
        for referrer in referrers.iter().take(MOST_SIGNATURES) {
            let layers = self.repository.layers_of(referrer).await?;
            let layer = layers
                .iter()
                .find(|layer| layer.media_type.starts_with(BUNDLE_TYPE));
            if let Some(layer) = layer
                && let Some(bundle) = self.read(layer).await
                && self.keys.verify_bundle(&bundle, self.digest)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A signature that cannot be read does not hide the others.
    async fn read(&mut self, layer: &Descriptor) -> Option<Bytes> {
        self.found += 1;
        match self.repository.blob(layer, LARGEST_SIGNATURE).await {
            Ok(blob) => Some(blob),
            Err(Error::Spec(_) | Error::Digest { .. }) => None,
            Err(error) => {
                self.outage = Some(error);
                None
            }
        }
    }

    fn into_error(self) -> Error {
        if let Some(outage) = self.outage {
            return outage;
        }
        let artifact = self.repository.pinned(self.digest);
        match self.found {
            0 => SignatureError::UnsignedArtifact { artifact }.into(),
            found => SignatureError::NoneValid { artifact, found }.into(),
        }
    }
}

fn parse_public_key(text: &str) -> Option<Vec<u8>> {
    let block = pem::parse(text).ok()?;
    if block.tag() != "PUBLIC KEY" {
        return None;
    }
    let (_, info) = SubjectPublicKeyInfo::from_der(block.contents()).ok()?;
    Some(info.subject_public_key.data.to_vec())
}

/// An attestation, such as a scan report, is also a statement, but approves of nothing.
fn approves_of(statement: &[u8], digest: &str) -> bool {
    let statement: Value = serde_json::from_slice(statement).unwrap_or_default();
    let Some(subjects) = statement["subject"].as_array() else {
        return false;
    };
    let names_digest = subjects
        .iter()
        .filter_map(|subject| subject["digest"]["sha256"].as_str())
        .any(|hex| digest == format!("sha256:{hex}"));
    names_digest && statement["predicateType"] == SIGNATURE_PREDICATE
}

/// What the signatures of a DSSE envelope cover.
fn pre_authentication_encoding(statement: &[u8]) -> Vec<u8> {
    let type_length = STATEMENT_TYPE.len();
    let length = statement.len();
    let mut message = format!("DSSEv1 {type_length} {STATEMENT_TYPE} {length} ").into_bytes();
    message.extend_from_slice(statement);
    message
}

fn claims_to_be_signature(referrer: &Descriptor) -> bool {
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
        assert!(keys.verify_payload(payload.as_bytes(), &sign(&payload), "sha256:aa"));
        assert!(!keys.verify_payload(payload.as_bytes(), &sign(&payload), "sha256:bb"));

        let verifies = |predicate: &str, digest| {
            let statement =
                json!({"predicateType": predicate, "subject": [{"digest": {"sha256": "aa"}}]})
                    .to_string();
            let sig = sign(&format!(
                "DSSEv1 28 application/vnd.in-toto+json {} {statement}",
                statement.len()
            ));
            let payload = BASE64_STANDARD.encode(statement);
            let envelope = json!({"payload": payload, "signatures": [{"sig": sig}]});
            let bundle = json!({"dsseEnvelope": envelope});
            keys.verify_bundle(bundle.to_string().as_bytes(), digest)
        };
        assert!(verifies(SIGNATURE_PREDICATE, "sha256:aa"));
        assert!(!verifies(SIGNATURE_PREDICATE, "sha256:bb"));
        assert!(!verifies("https://spdx.dev/Document", "sha256:aa"));
    }
}
