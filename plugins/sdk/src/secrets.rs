//! Values that a plugin can use without seeing them.
//!
//! A connection string, and a signed JWT:
//!
//! ```
//! use oarlock_sdk::prelude::*;
//! use oarlock_sdk::secrets::{self, Encoding, Part, SignatureAlgorithm};
//!
//! fn connection_string(password: Handle) -> Result<Handle> {
//!     let password = Part::encoded(password, Encoding::Url);
//!     secrets::join(["postgres://app:".into(), password, "@db/shop".into()])
//! }
//!
//! fn jwt(key: Handle, claims: &serde_json::Value) -> Result<Handle> {
//!     let header = Part::encoded(r#"{"alg":"RS256","typ":"JWT"}"#, Encoding::Base64Url);
//!     let claims = Part::encoded(claims.to_string(), Encoding::Base64Url);
//!     let message = secrets::join([header, ".".into(), claims])?;
//!     let signature = key.sign(SignatureAlgorithm::Rs256, message)?;
//!     let signature = Part::encoded(signature, Encoding::Base64Url);
//!     secrets::join([message.into(), ".".into(), signature])
//! }
//!
//! // A test. The fake host hides nothing.
//! let _host = oarlock_sdk::testing::FakeHost::new();
//! let url = connection_string(secrets::from_bytes("p@ss")?)?;
//! assert_eq!(url.reveal()?, b"postgres://app:p%40ss@db/shop");
//! # Ok::<(), Error>(())
//! ```

use crate::objects::Secret;
use crate::{Kind, Result, host};
use oarlock_contract::kube::GetOptions;
use oarlock_contract::pki::{Certificate, PublicKey, SigningRequest};
use oarlock_contract::secrets::{FingerprintOptions, HashOptions, JoinRequest, SignOptions};

pub use oarlock_contract::grants::{SecretsOperation, SecretsRule};
pub use oarlock_contract::secrets::{
    Encoding, FieldOptions, Fill, Fingerprint, Handle, HashAlgorithm, Identity, Part,
    SignatureAlgorithm, Tls,
};

/// One key of a Secret. It needs `get` on that Secret, and is `NotFound` if either is missing.
pub fn read(namespace: &str, name: &str, key: &str) -> Result<Handle> {
    Ok(host::secrets::read(namespace, name, key)?)
}

/// A certificate and its key, from two keys of one Secret.
pub fn read_identity(
    namespace: &str,
    name: &str,
    certificate: &str,
    key: &str,
) -> Result<Identity> {
    Ok(Identity {
        certificate: read(namespace, name, certificate)?,
        key: read(namespace, name, key)?,
    })
}

/// A handle to bytes that the plugin has.
pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Result<Handle> {
    Ok(host::secrets::from_bytes(bytes.as_ref())?)
}

/// The keys of a Secret, sorted. It needs `get` on that Secret.
pub fn keys(namespace: &str, name: &str) -> Result<Vec<String>> {
    let collection = Kind::of::<Secret>().collection(Some(namespace));
    let json = host::kube::get(&collection, name, &GetOptions::default())?;
    let secret: Secret = serde_json::from_str(&json)?;
    let mut keys = secret.hidden_keys;
    keys.extend(secret.data.into_keys());
    keys.sort();
    Ok(keys)
}

/// Text that changes when a Secret's data does, and is safe to publish. It needs `get` on that
/// Secret. If the plugin wrote the data itself, it changes with every write to the Secret.
pub fn fingerprint(namespace: &str, name: &str) -> Result<Fingerprint> {
    fingerprint_of_keys(namespace, name, &[])
}

/// Like [`fingerprint`], for these keys only. With none, it is for all.
pub fn fingerprint_of_keys(namespace: &str, name: &str, keys: &[&str]) -> Result<Fingerprint> {
    let options = FingerprintOptions {
        keys: keys.iter().map(|key| (*key).to_owned()).collect(),
    };
    Ok(host::secrets::fingerprint(namespace, name, &options)?)
}

/// Text that is made of other text and values. If any is hidden, the result can be passed on but
/// not parsed, and storing it needs [`SecretsOperation::StoreJoined`].
pub fn join(parts: impl IntoIterator<Item = Part>) -> Result<Handle> {
    let parts = parts.into_iter().collect();
    Ok(host::secrets::join(&JoinRequest { parts })?)
}

/// What can be done with a [`Handle`]. A derived handle keeps the restrictions of all its sources.
pub trait HandleExt {
    /// The number of bytes.
    fn length(self) -> Result<u64>;

    /// The string at a JSON pointer in a value that is JSON. `NotFound` if there is none.
    fn json_field(self, pointer: &str) -> Result<Handle>;

