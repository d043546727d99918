//! Script steps. A handle is given by the name under which an earlier step [kept](Keep::keep) it.

use crate::support::{Value, json, merge};

/// Generous, since only a failing test waits this long.
const TIMEOUT_MS: u32 = 60_000;

pub trait Keep {
    /// Names the step's value, for later steps.
    fn keep(self, name: &str) -> Self;
}

impl Keep for Value {
    fn keep(mut self, name: &str) -> Self {
        self["as"] = json!(name);
        self
    }
}

/// A kept value, or a part of one such as `response/body`.
pub fn kept(name: &str) -> String {
    format!("$/{name}")
}

fn call(function: &str, arguments: Value) -> Value {
    json!({"outside": {function: arguments}})
}

/// From the probe's namespace. The handle is kept under the key's name.
pub fn read(secret: &str, key: &str) -> Value {
    read_in("$/namespace", secret, key)
}

pub fn read_in(namespace: &str, secret: &str, key: &str) -> Value {
    call("read", json!([namespace, secret, key])).keep(key)
}

pub fn from_bytes(text: &str) -> Value {
    call("fromBytes", json!(text))
}

pub fn length(handle: &str) -> Value {
    call("length", json!(kept(handle)))
}

pub fn json_field(handle: &str, pointer: &str) -> Value {
    call("jsonField", json!([kept(handle), pointer, {}]))
}

pub fn json_field_ignoring_case(handle: &str, pointer: &str) -> Value {
    call(
        "jsonField",
        json!([kept(handle), pointer, {"ignoreCase": true}]),
    )
}

pub fn yaml_field(handle: &str, pointer: &str) -> Value {
    call("jsonField", json!([kept(handle), pointer, {"yaml": true}]))
}

pub fn base64_decode(handle: &str) -> Value {
    call("base64Decode", json!(kept(handle)))
}

pub fn reveal(handle: &str) -> Value {
    call("reveal", json!(kept(handle)))
}

pub fn field(handle: &str, pointer: &str, options: Value) -> Value {
    call("jsonField", json!([kept(handle), pointer, options]))
}

pub fn keys(handle: &str, pointer: &str, options: Value) -> Value {
    call("keys", json!([kept(handle), pointer, options]))
}

pub fn fingerprint(secret: &str, keys: &[&str]) -> Value {
    call(
        "fingerprint",
        json!(["$/namespace", secret, {"keys": keys}]),
    )
}

/// A part is text, `{HANDLE}`, or `{HANDLE:ENCODING}`.
pub fn join(parts: &[&str]) -> Value {
    let part = |text: &&str| {
        let inner = text
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'));
        match inner.map(|inner| (inner, inner.split_once(':'))) {
            None => json!({"text": text}),
            Some((handle, None)) => json!({"handle": kept(handle)}),
            Some((_, Some((handle, "trim")))) => json!({"handle": kept(handle), "trim": true}),
            Some((_, Some((handle, encoding)))) => {
                json!({"handle": kept(handle), "encoding": encoding})
            }
        }
    };
    call(
        "join",
        json!({"parts": Value::from_iter(parts.iter().map(part))}),
    )
}

pub fn digest(handle: &str) -> Value {
    call("digest", json!([kept(handle), {"algorithm": "sha256"}]))
}

pub fn hmac(key: &str, message: &str) -> Value {
    call(
        "hmac",
        json!([kept(key), kept(message), {"algorithm": "sha256"}]),
    )
}

pub fn sign(key: &str, message: &str, algorithm: &str) -> Value {
    call(
        "sign",
        json!([kept(key), kept(message), {"algorithm": algorithm}]),
    )
}

pub fn public_key(key: &str) -> Value {
    call("publicKey", json!(kept(key)))
}

pub fn signing_request(handle: &str) -> Value {
    call("signingRequest", json!(kept(handle)))
}

/// As [`issue`], for a certificate signing request.
pub fn issue_for(asked: &str, issuer: &str, issuer_key: &str, request: Value) -> Value {
    let mut step = issue(asked, issuer, issuer_key, request);
    call("issueFor", step["outside"]["issue"].take())
}

pub fn generate(algorithm: &str) -> Value {
    call("generateKey", json!({"algorithm": algorithm}))
}

pub fn self_sign(key: &str, request: Value) -> Value {
    call(
        "selfSign",
        json!([
            kept(key),
            merge(
                json!({"commonName": "ca", "validitySeconds": 3600}),
                request
            )
        ]),
    )
}

/// Unless the request says otherwise, a client certificate for `client`, for an hour.
pub fn issue(key: &str, issuer: &str, issuer_key: &str, request: Value) -> Value {
    let request = merge(
        json!({"commonName": "client", "usages": ["client"], "validitySeconds": 3600}),
        request,
    );
    call(
        "issue",
        json!([kept(key), kept(issuer), kept(issuer_key), request]),
    )
}

pub fn certificates(handle: &str) -> Value {
    call("certificates", json!(kept(handle)))
}

pub fn etcd_call(connection: &Value, request: Value) -> Value {
    call(
        "etcd",
        json!([
            merge(json!({"timeoutMs": TIMEOUT_MS}), connection.clone()),
            request
        ]),
    )
}

/// Unless the request says otherwise, a GET that trusts the handle `ca.crt`. It is kept as
/// `response`.
pub fn send(url: &str, request: Value, body: &str) -> Value {
    let usual = json!({
        "method": "GET",
        "url": url,
        "timeoutMs": TIMEOUT_MS,
        "tls": {"roots": kept("ca.crt")},
    });
    call("http", json!([merge(usual, request), body])).keep("response")
}

pub fn fetch(url: &str, request: Value) -> Value {
    send(url, request, "")
}

/// The options of a write that stores each handle under a key.
pub fn fill(handles: &[(&str, &str)]) -> Value {
    let entry = |(key, handle): &(&str, &str)| {
        json!({
            "pointer": format!("/data/{key}"),
            "handle": kept(handle),
        })
    };
    json!({"fill": handles.iter().map(entry).collect::<Value>()})
}
