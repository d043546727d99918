//! This host's part in the election, from its start to its end.

use crate::cluster::Election;
use std::collections::BTreeSet;
use std::time::Instant;
use tokio::sync::watch;

#[derive(Debug, thiserror::Error)]
#[error("lost the Lease, so another host may be leading")]
pub struct LostLease;

#[derive(Clone, Default, PartialEq)]
pub struct Leadership {
    pub is_leader: bool,
    /// The plugins whose calls the previous leader is still running.
    pub kept_back: BTreeSet<String>,
}

impl Leadership {
    pub fn may_run(&self, plugin: &str) -> bool {
        self.is_leader && !self.kept_back.contains(plugin)
    }
}

/// How far the host is on its way out.
#[derive(Clone, PartialEq)]
pub enum Stage {
    Running,
    /// All plugins have stopped but these, whose calls may run until then.
    Draining(BTreeSet<String>, Instant),
    Stopped,
}

/// Wins the Lease and holds it. Returns once it is lost, or the host has stopped and resigned.
pub async fn campaign(
    mut election: Election,
    leadership: watch::Sender<Leadership>,
    mut stages: watch::Receiver<Stage>,
) -> Result<(), LostLease> {
    let lead = async {
        election.win().await;
        tracing::info!("leading");
        election
            .hold(|kept_back| publish(&leadership, kept_back))
            .await;
    };
    let stage = tokio::select! {
        () = lead => return Err(LostLease),
        stage = reach(&mut stages, |stage| *stage != Stage::Running) => stage,
    };

    let is_leader = leadership.borrow().is_leader;
    let stopped = reach(&mut stages, |stage| *stage == Stage::Stopped);
    match stage {
        Stage::Draining(plugins, until) if is_leader => {
            let names = Vec::from_iter(plugins.iter().cloned()).join(", ");
            if election.hand_over(plugins, until).await {
                tracing::info!(
                    plugins = names,
                    "handed over all but the plugins whose calls still run"
                );
                stopped.await;
                // A call that was cut off may have a write on its way, so the note is left to expire.
                if until <= Instant::now() {
                    return Ok(());
                }
            } else {
                tokio::select! {
                    () = election.hold(|_| {}) => return Err(LostLease),
                    _ = stopped => {}
                }
            }
        }
        _ => drop(stopped.await),
    }
    election.resign().await;
    Ok(())
}

async fn reach(stages: &mut watch::Receiver<Stage>, is_it: impl Fn(&Stage) -> bool) -> Stage {
    let reached = stages.wait_for(is_it).await;
    reached.map_or(Stage::Stopped, |stage| stage.clone())
}

fn publish(leadership: &watch::Sender<Leadership>, kept_back: &BTreeSet<String>) {
    let now = Leadership {
        is_leader: true,
        kept_back: kept_back.clone(),
    };
    if *leadership.borrow() == now {
        return;
    }
    for plugin in kept_back {
        tracing::info!(plugin, "waiting for the previous leader's calls to end");
    }
    leadership.send_replace(now);
}
