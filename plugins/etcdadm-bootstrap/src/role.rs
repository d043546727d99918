//! Decides between `etcdadm init` and `etcdadm join`.

use crate::capi::{Cluster, Machine};
use crate::config::Config;
use crate::evidence::{self, Members, Sign};
use crate::join;
use crate::lock::Lock;
use crate::setback::Setback;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::prelude::*;

#[derive(Debug, PartialEq)]
pub enum Role {
    Init,
    Join { address: String },
}

/// Init needs the lock, and after that an answer from the API server to every question, with no sign of an etcd.
pub fn choose(
    config: &EtcdadmConfig,
    machine: &Machine,
    cluster: &Cluster,
    lock: &Lock,
    cx: &Context<Config>,
) -> Result<Role, Setback> {
    let mut sign = evidence::of_cluster(cluster, cx)?;
    if sign.is_none() {
        // While the first member boots, to wait for its lock is routine, and needs nobody's attention.
        lock.ensure_available(machine.name())?;
        sign = Members::cached(cluster, cx).sign()?;
    }
    if sign.is_none() {
        lock.acquire(machine.name())?;
        sign = live_sign(config, cluster, cx)?;
    }
    match sign {
        Some(sign) => Ok(Role::Join {
            address: join::address(cluster, &sign, cx)?,
        }),
        None => Ok(Role::Init),
    }
}

/// The caches may lag, and the lock is also free once a join has discarded it.
fn live_sign(
    config: &EtcdadmConfig,
    cluster: &Cluster,
    cx: &Context<Config>,
) -> Result<Option<Sign>, Setback> {
    // Members come first: one that is gone by now has left its mark on what is read next.
    match Members::live(cluster, cx).sign()? {
        Some(Sign::Config(name)) if name == config.name() => return Err(Setback::Outdated),
        Some(sign) => return Ok(Some(sign)),
        None => {}
    }
    let latest = Cluster::api(cluster.namespace(), cx)
        .live()
        .get(cluster.name())
        .context("cannot read the Cluster")?;
    // A move pauses the Cluster before it takes the signs away.
    if !latest.is_active() || latest.metadata.uid != cluster.metadata.uid {
        return Err(Setback::Outdated);
    }
    Ok(evidence::of_cluster(&latest, cx)?)
}
