//! Sends one HTTP request, over a pooled connection. No redirect is followed.

use super::headers::echoes;
use crate::capability::error::Error;
use crate::capability::invocation::Session;
use crate::capability::net::{self, Dialer, Pool, Protocol, Route};
use bytes::Bytes;
use http::HeaderValue;
use http::header::PROXY_AUTHORIZATION;
use http::response::Parts;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_util::rt::TokioExecutor;
use oarlock_contract::http::Request;
use url::Url;

type Client = hyper_util::client::legacy::Client<Dialer, Full<Bytes>>;

/// `settings` has the plugin's choice of TLS and timeout.
pub async fn send(
    session: &Session,
    url: &Url,
    settings: &Request,
    mut outgoing: http::Request<Full<Bytes>>,
) -> Result<(Parts, Bytes), Error> {
    let route = Route::new(session, Protocol::Http, url, &settings.tls)?;
    let proxy_login = route.proxy_login();
    if let Some(login) = &proxy_login {
        outgoing
            .headers_mut()
            .insert(PROXY_AUTHORIZATION, login.clone());
    }
    let pool: Pool<Route, Client> = session.services.shared();
    let client = match pool.get(&route) {
        Some(client) => client,
        None => {
            let dialer = route.dialer(&session.plugin)?;
            hyper_util::client::legacy::Client::builder(TokioExecutor::new())
                .pool_max_idle_per_host(4)
                .build(dialer)
        }
    };
    let result = net::with_deadline(
        settings.timeout_ms,
        url,
        exchange(session, &client, url, outgoing),
    )
    .await;
    pool.give_back(route, client, result.is_ok());
    match (result?, proxy_login) {
        ((head, body), Some(login)) if quotes(&head, &body, &login) => Err(net::unreachable(
            url,
            format!("the proxy answered {}, and quoted its login", head.status),
        )),
        (reply, _) => Ok(reply),
    }
}

/// A proxy's page for an error may repeat the request.
fn quotes(head: &Parts, body: &[u8], login: &HeaderValue) -> bool {
    let encoded = login
        .to_str()
        .unwrap_or_default()
        .trim_start_matches("Basic ");
    let hidden = [Bytes::from(encoded.trim_end_matches('=').to_owned())];
    let mut parts = head
        .headers
        .values()
        .map(HeaderValue::as_bytes)
        .chain([body]);
    parts.any(|part| echoes(part, &hidden))
}

async fn exchange(
    session: &Session,
    client: &Client,
    url: &Url,
    outgoing: http::Request<Full<Bytes>>,
) -> Result<(Parts, Bytes), Error> {
    let response = client
        .request(outgoing)
        .await
        .map_err(|error| net::unreachable(url, error))?;
    let (head, body) = response.into_parts();
    let body = body.map_frame(|frame| {
        session.memory.hold(frame.data_ref().map_or(0, Bytes::len));
        frame
    });
    match Limited::new(body, net::LARGEST_REPLY).collect().await {
        Ok(body) => Ok((head, body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Err(Error::too_large(format!(
            "the body is larger than {} MiB",
            net::LARGEST_REPLY >> 20
        ))),
        Err(error) => Err(net::unreachable(url, error)),
    }
}
