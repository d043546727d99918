//! Where a new member finds the running etcd.

use crate::capi::Cluster;
use crate::config::Config;
use crate::setback::{Reason, Setback};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use std::net::Ipv6Addr;

pub const SUFFIX: &str = "-etcd-init";
pub const CLIENT_URLS: &str = "clientUrls";
pub const ADDRESS: &str = "address";

/// One URL, or several with commas between them.
pub fn address(cluster: &Cluster, cx: &Context<Config>) -> Result<String, Setback> {
    let name = format!("{}{SUFFIX}", cluster.name());
    let secret = cx.api::<Secret>(cluster.namespace()).get(&name).found().context("cannot read the join address")?;
    secret.as_ref().and_then(address_in).ok_or_else(|| {
        Reason::WaitingForJoinAddress.because(format!("Waiting for {CLIENT_URLS} or {ADDRESS} in Secret {name}"))
    })
}

fn address_in(secret: &Secret) -> Option<String> {
    let text = |key| Some(String::from_utf8(secret.value(key)?).ok()?.trim().to_owned()).filter(|it| !it.is_empty());
    let url = |host: String| match host.parse::<Ipv6Addr>() {
        Ok(_) => format!("https://[{host}]:2379"),
        Err(_) => format!("https://{host}:2379"),
    };
    text(CLIENT_URLS).or_else(|| text(ADDRESS).map(url))
}
