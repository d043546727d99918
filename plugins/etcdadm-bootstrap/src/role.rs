//! Decides between `etcdadm init` and `etcdadm join`.

use crate::capi::{Cluster, Machine};
use crate::config::Config;
use crate::evidence::{self, Evidence, Members};
use crate::join::{self, ADDRESS, CLIENT_URLS};
use crate::lock::Lock;
use crate::problem::{Problem, Reason};
use crate::spec::EtcdadmConfig;
use oarlock_sdk::prelude::*;

#[derive(Debug, PartialEq)]
pub enum Role {
    Init,
    Join { address: String },
}

/// Init needs the lock, and after that an answer from the API server to every question, with no
/// evidence of an etcd.
pub fn choose(
    config: &EtcdadmConfig,
    machine: &Machine,
    cluster: &Cluster,
    lock: &Lock,
    cx: &Context<Config>,
) -> Result<Role, Problem> {
    let mut evidence = evidence::of_cluster(cluster, cx)?;
    if evidence.is_none() {
        // While the first member boots, to wait for its lock is routine, and needs nobody's
        // attention.
        lock.ensure_available(machine.name())?;
        evidence = Members::cached(cluster, cx).evidence()?;
    }
    if evidence.is_none() {
        lock.acquire(machine.name())?;
        evidence = live_evidence(config, cluster, cx)?;
    }
    let Some(evidence) = evidence else {
        return Ok(Role::Init);
    };
    match join::address(cluster, cx)? {
        Some(address) => Ok(Role::Join { address }),
        None => Err(waiting_for_address(cluster, &evidence)),
    }
}

fn waiting_for_address(cluster: &Cluster, evidence: &Evidence) -> Problem {
    Reason::WaitingForJoinAddress.because(format!(
        "Waiting for {CLIENT_URLS} or {ADDRESS} in Secret {name}. This Machine must join, because \
         {fact}. If etcd is running, put a member's URL in {CLIENT_URLS}. To start an empty etcd \
         instead, {remedy}",
        name = join::secret_name(cluster),
        fact = evidence.fact(),
        remedy = evidence.remedy(),
    ))
}

/// The caches may lag, and the lock is also free once a join has discarded it.
fn live_evidence(
    config: &EtcdadmConfig,
    cluster: &Cluster,
    cx: &Context<Config>,
) -> Result<Option<Evidence>, Problem> {
    // Members come first: one that is gone by now has left its mark on what is read next.
    match Members::live(cluster, cx).evidence()? {
        Some(Evidence::Config(name)) if name == config.name() => return Err(Problem::Outdated),
        Some(evidence) => return Ok(Some(evidence)),
        None => {}
    }
    let latest = Cluster::api(cluster.namespace(), cx)
        .live()
        .get(cluster.name())
        .context("cannot read the Cluster")?;
    // A move pauses the Cluster before it takes the evidence away.
    if !latest.is_active() || latest.metadata.uid != cluster.metadata.uid {
        return Err(Problem::Outdated);
    }
    Ok(evidence::of_cluster(&latest, cx)?)
}
