//! The names that this controller takes from labels, and those that it makes.

use crate::problem::{Problem, Requeue};
use sha2::{Digest, Sha256};

/// A label's value may hold upper case and `_`, which a Secret's name may not.
pub fn check_secret_name(label: &str, name: &str) -> Result<(), Problem> {
    if oarlock_sdk::names::is_dns_subdomain(name) {
        return Ok(());
    }
    let message = format!(
        "Label {label}: {name:?} cannot name a Secret; use lower-case letters, digits, '-' and '.'"
    );
    Err(Problem::warning(
        "InvalidSecretName",
        Requeue::Never,
        message,
    ))
}

/// A readable name of at most 63 characters. The hash tells apart parts that read alike once joined
/// and cut.
pub fn user_name(parts: &[&str]) -> String {
    let readable: String = parts.join("-").replace('.', "-").chars().take(54).collect();
    let hash = hex::encode(&Sha256::digest(parts.join("/"))[..4]);
    format!("{}-{hash}", readable.trim_end_matches('-'))
}
