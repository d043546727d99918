//! Runs the exports of a controller in the sandbox.

use super::revision::allowance;
use super::watched::Watched;
use crate::capability::{CAPABILITIES, Dispatcher, Invocation, Services, Session, Signals};
use crate::cluster::{Object, Views};
use crate::record::{Archive, Ending, Recording, Tape};
use oarlock_api::Limits;
use oarlock_contract::reconcile::Key;
use oarlock_policy::Policy;
use oarlock_sandbox::{Fault, Sandbox, SchedulingGroup};
use oarlock_text::clip;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const LONGEST_ERROR: usize = 4096;

/// What every plugin runs on.
#[derive(Clone)]
pub struct Platform {
    pub services: Arc<Services>,
    pub sandbox: Arc<Sandbox>,
    /// Where reconciles are recorded. Only `oarlock run` has one.
    pub archive: Option<Arc<Archive>>,
}

/// Why an invocation failed.
#[derive(Debug, thiserror::Error)]
pub enum InvokeError {
    #[error(transparent)]
    Fault(#[from] Fault),
    /// The plugin said so, or its reply cannot be used.
    #[error("{message}")]
    Returned { message: String, permanent: bool },
}

impl InvokeError {
    pub fn is_host_trouble(&self) -> bool {
        matches!(self, Self::Fault(Fault::Host(_)))
    }

    /// Whether the plugin trapped or broke a limit.
    pub fn is_trap(&self) -> bool {
        matches!(self, Self::Fault(_)) && !self.is_host_trouble()
    }

    pub fn returned(message: &str, permanent: bool) -> Self {
        Self::Returned {
            message: clip(message, LONGEST_ERROR).to_owned(),
            permanent,
        }
    }
}

#[derive(Clone)]
pub struct Invoker {
    pub watched: Arc<Watched>,
    pub platform: Platform,
    pub limits: Limits,
}

impl Invoker {
    pub fn session(&self, signals: Arc<Mutex<Signals>>) -> Session {
        let Watched {
            plugin,
            revision,
            client,
            ..
        } = &*self.watched;
        // A preview's writes never reach a watch, so the cache must answer none of its reads.
        let views = if plugin.client.preview().is_some() {
            Arc::new(Views(Vec::new()))
        } else {
            self.watched.views().clone()
        };
        Session {
            plugin: plugin.clone(),
            client: client.clone(),
            reconcile: None,
            services: self.platform.services.clone(),
            needs: revision.needs.clone(),
            views,
            reads_per_second: self.limits.reads_per_second,
            writes_per_second: self.limits.writes_per_second,
            memory: Default::default(),
            handles: Default::default(),
            locals: Default::default(),
            signals,
            may_connect: false,
        }
    }

    pub async fn map(
        &self,
        request: String,
        group: &SchedulingGroup,
    ) -> Result<Vec<Key>, InvokeError> {
        let program = &self.watched.revision.guest.program;
        let export = program
            .map
            .ok_or_else(|| InvokeError::returned("it does not export `map`", false))?;
        let dispatcher = Dispatcher::live(Invocation::Map(self.session(Arc::default())));
        let reply = program
            .invoke(
                export,
                (request,),
                dispatcher,
                allowance(&self.limits),
                group,
            )
            .await?;
        parse(&reply.map_err(|message| InvokeError::returned(&message, false))?)
    }

    /// It is recorded if the host or the Plugin asks for that.
    pub async fn reconcile<T: DeserializeOwned>(
        &self,
        key: &Key,
        request: String,
        invocation: Invocation,
        group: &SchedulingGroup,
    ) -> Result<T, InvokeError> {
        let guest = &self.watched.revision.guest;
        let export = guest
            .program
            .reconcile
            .ok_or_else(|| InvokeError::returned("it is no controller", false))?;
        let is_asked_for = self.watched.plugin.records.load(Relaxed);
        let recording = (self.platform.archive.as_ref())
            .filter(|archive| is_asked_for || archive.records_every_plugin())
            .map(|archive| PendingRecording::begin(archive, self, &request));
        let tape = recording.as_ref().map(|recording| recording.tape.clone());
        let dispatcher = Box::new(Dispatcher::Live { invocation, tape });

        tracing::debug!("reconcile started");
        let result = guest
            .program
            .invoke(
                export,
                (request,),
                dispatcher,
                allowance(&self.limits),
                group,
            )
            .await;
        // A replay would not meet the host's trouble again.
        if let Some(recording) = recording
            && !matches!(result, Err(Fault::Host(_)))
        {
            Box::pin(recording.finish(self, key, Ending::of(&result))).await;
        }
        tracing::debug!("reconcile finished");
        parse(&result?)
    }
}

/// The recording of a reconcile that is under way.
struct PendingRecording<'a> {
    archive: &'a Archive,
    time: jiff::Timestamp,
    request: String,
    tape: Arc<Mutex<Tape>>,
    /// Asked before and after, since grants can change during an invocation.
    could_reveal: bool,
}

impl<'a> PendingRecording<'a> {
    fn begin(archive: &'a Archive, invoker: &Invoker, request: &str) -> Self {
        Self {
            archive,
            time: jiff::Timestamp::now(),
            request: request.to_owned(),
            tape: Arc::default(),
            could_reveal: CAPABILITIES.may_reveal(&invoker.watched.policy(None)),
        }
    }

    async fn finish(self, invoker: &Invoker, key: &Key, ending: Ending) {
        if !self.archive.wants(&ending) {
            return;
        }
        let Ok(request) = RawValue::from_string(self.request) else {
            return;
        };
        let watched = &invoker.watched;
        let guest = &watched.revision.guest;
        let recording = Recording {
            format_version: Recording::VERSION,
            time: self.time,
            plugin: watched.plugin.name.clone(),
            revision: guest.id.clone(),
            module: guest.digest.clone(),
            object: key.to_string(),
            limits: invoker.limits,
            request,
            calls: Vec::new(),
            ending,
        };
        let tape = std::mem::take(&mut *self.tape.lock());
        let may_reveal = self.could_reveal || CAPABILITIES.may_reveal(&watched.policy(None));
        let Some(admitted) = self.archive.admit(recording, tape, may_reveal) else {
            return;
        };
        let module = match guest.program.module.get() {
            Some(module) => Some(module.clone()),
            None => invoker.platform.sandbox.stored_module(&guest.digest).await,
        };
        self.archive.keep(admitted, module);
    }
}

/// An object as a request carries it.
pub fn json_or_null(object: Option<&Object>, policy: &Policy) -> Arc<str> {
    object.map_or_else(|| "null".into(), |object| object.json_for(policy))
}

fn parse<T: DeserializeOwned>(reply: &str) -> Result<T, InvokeError> {
    serde_json::from_str(reply).map_err(|error| {
        InvokeError::returned(&format!("the plugin's reply is invalid: {error}"), false)
    })
}
