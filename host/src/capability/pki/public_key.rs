//! What a public key is, in the forms that plugins ask for.

use super::{material, sign};
use crate::capability::error::Error;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use oarlock_contract::pki::PublicKey;
use rcgen::PublicKeyData;
use x509_parser::prelude::FromDer;
use x509_parser::public_key::RSAPublicKey;

/// The numbers of a key of a supported kind.
pub enum Numbers<'a> {
    Rsa {
        modulus: &'a [u8],
        exponent: &'a [u8],
    },
    Ecdsa {
        bits: u16,
        x: &'a [u8],
        y: &'a [u8],
    },
    Ed25519(&'a [u8]),
}

impl<'a> Numbers<'a> {
    pub fn of(key: &'a impl PublicKeyData) -> Option<Self> {
        let bytes = key.der_bytes();
        let curves = [
            (&rcgen::PKCS_ECDSA_P256_SHA256, 256),
            (&rcgen::PKCS_ECDSA_P384_SHA384, 384),
            (&rcgen::PKCS_ECDSA_P521_SHA512, 521),
        ];
        if let Some((_, bits)) = curves
            .into_iter()
            .find(|(curve, _)| *curve == key.algorithm())
        {
            let uncompressed = bytes.strip_prefix(&[4])?;
            let (x, y) = uncompressed.split_at(uncompressed.len() / 2);
            return Some(Self::Ecdsa { bits, x, y });
        }
        if key.algorithm() == &rcgen::PKCS_ED25519 {
            return Some(Self::Ed25519(bytes));
        }
        let (_, RSAPublicKey { modulus, exponent }) = RSAPublicKey::from_der(bytes).ok()?;
        Some(Self::Rsa {
            modulus: without_sign(modulus),
            exponent: without_sign(exponent),
        })
    }

    /// Such as `rsa-2048`. A key that is too weak has none.
    pub fn algorithm(&self) -> Option<String> {
        match self {
            Self::Rsa { modulus, .. } => {
                let bits = modulus.len() * 8 - modulus.first()?.leading_zeros() as usize;
                (bits >= 2048).then(|| format!("rsa-{bits}"))
            }
            Self::Ecdsa { bits, .. } => Some(format!("ecdsa-p{bits}")),
            Self::Ed25519(_) => Some("ed25519".into()),
        }
    }

    fn jwk(&self) -> Vec<(&'static str, String)> {
        let number = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        match *self {
            Self::Rsa { modulus, exponent } => vec![
                ("kty", "RSA".into()),
                ("n", number(modulus)),
                ("e", number(exponent)),
            ],
            Self::Ecdsa { bits, x, y } => vec![
                ("kty", "EC".into()),
                ("crv", format!("P-{bits}")),
                ("x", number(x)),
                ("y", number(y)),
            ],
            Self::Ed25519(x) => vec![
                ("kty", "OKP".into()),
                ("crv", "Ed25519".into()),
                ("x", number(x)),
            ],
        }
    }
}

fn without_sign(integer: &[u8]) -> &[u8] {
    integer.strip_prefix(&[0]).unwrap_or(integer)
}

/// The public half of a private key in PEM.
pub fn describe(private_key: &[u8]) -> Result<PublicKey, Error> {
    let key = sign::key_pair(private_key)?;
    let numbers =
        Numbers::of(&key).ok_or_else(|| Error::invalid("the key is of an unsupported type"))?;
    let members = numbers.jwk().into_iter();
    Ok(PublicKey {
        pem: material::to_pem("PUBLIC KEY", &key.subject_public_key_info()),
        jwk: members.map(|(name, value)| (name.into(), value)).collect(),
    })
}
