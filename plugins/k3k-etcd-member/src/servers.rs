//! Holds and releases the server pods of a live Cluster.

use crate::config::Config;
use crate::objects::{FINALIZER, Pod, SERVER_LABEL};
use crate::owner::Site;
use crate::plan::{self, Membership, Step};
use crate::{datastore, etcd};
use oarlock_sdk::etcd::Client;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{info, warn};
use std::cell::LazyCell;
use std::time::Duration;

/// The server pods of the StatefulSet being reconciled, which may be gone.
pub fn cached(cx: &Context<Config>) -> Result<Vec<Pod>> {
    list(api(cx), cx)
}

fn list(pods: Api<Pod>, cx: &Context<Config>) -> Result<Vec<Pod>> {
    let mut pods = pods.labels(SERVER_LABEL).list()?;
    pods.retain(|pod| pod.belongs_to(&cx.key().name));
    Ok(pods)
}

fn api(cx: &Context<Config>) -> Api<Pod> {
    cx.api(cx.key().namespace.as_deref().unwrap_or_default())
}

pub fn tend(site: &Site, cached: Vec<Pod>, cx: &Context<Config>) -> Result<Action> {
    // A release cannot be undone, and the cache may not have heard of a server that is Ready.
    let is_leaving = |pod: &Pod| pod.is_held() && pod.metadata.is_terminating();
    let pods = &if cached.iter().any(is_leaving) {
        list(api(cx).live(), cx)?
    } else {
        cached
    };

    let etcd = LazyCell::new(|| etcd::client(site, cx));
    // k3s stays on the etcd that it finds on disk, whatever its settings say. Held pods may date from such a time.
    let still_runs_etcd =
        || pods.iter().any(Pod::is_held) && etcd.as_ref().is_ok_and(|etcd| etcd.members().is_ok());
    let is_external = LazyCell::new(|| datastore::seems_external(site, cx) && !still_runs_etcd());

    let mut order: Vec<&Pod> = pods.iter().collect();
    order.sort_by_key(|pod| plan::step(pod, pods));
    each(order, |pod| match plan::step(pod, pods) {
        Step::Nothing => Ok(Action::await_change()),
        Step::ReleaseAlone => {
            release(pod, cx)?;
            cx.event(
                "MemberKept",
                format!(
                    "released {} and left etcd as it is: no other server is Ready",
                    pod.name()
                ),
            );
            Ok(Action::await_change())
        }
        Step::Hold if *is_external => Ok(Action::await_change()),
        Step::Hold => hold(pod, cx),
        Step::KeepHolding | Step::RemoveMember if *is_external => release(pod, cx),
        Step::KeepHolding => Ok(Action::await_change()),
        Step::RemoveMember => match (*etcd)
            .clone()
            .and_then(|etcd| remove_member(pod, pods, &etcd, cx))
        {
            Ok(()) => release(pod, cx),
            Err(cause) => wait_or_give_up(pod, &cause, cx),
        },
    })
}

/// Handles every pod, whatever happens to the others.
pub fn each<'a>(
    pods: impl IntoIterator<Item = &'a Pod>,
    handle: impl Fn(&Pod) -> Result<Action>,
) -> Result<Action> {
    let (mut action, mut errors) = (Action::await_change(), Vec::new());
    for pod in pods {
        match handle(pod) {
            Ok(next) => action = action.sooner(next),
            Err(error) => errors.push(format!("{}: {error}", pod.name())),
        }
    }
    if errors.is_empty() {
        Ok(action)
    } else {
        Err(Error::new(errors.join("; ")))
    }
}

fn hold(pod: &Pod, cx: &Context<Config>) -> Result<Action> {
    cx.api::<Pod>(pod.namespace())
        .add_finalizer(pod, FINALIZER)
        .found()?;
    Ok(Action::await_change())
}

pub fn release(pod: &Pod, cx: &Context<Config>) -> Result<Action> {
    cx.api::<Pod>(pod.namespace())
        .remove_finalizer(pod, FINALIZER)?;
    info!("released {}", pod.name());
    Ok(Action::await_change())
}

/// `Ok` means that nothing more can be done for this pod.
fn remove_member(pod: &Pod, servers: &[Pod], etcd: &Client, cx: &Context<Config>) -> Result<()> {
    let name = pod.name();
    let members = etcd.members().context("cannot list the members")?;
    match plan::membership(pod, servers, &members) {
        Membership::None => info!("{name} has no etcd member"),
        Membership::LastVoter(member) => {
            cx.event(
                "MemberKept",
                format!(
                    "etcd member {} of {name} stays: it is the only voter",
                    member.id
                ),
            );
        }
        // Its replacement has the same name. If the pod outlasted the list, the member is not the replacement's.
        Membership::Removable(_) if !still_exists(pod, cx)? => {
            info!("{name} was released by someone else")
        }
        Membership::Removable(member) => {
            etcd.remove(&member.id)
                .found()
                .context(format_args!("cannot remove member {}", member.id))?;
            cx.event(
                "MemberRemoved",
                format!("removed etcd member {} of {name}", member.id),
            );
        }
    }
    Ok(())
}

fn still_exists(pod: &Pod, cx: &Context<Config>) -> Result<bool> {
    let current = api(cx)
        .live()
        .get(pod.name())
        .found()
        .context("cannot read the pod")?;
    Ok(current.is_some_and(|current| current.uid() == pod.uid()))
}

fn wait_or_give_up(pod: &Pod, cause: &Error, cx: &Context<Config>) -> Result<Action> {
    let (config, name) = (cx.config(), pod.name());
    let left = plan::time_left(pod, config.release_after_seconds, cx.now());
    if left == Some(Duration::ZERO) {
        release(pod, cx)?;
        let advice =
            "its etcd member may remain, and must be removed by hand before a replacement can join";
        report(
            "MemberLeftBehind",
            format!("released {name} after releaseAfterSeconds; {advice}: {cause}"),
            cx,
        );
        return Ok(Action::await_change());
    }
    report(
        "RemovalBlocked",
        format!("holding {name} until its etcd member is removed: {cause}"),
        cx,
    );
    let retry = Duration::from_secs(config.retry_seconds.get().into());
    Ok(Action::requeue(left.map_or(retry, |left| left.min(retry))))
}

fn report(reason: &str, message: String, cx: &Context<Config>) {
    warn!("{message}");
    cx.warning(reason, message);
}
