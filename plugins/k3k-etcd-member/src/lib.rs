//! Removes a k3k server pod's etcd member before the pod goes. See
//! `docs/controllers/k3k-etcd-member.md`.

mod address;
mod cluster;
mod config;
mod config_files;
mod datastore;
mod etcd;
mod k3s;
mod layout;
mod needs;
mod objects;
mod owner;
mod plan;
mod servers;
#[cfg(test)]
mod tests;
mod token;

use config::Config;
use oarlock_sdk::prelude::*;
use objects::{FINALIZER, StatefulSet};
use owner::Owner;

fn reconcile(set: StatefulSet, cx: &Context<Config>) -> Result<Action> {
    match owner::find(&set, cx)? {
        Owner::Foreign => Ok(Action::await_change()),
        Owner::Live(cluster) => servers::reconcile(&cluster, servers::cached(cx)?, cx),
        Owner::Leaving => {
            let action = release_pods(cx)?;
            if cx.config().layout.finalizes_stateful_sets() && set.metadata.has_finalizer(FINALIZER)
            {
                cx.api::<StatefulSet>(set.namespace())
                    .remove_finalizer(&set, FINALIZER)?;
            }
            Ok(action)
        }
    }
}

/// Takes the finalizer off every pod, and leaves etcd as it is.
fn release_pods(cx: &Context<Config>) -> Result<Action> {
    let pods = servers::cached(cx)?;
    let held = pods.iter().filter(|pod| pod.is_held());
    servers::handle_each(held, |pod| servers::release(pod, cx))
}

oarlock_sdk::controller!(needs::describe, reconcile, deleted = release_pods);
