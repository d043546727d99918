//! Signatures by public keys. No transparency log is consulted.
//!
//! sigstore-verify is not used here. It refuses a bundle that has neither a log entry nor a
//! timestamp, and lacks P-521 with SHA-256. cosign makes both.

use aws_lc_rs::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};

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

pub struct Keys(Vec<Vec<u8>>);

impl Keys {
    pub fn parse(texts: &[String]) -> Result<Self, String> {
        let mut keys = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            let Some(key) = parse_public_key(text) else {
                return Err(format!(
                    "publicKeys[{index}] is not a PEM public key, such as cosign.pub holds"
                ));
            };
            keys.push(key);
        }
        Ok(Self(keys))
    }

    /// Whether any of the keys made this signature.
    pub fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        for key in &self.0 {
            for algorithm in ALGORITHMS {
                let key = UnparsedPublicKey::new(algorithm, key);
                if key.verify(message, signature).is_ok() {
                    return true;
                }
            }
        }
        false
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