    /// Like [`HandleExt::json_field`], without regard to the case of field names.
    fn json_field_ignoring_case(self, pointer: &str) -> Result<Handle>;

    /// Like [`HandleExt::json_field`], in a value that is YAML.
    fn yaml_field(self, pointer: &str) -> Result<Handle>;

    /// The field at a JSON pointer, with any options: in YAML, or one that is not a string.
    fn field(self, pointer: &str, options: &FieldOptions) -> Result<Handle>;

    /// The sorted keys of the object at a JSON pointer, or the indexes of the array there. `""` is
    /// the whole value. A hidden one needs [`SecretsOperation::Keys`].
    fn keys(self, pointer: &str, options: &FieldOptions) -> Result<Vec<String>>;

    /// The value in an encoding. It is a [`join`] of one part.
    fn encode(self, encoding: Encoding) -> Result<Handle>;

    /// The hash, as bytes. A hidden value needs [`SecretsOperation::Digest`].
    fn digest(self, algorithm: HashAlgorithm) -> Result<Handle>;

    /// The HMAC of a message with this key, as bytes. A hidden key or message needs
    /// [`SecretsOperation::Hmac`].
    fn hmac(self, algorithm: HashAlgorithm, message: Handle) -> Result<Handle>;

    /// The signature of a text by this PEM key, as bytes in the form of JWS. A hidden key or
    /// message needs [`SecretsOperation::Sign`].
    fn sign(self, algorithm: SignatureAlgorithm, message: Handle) -> Result<Handle>;

    /// The public half of this PEM key.
    fn public_key(self) -> Result<PublicKey>;

    /// What this certificate signing request asks for. `Invalid` unless its own key signed it.
    fn signing_request(self) -> Result<SigningRequest>;

    /// The bytes that a base64 value stands for.
    fn base64_decode(self) -> Result<Handle>;

    /// The bytes, if the rule that the value came through says `reveal`.
    fn reveal(self) -> Result<Vec<u8>>;

    /// The PEM certificates in the value, and nothing else of it. `Invalid` if it has none, or a
    /// broken one.
    fn certificates(self) -> Result<Vec<Certificate>>;
}

impl HandleExt for Handle {
    fn length(self) -> Result<u64> {
        Ok(host::secrets::length(self)?)
    }

    fn json_field(self, pointer: &str) -> Result<Handle> {
        let options = FieldOptions::default();
        Ok(host::secrets::json_field(self, pointer, &options)?)
    }

    fn json_field_ignoring_case(self, pointer: &str) -> Result<Handle> {
        let options = FieldOptions {
            ignore_case: true,
            ..FieldOptions::default()
        };
        Ok(host::secrets::json_field(self, pointer, &options)?)
    }

    fn yaml_field(self, pointer: &str) -> Result<Handle> {
        let options = FieldOptions {
            yaml: true,
            ..FieldOptions::default()
        };
        Ok(host::secrets::json_field(self, pointer, &options)?)
    }

    fn field(self, pointer: &str, options: &FieldOptions) -> Result<Handle> {
        Ok(host::secrets::json_field(self, pointer, options)?)
    }

    fn keys(self, pointer: &str, options: &FieldOptions) -> Result<Vec<String>> {
        Ok(host::secrets::keys(self, pointer, options)?)
    }

    fn encode(self, encoding: Encoding) -> Result<Handle> {
        join([Part::encoded(self, encoding)])
    }

    fn digest(self, algorithm: HashAlgorithm) -> Result<Handle> {
        Ok(host::secrets::digest(self, &HashOptions { algorithm })?)
    }

    fn hmac(self, algorithm: HashAlgorithm, message: Handle) -> Result<Handle> {
        let options = HashOptions { algorithm };
        Ok(host::secrets::hmac(self, message, &options)?)
    }

    fn sign(self, algorithm: SignatureAlgorithm, message: Handle) -> Result<Handle> {
        let options = SignOptions { algorithm };
        Ok(host::secrets::sign(self, message, &options)?)
    }

    fn public_key(self) -> Result<PublicKey> {
        Ok(host::pki::public_key(self)?)
    }

    fn signing_request(self) -> Result<SigningRequest> {
        Ok(host::pki::signing_request(self)?)
    }

    fn base64_decode(self) -> Result<Handle> {
        Ok(host::secrets::base64_decode(self)?)
    }

    fn reveal(self) -> Result<Vec<u8>> {
        Ok(host::secrets::reveal(self)?)
    }

    fn certificates(self) -> Result<Vec<Certificate>> {
        Ok(host::pki::certificates(self)?)
    }
}
