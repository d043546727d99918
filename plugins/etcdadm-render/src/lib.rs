//! What the renderers for etcd machines share: quoting, checks, and the files and commands of a
//! systemd machine.

pub mod check;
pub mod command;
pub mod file;
pub mod shell;
pub mod systemd;
#[cfg(feature = "testing")]
pub mod testing;
pub mod user;
pub mod yaml;

use base64::prelude::{BASE64_STANDARD, Engine};

/// A result whose error refuses the input.
pub type Result<T> = std::result::Result<T, oarlock_sdk::render::RenderError>;

/// The registry that a mirror stands in for.
pub const MIRRORED_REGISTRY: &str = "public.ecr.aws";

/// `HOST[:PORT]` of a mirror's endpoint. containerd looks up a registry's login and CA by that,
/// without the path.
pub fn registry_host(endpoint: &str) -> &str {
    endpoint.split_once('/').map_or(endpoint, |(host, _)| host)
}

/// Standard and padded.
pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// The input writes an unset string as an empty one.
pub fn if_set(text: &str) -> Option<&str> {
    if text.is_empty() { None } else { Some(text) }
}

/// Leaves out the members that are null or an empty string or list.
pub fn without_unset(mut object: serde_json::Value) -> serde_json::Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| {
            !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty))
        });
    }
    object
}
