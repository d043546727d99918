//! The `http` interface.

use super::Session;
use super::net::{self, Dialer, Route};
use super::secrets::Handles;
use crate::effect::Reply;
use crate::policy::{self, HttpAccess, Origin, Policy};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_util::rt::TokioExecutor;
use oarlock_contract::http::{Request, Response};
use oarlock_contract::{Failure, reason};

/// These decide where a request goes and where it ends, which is the host's business.
const RESERVED_HEADERS: [&str; 7] =
    ["host", "connection", "content-length", "transfer-encoding", "upgrade", "te", "expect"];
const MOST_HEADERS: usize = 64;

pub type Client = hyper_util::client::legacy::Client<Dialer, Full<Bytes>>;

pub async fn perform(
    session: &mut Session,
    policy: &Policy,
    request: &Request,
    body: Vec<u8>,
) -> Result<Reply, Failure> {
    let url = policy::url::parse(&request.url)?;
    let secrets = request
        .headers
        .iter()
        .filter_map(|header| header.secret)
        .chain(request.basic_auth.iter().map(|auth| auth.password));
    let sent: Vec<Origin> = secrets
        .clone()
        .map(|handle| Ok(session.handles.get(handle)?.origin.clone()))
        .collect::<Result<_, Failure>>()?;
    let access = HttpAccess { url: &url, method: &request.method, sent: &sent, is_unverified: request.tls.unverified };
    let reveals = policy.permit_http(&access)?;

    let head = http::Request::builder().method(request.method.as_str()).uri(&url[..url::Position::AfterQuery]);
    let mut outgoing =
        head.body(Full::from(body)).map_err(|error| Failure::invalid(format!("the request: {error}")))?;
    *outgoing.headers_mut() = headers(request, &session.handles)?;

    let mut hidden: Vec<Bytes> = Vec::new();
    for held in secrets.map(|handle| session.handles.get(handle)) {
        hidden.extend(
            Some(held?)
                .filter(|held| held.origin != Origin::Public)
                .map(|held| held.bytes.slice_ref(held.bytes.trim_ascii())),
        );
    }
    if request.basic_auth.is_some() && !hidden.is_empty() {
        hidden.extend(
            outgoing.headers().get_all("authorization").iter().map(|value| Bytes::copy_from_slice(value.as_bytes())),
        );
    }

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

fn headers(request: &Request, handles: &Handles) -> Result<HeaderMap, Failure> {
    if request.headers.len() > MOST_HEADERS {
        return Err(Failure::invalid(format!("a request has at most {MOST_HEADERS} headers")));
    }
    let mut headers = HeaderMap::new();
    let mut add = |name: &str, value: &[u8]| {
        let allowed = HeaderName::try_from(name).ok().filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
        let name = allowed.ok_or_else(|| Failure::invalid(format!("a plugin cannot set the header {name:?}")))?;
        let value = HeaderValue::from_bytes(value)
            .map_err(|_| Failure::invalid(format!("the header {name} has a control character")))?;
        headers.append(name, value);
        Ok::<_, Failure>(())
    };
    for header in &request.headers {
        // A token in a Secret often ends with the newline of the file that it was made from.
        let secret =
            header.secret.map(|handle| handles.get(handle)).transpose()?.map(|held| held.bytes.trim_ascii_end());
        add(&header.name, &[header.value.as_bytes(), secret.unwrap_or_default()].concat())?;
    }
    if let Some(auth) = &request.basic_auth {
        let credentials = [auth.user.as_bytes(), b":", &handles.get(auth.password)?.bytes].concat();
        add("authorization", format!("Basic {}", BASE64_STANDARD.encode(credentials)).as_bytes())?;
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_header_that_repeats_a_hidden_value_is_an_echo() {
        let hidden = [Bytes::new(), Bytes::from("s3cret")];
        assert!(echoes(b"id=s3cret;", &hidden) && !echoes(b"text/plain", &hidden) && !echoes(b"", &hidden));
    }
}
