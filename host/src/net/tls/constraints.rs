//! Name constraints: the names that a CA may vouch for. See RFC 5280, section 4.2.1.10.
//!
//! x509-parser drops the parts of this extension that it cannot read, which would lift them.

use super::certificate::{Certificate, members, values};
use super::names::{Name, ip_from};
use super::refusal::Fault;
use ipnet::IpNet;
use x509_parser::oid_registry::OID_X509_EXT_NAME_CONSTRAINTS;

const PERMITTED: u32 = 0;
const EXCLUDED: u32 = 1;

const EMAIL: u32 = 1;
const DNS: u32 = 2;
const URI: u32 = 6;
const IP: u32 = 7;

#[derive(Default)]
pub struct Constraints {
    permitted: Vec<Subtree>,
    excluded: Vec<Subtree>,
}

enum Subtree {
    /// With a leading dot, only the names below it.
    Domain(String),
    Network(IpNet),
}

impl Constraints {
    /// They hold for the names of all certificates below the authority.
    pub fn of(authority: &Certificate) -> Result<Self, Fault> {
        let oid = OID_X509_EXT_NAME_CONSTRAINTS;
        let mut extensions = authority.fields.iter_extensions();
        let Some(extension) = extensions.find(|extension| extension.oid == oid) else {
            return Ok(Self::default());
        };
        Self::parse(extension.value, extension.critical)
            .ok_or_else(|| Fault::Extension(oid.to_id_string()))
    }

    pub fn len(&self) -> usize {
        self.permitted.len() + self.excluded.len()
    }

    fn parse(der: &[u8], is_critical: bool) -> Option<Self> {
        let mut constraints = Self::default();
        for list in members(der)? {
            let subtrees = match list.tag().0 {
                PERMITTED => &mut constraints.permitted,
                EXCLUDED => &mut constraints.excluded,
                _ => return None,
            };
            for subtree in values(list.data)? {
                let base = values(subtree.data)?.into_iter().next()?;
                match base.tag().0 {
                    DNS => subtrees.push(Subtree::domain(base.data)?),
                    IP => subtrees.push(Subtree::network(base.data)?),
                    // No server goes by such a name.
                    EMAIL | URI => {}
                    _ if is_critical => return None,
                    _ => {}
                }
            }
        }
        Some(constraints)
    }

    /// A kind of name that no permitted subtree is about is not limited by them.
    pub fn allow(&self, name: &Name) -> bool {
        let verdicts = |subtrees: &[Subtree]| -> Vec<bool> {
            let of_its_kind = subtrees.iter().filter_map(|subtree| subtree.contains(name));
            of_its_kind.collect()
        };
        let permitted = verdicts(&self.permitted);
        let is_permitted = permitted.is_empty() || permitted.contains(&true);
        is_permitted && !verdicts(&self.excluded).contains(&true)
    }
}

impl Subtree {
    fn domain(bytes: &[u8]) -> Option<Self> {
        let domain = str::from_utf8(bytes).ok()?;
        Some(Self::Domain(domain.to_ascii_lowercase()))
    }

    fn network(bytes: &[u8]) -> Option<Self> {
        let (address, mask) = bytes.split_at(bytes.len() / 2);
        let network = IpNet::with_netmask(ip_from(address)?, ip_from(mask)?);
        network.ok().map(Self::Network)
    }

    /// Gives none for a name of another kind.
    fn contains(&self, name: &Name) -> Option<bool> {
        match (self, name) {
            (Self::Network(network), Name::Ip(ip)) => Some(network.contains(ip)),
            (Self::Domain(domain), Name::Dns(name)) => Some(is_within(name, domain)),
            _ => None,
        }
    }
}

fn is_within(name: &str, domain: &str) -> bool {
    let Some(front) = name.trim_end_matches('.').strip_suffix(domain) else {
        return false;
    };
    let ends_a_label = front.is_empty() || front.ends_with('.') || domain.starts_with('.');
    domain.is_empty() || ends_a_label
}
