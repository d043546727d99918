//! Holds and releases the server pods of a live Cluster.

use crate::config::Config;
use crate::objects::{FINALIZER, Pod, SERVER_LABEL};
use crate::owner::VirtualCluster;
use crate::plan::{self, Membership, Step};
use crate::{datastore, etcd};
use oarlock_sdk::etcd::Client;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{info, warn};
use std::cell::OnceCell;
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

/// Gives each server pod the step that it needs.
pub fn reconcile(
    cluster: &VirtualCluster,
    cached: Vec<Pod>,
    cx: &Context<Config>,
) -> Result<Action> {
    // A release cannot be undone, and the cache may not have heard of a server that is Ready.
    let is_leaving = |pod: &Pod| pod.is_held() && pod.metadata.is_terminating();
    let pods = if cached.iter().any(is_leaving) {
        list(api(cx).live(), cx)?
    } else {
        cached
    };
    let servers = Servers {
        cluster,
        pods: &pods,
        cx,
        etcd: OnceCell::new(),
        is_external: OnceCell::new(),
    };
    let mut order: Vec<&Pod> = pods.iter().collect();
    order.sort_by_key(|pod| plan::step(pod, &pods));
    handle_each(order, |pod| servers.handle(pod))
}

/// A Cluster's servers during one reconcile. The cells cost requests, so they are filled only
/// when a pod needs them.
struct Servers<'a> {
    cluster: &'a VirtualCluster,
    pods: &'a [Pod],
    cx: &'a Context<Config>,
    etcd: OnceCell<Result<Client>>,
    is_external: OnceCell<bool>,
}

impl Servers<'_> {
    fn handle(&self, pod: &Pod) -> Result<Action> {
        let cx = self.cx;
        match plan::step(pod, self.pods) {
            Step::Nothing => {}
            Step::ReleaseAlone => {
                release(pod, cx)?;
                let name = pod.name();
                cx.event(
                    "MemberKept",
                    format!("released {name} and left etcd as it is: no other server is Ready"),
                );
            }
            Step::Hold => {
                if !self.has_external_datastore() {
                    hold(pod, cx)?;
                }
            }
            Step::KeepHolding => {
                if self.has_external_datastore() {
                    release(pod, cx)?;
                }
            }
            Step::RemoveMember => {
                if !self.has_external_datastore() {
                    let removed = self
                        .etcd()
                        .and_then(|etcd| remove_member(pod, self.pods, etcd, cx));
                    if let Err(cause) = removed {
                        return wait_or_give_up(pod, &cause, cx);
                    }
                }
                release(pod, cx)?;
            }
        }
        Ok(Action::await_change())
    }

    fn etcd(&self) -> Result<&Client> {
        let client = self
            .etcd
            .get_or_init(|| etcd::client(self.cluster, self.cx));
        client.as_ref().map_err(Error::clone)
    }

    fn has_external_datastore(&self) -> bool {
        let find_out =
            || datastore::seems_external(self.cluster, self.cx) && !self.still_run_etcd();
        *self.is_external.get_or_init(find_out)
    }

    /// k3s stays on the etcd that it finds on disk, whatever its settings say. Held pods may date
    /// from such a time.
    fn still_run_etcd(&self) -> bool {
        self.pods.iter().any(Pod::is_held) && self.etcd().is_ok_and(|etcd| etcd.members().is_ok())
    }
}

/// Handles every pod, whatever happens to the others.
pub fn handle_each<'a>(
    pods: impl IntoIterator<Item = &'a Pod>,
    handle: impl Fn(&Pod) -> Result<Action>,
) -> Result<Action> {
    let mut action = Action::await_change();
    let mut errors = Vec::new();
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

fn hold(pod: &Pod, cx: &Context<Config>) -> Result<()> {
    cx.api::<Pod>(pod.namespace())
        .add_finalizer(pod, FINALIZER)
        .found()?;
    Ok(())
}

/// Takes the finalizer off.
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
        Membership::Removable(member) => {
            // Its replacement has the same name. If the pod outlasted the list, the member is not
            // the replacement's.
            if !still_exists(pod, cx)? {
                info!("{name} was released by someone else");
                return Ok(());
            }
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
    let config = cx.config();
    let name = pod.name();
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
