//! How every command names a module.

use crate::cli::name::Name;
use crate::rollout::fetch::{credential_in, parse_reference};
use anyhow::{Result, anyhow, bail, ensure};
use oci_spec::distribution::Reference;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

const SCHEME: &str = "oci://";

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    File(PathBuf),
    /// `REGISTRY/REPOSITORY:TAG`, with or without `oci://`.
    Registry(String),
    /// `plugin/NAME`, or `tenantplugin/NAME[.NAMESPACE]`.
    Plugin(Name),
}

/// A file that exists is always meant. So is all that is not plainly one of the others, so that a
/// mistyped file's name goes to no server.
impl From<OsString> for Argument {
    fn from(argument: OsString) -> Self {
        let text = argument.to_str().unwrap_or_default();
        if Path::new(&argument).is_file() {
            return Self::File(argument.into());
        }
        if let Some(name) = Name::with_kind(text) {
            return Self::Plugin(name);
        }
        if text.starts_with(SCHEME) || (names_registry(text) && names_version(text)) {
            return Self::Registry(text.to_owned());
        }
        Self::File(argument.into())
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Registry(reference) => reference.fmt(f),
            Self::Plugin(name) => name.fmt(f),
        }
    }
}

/// Docker Hub is never implied.
pub fn reference(text: &str) -> Result<Reference> {
    if let Some(problem) = credential_in(text) {
        bail!(problem);
    }
    ensure!(
        names_registry(text.trim_start_matches(SCHEME)),
        "{text:?} names no registry: write REGISTRY/REPOSITORY:TAG, with docker.io for Docker Hub"
    );
    parse_reference(text).map_err(|problem| anyhow!(problem))
}

/// By Docker's rule, the first part is a registry if it has a dot or a port, or is `localhost`.
fn names_registry(text: &str) -> bool {
    let (host, _) = text.split_once('/').unwrap_or_default();
    let is_name = host.starts_with(|first: char| first.is_ascii_alphanumeric());
    is_name && (host.contains(['.', ':']) || host == "localhost")
}

fn names_version(text: &str) -> bool {
    let (_, last) = text.rsplit_once('/').unwrap_or_default();
    last.contains([':', '@'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Argument {
        OsString::from(text).into()
    }

    #[test]
    fn only_what_is_plainly_something_else_is_no_file() {
        for file in [
            "my.wasm",
            "my",
            "my:1",
            "team/my:1",
            "v1.2/my.wasm",
            "a.test/team/my",
            "./a.test/my:1",
            "../my:1",
            "/a.test/my:1",
            "plugin/my.wasm",
            "plugins/my",
            "./plugin/my",
        ] {
            assert_eq!(parse(file), Argument::File(file.into()));
        }
        for text in ["a.test/my:1", "localhost/my@sha256:0", "oci://a.test/my"] {
            assert_eq!(parse(text), Argument::Registry(text.into()));
        }
        for text in ["plugin/my", "plugin.oarlock.dev/my"] {
            assert_eq!(parse(text), Argument::Plugin(Name::Plugin("my".into())));
        }
    }

    #[test]
    fn a_faulty_reference_is_refused_with_its_fault() {
        for (text, fault) in [
            ("oci://team/my:1", "names no registry"),
            ("my.wasm", "names no registry"),
            ("https://a.test/my:1", "leave out the scheme"),
            ("a.test/My:1", "lower case"),
            ("a.test/my@sha256:abc", "64 hex digits"),
            ("a.test/my:1+2", "only letters"),
            ("oci://me:hunter2@a.test/my:1", "cannot hold a login"),
            ("oci://me:a/hunter2@a.test/my:1", "cannot hold a login"),
            (
                "https://a.test/my.wasm?token=hunter2",
                "cannot hold a query",
            ),
        ] {
            let error = reference(text).unwrap_err().to_string();
            assert!(
                error.contains(fault) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
