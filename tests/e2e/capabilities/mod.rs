//! The host's `secrets`, `pki`, `etcd` and `http` interfaces, as the probe sees them. Every server
//! is on loopback.

mod ca_key;
mod computing;
mod etcd;
mod fingerprints;
mod fixture;
mod http;
mod pki;
mod proxies;
mod secrets;
mod signing_requests;
pub mod steps;

use crate::support::kind::SECRETS;
use crate::support::probe::{DENIED, OK};
use crate::support::*;
use fixture::Fixture;
use steps::*;

const INVALID: &str = "Invalid";
const NOT_FOUND: &str = "NotFound";
const TOO_LARGE: &str = "TooLarge";
const UNAVAILABLE: &str = "Unavailable";

/// Rules that allow all that these tests try. As needs, they fit any grants.
fn everything() -> Value {
    let mut rules = json!({
        "kube": [{
            "apiGroups": ["*"],
            "resources": ["*"],
            "verbs": ["get", "list", "watch", "create", "patch"],
            "reveal": true,
        }],
        "secrets": [{
            "operations": ["keys", "digest", "hmac", "sign", "store-joined"],
            "sources": ["*/*", "https://*.*.svc:*/*"],
            "destinations": ["*/*"],
            "reveal": true,
        }],
        "pki": [{
            "operations": ["generate", "self-sign", "issue"],
            "issuers": ["*/*", "https://*.*.svc:*/*"],
        }],
        "etcd": [{
            "endpoints": ["https://*.*.svc:*", "https://127.*.*.*:*"],
            "operations": [
                "member-list",
                "member-add",
                "member-promote",
                "member-remove",
                "status",
                "move-leader",
                "get", "range", "put", "delete", "compare-and-swap",
                "compact", "defragment", "alarm-disarm",
            ],
        }],
        "http": [{
            "urls": ["https://*.*.svc:*/*", "http://*.*.svc:*/*", "https://127.0.0.1:*/*"],
            "methods": ["GET", "POST"], "secrets": ["*/*", "https://*.*.svc:*/*"],
            "secretsInBody": true, "reveal": true, "unverifiedTls": true,
        }],
    });
    for list in rules.as_object_mut().unwrap().values_mut() {
        list[0]["optional"] = json!(true);
    }
    rules
}

/// Rules for handles to any Secret, with no value revealed, besides these.
fn hidden_secrets_and(rules: Value) -> Value {
    merge(json!({"kube": [SECRETS.rule(&["get"])]}), rules)
}
