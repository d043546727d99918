//! Requests and replies of the `http` interface.

use crate::is_default;
use crate::secrets::{Handle, Tls};

sent_by_plugin! {
    /// One request.
    #[derive(Default)]
    pub struct Request {
        /// Such as `GET`.
        pub method: String,
        /// An `http` or `https` URL with no user name or password.
        pub url: String,
        /// Headers to send.
        #[serde(default, skip_serializing_if = "is_default")]
        pub headers: Vec<Header>,
        /// Credentials for Basic authentication.
        #[serde(default, skip_serializing_if = "is_default")]
        pub basic_auth: Option<BasicAuth>,
        /// A value to send as the body, whose bytes must then be empty.
        #[serde(default, skip_serializing_if = "is_default")]
        pub body: Option<Handle>,
        /// For an `https` URL.
        #[serde(default, skip_serializing_if = "is_default")]
        pub tls: Tls,
        /// The deadline, connecting included. 10 s, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub timeout_ms: Option<u64>,
    }

    /// A header of a request.
    pub struct Header {
        /// Its name.
        pub name: String,
        /// Its value, or the text before that of `handle`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub value: String,
        /// A value to append.
        #[serde(default, skip_serializing_if = "is_default")]
        pub handle: Option<Handle>,
    }

    /// Credentials for Basic authentication.
    pub struct BasicAuth {
        /// The user's name.
        pub user: String,
        /// The password.
        pub password: Handle,
    }
}

sent_by_host! {
    /// A response with any status.
    pub struct Response {
        /// Such as 200.
        pub status: u16,
        /// Lower-case names, with values.
        pub headers: Vec<(String, String)>,
        /// The body.
        pub body: Handle,
    }
}
