//! Checks for values that go where quoting cannot protect them. Each `path` is a JSON pointer into
//! the input.

use crate::Result;
use etcdadm_input::Proxy;
use oarlock_sdk::render::RenderError;

/// Refuses the value at `path` unless the condition holds.
pub fn ensure(holds: bool, path: &str, message: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(RenderError::invalid(path, message))
    }
}

/// Accepts text with no control characters.
pub fn line<'a>(text: &'a str, path: &str) -> Result<&'a str> {
    ensure(
        !text.contains(char::is_control),
        path,
        "must be one line, with no control characters",
    )?;
    Ok(text)
}

/// Accepts text that is not empty, and has no whitespace or control characters.
pub fn word<'a>(text: &'a str, path: &str) -> Result<&'a str> {
    ensure(!text.is_empty(), path, "must be set")?;
    ensure(
        !text.contains(char::is_whitespace),
        path,
        "must be one word, with no whitespace",
    )?;
    line(text, path)
}

/// For the name of a file.
pub fn name<'a>(text: &'a str, path: &str) -> Result<&'a str> {
    ensure(
        is_made_of(text, "-_"),
        path,
        "must be letters, digits, - and _",
    )?;
    Ok(text)
}

/// The mirror's endpoint becomes part of a URL and of a file's path.
pub fn endpoint(text: &str) -> Result<&str> {
    let parts_are_plain = text
        .strip_suffix('/')
        .unwrap_or(text)
        .split('/')
        .all(is_plain_path_part);
    let holds = parts_are_plain && is_made_of(text, "-_.~:/[]");
    ensure(
        holds,
        "/registryMirror/endpoint",
        "must be HOST[:PORT][/PATH], with no scheme",
    )?;
    Ok(text)
}

/// Accepts a proxy whose every value is one line.
pub fn proxy(proxy: &Proxy) -> Result<()> {
    line(&proxy.http_proxy, "/proxy/httpProxy")?;
    line(&proxy.https_proxy, "/proxy/httpsProxy")?;
    for (index, host) in proxy.no_proxy.iter().enumerate() {
        line(host, &format!("/proxy/noProxy/{index}"))?;
    }
    Ok(())
}

pub(crate) fn is_plain_path_part(part: &str) -> bool {
    !matches!(part, "" | "." | "..")
}

/// Whether it is one or more ASCII letters, digits and these marks.
pub fn is_made_of(text: &str, punctuation: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_a_host_with_an_optional_port_and_path() {
        for good in [
            "mirror",
            "10.0.0.1:443",
            "[fd00::1]:5000",
            "mirror.example/v2/eks-anywhere",
            "mirror/",
        ] {
            assert_eq!(endpoint(good), Ok(good));
        }
        for bad in [
            "",
            "https://mirror",
            "/mirror",
            "mirror/../etc",
            "a b",
            "a\"b",
            "a\nb",
        ] {
            assert!(endpoint(bad).is_err(), "{bad:?}");
        }
    }
}
