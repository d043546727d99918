//! The list in `NO_PROXY`. It is matched against a server as that is written: no name is looked up.

use crate::net::Address;
use ipnet::IpNet;
use std::net::IpAddr;
use url::Host;

pub struct Exemptions(Vec<Entry>);

struct Entry {
    hosts: Hosts,
    /// Any, if there is none.
    port: Option<u16>,
}

enum Hosts {
    All,
    Network(IpNet),
    /// A name, and those below it.
    Domain(String),
    /// Only the names below it.
    Subdomains(String),
}

impl Exemptions {
    /// An entry that makes no sense matches nothing.
    pub fn parse(list: &str) -> Self {
        let entries = list.split(',').map(str::trim).filter_map(Entry::parse);
        Self(entries.collect())
    }

    pub fn include(&self, server: &Address) -> bool {
        self.0.iter().any(|entry| entry.matches(server))
    }
}

impl Entry {
    fn parse(text: &str) -> Option<Self> {
        let on_any_port = |hosts| Some(Self { hosts, port: None });
        if text == "*" {
            return on_any_port(Hosts::All);
        }
        if let Some(network) = parse_network(text) {
            return on_any_port(Hosts::Network(network));
        }
        // The colons of a bare IPv6 address set off no port.
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if text.parse::<IpAddr>().is_err() => (host, port),
            _ => (text, ""),
        };
        let port = match port {
            "" => None,
            digits => Some(digits.parse().ok()?),
        };
        let hosts = Hosts::parse(host)?;
        Some(Self { hosts, port })
    }

    fn matches(&self, server: &Address) -> bool {
        let is_below = |name: &str, domain: &str| {
            let front = name.strip_suffix(domain);
            front.is_some_and(|front| front.ends_with('.'))
        };
        let has_host = match (&self.hosts, &server.host) {
            (Hosts::All, _) => true,
            (Hosts::Network(network), _) => server.ip().is_some_and(|ip| network.contains(&ip)),
            (Hosts::Domain(domain), Host::Domain(name)) => name == domain || is_below(name, domain),
            (Hosts::Subdomains(domain), Host::Domain(name)) => is_below(name, domain),
            _ => false,
        };
        has_host && self.port.is_none_or(|port| port == server.port)
    }
}

impl Hosts {
    fn parse(host: &str) -> Option<Self> {
        if let Ok(ip) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Some(Self::Network(ip.to_canonical().into()));
        }
        match host.strip_prefix("*.").or(host.strip_prefix('.')) {
            Some(domain) => normalize(domain).map(Self::Subdomains),
            None => normalize(host).map(Self::Domain),
        }
    }
}

/// Kubernetes also reads an IPv4 network with leading zeros, as decimal.
fn parse_network(text: &str) -> Option<IpNet> {
    let (address, prefix_length) = text.split_once('/')?;
    let octets: Result<Vec<u8>, _> = address.split('.').map(str::parse).collect();
    let address = match octets.as_deref() {
        Ok(&[a, b, c, d]) => IpAddr::from([a, b, c, d]),
        _ => address.parse().ok()?,
    };
    IpNet::new(address, prefix_length.parse().ok()?).ok()
}

/// In lower case and Punycode, as the names of servers are.
fn normalize(domain: &str) -> Option<String> {
    match Host::parse(domain) {
        Ok(Host::Domain(domain)) => Some(domain),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_match_names_addresses_networks_and_ports() {
        for (list, server, is_exempt) in [
            ("", "a.test", false),
            ("x, * ", "10.0.0.1", true),
            ("*:443", "a.test", false),
            ("A.test", "a.test", true),
            ("a.test", "b.a.test", true),
            ("a.test", "ba.test", false),
            ("a.test", "a.test.", false),
            (".a.test", "a.test", false),
            (".a.test", "c.b.a.test", true),
            ("*.a.test", "a.test", false),
            ("*.a.test", "b.a.test", true),
            ("*a.test", "ba.test", false),
            ("a.test b.test", "a.test", false),
            ("https://a.test", "a.test", false),
            ("a.test:443", "a.test", true),
            ("a.test:443", "a.test:6443", false),
            ("a.test:", "a.test:6443", true),
            (":443", "a.test", false),
            ("bücher.test", "xn--bcher-kva.test", true),
            ("10.0.0.1", "10.0.0.1:1", true),
            ("10.0.0.1:2", "10.0.0.1:1", false),
            (".0.0.1,10.*", "10.0.0.1", false),
            ("10.9.9.9/8", "10.0.0.1", true),
            ("010.0.0.0/8", "10.0.0.1", true),
            ("10.0.0.0/8", "11.0.0.1", false),
            ("10.0.0.0/8", "[::ffff:10.0.0.1]", true),
            ("0.0.0.0/0", "a.test", false),
            ("fd00::/8", "[fd00::1]", true),
            ("fd00:0::1", "[fd00::1]", true),
            ("[fd00::1]:443", "[fd00::1]", true),
            ("[fd00::1]:443", "[fd00::1]:1", false),
        ] {
            let url = format!("https://{server}").parse().unwrap();
            let found = Exemptions::parse(list).include(&Address::of(&url).unwrap());
            assert_eq!(found, is_exempt, "{server} in {list:?}");
        }
    }
}
