//! Where a new member finds the running etcd.

use crate::capi::Cluster;
use crate::config::Config;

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

/// One URL, or several with commas between them.
pub fn address(cluster: &Cluster, cx: &Context<Config>) -> Result<Option<String>> {
    let secret = secret(cluster, cx)?;
    Ok(secret.as_ref().and_then(address_in))
}

pub fn secret_name(cluster: &Cluster) -> String {
    format!("{}{SUFFIX}", cluster.name())
}

fn address_in(secret: &Secret) -> Option<String> {
    if let Some(urls) = trimmed_text(secret, CLIENT_URLS) {
        return Some(urls);
    }
    let host = trimmed_text(secret, ADDRESS)?;
    match host.parse::<Ipv6Addr>() {
        Ok(_) => Some(format!("https://[{host}]:2379")),
        Err(_) => Some(format!("https://{host}:2379")),
    }
}

/// `None` if the value is missing, blank or not text.
fn trimmed_text(secret: &Secret, key: &str) -> Option<String> {
    let text = String::from_utf8(secret.value(key)?).ok()?;
    match text.trim() {
        "" => None,
        trimmed => Some(trimmed.to_owned()),
    }
}
