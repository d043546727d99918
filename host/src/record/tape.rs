//! Notes the calls of one reconcile.

use super::Exchange;
use super::format::masked;
use crate::effect::{Call, Effects, Reply, SecretsCall};
use oarlock_contract::Failure;
use parking_lot::Mutex;
use serde::Serialize;
use std::io;
use std::sync::Arc;

pub const LARGEST: usize = 16 << 20;

#[derive(Default)]
pub struct Tape {
    pub(super) calls: Vec<Exchange>,
    pub(super) bytes: usize,
    pub(super) has_revealed: bool,
    /// It has put values of its own into a Secret, a handle or the input of a renderer.
    has_stored: bool,
}

impl Tape {
    /// A password that a plugin makes can be worked out from the random bytes that it got.
    pub(super) fn may_hold_a_generated_secret(&self) -> bool {
        self.has_stored && self.calls.iter().any(|exchange| matches!(exchange.call, Call::Random(_)))
    }

    fn charge(&mut self, bytes: usize) {
        self.bytes += bytes;
        if self.bytes > LARGEST {
            self.calls.clear();
        }
    }
}

pub struct Taped {
    pub inner: Box<dyn Effects>,
    pub tape: Arc<Mutex<Tape>>,
}

#[async_trait::async_trait]
impl Effects for Taped {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure> {
        // A replay has no use for these, and JSON cannot hold every value of a gauge.
        if matches!(call, Call::Metric(_)) {
            return self.inner.perform(call).await;
        }
        let (kept, reveals) = (masked(&call), matches!(call, Call::Secrets(SecretsCall::Reveal(_))));
        {
            let (size, mut tape) = (stored_size(&kept), self.tape.lock());
            tape.has_stored |= kept != call || matches!(call, Call::Render { .. });
            tape.calls.push(Exchange::unanswered(kept));
            tape.charge(size);
        }
        let reply = self.inner.perform(call).await;
        let mut tape = self.tape.lock();
        tape.has_revealed |= reveals && reply.is_ok();
        tape.calls.last_mut().into_iter().for_each(|exchange| exchange.settle(&reply));
        tape.charge(reply.as_ref().map_or_else(stored_size, stored_size));
        reply
    }
}

fn stored_size(value: &impl Serialize) -> usize {
    let mut count = Count(0);
    serde_json::to_writer(&mut count, value).map_or(0, |()| count.0)
}

struct Count(usize);

impl io::Write for Count {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::effect::Inert;

    #[tokio::test]
    async fn a_call_and_its_reply_count_as_they_are_stored() {
        let mut taped = Taped { inner: Box::new(Inert { keep_log: false, is_repeatable: true }), tape: Arc::default() };
        taped.perform(Call::Random(3000)).await.unwrap();
        assert_eq!(taped.tape.lock().bytes, r#"{"random":3000}{"bytes":""}"#.len() + 4000);
    }
}
