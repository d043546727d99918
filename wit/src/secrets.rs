//! Handles, and the ways in which they leave the host.

use crate::is_default;
use serde_json::Value;

sent_by_plugin! {
    /// Names bytes that stay in the host. It is valid until the export that obtained it returns.
    #[derive(Copy, Eq, Hash)]
    pub struct Handle(pub u32);

    /// Asks the host to put a handle's value into a JSON document.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    pub struct Fill {
        /// A JSON pointer to the place.
        pub pointer: String,
        /// The value.
        pub handle: Handle,
        /// In a render input: writes the value as base64, not as text. Secret data is always base64.
        #[serde(default, skip_serializing_if = "is_default")]
        pub base64: bool,
    }

    /// Options of `json-field`.
    #[derive(Default)]
    pub struct FieldOptions {
        /// Matches field names without regard to ASCII case.
        #[serde(default, skip_serializing_if = "is_default")]
        pub ignore_case: bool,
        /// Reads the value as one YAML document.
        #[serde(default, skip_serializing_if = "is_default")]
        pub yaml: bool,
    }

    /// How a TLS connection is made.
    #[derive(Default)]
    pub struct Tls {
        /// PEM certificates to trust. The system's, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub roots: Option<Handle>,
        /// A client certificate.
        #[serde(default, skip_serializing_if = "is_default")]
        pub identity: Option<Identity>,
        /// The name that the server's certificate must have. The host of the URL, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub server_name: Option<String>,
        /// For HTTP: accepts any certificate. It needs a grant of its own.
        #[serde(default, skip_serializing_if = "is_default")]
        pub unverified: bool,
    }

    /// A certificate with its key.
    #[derive(Copy)]
    pub struct Identity {
        /// PEM certificates, the leaf first.
        pub certificate: Handle,
        /// A PEM key: RSA or EC, in PKCS#1, SEC1 or PKCS#8.
        pub key: Handle,
    }
}

impl Fill {
    /// Puts a value at a JSON pointer as it is. It must be UTF-8.
    pub fn text(pointer: impl Into<String>, handle: Handle) -> Self {
        Self {
            pointer: pointer.into(),
            handle,
            base64: false,
        }
    }

    /// Puts a value at a JSON pointer in base64.
    pub fn base64(pointer: impl Into<String>, handle: Handle) -> Self {
        Self {
            pointer: pointer.into(),
            handle,
            base64: true,
        }
    }
}

impl FieldOptions {
    /// The string at a JSON pointer. An exact name wins over one that differs in case.
    pub fn find<'a>(&self, document: &'a Value, pointer: &str) -> Option<&'a str> {
        let mut value = document;
        for name in pointer.strip_prefix('/')?.split('/') {
            value = self.child(value, name)?;
        }
        value.as_str()
    }

    fn child<'a>(&self, parent: &'a Value, name: &str) -> Option<&'a Value> {
        let exact = parent.pointer(&format!("/{name}"));
        if exact.is_some() || !self.ignore_case {
            return exact;
        }
        let mut fields = parent.as_object()?.iter();
        let (_, value) = fields.find(|(field, _)| field.eq_ignore_ascii_case(name))?;
        Some(value)
    }
}
