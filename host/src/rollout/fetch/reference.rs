//! References to artifacts, as people write them.

use oci_spec::distribution::{ParseError, Reference};

/// Says so without quoting it, if a text that was meant as a reference may hold a password or a
/// token. The `@` of a digest comes after the last `/`.
pub fn credential_in(text: &str) -> Option<&'static str> {
    let (_, after_login) = text.split_once('@').unwrap_or_default();
    if after_login.contains('/') {
        Some("a reference cannot hold a login: write REGISTRY/REPOSITORY:TAG")
    } else if text.contains('?') {
        Some("a reference cannot hold a query: write REGISTRY/REPOSITORY:TAG")
    } else {
        None
    }
}

/// Reads `REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@DIGEST`, with or without `oci://`.
pub fn parse_reference(text: &str) -> Result<Reference, String> {
    let bare = text.trim_start_matches("oci://");
    bare.parse().map_err(|error| {
        let (_, address) = bare.split_once("://").unwrap_or(("", bare));
        if let Some(problem) = credential_in(text) {
            return problem.into();
        }
        let cause = match error {
            _ if address != bare => "leave out the scheme".to_owned(),
            _ if bare.to_lowercase().parse::<Reference>().is_ok() => {
                "the repository must be in lower case".to_owned()
            }
            ParseError::ReferenceInvalidFormat if bare.contains('@') => {
                "a digest is `sha256:` and 64 hex digits".to_owned()
            }
            ParseError::ReferenceInvalidFormat => {
                "its parts may have only letters, digits, `.`, `_` and `-`".to_owned()
            }
            other => other.to_string(),
        };
        format!("{text:?} is not REGISTRY/REPOSITORY:TAG: {cause}")
    })
}
