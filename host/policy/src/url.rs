//! URLs that a plugin may reach, and patterns for them.

use super::{Subject, pattern};
use crate::Error;
use url::Url;

/// Parses a plugin's URL. Rules are matched against this normal form, and it is what gets dialled.
pub fn parse(text: &str) -> Result<Url, Error> {
    // The text is not quoted, since it may hold a password.
    let url = Url::parse(text)
        .map_err(|error| Error::invalid(format!("the URL is malformed: {error}")))?;
    let path = url.path().to_ascii_lowercase().replace("%2e", ".");
    let problem = if text.len() > 8192 {
        "is longer than 8192 bytes"
    } else if !matches!(url.scheme(), "http" | "https") {
        "must be http or https"
    } else if !url.username().is_empty() || url.password().is_some() {
        "must not hold a user name or a password"
    } else if path.contains("%2f") || path.contains("%5c") || path.contains("..;") {
        "must not hide a separator in its path, since servers disagree about those"
    } else {
        return Ok(url);
    };
    Err(Error::invalid(format!("the URL {problem}")))
}

/// `SCHEME://HOST:PORT`, with the port spelt out.
pub fn origin(url: &Url) -> String {
    format!(
        "{}://{}:{}",
        url.scheme(),
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or(0)
    )
}

/// A pattern that matches it. A query may hold a token, so it is not quoted.
pub fn pattern_for(url: &Url) -> String {
    origin(url) + url.path() + url.query().map_or("", |_| "?*")
}

/// A pattern for a host and perhaps a port.
#[derive(Clone, Copy)]
pub struct Authority<'a> {
    pub host: &'a str,
    pub port: Option<&'a str>,
}

impl<'a> Authority<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            // The colons of an IPv6 address are within brackets.
            Some((host, port)) if !text.ends_with(']') => (host, Some(port)),
            _ => (text, None),
        };
        let is_host = !host.is_empty()
            && !host.contains(|c: char| c.is_ascii_uppercase() || "@/?# ".contains(c));
        let is_port = port.is_none_or(|port| port == "*" || port.parse::<u16>().is_ok());
        (is_host && is_port).then_some(Self { host, port })
    }

    /// With no port, it matches any.
    pub fn matches(&self, url: &Url, subject: Option<&Subject>) -> bool {
        pattern::matches_host(self.host, url.host_str().unwrap_or_default(), subject)
            && self
                .port
                .is_none_or(|port| port == "*" || port.parse().ok() == url.port_or_known_default())
    }
}

/// A pattern for URLs, in its parts.
struct UrlPattern<'a> {
    scheme: &'a str,
    authority: Authority<'a>,
    path: &'a str,
    /// Matched apart, so that a wildcard in the middle of a path cannot reach into the query.
    query: &'a str,
}

impl<'a> UrlPattern<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let default_port = match scheme {
            "http" => "80",
            "https" => "443",
            _ => return None,
        };
        let (authority, target) = rest.find('/').map_or((rest, "/"), |at| rest.split_at(at));
        let mut authority = Authority::parse(authority)?;
        authority.port.get_or_insert(default_port);
        let (path, query) = match target.split_once('?') {
            Some(path_and_query) => path_and_query,
            None if target.ends_with('*') => (target, "*"),
            None => (target, ""),
        };
        Some(Self {
            scheme,
            authority,
            path,
            query,
        })
    }

    fn matches(&self, url: &Url, subject: Option<&Subject>) -> bool {
        self.scheme == url.scheme()
            && self.authority.matches(url, subject)
            && pattern::matches(self.path, url.path(), subject)
            && pattern::matches(self.query, url.query().unwrap_or_default(), subject)
    }
}

/// Refuses a pattern that could match no URL.
pub fn validate(text: &str) -> Result<(), String> {
    pattern::validate(text)?;
    match UrlPattern::parse(text) {
        Some(_) => Ok(()),
        None => Err(format!(
            "{text:?} must look like https://HOST:PORT/PATH, with the host in lower case"
        )),
    }
}

pub fn matches_any(patterns: &[String], url: &Url, subject: Option<&Subject>) -> bool {
    let mut parsed = patterns.iter().filter_map(|text| UrlPattern::parse(text));
    parsed.any(|pattern| pattern.matches(url, subject))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(pattern: &str, url: &str) -> bool {
        let subject = Subject {
            namespace: Some("team".into()),
            name: "db".into(),
            uid: None,
        };
        parse(url).is_ok_and(|url| matches_any(&[pattern.into()], &url, Some(&subject)))
    }

    #[test]
    fn a_wildcard_stays_within_its_part_of_the_url() {
        let pattern = "https://*.{namespace}.svc:2379/v1/*";
        for url in [
            "https://a.team.svc:2379/v1/",
            "HTTPS://A.Team.svc:2379/v1/a/b?c#d",
        ] {
            assert!(allows(pattern, url), "{url}");
        }
        for url in [
            "http://a.team.svc:2379/v1/",
            "https://a.team.svc/v1/",
            "https://a.b.team.svc:2379/v1/",
            "https://a.other.svc:2379/v1/",
            "https://a.team.svc.test:2379/v1/",
            "https://a.team.svc.:2379/v1/",
            "https://a.team.svc:2379@other.test/v1/",
            "https://user@a.team.svc:2379/v1/",
            "https://other.test/.team.svc:2379/v1/",
            r"https://other.test\.team.svc:2379/v1/",
            "https://a.team.svc:2379/v1/../admin",
            "https://a.team.svc:2379/v1/%2e%2e/admin",
            "https://a.team.svc:2379/v1/..%2Fadmin",
        ] {
            assert!(!allows(pattern, url), "{url}");
        }
    }

    #[test]
    fn a_query_cannot_stand_in_for_the_end_of_a_path() {
        let pattern = "https://a.test/v1/*/status";
        assert!(
            allows(pattern, "https://a.test/v1/a/status")
                && allows("https://a.test/a?b=*", "https://a.test/a?b=c")
        );
        assert!(
            !allows(pattern, "https://a.test/v1/admin?x=/status")
                && !allows(pattern, "https://a.test/v1/a/status?b")
        );
    }

    #[test]
    fn a_name_cannot_pass_for_an_address_or_for_a_longer_name() {
        assert!(
            allows("http://10.*.*.*", "http://10.1.2.3")
                && !allows("http://10.*.*.*", "http://10.a.b.test")
        );
        assert!(
            !allows("http://*.*", "http://localhost.")
                && !allows("http://*.a.test", "http://.a.test")
        );
        assert!(allows("http://*.test.", "http://a.test."));
    }

    #[test]
    fn an_address_is_matched_in_its_normal_form() {
        assert!(
            allows("http://127.0.0.1:*", "http://0x7f.1:8080")
                && allows("http://[::1]", "http://[0::1]:80")
        );
        assert!(!allows("http://*", "http://2130706433") && !allows("http://*", "http://[::1]"));
        assert!(!allows("http://a.test", "http://a.test/path"));
    }
}
