//! Renderer Plugins, as controllers reach them.

use crate::capability::{Dispatcher, Invocation, RenderFailure, Renderers};
use crate::controller::{DescribeError, Guest, allowance};
use oarlock_api::Limits;
use oarlock_contract::render::{RenderError, RendererDescription};
use oarlock_sandbox::{Fault, SchedulingGroup};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::watch;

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
            guest,
            description,
            limits,
            group: SchedulingGroup::default(),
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
pub struct Registry(watch::Sender<HashMap<String, Arc<Renderer>>>);

impl Registry {
    /// Adds, replaces or removes a renderer.
    pub fn set(&self, name: &str, renderer: Option<Arc<Renderer>>) {
        self.0.send_if_modified(|renderers| match renderer {
            Some(renderer) => {
                renderers.insert(name.into(), renderer);
                true
            }
            None => renderers.remove(name).is_some(),
        });
    }

    /// Fires whenever a renderer comes, changes or goes.
    pub fn changes(&self) -> watch::Receiver<HashMap<String, Arc<Renderer>>> {
        self.0.subscribe()
    }
}

#[async_trait::async_trait]
impl Renderers for Registry {
    async fn render(&self, name: &str, input: String) -> Result<(String, Vec<u8>), RenderFailure> {
        let renderer = self.0.borrow().get(name).cloned();
        let renderer = renderer.ok_or(RenderFailure::Broke("is not running: see its Plugin"))?;
        // The input may hold keys, which the renderer's log could quote.
        let keeps_log = false;
        match renderer.render(input, keeps_log).await {
            Ok(Ok(output)) => Ok((renderer.description.format.clone(), output)),
            Ok(Err(refusal)) => Err(RenderFailure::Refused(refusal)),
            Err(fault) => Err(RenderFailure::Broke(summarize(&fault))),
        }
    }
}

/// Says what went wrong with no text of the renderer's.
fn summarize(fault: &Fault) -> &'static str {
    match fault {
        Fault::Trap(_) => "trapped: `oarlock render` shows why",
        Fault::Memory(_) => "exceeded its memory limit",
        Fault::CpuTime(_) | Fault::Timeout(_) => "exceeded its time limit",
        Fault::HostCalls(_) | Fault::Bytes => "exceeded its limit of host calls",
        Fault::Host(_) => "could not be run: the host lacks memory",
    }
}
