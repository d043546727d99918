//! Renderer Plugins, as controllers reach them.

use crate::capability::{Dispatcher, Invocation, RenderFailure, Renderers};
use crate::controller::{DescribeError, Guest, allowance};
use oarlock_api::Limits;
use oarlock_contract::render::{RenderError, RendererDescription};
use oarlock_sandbox::{Fault, SchedulingGroup};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::watch;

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

    /// The log and every error may quote the input.
    pub async fn render(
        &self,
        input: String,
        keeps_log: bool,
    ) -> Result<Result<Vec<u8>, RenderError>, Fault> {
        let export = self
            .guest
            .program
            .render
            .ok_or_else(|| Fault::Trap("it is no renderer".into()))?;
        let dispatcher = Dispatcher::live(Invocation::Render { keeps_log });
        let arguments = (self.guest.config.clone(), input);
        match self
            .guest
            .program
            .invoke(
                export,
                arguments,
                dispatcher,
                allowance(&self.limits),
                &self.group,
            )
            .await?
        {
            Ok(output) => Ok(Ok(output)),
            Err(json) => serde_json::from_str(&json)
                .map(Err)
                .map_err(|error| Fault::Trap(format!("its error is malformed: {error}"))),
        }
    }
}

/// The renderers that run, by Plugin name.
#[derive(Default)]
pub struct Registry(watch::Sender<HashMap<String, Arc<Renderer>>>);

impl Registry {
    pub fn set(&self, name: &str, renderer: Option<Arc<Renderer>>) {
        self.0.send_if_modified(|renderers| match renderer {
            Some(renderer) => (renderers.insert(name.into(), renderer), true).1,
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
        match renderer.render(input, false).await {
            Ok(Ok(output)) => Ok((renderer.description.format.clone(), output)),
            Ok(Err(error)) => Err(RenderFailure::Refused(error)),
            Err(Fault::Trap(_)) => Err(RenderFailure::Broke("trapped: `oarlock render` shows why")),
            Err(Fault::Memory(_)) => Err(RenderFailure::Broke("exceeded its memory limit")),
            Err(Fault::CpuTime(_) | Fault::Timeout(_)) => {
                Err(RenderFailure::Broke("exceeded its time limit"))
            }
            Err(Fault::HostCalls(_) | Fault::Bytes) => {
                Err(RenderFailure::Broke("exceeded its limit of host calls"))
            }
        }
    }
}
