//! The decisions, as pure functions.

use crate::objects::Pod;
use oarlock_sdk::etcd::Member;
use oarlock_sdk::{Resource, Timestamp};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

/// What a server pod of a live Cluster needs. Steps that call no other server sort first, so that
/// none can hold them up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Nothing,
    /// No server could remove its member, and none may until this pod is replaced.
    ReleaseAlone,
    Hold,
    KeepHolding,
    RemoveMember,
}

pub fn step(pod: &Pod, servers: &[Pod]) -> Step {
    match (pod.metadata.is_terminating(), pod.is_held()) {
        (false, false) => Step::Hold,
        (false, true) => Step::KeepHolding,
        (true, true) if servers.iter().any(Pod::is_serving) => Step::RemoveMember,
        (true, true) => Step::ReleaseAlone,
        (true, false) => Step::Nothing,
    }
}

/// What a pod has in etcd.
pub enum Membership<'a> {
    None,
    LastVoter(&'a Member),
    Removable(&'a Member),
}

/// Finds a pod's member by its name, or else by its address.
pub fn membership<'a>(pod: &Pod, servers: &[Pod], members: &'a [Member]) -> Membership<'a> {
    let named_after = |pod: &Pod| {
        members
            .iter()
            .find(|member| node_name(member) == Some(pod.name()))
    };
    // Addresses are reused, so they identify only a member that has not started and so has no name.
    // Even that one may be of another server, which is joining just now.
    let is_joining =
        |server: &Pod| !server.metadata.is_terminating() && named_after(server).is_none();
    let is_reused = |ip| {
        servers
            .iter()
            .any(|server| server.has_ip(ip) && is_joining(server))
    };
    let is_unstarted = |member: &&Member| {
        let mut ips = member.peer_urls.iter().filter_map(|url| ip_of(url));
        member.name.is_empty() && ips.any(|ip| pod.has_ip(ip) && !is_reused(ip))
    };
    let voters = members.iter().filter(|member| !member.is_learner).count();
    match named_after(pod).or_else(|| members.iter().find(is_unstarted)) {
        None => Membership::None,
        Some(member) if !member.is_learner && voters == 1 => Membership::LastVoter(member),
        Some(member) => Membership::Removable(member),
    }
}

fn node_name(member: &Member) -> Option<&str> {
    member.name.rsplit_once('-').map(|(node, _)| node)
}

fn ip_of(url: &str) -> Option<IpAddr> {
    let (_scheme, rest) = url.split_once("://")?;
    let authority = rest.split('/').next()?;
    authority
        .parse::<SocketAddr>()
        .ok()
        .map(|address| address.ip())
}

/// How much longer a terminating pod may be held. `None` is for ever.
pub fn time_left(
    pod: &Pod,
    release_after_seconds: Option<u32>,
    now: Timestamp,
) -> Option<Duration> {
    let limit = Duration::from_secs(release_after_seconds?.into());
    let deleted_at = pod.deleted_at()?;
    let waited = Duration::try_from(now.duration_since(deleted_at)).unwrap_or_default();
    Some(limit.saturating_sub(waited))
}
