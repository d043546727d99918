//! Tells a plugin which kinds are served.

use crate::capability::error::Error;
use crate::capability::invocation::Session;
use crate::cluster::{Client, Resource, Views, is_match};
use crate::record::Reply;
use oarlock_contract::discovery::{Discovered, DiscoveryQuery, ServedKind};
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

/// For an export that reaches no server. What it does not watch may well be served, so that is
/// denied and not left out.
pub fn among_watches(
    views: &Views,
    policy: &Policy,
    query: &DiscoveryQuery,
) -> Result<Reply, Error> {
    let is_answerable = names_a_kind(query) && query.cluster.is_none() && !query.live;
    let mut kinds = Vec::new();
    for view in views.0.iter().filter(|_| is_answerable) {
        let resource = &view.query.resource;
        let kind = as_served(resource);
        let is_in_group = query.group.as_deref() == Some(resource.group());
        if is_in_group && is_match(query, &kind) && !kinds.contains(&kind) {
            policy.permit_discovery(resource.group(), Some(&resource.plural))?;
            kinds.push(kind);
        }
    }
    let Some(first) = kinds.first_mut() else {
        return Err(Error::denied(
            "this export reads only the cache, so it can discover only a kind that the plugin \
             watches, by its group and its kind or plural: discover others in `reconcile`",
        ));
    };
    first.preferred = true;
    Ok(Reply::json(&Discovered {
        kinds,
        unavailable: Vec::new(),
    }))
}

/// As much as a watch shows.
fn as_served(resource: &Resource) -> ServedKind {
    ServedKind {
        api_version: resource.api_version.clone(),
        kind: resource.kind.clone(),
        plural: resource.plural.clone(),
        singular: resource.kind.to_lowercase(),
        namespaced: resource.namespaced,
        verbs: ["get", "list", "watch"].map(str::to_owned).into(),
        ..ServedKind::default()
    }
}

fn names_a_kind(query: &DiscoveryQuery) -> bool {
    query.kind.is_some() || query.plural.is_some()
}
