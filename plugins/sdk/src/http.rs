//! Single HTTP requests. The host follows no redirects, and returns the body as a handle.

use crate::secrets::{Handle, Tls};
use crate::{Result, host};
use oarlock_contract::http::{self, BasicAuth, Header};
use std::time::Duration;

pub use oarlock_contract::grants::HttpRule;
pub use oarlock_contract::http::Response;

/// A request that has not been sent.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    head: http::Request,
    body: Vec<u8>,
}

impl Request {
    /// A request with any method.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self {
            head: http::Request {
                method: method.into(),
                url: url.into(),
                ..Default::default()
            },
            body: vec![],
        }
    }

    /// A GET.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.head.headers.push(Header {
            name: name.into(),
            value: value.into(),
            handle: None,
        });
        self
    }

    /// Adds a header whose value is a prefix, such as `Bearer `, and then a handle's value.
    pub fn secret_header(mut self, name: &str, prefix: &str, secret: Handle) -> Self {
        self.head.headers.push(Header {
            name: name.into(),
            value: prefix.into(),
            handle: Some(secret),
        });
        self
    }

    /// Adds Basic authentication.
    pub fn basic_auth(mut self, user: &str, password: Handle) -> Self {
        self.head.basic_auth = Some(BasicAuth {
            user: user.into(),
            password,
        });
        self
    }

    /// Roots, identity and server name for an `https` URL.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.head.tls = tls;
        self
    }

    /// The deadline.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.head.timeout_ms = Some(crate::time::millis(timeout));
        self
    }

    /// The body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sends a handle's value as the body. A hidden one needs `secrets_in_body` in the rule.
    pub fn secret_body(mut self, body: Handle) -> Self {
        self.head.body = Some(body);
        self
    }

    /// Sends it. A response with any status is `Ok`.
    pub fn send(&self) -> Result<Response> {
        Ok(host::http_send(&self.head, &self.body)?)
    }
}
