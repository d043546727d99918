//! Runs the Plugins of one scenario, each with one revision and no rollout, and tells when they are
//! idle.

use super::objects::Objects;
use super::roles::Account;
use super::test_cluster::TestCluster;
use super::witness::Witness;
use crate::capability::{FingerprintKey, Services};
use crate::controller::{Active, Activity, Assignment, Judge, Platform, Purpose, Report, Runner};
use crate::controller::{Touch, WorkItem};
use crate::plugin::QueueKey;
use crate::rollout::fetch::Sources;
use crate::rollout::single_pass::{self, Supply};
use crate::rollout::{Environment, Registry};
use anyhow::{Context, Result, bail};
use oarlock_api::{LogLevel, Plugin};
use oarlock_policy::Redirect;
use oarlock_sandbox::Sandbox;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// What the hosts of all scenarios have in common.
pub struct Setup {
    pub sandbox: Arc<Sandbox>,
    pub redirects: Vec<Redirect>,
    pub changes_owners: bool,
}

pub struct Host {
    environment: Environment,
    account: Account,
    /// By the names of their Plugins.
    controllers: BTreeMap<String, Running>,
    pub witness: Arc<Mutex<Witness>>,
}

struct Running {
    active: Arc<Active>,
    runner: Runner,
}

impl Host {
    /// It has no Plugin yet. Each number gets a user of its own.
    pub async fn connect(cluster: &TestCluster, setup: &Setup, number: usize) -> Result<Self> {
        let account = Account {
            user: format!("oarlock-test-{number}"),
            changes_owners: setup.changes_owners,
        };
        // Out of the way of what a scenario expects in its own namespace.
        let fingerprint_key = FingerprintKey::new(cluster.admin.server.clone(), "kube-system");
        let cluster = cluster.connect_as(&account.user).await?;
        let renderers = Arc::new(Registry::default());
        let environment = Environment {
            sources: Sources {
                namespace: cluster.namespace.clone(),
                require_signatures: false,
                uses_docker_logins: true,
            },
            cluster: Arc::new(cluster),
            platform: Platform {
                services: Arc::new(Services::new(
                    renderers.clone(),
                    setup.redirects.clone(),
                    fingerprint_key,
                )),
                sandbox: setup.sandbox.clone(),
                archive: None,
            },
            renderers,
            webhooks: None,
            holds: false,
        };
        Ok(Self {
            environment,
            account,
            controllers: BTreeMap::new(),
            witness: Arc::default(),
        })
    }

    /// Starts these Plugins, each in place of any that has its name. If one cannot be loaded, the
    /// controllers stay as they are.
    pub async fn run(&mut self, plugins: Vec<(Plugin, Supply)>, admin: &Objects<'_>) -> Result<()> {
        let mut loaded = Vec::new();
        for (plugin, supply) in plugins {
            self.account.allow(admin, &plugin).await?;
            let active = single_pass::load(&self.environment, &plugin, supply).await;
            if let Some(granted) = active.with_context(|| format!("Plugin {}", plugin.name))? {
                let active = granted.start(&self.environment).await;
                let active = active.with_context(|| format!("Plugin {}", plugin.name))?;
                loaded.push((plugin, Arc::new(active)));
            }
        }
        for (plugin, active) in loaded {
            if let Some(old) = self.controllers.remove(&plugin.name) {
                old.runner.drain().await;
                let prefix = subject_prefix(&plugin.name);
                self.witness.lock().forget_failing(&prefix);
            }
            let running = self.start(&plugin, active);
            self.controllers.insert(plugin.name, running);
        }
        Ok(())
    }

    fn start(&self, plugin: &Plugin, active: Arc<Active>) -> Running {
        let state = active.plugin();
        *state.log_level.write() = plugin.spec.log_level.or(Some(LogLevel::Info));
        let witness = self.witness.clone();
        state
            .mishaps
            .listen(move |mishap| witness.lock().note(mishap));

        let judge = Arc::new(Sole {
            active: active.clone(),
            prefix: subject_prefix(&plugin.name),
            witness: self.witness.clone(),
        });
        let mut runner = Runner::start(&self.environment.platform, state, judge);
        runner.switch(vec![active.clone()]);
        Running { active, runner }
    }

    /// Waits until the plugins have seen all that the cluster holds, and have nothing left to do
    /// about it. Gives the time of their next retry, requeue or timer.
    pub async fn idle(&self) -> Result<Option<Instant>> {
        loop {
            // A write after this may be missing from the caches, though they were found current.
            let writes = self.witness.lock().writing_reconciles;
            if !self.activity().await?.is_busy && self.has_seen_everything().await? {
                let activity = self.activity().await?;
                if !activity.is_busy && self.witness.lock().writing_reconciles == writes {
                    return Ok(activity.next_due);
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn activity(&self) -> Result<Activity> {
        let mut all = Activity::default();
        for Running { active, runner } in self.controllers.values() {
            let activity = runner.activity().await;
            all = all.and(activity.context("the plugin's loop has crashed")?);
            all.is_busy |= active.plugin().has_unreported_failures();
        }
        Ok(all)
    }

    async fn has_seen_everything(&self) -> Result<bool> {
        let watches = &self.environment.cluster.watches;
        if !watches.are_current().await? {
            return Ok(false);
        }
        // What a rollout does in the background, when a namespace joins or leaves a selection.
        for Running { active, .. } in self.controllers.values() {
            active.plugin().apply_selection();
            if let Some(problem) = active.review().problem {
                bail!(problem);
            }
        }
        Ok(watches.are_current().await?)
    }

    /// Returns once the plugins write no more.
    pub async fn stop(self) {
        for Running { active, runner } in self.controllers.into_values() {
            runner.drain().await;
            while active.plugin().has_unreported_failures() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }
}

fn subject_prefix(plugin: &str) -> String {
    format!("{plugin}: ")
}

/// Gives every object to the one revision, and tells the witness how that went.
struct Sole {
    active: Arc<Active>,
    prefix: String,
    witness: Arc<Mutex<Witness>>,
}

impl Judge for Sole {
    fn assign(self: Arc<Self>, key: &QueueKey) -> Option<Assignment> {
        Some(Assignment {
            active: self.active.clone(),
            reconciler: self.active.reconciler(&key.queue).cloned(),
            purpose: Purpose::Usual,
            delete_gate: None,
        })
    }

    fn finished(&self, report: Report) -> bool {
        let subject = format!("{}{}", self.prefix, report.key);
        let mut witness = self.witness.lock();
        witness.reconciled(subject, report.ending, report.has_written);
        false
    }

    /// The witness hears of each denial, and not only of the last.
    fn denied(&self, _: String) {}

    fn pass_begins(&self, _: &str, _: &[WorkItem]) {}

    fn is_trial_open(&self) -> bool {
        false
    }

    fn touched(&self, _: &WorkItem, _: Touch) {}

    fn control_for(&self, _: &str) -> Option<Arc<Active>> {
        None
    }

    fn lost_in_hook(&self, _: &str, _: String) {}
}
