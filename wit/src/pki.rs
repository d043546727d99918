//! Requests and replies of the `pki` interface. Times are seconds since the Unix epoch.

use crate::is_default;
use std::collections::BTreeMap;

string_enum! {
    /// A kind of private key. RSA keys are written in PKCS#1, ECDSA keys in SEC1.
    pub enum Algorithm {
        /// RSA with 2048 bits.
        Rsa2048 = "rsa-2048",
        /// RSA with 3072 bits.
        Rsa3072 = "rsa-3072",
        /// RSA with 4096 bits.
        Rsa4096 = "rsa-4096",
        /// ECDSA on P-256.
        EcdsaP256 = "ecdsa-p256",
        /// ECDSA on P-384.
        EcdsaP384 = "ecdsa-p384",
    }
}

string_enum! {
    /// An extended key usage.
    pub enum Usage {
        /// A TLS server.
        Server = "server",
        /// A TLS client.
        Client = "client",
    }
}

sent_by_plugin! {
    /// The argument of `generate-key`.
    pub struct KeyRequest {
        /// The kind of key.
        pub algorithm: Algorithm,
    }

    /// What a new certificate says. Its serial number is random. A CA gets path length 0.
    #[derive(Default)]
    pub struct CertificateRequest {
        /// The subject's common name. Some programs refuse more than 64 characters.
        pub common_name: String,
        /// The subject's organization.
        #[serde(default, skip_serializing_if = "is_default")]
        pub organization: Option<String>,
        /// DNS names and IP addresses.
        #[serde(default, skip_serializing_if = "is_default")]
        pub alternative_names: Vec<String>,
        /// What a leaf is for; it needs at least one. A CA has none.
        #[serde(default, skip_serializing_if = "is_default")]
        pub usages: Vec<Usage>,
        /// The start of validity. Five minutes ago, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub not_before: Option<i64>,
        /// How long from now it stays valid.
        pub validity_seconds: u64,
    }
}

sent_by_host! {
    /// The public facts of a certificate.
    #[derive(Default, PartialEq)]
    pub struct Certificate {
        /// Such as `CN=etcd-client`.
        pub subject: String,
        /// The subject of its signer.
        pub issuer: String,
        /// DNS names and IP addresses.
        pub alternative_names: Vec<String>,
        /// The start of validity.
        pub not_before: i64,
        /// The last second of validity.
        pub not_after: i64,
        /// Whether it may sign others.
        pub is_ca: bool,
        /// The SHA-256 of its DER form, in hex.
        pub sha256: String,
        /// The certificate itself.
        pub pem: String,
    }

    /// What a certificate signing request asks for.
    #[derive(Default, PartialEq)]
    pub struct SigningRequest {
        /// The whole subject, such as `O=system:nodes, CN=system:node:a`.
        pub subject: String,
        /// The subject's common name, or empty. A request with several is refused.
        pub common_name: String,
        /// The subject's organizations.
        pub organizations: Vec<String>,
        /// The alternative names that are DNS names.
        pub dns_names: Vec<String>,
        /// The alternative names that are IP addresses.
        pub ip_addresses: Vec<String>,
        /// All other alternative names, such as `email:a@example.com` or `URI:spiffe://a/b`.
        pub other_names: Vec<String>,
        /// The extended key usages: `server`, `client`, or the OID of any other.
        pub usages: Vec<String>,
        /// Whether it asks to sign certificates.
        pub is_ca: bool,
        /// The OIDs of the extensions other than names, key usages and basic constraints.
        pub other_extensions: Vec<String>,
        /// Such as `rsa-2048`, `ecdsa-p256` or `ed25519`.
        pub key_algorithm: String,
    }

    /// The public half of a key.
    #[derive(Default, PartialEq)]
    pub struct PublicKey {
        /// As a `PUBLIC KEY` block.
        pub pem: String,
        /// As a JSON Web Key, with only the members that its thumbprint covers.
        pub jwk: BTreeMap<String, String>,
    }
}
