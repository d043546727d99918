//! Calls of the `secrets`, `pki`, `etcd` and `http` interfaces. Bytes go in and out as text.

use crate::reply::{Reply, parse};
use oarlock_sdk::export::bindings::controller::oarlock::plugin::{etcd, http, pki, secrets};
use serde::Deserialize;
use serde_json::Value;

/// A function with its arguments, in the order of the WIT.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Read(String, String, String),
    ReadWith(String, String, String, Value),
    FromBytes(String),
    Length(u32),
    JsonField(u32, String, Value),
    Base64Decode(u32),
    Reveal(u32),
    Fingerprint(String, String, Value),
    Keys(u32, String, Value),
    Join(Value),
    Digest(u32, Value),
    Hmac(u32, u32, Value),
    Sign(u32, u32, Value),
    GenerateKey(Value),
    SelfSign(u32, Value),
    Issue(u32, u32, u32, Value),
    Certificates(u32),
    SigningRequest(u32),
    IssueFor(u32, u32, u32, Value),
    PublicKey(u32),
    Etcd(Value, Value),
    Http(Value, String),
}

impl Call {
    pub fn send(self) -> Reply {
        Ok(match self {
            Self::Read(namespace, name, key) => secrets::read(&namespace, &name, &key)?.into(),
            Self::ReadWith(namespace, name, key, options) => {
                secrets::read_with(&namespace, &name, &key, &options.to_string())?.into()
            }
            Self::FromBytes(text) => secrets::from_bytes(text.as_bytes())?.into(),
            Self::Length(value) => secrets::length(value)?.into(),
            Self::JsonField(value, pointer, options) => {
                secrets::json_field(value, &pointer, &options.to_string())?.into()
            }
            Self::Base64Decode(value) => secrets::base64_decode(value)?.into(),
            Self::Reveal(value) => String::from_utf8_lossy(&secrets::reveal(value)?).into(),
            Self::Fingerprint(namespace, name, options) => parse(secrets::fingerprint(
                &namespace,
                &name,
                &options.to_string(),
            )?),
            Self::Keys(value, pointer, options) => {
                secrets::keys(value, &pointer, &options.to_string())?.into()
            }
            Self::Join(request) => secrets::join(&request.to_string())?.into(),
            Self::Digest(value, options) => secrets::digest(value, &options.to_string())?.into(),
            Self::Hmac(key, message, options) => {
                secrets::hmac(key, message, &options.to_string())?.into()
            }
            Self::Sign(key, message, options) => {
                secrets::sign(key, message, &options.to_string())?.into()
            }
            Self::GenerateKey(request) => pki::generate_key(&request.to_string())?.into(),
            Self::SelfSign(key, request) => pki::self_sign(key, &request.to_string())?.into(),
            Self::Issue(key, ca, ca_key, request) => {
                pki::issue(key, ca, ca_key, &request.to_string())?.into()
            }
            Self::Certificates(value) => parse(pki::certificates(value)?),
            Self::SigningRequest(value) => parse(pki::signing_request(value)?),
            Self::IssueFor(asked, ca, ca_key, request) => {
                pki::issue_for(asked, ca, ca_key, &request.to_string())?.into()
            }
            Self::PublicKey(key) => parse(pki::public_key(key)?),
            Self::Etcd(connection, request) => {
                parse(etcd::call(&connection.to_string(), &request.to_string())?)
            }
            Self::Http(request, body) => parse(http::send(&request.to_string(), body.as_bytes())?),
        })
    }
}
