//! Which kinds the API server serves. A plugin learns of those that its rules name, with any verb.
//! [`Verb::Discover`](crate::Verb::Discover) is for a kind with which it does nothing else.

use crate::json::decode;
use crate::{Kind, Result, host};

pub use oarlock_contract::discovery::{Discovered, DiscoveryQuery, ServedKind};

/// The preferred version of a kind, such as `Deployment` in `apps`, or `None` if it is not served.
pub fn by_kind(group: &str, kind: &str) -> Result<Option<ServedKind>> {
    first(&DiscoveryQuery {
        group: Some(group.into()),
        kind: Some(kind.into()),
        ..DiscoveryQuery::default()
    })
}

/// Like [`by_kind`], for a plural such as `deployments`.
pub fn by_plural(group: &str, plural: &str) -> Result<Option<ServedKind>> {
    first(&DiscoveryQuery {
        group: Some(group.into()),
        plural: Some(plural.into()),
        ..DiscoveryQuery::default()
    })
}

/// Every version of every kind that matches.
pub fn find(query: &DiscoveryQuery) -> Result<Discovered> {
    decode(&host::kube::discover(query)?)
}

fn first(query: &DiscoveryQuery) -> Result<Option<ServedKind>> {
    Ok(find(query)?.kinds.into_iter().next())
}

impl From<&ServedKind> for Kind {
    fn from(served: &ServedKind) -> Self {
        Self::new(&served.api_version, &served.plural)
    }
}
