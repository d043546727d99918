//! Holds and releases the server pods of a live Cluster.

use crate::config::Config;
use crate::etcd;
use crate::k3s::K3s;
use crate::objects::{FINALIZER, Pod};
use crate::owner::Site;
use crate::plan::{self, Membership, Step};
use oarlock_sdk::etcd::Client;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{info, warn};
use std::cell::LazyCell;
use std::time::Duration;

pub fn tend(site: &Site, pods: &[Pod], cx: &Context<Config>) -> Result<Action> {
    if site.cluster.names_external_datastore() {
        return each(pods.iter().filter(|pod| pod.is_held()), |pod| release(pod, cx));
    }
    let is_external = LazyCell::new(|| k3s_reports_external_datastore(site, cx));
    let etcd = LazyCell::new(|| etcd::client(site, cx));

    let mut order: Vec<&Pod> = pods.iter().collect();
    order.sort_by_key(|pod| plan::step(pod, pods));
    each(order, |pod| match plan::step(pod, pods) {
        Step::Nothing => Ok(Action::await_change()),
        Step::ReleaseAlone => {
            release(pod, cx)?;
            cx.event("MemberKept", format!("released {} and left etcd as it is: no other server is Ready", pod.name()));
            Ok(Action::await_change())
        }
        Step::Hold if *is_external => Ok(Action::await_change()),
        Step::Hold => hold(pod, cx),
        Step::RemoveMember if *is_external => release(pod, cx),
        Step::RemoveMember => match (*etcd).clone().and_then(|etcd| remove_member(pod, &etcd, cx)) {
            Ok(()) => release(pod, cx),
            Err(cause) => wait_or_give_up(pod, &cause, cx),
        },
    })
}

/// Handles every pod, whatever happens to the others.
pub fn each<'a>(pods: impl IntoIterator<Item = &'a Pod>, handle: impl Fn(&Pod) -> Result<Action>) -> Result<Action> {
    let (mut action, mut errors) = (Action::await_change(), Vec::new());
    for pod in pods {
        match handle(pod) {
            Ok(next) => action = action.sooner(next),
            Err(error) => errors.push(format!("{}: {error}", pod.name())),
        }
    }
    if errors.is_empty() { Ok(action) } else { Err(Error::new(errors.join("; "))) }
}

fn hold(pod: &Pod, cx: &Context<Config>) -> Result<Action> {
    cx.api::<Pod>(pod.namespace()).add_finalizer(pod, FINALIZER).found()?;
    Ok(Action::await_change())
}

pub fn release(pod: &Pod, cx: &Context<Config>) -> Result<Action> {
    cx.api::<Pod>(pod.namespace()).remove_finalizer(pod, FINALIZER)?;
    info!("released {}", pod.name());
    Ok(Action::await_change())
}

/// Without an answer, etcd is taken to be embedded: a needless finalizer is removed later, a missing one is not made
/// up for.
fn k3s_reports_external_datastore(site: &Site, cx: &Context<Config>) -> bool {
    cx.config().k3s.ask_about_datastore
        && !K3s::of(site, cx).and_then(|k3s| k3s.embeds_etcd()).unwrap_or_else(|error| {
            warn!("assuming embedded etcd: {error}");
            true
        })
}

/// `Ok` means that nothing more can be done for this pod.
fn remove_member(pod: &Pod, etcd: &Client, cx: &Context<Config>) -> Result<()> {
    let name = pod.name();
    match plan::membership(pod, &etcd.members().context("cannot list the members")?) {
        Membership::None => info!("{name} has no etcd member"),
        Membership::LastVoter(member) => {
            cx.event("MemberKept", format!("etcd member {} of {name} stays: it is the only voter", member.id));
        }
        Membership::Removable(member) => {
            etcd.remove(&member.id).found().context(format_args!("cannot remove member {}", member.id))?;
            cx.event("MemberRemoved", format!("removed etcd member {} of {name}", member.id));
        }
    }
    Ok(())
}

fn wait_or_give_up(pod: &Pod, cause: &Error, cx: &Context<Config>) -> Result<Action> {
    let (config, name) = (cx.config(), pod.name());
    let left = plan::time_left(pod, config.release_after_seconds, cx.now());
    if left == Some(Duration::ZERO) {
        release(pod, cx)?;
        let advice = "its etcd member may remain, and must be removed by hand before a replacement can join";
        report("MemberLeftBehind", format!("released {name} after releaseAfterSeconds; {advice}: {cause}"), cx);
        return Ok(Action::await_change());
    }
    report("RemovalBlocked", format!("holding {name} until its etcd member is removed: {cause}"), cx);
    let retry = Duration::from_secs(config.retry_seconds.get().into());
    Ok(Action::requeue(left.map_or(retry, |left| left.min(retry))))
}

fn report(reason: &str, message: String, cx: &Context<Config>) {
    warn!("{message}");
    cx.warning(reason, message);
}
