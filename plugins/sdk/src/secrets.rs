//! Values that a plugin can pass on without seeing them.

use crate::{Result, host};
use oarlock_contract::pki::Certificate;
use oarlock_contract::secrets::FieldOptions;

pub use oarlock_contract::secrets::{Fill, Handle, Identity, Tls};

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

/// What can be done with a [`Handle`]. A derived handle keeps the restrictions of its source.
pub trait HandleExt {
    /// The number of bytes.
    fn length(self) -> Result<u64>;

    /// The string at a JSON pointer in a value that is JSON. `NotFound` if there is none.
    fn json_field(self, pointer: &str) -> Result<Handle>;

    /// Like [`HandleExt::json_field`], without regard to the case of field names.
    fn json_field_ignoring_case(self, pointer: &str) -> Result<Handle>;

    /// Like [`HandleExt::json_field`], in a value that is YAML.
    fn yaml_field(self, pointer: &str) -> Result<Handle>;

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
