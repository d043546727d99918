//! `--resolve`, which sends etcd and HTTP calls to another address.

use crate::url::Authority;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use url::Url;

/// One `--resolve HOST[:PORT]=IP[:PORT]`. It changes what is dialled, not what rules and TLS see.
#[derive(Clone, Debug)]
pub struct Redirect {
    pattern: String,
    address: IpAddr,
    port: Option<u16>,
}

impl Redirect {
    pub fn apply(&self, url: &Url) -> Option<SocketAddr> {
        let port = self.port.or(url.port_or_known_default())?;
        Authority::parse(&self.pattern)?
            .matches(url, None)
            .then_some(SocketAddr::new(self.address, port))
    }
}

impl FromStr for Redirect {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (pattern, target) = text
                .split_once('=')
                .filter(|(pattern, _)| Authority::parse(pattern).is_some())?;
            let with_port = target
                .parse()
                .ok()
                .map(|address: SocketAddr| (address.ip(), Some(address.port())));
            let bare = target
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
                .unwrap_or(target);
            let (address, port) = with_port.or_else(|| Some((bare.parse().ok()?, None)))?;
            Some(Self {
                pattern: pattern.into(),
                address,
                port,
            })
        };
        parse().ok_or("write HOST[:PORT]=IP[:PORT], such as *.team.svc:2379=127.0.0.1:12379")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_applies_to_its_host_and_port() {
        let apply = |redirect: &str, url: &str| {
            redirect
                .parse::<Redirect>()
                .unwrap()
                .apply(&url.parse().unwrap())
                .map(|to| to.to_string())
        };
        assert_eq!(
            apply("*.a.svc=127.0.0.2", "https://b.a.svc").unwrap(),
            "127.0.0.2:443"
        );
        assert_eq!(
            apply("b.a.svc:2379=[::1]:1", "http://b.a.svc:2379").unwrap(),
            "[::1]:1"
        );
        assert_eq!(apply("b.a.svc:2379=::1", "http://b.a.svc:2380"), None);
        assert!(
            "b.a.svc=localhost".parse::<Redirect>().is_err()
                && "b.a.svc=[::1".parse::<Redirect>().is_err()
        );
    }
}
