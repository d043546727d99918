//! Tells a plugin which kinds are served.

use crate::capability::error::Error;
use crate::capability::invocation::Session;
use crate::cluster::Client;
use crate::record::Reply;
use oarlock_contract::discovery::{DiscoveryQuery, ServedKind};
use oarlock_contract::kube::group_of;
use oarlock_policy::Policy;

pub fn validate(query: &DiscoveryQuery) -> Result<(), Error> {
    // The kind could be in a group that the rules hide, and would then seem not to be served.
    if query.group.is_none() && names_a_kind(query) {
        return Err(Error::invalid(
            r#"a query for a kind or a plural needs its group; the core group is """#,
        ));
    }
    Ok(())
}

pub fn authorize(policy: &Policy, query: &DiscoveryQuery) -> Result<(), Error> {
    if let Some(group) = &query.group {
        policy.permit_discovery(group, query.plural.as_deref())?;
    }
    Ok(())
}

pub async fn discover(
    session: &Session,
    client: &Client,
    policy: &Policy,
    query: &DiscoveryQuery,
) -> Result<Reply, Error> {
    let wants_group = |group: &str| policy.may_discover(group, None);
    let mut found = client
        .discover(query, &wants_group, session.reads_per_second)
        .await?;
    if names_a_kind(query)
        && let Some(kind) = found.kinds.first()
    {
        policy.permit_discovery(group_of(&kind.api_version), Some(&kind.plural))?;
    }
    let is_named_by_a_rule =
        |kind: &ServedKind| policy.may_discover(group_of(&kind.api_version), Some(&kind.plural));
    found.kinds.retain(is_named_by_a_rule);
    Ok(Reply::json(&found))
}

fn names_a_kind(query: &DiscoveryQuery) -> bool {
    query.kind.is_some() || query.plural.is_some()
}
