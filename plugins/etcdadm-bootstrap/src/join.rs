//! Where a new member finds the running etcd.

use crate::capi::Cluster;
use crate::config::Config;
use crate::evidence::Sign;
use crate::setback::{Reason, Setback};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use std::net::Ipv6Addr;

pub const SUFFIX: &str = "-etcd-init";
pub const CLIENT_URLS: &str = "clientUrls";
pub const ADDRESS: &str = "address";

/// Cluster API makes it when the first member has an address.
pub fn secret(cluster: &Cluster, cx: &Context<Config>) -> Result<Option<Secret>> {
    let api = cx.api::<Secret>(cluster.namespace()).live();
    api.get(&secret_name(cluster))
        .found()
        .context("cannot read the join address")
}

/// One URL, or several with commas between them. The sign is why this Machine must join.
pub fn address(cluster: &Cluster, sign: &Sign, cx: &Context<Config>) -> Result<String, Setback> {
    let secret = secret(cluster, cx)?;
    secret.as_ref().and_then(address_in).ok_or_else(|| {
        Reason::WaitingForJoinAddress.because(format!(
            "Waiting for {CLIENT_URLS} or {ADDRESS} in Secret {name}. This Machine must join, because {fact}. If \
             etcd is running, put a member's URL in {CLIENT_URLS}. To start an empty etcd instead, {remedy}",
            name = secret_name(cluster),
            fact = sign.fact(),
            remedy = sign.remedy(),
        ))
    })
}

fn secret_name(cluster: &Cluster) -> String {
    format!("{}{SUFFIX}", cluster.name())
}

fn address_in(secret: &Secret) -> Option<String> {
    let text = |key| {
        Some(
            String::from_utf8(secret.value(key)?)
                .ok()?
                .trim()
                .to_owned(),
        )
        .filter(|it| !it.is_empty())
    };
    let url = |host: String| match host.parse::<Ipv6Addr>() {
        Ok(_) => format!("https://[{host}]:2379"),
        Err(_) => format!("https://{host}:2379"),
    };
    text(CLIENT_URLS).or_else(|| text(ADDRESS).map(url))
}
