//! The names that a certificate is for. Its common name does not count.

use super::certificate::Certificate;
use super::refusal::Refusal;
use oarlock_text::{clip, plain};
use rustls::pki_types::ServerName;
use std::fmt::{self, Display, Formatter};
use std::net::IpAddr;
use x509_parser::prelude::GeneralName;

#[derive(Clone, PartialEq)]
pub enum Name {
    /// In lower case.
    Dns(String),
    Ip(IpAddr),
}

impl Name {
    pub fn of_server(server: &ServerName) -> Self {
        match server {
            ServerName::IpAddress(ip) => Self::Ip(IpAddr::from(*ip).to_canonical()),
            name => Self::Dns(name.to_str().to_ascii_lowercase()),
        }
    }

    pub fn all_in(certificate: &Certificate) -> Vec<Self> {
        let extension = certificate.fields.subject_alternative_name().ok().flatten();
        let names = extension
            .iter()
            .flat_map(|found| &found.value.general_names);
        let convert = |name: &GeneralName| match *name {
            GeneralName::DNSName(name) => Some(Self::Dns(name.to_ascii_lowercase())),
            GeneralName::IPAddress(bytes) => Some(Self::Ip(ip_from(bytes)?.to_canonical())),
            _ => None,
        };
        names.filter_map(convert).collect()
    }

    /// A `*` stands for one whole label, and only for the first.
    fn covers(&self, server: &Self) -> bool {
        let (Self::Dns(pattern), Self::Dns(server)) = (self, server) else {
            return self == server;
        };
        let relative = server.strip_suffix('.').unwrap_or(server);
        match (pattern.strip_prefix("*."), relative.split_once('.')) {
            (Some(domain), Some((_, parent))) => domain == parent,
            _ => pattern == relative || pattern == server,
        }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dns(name) => f.write_str(&plain(name)),
            Self::Ip(ip) => ip.fmt(f),
        }
    }
}

pub fn check(leaf: &Certificate, server: &Name) -> Result<(), Refusal> {
    let names = Name::all_in(leaf);
    if names.iter().any(|name| name.covers(server)) {
        return Ok(());
    }
    let list = Vec::from_iter(names.iter().map(Name::to_string)).join(", ");
    let presented = match list.as_str() {
        "" => "no name: it needs a subjectAltName",
        list => clip(list, 512),
    };
    Err(Refusal::WrongName {
        wanted: server.to_string(),
        presented: presented.to_owned(),
    })
}

pub fn ip_from(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    let v6 = <[u8; 16]>::try_from(bytes).map(IpAddr::from);
    v4.or(v6).ok()
}
