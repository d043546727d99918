//! What Kubernetes accepts as a name, and the names that this controller makes.

use crate::setback::{Next, Setback};
use sha2::{Digest, Sha256};

/// Whether this is a DNS subdomain, as the names of Secrets and API groups are.
pub fn is_subdomain(text: &str) -> bool {
    let is_part = |part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-");
    text.len() <= 253 && text.split('.').all(is_part)
}

pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && name.len() <= 63 && is_word(name, |c| c.is_ascii_alphanumeric(), "-_.")
}

pub fn is_secret_key(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    (1..=253).contains(&text.len()) && text.chars().all(is_allowed) && text != "." && !text.starts_with("..")
}

fn is_word(text: &str, is_edge: fn(char) -> bool, inside: &str) -> bool {
    text.starts_with(is_edge) && text.ends_with(is_edge) && text.chars().all(|c| is_edge(c) || inside.contains(c))
}

/// A label's value may hold upper case and `_`, which a Secret's name may not.
pub fn check_secret_name(label: &str, name: &str) -> Result<(), Setback> {
    if is_subdomain(name) {
        return Ok(());
    }
    let message = format!("Label {label}: {name:?} cannot name a Secret; use lower-case letters, digits, '-' and '.'");
    Err(Setback::warning("InvalidSecretName", Next::Never, message))
}

/// A readable name of at most 63 characters. The hash tells apart parts that read alike once joined and cut.
pub fn user_name(parts: &[&str]) -> String {
    let readable: String = parts.join("-").replace('.', "-").chars().take(54).collect();
    let hash: String = Sha256::digest(parts.join("/")).iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    format!("{}-{hash}", readable.trim_end_matches('-'))
}
