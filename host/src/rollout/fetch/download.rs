use super::{CONNECT_TIMEOUT, Error, READ_TIMEOUT, collect};
use bytes::Bytes;
use futures::TryStreamExt;
use oarlock_api::Download;
use oarlock_sandbox::LARGEST_MODULE;
use oarlock_text::root_cause;
use reqwest::{Certificate, StatusCode};

/// Redirects are followed, since the digest is checked anyway.
pub async fn read(source: &Download) -> Result<Bytes, Error> {
    let url = url::Url::parse(&source.href)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::Spec("url.href must be an http or https URL".into()))?;
    // The rest of the URL may hold a token.
    let place = oarlock_policy::url::origin(&url) + url.path();
    let failed = |error: reqwest::Error| {
        let is_rate_limit = error.status() == Some(StatusCode::TOO_MANY_REQUESTS);
        let message = format!(
            "cannot download {place}: {}",
            root_cause(&error.without_url())
        );
        if is_rate_limit {
            Error::RateLimited(message)
        } else {
            Error::Unavailable(message)
        }
    };
    let roots = extra_roots(source.ca_bundle.as_deref())?;
    let roots: Vec<Certificate> = roots
        .iter()
        .map(|der| Certificate::from_der(der))
        .collect::<Result<_, _>>()
        .map_err(failed)?;
    let client = reqwest::Client::builder()
        .tls_certs_merge(roots)
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT);
    let response = client
        .build()
        .map_err(failed)?
        .get(url)
        .send()
        .await
        .and_then(reqwest::Response::error_for_status);
    collect(
        response.map_err(failed)?.bytes_stream().map_err(failed),
        LARGEST_MODULE,
    )
    .await
}

/// The certificates of a `caBundle`, in DER.
pub fn extra_roots(bundle: Option<&str>) -> Result<Vec<Vec<u8>>, Error> {
    let roots = bundle
        .map(|text| crate::capability::certificates(text.as_bytes()))
        .transpose();
    let roots = roots.map_err(|error| Error::Spec(format!("caBundle: {error}")))?;
    Ok(roots
        .into_iter()
        .flatten()
        .map(|der| der.to_vec())
        .collect())
}
