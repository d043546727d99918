//! Calls `reconcile`, and records that if the host is asked to.

use super::Active;
use crate::record::{Ending, Recording, Tape, Taped};
use crate::sandbox::{Export, Fault, Invocation};
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use std::sync::Arc;

impl Active {
    pub(super) async fn call_recorded(
        &self,
        export: Export<(String,), String>,
        key: &Key,
        request: String,
        mut invocation: Invocation,
    ) -> Result<String, Fault> {
        let guest = &self.revision.guest;
        let Some(archive) = &self.platform.archive else {
            return guest.program.call(export, (request,), invocation).await;
        };
        // Asked before and after, since grants can change during a call.
        let may_reveal = || self.tenant.policy(&self.revision.needs, None).may_reveal();
        let (time, could_reveal, tape) = (jiff::Timestamp::now(), may_reveal(), Arc::<Mutex<Tape>>::default());
        invocation.effects = Box::new(Taped { inner: invocation.effects, tape: tape.clone() });
        let result = guest.program.call(export, (request.clone(),), invocation).await;
        let ending = Ending::of(&result);
        if archive.wants(&ending)
            && let Ok(request) = RawValue::from_string(request)
        {
            let recording = Recording {
                format_version: Recording::VERSION,
                time,
                plugin: self.tenant.name.clone(),
                revision: guest.id.clone(),
                module: guest.digest.clone(),
                object: key.to_string(),
                limits: self.limits,
                request,
                calls: vec![],
                ending,
            };
            let tape = std::mem::take(&mut *tape.lock());
            archive.keep(recording, tape, guest.program.module.get().cloned(), could_reveal || may_reveal());
        }
        result
    }
}
