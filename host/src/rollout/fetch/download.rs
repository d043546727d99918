//! Modules at HTTP URLs.

use super::error::Error;
use super::transfer::{self, READ_TIMEOUT, Unread, read_body, too_large};
use bytes::Bytes;
use oarlock_api::Download;
use oarlock_sandbox::LARGEST_MODULE;
use oarlock_text::root_cause;
use reqwest::{Response, StatusCode};
use url::Url;

/// Redirects are followed, since the digest is checked anyway.
pub async fn read(source: &Download) -> Result<Bytes, Error> {
    let url = match Url::parse(&source.href) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return Err(Error::Spec("url.href must be an http or https URL".into())),
    };
    let client = transfer::client(source.ca_bundle.as_deref(), READ_TIMEOUT)?;
    let response = client.get(url.clone()).send().await;
    let response = response.and_then(Response::error_for_status);
    let response = response.map_err(|error| failure(&url, error))?;
    read_body(response, LARGEST_MODULE)
        .await
        .map_err(|error| match error {
            Unread::Transport(error) => failure(&url, error),
            Unread::TooLarge(limit) => too_large(limit),
        })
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
