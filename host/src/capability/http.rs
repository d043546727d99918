//! The `http` interface.

use super::Session;
use super::net::{self, Dialer, Route};
use super::secrets::{Handles, Held};
use crate::effect::{Reply, is_safe_method};
use crate::policy::{self, HttpAccess, Origin, Policy};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_util::rt::TokioExecutor;
use oarlock_contract::http::{Request, Response};
use oarlock_contract::secrets::Handle;
use oarlock_contract::{Failure, reason};

/// These decide where a request goes and where it ends, which is the host's business.
const RESERVED_HEADERS: [&str; 7] =
    ["host", "connection", "content-length", "transfer-encoding", "upgrade", "te", "expect"];
const MOST_HEADERS: usize = 64;
/// Without it, naming one large handle in every header would multiply it in the host's memory.
const LARGEST_HEADERS: usize = 64 << 10;

pub type Client = hyper_util::client::legacy::Client<Dialer, Full<Bytes>>;

pub async fn perform(
    session: &mut Session,
    policy: &Policy,
    request: &Request,
    body: Vec<u8>,
) -> Result<Reply, Failure> {
    let url = policy::url::parse(&request.url)?;
    let values = Values::of(request, &session.handles)?;
    let sent = values.origins();
    let access = HttpAccess { url: &url, method: &request.method, sent: &sent, is_unverified: request.tls.unverified };
    let reveals = policy.permit_http(&access)?;
    // Only now, since an error here tells something about a hidden value.
    let Headers { map, hidden } = Headers::of(request, &values)?;
    if let Some(preview) = session.services.cluster.server.preview().filter(|_| !is_safe_method(&request.method)) {
        // A query may hold a token, so it is not shown.
        preview.withhold("http", format!("{} {}{}", request.method, policy::url::origin(&url), url.path()));
        let body = session.handles.keep(Bytes::new(), Origin::Public)?;
        return Ok(Reply::json(&Response { status: 200, headers: vec![], body }));
    }

    let head = http::Request::builder().method(request.method.as_str()).uri(&url[..url::Position::AfterQuery]);
    let mut outgoing =
        head.body(Full::from(body)).map_err(|error| Failure::invalid(format!("the request: {error}")))?;
    *outgoing.headers_mut() = map;

    let (route, pool) = (Route::new(session, &url, &request.tls)?, &session.services.http);
    let client = match pool.get(&route) {
        Some(client) => client,
        None => hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .pool_max_idle_per_host(4)
            .build(route.dialer("http/1.1", &session.services.cluster.fence)?),
    };
    let exchange = async {
        session.services.cluster.fence.check()?;
        let (head, body) = client.request(outgoing).await.map_err(|error| net::unreachable(&url, &error))?.into_parts();
        match Limited::new(body, net::LARGEST_REPLY).collect().await {
            Ok(body) => Ok((head, body.to_bytes())),
            Err(error) if error.is::<LengthLimitError>() => Err(Failure::new(
                reason::TOO_LARGE,
                format!("the body is larger than {} MiB", net::LARGEST_REPLY >> 20),
            )),
            Err(error) => Err(net::unreachable(&url, &*error)),
        }
    };
    let result = net::with_deadline(request.timeout_ms, &url, exchange).await;
    pool.settle(route, client, result.is_ok());
    let (head, body) = result?;
    if head.status.is_server_error() || head.status == http::StatusCode::TOO_MANY_REQUESTS {
        session.signals.lock().met_outage = true;
    }

    let text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
    };
    let body = session.handles.keep(body, if reveals { Origin::Public } else { Origin::Response(url) })?;
    Ok(Reply::json(&Response {
        status: head.status.as_u16(),
        headers: head.headers.iter().filter(|(_, value)| !echoes(value.as_bytes(), &hidden)).map(text).collect(),
        body,
    }))
}

/// Servers often repeat a request's header, such as its ID or its origin, in their response.
fn echoes(header: &[u8], hidden: &[Bytes]) -> bool {
    hidden.iter().any(|value| !value.is_empty() && header.windows(value.len()).any(|part| part == value))
}

/// What a request's handles hold. The policy checks the very values that are then sent.
struct Values<'a> {
    /// One for each header.
    headers: Vec<Option<&'a Held>>,
    password: Option<&'a Held>,
}

