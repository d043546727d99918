//! Modules at HTTP URLs.

use super::error::Error;
use super::transfer::{self, GAVE_WAY, READ_TIMEOUT, Unread, read_body};
use super::transport_error::TransportError;
use bytes::Bytes;
use oarlock_api::Download;
use oarlock_policy::{Ceiling, Refusal};
use reqwest::StatusCode;
use reqwest::redirect::Policy;
use std::sync::Arc;
use url::Url;

const MOST_REDIRECTS: usize = 10;

pub fn parse_url(source: &Download) -> Result<Url, Error> {
    match Url::parse(&source.href) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(Error::Spec("url.href must be an http or https URL".into())),
    }
}

/// Redirects are followed, since the digest is checked anyway. But a tenant may have a say in one,
/// so it has to stay within the ceiling.
fn redirects(ceiling: Option<Arc<Ceiling>>) -> Policy {
    let limited = Policy::limited(MOST_REDIRECTS);
    let Some(ceiling) = ceiling else {
        return limited;
    };
    Policy::custom(
        move |attempt| match ceiling.permit_download(attempt.url()) {
            Ok(()) => limited.redirect(attempt),
            Err(refusal) => attempt.error(refusal),
        },
    )
}

pub async fn read(
    source: &Download,
    largest: usize,
    ceiling: Option<Arc<Ceiling>>,
) -> Result<Bytes, Error> {
    let url = parse_url(source)?;
    let builder = transfer::builder(source.ca_bundle.as_deref(), READ_TIMEOUT)?;
    let client = transfer::build(builder.redirect(redirects(ceiling)))?;
    // The rest of the URL may hold a token.
    let place = oarlock_policy::url::origin(&url) + url.path();
    let failure = |cause: &str| format!("cannot download {place}: {cause}");
    let unanswered = |error: reqwest::Error| {
        let cause = std::error::Error::source(&error);
        match cause.and_then(|cause| cause.downcast_ref::<Refusal>()) {
            Some(refusal) => Error::Refused(refusal.clone()),
            None => Error::Unavailable(failure(&explain(error.into()))),
        }
    };

    let response = client.get(url).send().await.map_err(unanswered)?;
    let status = response.status();
    if !status.is_success() {
        let message = failure(&format!("the server answered {status}"));
        return Err(match status {
            StatusCode::TOO_MANY_REQUESTS => Error::RateLimited(message),
            _ => Error::Unavailable(message),
        });
    }
    read_body(response, largest)
        .await
        .map_err(|error| match error {
            Unread::Transport(error) => unanswered(error),
            Unread::TooLarge(limit) => Error::TooLarge(limit),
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
