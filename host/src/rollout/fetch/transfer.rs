//! What downloads and registry pulls share: timeouts, trusted roots, and checks of size and digest.

use super::error::Error;
use crate::capability::certificates;
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// The certificates of a `caBundle`, in DER.
pub fn extra_roots(bundle: Option<&str>) -> Result<Vec<Vec<u8>>, Error> {
    let Some(bundle) = bundle else {
        return Ok(Vec::new());
    };
    let roots = certificates(bundle.as_bytes())
        .map_err(|error| Error::Spec(format!("caBundle: {error}")))?;
    Ok(roots.iter().map(|der| der.to_vec()).collect())
}

/// Reads a stream, and stops as soon as it is over the limit.
pub async fn read_limited(
    stream: impl Stream<Item = Result<Bytes, Error>>,
    limit: usize,
) -> Result<Bytes, Error> {
    let mut stream = std::pin::pin!(stream);
    let mut bytes = Vec::new();
    while let Some(chunk) = stream.try_next().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            let mebibytes = limit >> 20;
            return Err(Error::Spec(format!(
                "it leads to more than {mebibytes} MiB"
            )));
        }
    }
    Ok(bytes.into())
}

/// Either digest may begin with `sha256:`.
pub fn require_digest(actual: &str, expected: &str) -> Result<(), Error> {
    let actual = actual.trim_start_matches("sha256:");
    let expected = expected.trim_start_matches("sha256:");
    if expected.eq_ignore_ascii_case(actual) {
        return Ok(());
    }
    Err(Error::Digest {
        actual: actual.into(),
        expected: expected.into(),
    })
}