impl<'a> Values<'a> {
    fn of(request: &Request, handles: &'a Handles) -> Result<Self, Failure> {
        let get = |handle: Option<Handle>| handle.map(|handle| handles.get(handle)).transpose();
        Ok(Self {
            headers: request.headers.iter().map(|header| get(header.handle)).collect::<Result<_, _>>()?,
            password: get(request.basic_auth.as_ref().map(|auth| auth.password))?,
        })
    }

    fn origins(&self) -> Vec<Origin> {
        self.headers.iter().chain([&self.password]).flatten().map(|held| held.origin.clone()).collect()
    }
}

/// A request's headers, with the values of its handles filled in.
#[derive(Default)]
struct Headers {
    map: HeaderMap,
    /// The hidden values, as a server might repeat them.
    hidden: Vec<Bytes>,
}

impl Headers {
    fn of(request: &Request, values: &Values) -> Result<Self, Failure> {
        if request.headers.len() > MOST_HEADERS {
            return Err(Failure::invalid(format!("a request has at most {MOST_HEADERS} headers")));
        }
        let mut headers = Self::default();
        for (header, held) in request.headers.iter().zip(&values.headers) {
            // A token in a Secret often ends with the newline of the file that it was made from.
            let secret = held.map(|held| headers.note(held).trim_ascii_end()).unwrap_or_default();
            headers.add(&header.name, &[header.value.as_bytes(), secret].concat())?;
        }
        if let Some((auth, held)) = request.basic_auth.as_ref().zip(values.password) {
            let credentials = BASE64_STANDARD.encode([auth.user.as_bytes(), b":", headers.note(held)].concat());
            headers.add("authorization", format!("Basic {credentials}").as_bytes())?;
            headers.hidden.extend((held.origin != Origin::Public).then(|| credentials.into()));
        }
        Ok(headers)
    }

    /// Records that a value is sent, and gives it.
    fn note<'a>(&mut self, held: &'a Held) -> &'a [u8] {
        self.hidden.extend((held.origin != Origin::Public).then(|| held.bytes.slice_ref(held.bytes.trim_ascii())));
        &held.bytes
    }

    fn add(&mut self, name: &str, value: &[u8]) -> Result<(), Failure> {
        let allowed = HeaderName::try_from(name).ok().filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
        let name = allowed.ok_or_else(|| Failure::invalid(format!("a plugin cannot set the header {name:?}")))?;
        let size: usize = self.map.values().map(HeaderValue::len).sum();
        if size + value.len() > LARGEST_HEADERS {
            return Err(Failure::new(
                reason::TOO_LARGE,
                format!("a request's headers have at most {} KiB", LARGEST_HEADERS >> 10),
            ));
        }
        let value = HeaderValue::from_bytes(value)
            .map_err(|_| Failure::invalid(format!("the header {name} has a control character")))?;
        self.map.append(name, value);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn hidden_values_are_noted_as_sent_and_headers_are_bounded() {
        let mut handles = Handles::default();
        let (hidden, large) = (
            handles.keep("pw\n", Origin::Rendered).unwrap(),
            handles.keep(vec![b'a'; 40 << 10], Origin::Public).unwrap(),
        );
        let of = |secrets: &[_]| {
            let headers: Vec<_> = secrets.iter().map(|secret| json!({"name": "a", "handle": secret})).collect();
            let request = json!({"method": "GET", "url": "", "headers": headers, "basicAuth": {"user": "me", "password": hidden}});
            let request = serde_json::from_value(request).unwrap();
            Headers::of(&request, &Values::of(&request, &handles)?)
        };
        let headers = of(&[large]).unwrap();
        assert_eq!(headers.hidden, ["pw", "bWU6cHcK"]);
        assert!(of(&[large, large]).is_err_and(|failure| failure.is(reason::TOO_LARGE)));
    }

    #[test]
    fn only_a_header_that_repeats_a_hidden_value_is_an_echo() {
        let hidden = [Bytes::new(), Bytes::from("s3cret")];
        assert!(echoes(b"id=s3cret;", &hidden) && !echoes(b"text/plain", &hidden) && !echoes(b"", &hidden));
    }
}
