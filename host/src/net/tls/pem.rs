//! Finds certificates and keys in PEM. As in Go, all else is skipped: text, blocks of other kinds,
//! and broken ones.

use super::Error;
use pem::Pem;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// They are not yet parsed.
pub fn certificates(text: &[u8]) -> Vec<CertificateDer<'static>> {
    blocks(text)
        .filter(|block| block.tag() == "CERTIFICATE" && !has_headers(block))
        .map(|block| block.into_contents().into())
        .collect()
}

/// Certificate signing requests, not yet parsed. Some tools put `NEW` before the label.
pub fn signing_requests(text: &[u8]) -> Vec<Vec<u8>> {
    blocks(text)
        .filter(|block| block.tag().trim_start_matches("NEW ") == "CERTIFICATE REQUEST")
        .map(Pem::into_contents)
        .collect()
}

/// The first key. Its form is told from its bytes, since tools get the label wrong.
pub fn private_key(text: &[u8]) -> Result<PrivateKeyDer<'static>, Error> {
    let is_key = |block: &Pem| block.tag().ends_with("PRIVATE KEY");
    let block = blocks(text).find(is_key).ok_or(Error::NoKey)?;
    if block.tag().starts_with("ENCRYPTED") || block.headers().get("DEK-Info").is_some() {
        return Err(Error::EncryptedKey);
    }
    PrivateKeyDer::try_from(block.into_contents()).map_err(|_| Error::NoKey)
}

fn has_headers(block: &Pem) -> bool {
    block.headers().iter().next().is_some()
}

/// Each is parsed by itself, so that a broken one does not hide those after it.
fn blocks(text: &[u8]) -> impl Iterator<Item = Pem> {
    let text = String::from_utf8_lossy(text);
    let mut candidates: Vec<String> = Vec::new();
    let mut follows_a_header = false;
    for line in text.lines() {
        let line = line.trim_start_matches('\u{feff}').trim();
        // The parser takes all that comes before a blank line for headers.
        if line.is_empty() && !follows_a_header {
            continue;
        }
        follows_a_header = line.contains(':');
        if line.starts_with("-----BEGIN ") {
            candidates.push(String::new());
        }
        if let Some(candidate) = candidates.last_mut() {
            candidate.push_str(line);
            candidate.push('\n');
        }
    }
    candidates
        .into_iter()
        .filter_map(|candidate| pem::parse(candidate).ok())
}
