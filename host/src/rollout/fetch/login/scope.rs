//! The repositories that a login is for, by the kubelet's rules.
//!
//! There is one difference. The kubelet compares paths as text, and so sends the login of `team` to
//! `team-b`. Here whole segments must match.

use oarlock_policy::pattern;
use oci_spec::distribution::Reference;
use std::fmt;

const DOCKER_HUB: [&str; 4] = [
    "docker.io",
    "index.docker.io",
    "registry-1.docker.io",
    "registry.hub.docker.com",
];

/// A key of `auths`, such as `*.example.com:5000/team` or `https://index.docker.io/v1/`.
pub struct Scope {
    /// With its port, if it has one.
    host: String,
    path: Vec<String>,
}

impl Scope {
    pub fn parse(key: &str) -> Self {
        let key = key.trim();
        let url = key.split_once("://").map(|(_scheme, rest)| rest);
        let address = url.unwrap_or(key);
        let (authority, path) = address.split_once('/').unwrap_or((address, ""));
        let host = authority.rsplit('@').next().unwrap_or_default();

        let path = match path.split_once('/') {
            Some(("v1" | "v2", rest)) => rest,
            // Outside a URL, it is the name of a project.
            None if url.is_some() && matches!(path, "v1" | "v2") => "",
            _ => path,
        };
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        Self {
            host: host.to_ascii_lowercase(),
            path: segments.map(str::to_owned).collect(),
        }
    }

    pub fn covers(&self, reference: &Reference) -> bool {
        let mut segments = reference.repository().split('/');
        let is_within = |own: &String| segments.next() == Some(own);
        self.covers_registry(reference.registry()) && self.path.iter().all(is_within)
    }

    fn covers_registry(&self, registry: &str) -> bool {
        let registry = registry.to_ascii_lowercase();
        if is_docker_hub(&self.host) && is_docker_hub(&registry) {
            return true;
        }
        let (own_name, own_port) = split_port(&self.host);
        let (name, port) = split_port(&registry);
        let own_labels = Vec::from_iter(own_name.split('.'));
        let labels = Vec::from_iter(name.split('.'));
        let mut pairs = own_labels.iter().zip(&labels);
        own_port == port
            && own_labels.len() == labels.len()
            && pairs.all(|(glob, label)| pattern::matches(glob, label, None))
    }

    pub fn depth(&self) -> usize {
        self.path.len()
    }

    pub fn wildcards(&self) -> usize {
        self.host.matches('*').count()
    }
}

/// It leaves out any password that the key holds.
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host)?;
        for segment in &self.path {
            write!(f, "/{segment}")?;
        }
        Ok(())
    }
}

pub fn is_docker_hub(registry: &str) -> bool {
    DOCKER_HUB.contains(&registry)
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').unwrap_or((host, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(key: &str, reference: &str) -> bool {
        Scope::parse(key).covers(&reference.parse().unwrap())
    }

    #[test]
    fn a_key_covers_what_it_does_for_the_kubelet() {
        for (key, reference) in [
            ("a.test", "a.test/team/app:1"),
            ("A.test/", "a.TEST/app"),
            ("http://a.test:5000", "a.test:5000/app"),
            ("https://a.test/v1/", "a.test/app"),
            ("https://a.test/v2", "a.test/app"),
            ("a.test/v2/", "a.test/app"),
            ("https://a.test/v2/team", "a.test/team/app"),
            ("https://user:password@a.test", "a.test/app"),
            ("a.test/team/", "a.test/team/sub/app"),
            ("a.test/team/app", "a.test/team/app:1"),
            ("*.a.test", "eu.a.test/app"),
            ("*.*.test:5000/team", "eu.a.test:5000/team/app"),
            ("eu-*.a.*", "eu-west.a.test/app"),
            ("https://index.docker.io/v1/", "team/app"),
            (
                "https://index.docker.io/v1/",
                "registry-1.docker.io/team/app",
            ),
            ("docker.io", "index.docker.io/team/app"),
            ("registry-1.docker.io", "docker.io/team/app"),
            ("index.docker.io/library", "app"),
        ] {
            assert!(covers(key, reference), "{key} and {reference}");
        }
    }

    #[test]
    fn a_key_covers_no_other_project_host_or_port() {
        for (key, reference) in [
            ("a.test/team", "a.test/team-b/app"),
            ("a.test/team", "a.test/other/team"),
            ("a.test/team/app/sub", "a.test/team/app"),
            ("a.test/v2", "a.test/team/app"),
            ("a.test/*", "a.test/team/app"),
            ("a.test", "a.test:5000/app"),
            ("a.test:5000", "a.test/app"),
            ("a.test:*", "a.test:5000/app"),
            ("a.test", "a.test.example/app"),
            ("a.test", "eu.a.test/app"),
            ("*.a.test", "a.test/app"),
            ("*.test", "eu.a.test/app"),
            ("*", "a.test/app"),
            ("", "a.test/app"),
            ("https://index.docker.io/v1/", "a.test/app"),
            ("docker.io/team", "other/app"),
        ] {
            assert!(!covers(key, reference), "{key} and {reference}");
        }
    }
}
