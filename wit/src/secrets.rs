//! Handles, and the ways in which they leave the host.

use crate::is_default;
use serde_json::Value;

string_enum! {
    /// How a part of a join is written.
    pub enum Encoding {
        /// Standard base64, padded.
        Base64 = "base64",
        /// URL-safe base64 with no padding, as in a JWT.
        Base64Url = "base64url",
        /// Hex in lower case.
        Hex = "hex",
        /// Escaped for the inside of a JSON string. It adds no quotes.
        Json = "json",
        /// Percent-encoded for any part of a URL or a form: all but letters, digits and `-._~`.
        Url = "url",
    }
}

string_enum! {
    /// A hash function.
    pub enum HashAlgorithm {
        /// SHA-1, for protocols that still ask for it.
        Sha1 = "sha1",
        /// SHA-256.
        Sha256 = "sha256",
        /// SHA-384.
        Sha384 = "sha384",
        /// SHA-512.
        Sha512 = "sha512",
    }
}

string_enum! {
    /// A kind of signature, by its name in JWS.
    pub enum SignatureAlgorithm {
        /// RSA PKCS#1 v1.5 with SHA-256.
        Rs256 = "RS256",
        /// RSA PKCS#1 v1.5 with SHA-384.
        Rs384 = "RS384",
        /// RSA PKCS#1 v1.5 with SHA-512.
        Rs512 = "RS512",
        /// RSA PSS with SHA-256.
        Ps256 = "PS256",
        /// ECDSA on P-256 with SHA-256.
        Es256 = "ES256",
        /// ECDSA on P-384 with SHA-384.
        Es384 = "ES384",
    }
}

sent_by_host! {
    /// `KEY-DIGEST`, fit for an annotation or a label. `KEY` names the host's key. Two fingerprints
    /// with different keys say nothing about a change.
    #[derive(PartialEq, Eq)]
    pub struct Fingerprint(pub String);
}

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

    /// Options of `json-field` and `keys`.
    #[derive(Default)]
    pub struct FieldOptions {
        /// Matches field names without regard to ASCII case.
        #[serde(default, skip_serializing_if = "is_default")]
        pub ignore_case: bool,
        /// Reads the value as one YAML document.
        #[serde(default, skip_serializing_if = "is_default")]
        pub yaml: bool,
        /// Also takes what is not a string: a number or a boolean as it is written, and anything
        /// else as JSON.
        #[serde(default, skip_serializing_if = "is_default")]
        pub any_type: bool,
    }

    /// Options of `fingerprint`.
    #[derive(Default)]
    pub struct FingerprintOptions {
        /// The keys that count, whether or not the Secret has them. If empty, all of its data.
        #[serde(default, skip_serializing_if = "is_default")]
        pub keys: Vec<String>,
    }

    /// The argument of `join`.
    #[derive(Default)]
    pub struct JoinRequest {
        /// They follow each other with nothing between them.
        pub parts: Vec<Part>,
    }

    /// Either text or a value, as a part of a join.
    #[derive(Default)]
    pub struct Part {
        /// The plugin's own text.
        #[serde(default, skip_serializing_if = "is_default")]
        pub text: String,
        /// A value.
        #[serde(default, skip_serializing_if = "is_default")]
        pub handle: Option<Handle>,
        /// First drops the white space around it, such as the newline of a file.
        #[serde(default, skip_serializing_if = "is_default")]
        pub trim: bool,
        /// If unset, it goes in as it is, and must be UTF-8.
        #[serde(default, skip_serializing_if = "is_default")]
        pub encoding: Option<Encoding>,
    }

    /// Options of `digest` and `hmac`.
    pub struct HashOptions {
        /// The hash function.
        pub algorithm: HashAlgorithm,
    }

    /// Options of `sign`.
    pub struct SignOptions {
        /// It must suit the key.
        pub algorithm: SignatureAlgorithm,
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

impl Fingerprint {
    /// Whether the data has changed since an earlier fingerprint of the same keys of the same
    /// Secret. It gives no answer if the host's key was another, or `earlier` is no fingerprint.
    pub fn has_changed_since(&self, earlier: &str) -> Option<bool> {
        let (key, digest) = self.0.split_once('-')?;
        let (earlier_key, earlier_digest) = earlier.split_once('-')?;
        (key == earlier_key).then_some(digest != earlier_digest)
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Part {
    /// Text or a value, in an encoding.
    pub fn encoded(part: impl Into<Self>, encoding: Encoding) -> Self {
        Self {
            encoding: Some(encoding),
            ..part.into()
        }
    }

    /// A value without the white space around it.
    pub fn trimmed(handle: Handle) -> Self {
        Self {
            trim: true,
            ..handle.into()
        }
    }
}

impl From<Handle> for Part {
    fn from(handle: Handle) -> Self {
        Self {
            handle: Some(handle),
            ..Self::default()
        }
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl FieldOptions {
    /// The string at a JSON pointer. An exact name wins over one that differs in case.
    pub fn find<'a>(&self, document: &'a Value, pointer: &str) -> Option<&'a str> {
        let (_, value) = self.locate(document, pointer)?;
        value.as_str()
    }

    /// The value at a JSON pointer, and the names that lead to it as the document spells them.
    #[doc(hidden)]
    pub fn locate<'a>(
        &self,
        document: &'a Value,
        pointer: &str,
    ) -> Option<(Vec<String>, &'a Value)> {
        let mut path = Vec::new();
        let mut value = document;
        if pointer.is_empty() {
            return Some((path, value));
        }
        for token in pointer.strip_prefix('/')?.split('/') {
            let (name, child) = self.child(value, token)?;
            path.push(name);
            value = child;
        }
        Some((path, value))
    }

    /// The sorted keys of the object at a JSON pointer, or the indexes of the array there.
    #[doc(hidden)]
    pub fn keys(&self, document: &Value, pointer: &str) -> Option<Vec<String>> {
        match self.locate(document, pointer)? {
            (_, Value::Object(fields)) => {
                let mut keys: Vec<String> = fields.keys().cloned().collect();
                keys.sort();
                Some(keys)
            }
            (_, Value::Array(items)) => Some((0..items.len()).map(|at| at.to_string()).collect()),
            _ => None,
        }
    }

    fn child<'a>(&self, parent: &'a Value, token: &str) -> Option<(String, &'a Value)> {
        let name = token.replace("~1", "/").replace("~0", "~");
        if let Some(exact) = parent.pointer(&format!("/{token}")) {
            return Some((name, exact));
        }
        let mut fields = parent.as_object().filter(|_| self.ignore_case)?.iter();
        let (field, value) = fields.find(|(field, _)| field.eq_ignore_ascii_case(&name))?;
        Some((field.clone(), value))
    }
}
