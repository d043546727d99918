//! The host connects as kubectl does. Each form is given to both, and kubectl is the judge.

mod certificates;
mod errors;
mod exec;
mod files;
mod front;
mod judge;
mod logins;
mod proxies;
mod rotation;

use crate::support::openssl::CA;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use front::Front;
use judge::{Form, Judge};

/// The extension of a certificate for the tests' servers.
const LOOPBACK: &str = "subjectAltName=IP:127.0.0.1";

fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": user}],
    })
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}
