//! Renderer Plugins, as controllers reach them.

use crate::api::Limits;
use crate::capability::{RenderFailure, Renderers};
use crate::controller::{DescribeError, Guest, allowance};
use crate::effect::Inert;
use crate::sandbox::{Fault, Invocation, Turn};
use oarlock_contract::render::{RenderError, RendererDescription};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::watch;

pub struct Renderer {
    pub guest: Guest,
    pub description: RendererDescription,
    limits: Limits,
    turn: Turn,
}

impl Renderer {
    pub async fn describe(guest: Guest, limits: Limits) -> Result<Self, DescribeError> {
        let description: RendererDescription = guest.describe(&limits).await?;
        Ok(Self { guest, description, limits, turn: Turn::default() })
    }

    /// The log and every error may quote the input.
    pub async fn render(&self, input: String, keep_log: bool) -> Result<Result<Vec<u8>, RenderError>, Fault> {
        let export = self.guest.program.render.ok_or_else(|| Fault::Trap("it is no renderer".into()))?;
        let invocation = Invocation {
            effects: Box::new(Inert { keep_log, is_repeatable: false }),
            allowance: allowance(&self.limits),
            turn: self.turn.clone(),
        };
        match self.guest.program.call(export, (self.guest.config.clone(), input), invocation).await? {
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
            Err(Fault::CpuTime(_) | Fault::Timeout(_)) => Err(RenderFailure::Broke("exceeded its time limit")),
            Err(Fault::HostCalls(_) | Fault::Bytes) => Err(RenderFailure::Broke("exceeded its limit of host calls")),
        }
    }
}
