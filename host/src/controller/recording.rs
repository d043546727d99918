//! The recording of an invocation that is under way.

use super::invoker::Invoker;
use crate::capability::CAPABILITIES;
use crate::record::{Archive, Ending, Recording, Tape};
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use std::sync::Arc;

/// Which export is recorded.
#[derive(Clone, Copy)]
pub enum Recorded<'a> {
    Reconcile,
    /// With the hook's name.
    Admission(&'a str),
    /// With the CRD's name.
    Conversion(&'a str),
}

impl<'a> Recorded<'a> {
    /// That of the webhook.
    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Reconcile => None,
            Self::Admission(name) | Self::Conversion(name) => Some(name),
        }
    }
}

pub struct PendingRecording<'a> {
    archive: &'a Archive,
    invoker: &'a Invoker,
    time: jiff::Timestamp,
    request: String,
    pub tape: Arc<Mutex<Tape>>,
    /// Asked before and after, since grants can change during an invocation.
    could_reveal: bool,
}

impl<'a> PendingRecording<'a> {
    /// Gives none unless the host or the Plugin asks for recordings.
    pub fn begin(invoker: &'a Invoker, request: &str) -> Option<Self> {
        let archive = invoker.platform.archive.as_ref()?;
        let is_asked_for = invoker.plugin.recording.read().is_on || archive.records_every_plugin();
        is_asked_for.then(|| Self {
            archive,
            invoker,
            time: jiff::Timestamp::now(),
            request: request.to_owned(),
            tape: Arc::default(),
            could_reveal: CAPABILITIES.may_reveal(&invoker.policy(None)),
        })
    }

    pub async fn finish(self, recorded: Recorded<'_>, key: &Key, ending: Ending) {
        if !self.archive.wants(&ending) {
            return;
        }
        let Ok(request) = RawValue::from_string(self.request) else {
            return;
        };
        let invoker = self.invoker;
        let guest = &invoker.revision.guest;
        let mut recording = Recording {
            format_version: Recording::VERSION,
            time: self.time,
            plugin: invoker.plugin.name.clone(),
            revision: guest.id.clone(),
            module: guest.digest.clone(),
            object: key.to_string(),
            controller: invoker.queue.controller().map(str::to_owned),
            timer: invoker.queue.timer().map(str::to_owned),
            admission: None,
            conversion: None,
            limits: invoker.limits,
            request,
            calls: Vec::new(),
            ending,
        };
        match recorded {
            Recorded::Reconcile => {}
            Recorded::Admission(hook) => recording.admission = Some(hook.to_owned()),
            Recorded::Conversion(crd) => recording.conversion = Some(crd.to_owned()),
        }
        let tape = std::mem::take(&mut *self.tape.lock());
        let may_reveal = self.could_reveal || CAPABILITIES.may_reveal(&invoker.policy(None));
        let state = &invoker.plugin.recording;
        let keeps_secrets = state.read().keeps_secrets;
        let admission = (self.archive).admit(recording, tape, may_reveal, keeps_secrets);
        state.write().refusal = admission.as_ref().err().map(ToString::to_string);
        let admitted = match admission {
            Ok(Some(admitted)) => admitted,
            Ok(None) => return,
            Err(error) => return tracing::warn!(%error, "reconcile not recorded"),
        };
        let module = match guest.program.module.get() {
            Some(module) => Some(module.clone()),
            None => invoker.platform.sandbox.stored_module(&guest.digest).await,
        };
        self.archive.keep(admitted, module);
    }
}
