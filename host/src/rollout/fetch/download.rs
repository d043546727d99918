//! Modules at HTTP URLs.

use super::error::Error;
use super::transfer::{self, GAVE_WAY, READ_TIMEOUT, Unread, read_body, too_large};
use super::transport_error::TransportError;
use bytes::Bytes;
use oarlock_api::Download;
use oarlock_sandbox::LARGEST_MODULE;
use reqwest::StatusCode;
use url::Url;

/// Redirects are followed, since the digest is checked anyway.
pub async fn read(source: &Download) -> Result<Bytes, Error> {
    let url = match Url::parse(&source.href) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return Err(Error::Spec("url.href must be an http or https URL".into())),
    };
    let client = transfer::client(source.ca_bundle.as_deref(), READ_TIMEOUT)?;
    // The rest of the URL may hold a token.
    let place = oarlock_policy::url::origin(&url) + url.path();
    let failure = |cause: &str| format!("cannot download {place}: {cause}");
    let unanswered = |error: reqwest::Error| Error::Unavailable(failure(&explain(error.into())));

    let response = client.get(url).send().await.map_err(unanswered)?;
    let status = response.status();
    if !status.is_success() {
        let message = failure(&format!("the server answered {status}"));
        return Err(match status {
            StatusCode::TOO_MANY_REQUESTS => Error::RateLimited(message),
            _ => Error::Unavailable(message),
        });
    }
    read_body(response, LARGEST_MODULE)
        .await
        .map_err(|error| match error {
            Unread::Transport(error) => unanswered(error),
            Unread::TooLarge(limit) => too_large(limit),
            Unread::GaveWay => Error::Unavailable(failure(GAVE_WAY)),
        })
}

fn explain(error: TransportError) -> String {
    match error {
        TransportError::NotTls => format!("{error}: begin spec.module.url.href with http://"),
        TransportError::UnknownAuthority => format!("{error}: set spec.module.url.caBundle"),
        _ => error.to_string(),
    }
}
