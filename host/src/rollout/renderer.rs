//! Renderer Plugins, as controllers reach them.

use crate::capability::{Dispatcher, Invocation, RenderFailure, Renderers};
use crate::controller::{DescribeError, Guest, allowance};
use oarlock_api::{Limits, PluginId};
use oarlock_contract::render::{RenderError, RendererDescription};
use oarlock_sandbox::{Fault, SchedulingGroup};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::watch;

/// How long a call waits for a renderer's first load. It is half the time that the call has.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// A module that turns an input into a file, and has described itself.
pub struct Renderer {
    pub guest: Guest,
    pub description: RendererDescription,
    limits: Limits,
    group: SchedulingGroup,
}

impl Renderer {
    pub async fn describe(guest: Guest, limits: Limits) -> Result<Self, DescribeError> {
        let description: RendererDescription = guest.describe(&limits).await?;
        Ok(Self {
            group: SchedulingGroup::for_renderer().sharing(guest.shared_core.clone()),
            guest,
            description,
            limits,
        })
    }

    /// The outer error is a fault, and the inner one the renderer's own refusal. The log and every
    /// error may quote the input.
    pub async fn render(
        &self,
        input: String,
        keeps_log: bool,
    ) -> Result<Result<Vec<u8>, RenderError>, Fault> {
        let program = &self.guest.program;
        let Some(export) = program.render else {
            return Err(Fault::Trap("it is no renderer".into()));
        };
        let arguments = (self.guest.config.clone(), input);
        let dispatcher = Dispatcher::live(Invocation::Render { keeps_log });
        let allowance = allowance(&self.limits);
        let invocation = program.invoke(export, arguments, dispatcher, allowance, &self.group);
        match invocation.await? {
            Ok(output) => Ok(Ok(output)),
            Err(json) => match serde_json::from_str(&json) {
                Ok(refusal) => Ok(Err(refusal)),
                Err(error) => Err(Fault::Trap(format!("its error is malformed: {error}"))),
            },
        }
    }
}

/// The renderers that run, by Plugin name.
#[derive(Default)]
pub struct Registry {
    running: watch::Sender<HashMap<String, Arc<Renderer>>>,
    /// Plugins whose first load is under way. Any of them may turn out to be a renderer.
    expected: watch::Sender<HashSet<String>>,
}

impl Registry {
    /// Adds, replaces or removes a renderer.
    pub fn set(&self, name: &str, renderer: Option<Arc<Renderer>>) {
        self.running.send_if_modified(|renderers| match renderer {
            Some(renderer) => {
                renderers.insert(name.into(), renderer);
                true
            }
            None => renderers.remove(name).is_some(),
        });
        self.stop_expecting(name);
    }

    /// Has calls wait for a Plugin, so that a controller that starts first reports no failure.
    pub fn expect(&self, name: &str) {
        self.expected
            .send_if_modified(|names| names.insert(name.into()));
    }

    pub fn stop_expecting(&self, name: &str) {
        self.expected.send_if_modified(|names| names.remove(name));
    }

    pub fn changes_for(&self, caller: PluginId) -> Changes {
        let mut changes = Changes {
            running: self.running.subscribe(),
            namespace: caller.namespace.map(str::to_owned),
            known: Vec::new(),
        };
        changes.known = changes.in_reach();
        changes
    }

    async fn find(&self, name: &str) -> Option<Arc<Renderer>> {
        let mut expected = self.expected.subscribe();
        let loaded = expected.wait_for(|names| !names.contains(name));
        let _ = tokio::time::timeout(LONGEST_WAIT, loaded).await;
        self.running.borrow().get(name).cloned()
    }
}

/// Tells a caller of the renderers in its reach, so that one tenant's do not wake everybody.
pub struct Changes {
    running: watch::Receiver<HashMap<String, Arc<Renderer>>>,
    namespace: Option<String>,
    known: Vec<Weak<Renderer>>,
}

impl Changes {
    /// Waits until one comes, changes or goes. It is cancel safe.
    pub async fn next(&mut self) {
        while self.running.changed().await.is_ok() {
            let now = self.in_reach();
            let before = std::mem::replace(&mut self.known, now);
            let addresses =
                |all: &[Weak<Renderer>]| BTreeSet::from_iter(all.iter().map(Weak::as_ptr));
            if addresses(&before) != addresses(&self.known) {
                return;
            }
        }
        std::future::pending().await
    }

    fn in_reach(&self) -> Vec<Weak<Renderer>> {
        let mut found = Vec::new();
        for (name, renderer) in &*self.running.borrow() {
            let id = PluginId::parse(name);
            if !id.is_tenant() || id.namespace == self.namespace.as_deref() {
                found.push(Arc::downgrade(renderer));
            }
        }
        found
    }
}

#[async_trait::async_trait]
impl Renderers for Registry {
    async fn render(&self, name: &str, input: String) -> Result<(String, Vec<u8>), RenderFailure> {
        let renderer = self.find(name).await;
        let renderer = renderer.ok_or(RenderFailure::Broke("is not running: see its Plugin"))?;
        // The input may hold keys, which the renderer's log could quote.
        let keeps_log = false;
        match renderer.render(input, keeps_log).await {
            Ok(Ok(output)) => Ok((renderer.description.format.clone(), output)),
            Ok(Err(error)) => Err(RenderFailure::Refused {
                error,
                config: renderer.guest.config.clone(),
            }),
            Err(fault) => Err(RenderFailure::Broke(summarize(&fault))),
        }
    }
}

/// Says what went wrong with no text of the renderer's.
fn summarize(fault: &Fault) -> &'static str {
    match fault {
        Fault::Trap(_) => "trapped: `oarlock render` shows why",
        Fault::Memory(_) => "exceeded its memory limit",
        Fault::CpuTime(_) | Fault::Timeout(_) | Fault::Late => "exceeded its time limit",
        Fault::HostCalls(_) | Fault::Bytes => "exceeded its limit of host calls",
        Fault::Host(_) => "could not be run: the host lacks memory",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::time::{Instant, sleep};

    async fn time_to_find(registry: &Registry, name: &str) -> Duration {
        let start = Instant::now();
        registry.find(name).await;
        start.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_waits_only_for_a_first_load_and_not_for_ever() {
        let registry = Registry::default();
        registry.expect("slow");
        assert_eq!(time_to_find(&registry, "unknown").await, Duration::ZERO);
        assert_eq!(time_to_find(&registry, "slow").await, LONGEST_WAIT);

        let load_time = Duration::from_secs(3);
        let load = async {
            sleep(load_time).await;
            registry.set("slow", None);
        };
        let (waited, ()) = tokio::join!(time_to_find(&registry, "slow"), load);
        assert_eq!(waited, load_time);
    }
}
