//! Digests, MACs and signatures.

use crate::capability::error::Error;
use crate::capability::pki::material;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, RsaEncoding, RsaKeyPair};
use aws_lc_rs::{digest, hmac};
use oarlock_contract::secrets::{HashAlgorithm, SignatureAlgorithm};
use rustls::pki_types::PrivateKeyDer;

pub fn digest(algorithm: HashAlgorithm, value: &[u8]) -> Vec<u8> {
    let algorithm = hmac_algorithm(algorithm).digest_algorithm();
    digest::digest(algorithm, value).as_ref().to_vec()
}

pub fn hmac(algorithm: HashAlgorithm, key: &[u8], message: &[u8]) -> Vec<u8> {
    let key = hmac::Key::new(hmac_algorithm(algorithm), key);
    hmac::sign(&key, message).as_ref().to_vec()
}

fn hmac_algorithm(algorithm: HashAlgorithm) -> hmac::Algorithm {
    match algorithm {
        HashAlgorithm::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        HashAlgorithm::Sha256 => hmac::HMAC_SHA256,
        HashAlgorithm::Sha384 => hmac::HMAC_SHA384,
        HashAlgorithm::Sha512 => hmac::HMAC_SHA512,
    }
}

/// It signs only text. Certificates, revocation lists and the handshakes of TLS 1.3 and SSH all hold
/// control characters, so a CA's key cannot be made to sign past the `pki` rules.
pub fn sign(algorithm: SignatureAlgorithm, key: &[u8], message: &[u8]) -> Result<Vec<u8>, Error> {
    let is_control = |byte: &u8| byte.is_ascii_control() && !b"\t\n\r".contains(byte);
    if message.iter().any(is_control) || str::from_utf8(message).is_err() {
        return Err(Error::invalid(
            "only text can be signed, with no control character but tabs and line ends",
        ));
    }
    let key = material::private_key(key)?;
    let rsa = |padding: &'static dyn RsaEncoding| sign_rsa(padding, &key, message);
    let ecdsa = |curve| sign_ecdsa(curve, &key, message);
    let signature = match algorithm {
        SignatureAlgorithm::Rs256 => rsa(&signature::RSA_PKCS1_SHA256),
        SignatureAlgorithm::Rs384 => rsa(&signature::RSA_PKCS1_SHA384),
        SignatureAlgorithm::Rs512 => rsa(&signature::RSA_PKCS1_SHA512),
        SignatureAlgorithm::Ps256 => rsa(&signature::RSA_PSS_SHA256),
        SignatureAlgorithm::Es256 => ecdsa(&signature::ECDSA_P256_SHA256_FIXED_SIGNING),
        SignatureAlgorithm::Es384 => ecdsa(&signature::ECDSA_P384_SHA384_FIXED_SIGNING),
    };
    signature.ok_or_else(|| {
        Error::invalid(format!(
            "the key is malformed, or not of the kind that {algorithm} needs"
        ))
    })
}

fn sign_rsa(
    padding: &'static dyn RsaEncoding,
    key: &PrivateKeyDer,
    message: &[u8],
) -> Option<Vec<u8>> {
    let key = match key {
        PrivateKeyDer::Pkcs1(_) => RsaKeyPair::from_der(key.secret_der()),
        _ => RsaKeyPair::from_pkcs8(key.secret_der()),
    };
    let key = key.ok()?;
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(padding, &SystemRandom::new(), message, &mut signature)
        .ok()?;
    Some(signature)
}

fn sign_ecdsa(
    curve: &'static EcdsaSigningAlgorithm,
    key: &PrivateKeyDer,
    message: &[u8],
) -> Option<Vec<u8>> {
    let key = EcdsaKeyPair::from_private_key_der(curve, key.secret_der()).ok()?;
    let signature = key.sign(&SystemRandom::new(), message).ok()?;
    Some(signature.as_ref().to_vec())
}
