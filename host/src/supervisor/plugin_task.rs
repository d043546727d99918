//! One Plugin on this host: on standby, then running for as long as it is this host's to run.

use super::status::StatusStore;
use super::{Supervisor, finalizers};
use crate::rollout::{self, Desired};
use oarlock_api::PluginStatus;
use oarlock_contract::kube::Event;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tokio::sync::watch;

/// Returns once `specs` is closed and the plugin's calls have ended.
pub async fn run(supervisor: Arc<Supervisor>, name: String, mut specs: watch::Receiver<Desired>) {
    let uid = specs.borrow().uid.clone();
    let store = uid.map(|uid| StatusStore {
        supervisor: supervisor.clone(),
        name: name.clone(),
        uid,
    });
    while let Some(status) = await_turn(&supervisor, &name, store.as_ref(), &mut specs).await {
        serve(&supervisor, &name, store.as_ref(), &mut specs, status).await;
        if specs.has_changed().is_err() {
            if !supervisor.is_stopping.load(Relaxed) {
                let desired = specs.borrow().clone();
                warn_of_finalizers(&supervisor, &name, desired).await;
            }
            break;
        }
    }
    // A controller that is still draining may yet call this renderer.
    if !supervisor.is_stopping.load(Relaxed) {
        supervisor.environment.renderers.set(&name, None);
    }
}

/// Stands by until this host leads, selects the Plugin, and has claimed it. Gives the status to go on from.
async fn await_turn(
    supervisor: &Supervisor,
    name: &str,
    store: Option<&StatusStore>,
    specs: &mut watch::Receiver<Desired>,
) -> Option<PluginStatus> {
    loop {
        let desired = specs.borrow_and_update().clone();
        let turn = async {
            let _ = supervisor
                .is_leader
                .subscribe()
                .wait_for(|is_leader| *is_leader)
                .await;
            match (supervisor.selects(&desired), store) {
                (true, Some(store)) => return store.claim().await,
                (true, None) => return PluginStatus::default(),
                (false, Some(store)) => store.release().await,
                (false, None) => {}
            }
            std::future::pending().await
        };
        let has_to_wait = !*supervisor.is_leader.borrow() || !supervisor.selects(&desired);
        tokio::select! {
            biased;
            changed = specs.changed() => changed.ok()?,
            status = turn => return Some(status),
            () = rollout::stand_by(&supervisor.environment, name, &desired), if has_to_wait => {}
        }
    }
}

/// Runs the plugin until it is removed or no longer selected.
async fn serve(
    supervisor: &Supervisor,
    name: &str,
    store: Option<&StatusStore>,
    specs: &mut watch::Receiver<Desired>,
    status: PluginStatus,
) {
    let plugin = supervisor.environment.new_plugin(name);
    supervisor
        .plugins
        .lock()
        .insert(name.into(), plugin.clone());
    let (selected, receiver) = watch::channel(specs.borrow().clone());
    let (status, reports) = watch::channel(status);
    let forward = async move {
        while specs.changed().await.is_ok() && supervisor.selects(&specs.borrow()) {
            selected.send_replace(specs.borrow().clone());
        }
    };
    let work = async {
        tokio::join!(
            forward,
            rollout::run(supervisor.environment.clone(), plugin, receiver, status)
        )
    };
    let report = async {
        if let Some(store) = store {
            store.follow(reports).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        _ = work => {}
        () = report => {}
    }
    supervisor.plugins.lock().remove(name);
}

async fn warn_of_finalizers(supervisor: &Supervisor, name: &str, desired: Desired) {
    let Ok(plugin) = desired.plugin else { return };
    let cluster = supervisor.environment.cluster.clone();
    let message = match finalizers::find(&cluster, &plugin.spec).await {
        Ok(held) => match held.first() {
            Some(first) => format!(
                "{} objects cannot be deleted until they are released, such as {first}",
                held.len()
            ),
            None => return,
        },
        Err(error) => format!("cannot tell whether objects still carry its finalizers: {error}"),
    } + "; see `oarlock finalizers`";
    tracing::warn!(error = message, "finalizers remain");
    let event = Event {
        warning: true,
        reason: "FinalizersRemain".into(),
        message,
    };
    rollout::announce(cluster, name.into(), desired.uid, event).await;
}
