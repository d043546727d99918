//! Modules at HTTP URLs.

use super::error::Error;
use super::transfer::{CONNECT_TIMEOUT, READ_TIMEOUT, extra_roots, read_limited};
use bytes::Bytes;
use futures::TryStreamExt;
use oarlock_api::Download;
use oarlock_sandbox::LARGEST_MODULE;
use oarlock_text::root_cause;
use reqwest::{Certificate, Client, Response, StatusCode};
use url::Url;

/// Redirects are followed, since the digest is checked anyway.
pub async fn read(source: &Download) -> Result<Bytes, Error> {
    let url = match Url::parse(&source.href) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return Err(Error::Spec("url.href must be an http or https URL".into())),
    };
    let roots = extra_roots(source.ca_bundle.as_deref())?;
    let failed = |error| failure(&url, error);
    let response = get(&url, &roots).await.map_err(failed)?;
    read_limited(response.bytes_stream().map_err(failed), LARGEST_MODULE).await
}

async fn get(url: &Url, extra_roots: &[Vec<u8>]) -> reqwest::Result<Response> {
    let mut roots = Vec::new();
    for der in extra_roots {
        roots.push(Certificate::from_der(der)?);
    }
    let client = Client::builder()
        .tls_certs_merge(roots)
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .build()?;
    client.get(url.clone()).send().await?.error_for_status()
}

fn failure(url: &Url, error: reqwest::Error) -> Error {
    // The rest of the URL may hold a token.
    let place = oarlock_policy::url::origin(url) + url.path();
    let is_rate_limit = error.status() == Some(StatusCode::TOO_MANY_REQUESTS);
    let cause = root_cause(&error.without_url());
    let message = format!("cannot download {place}: {cause}");
    if is_rate_limit {
        Error::RateLimited(message)
    } else {
        Error::Unavailable(message)
    }
}
