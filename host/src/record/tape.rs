//! Notes the host calls of one reconcile.

use super::entry::{Entry, Exposure};
use super::format::Exchange;
use super::reply::Reply;
use oarlock_contract::Failure;
use serde::Serialize;
use std::io;

pub const LARGEST: usize = 16 << 20;

#[derive(Default)]
pub struct Tape {
    pub(super) calls: Vec<Exchange>,
    pub(super) bytes: usize,
    pub(super) has_revealed: bool,
    /// The export's own reply may add values to a Secret.
    pub has_replied_about_a_secret: bool,
    has_drawn_random_bytes: bool,
    has_stored_own_value: bool,
    /// Of the host call that is under way, if that is recorded.
    pending: Option<Exposure>,
}

impl Tape {
    /// It keeps nothing once it is too large.
    pub fn held_bytes(&self) -> usize {
        self.bytes.min(LARGEST)
    }

    /// Notes a host call before it is made, since time may run out during it.
    pub fn begin(&mut self, entry: Entry) {
        let (exchange, exposure) = match entry {
            Entry::Omitted => return,
            Entry::Log { level, message } => (Exchange::of_log(level, &message), Exposure::None),
            Entry::Clock => (Exchange::of_clock(), Exposure::None),
            Entry::Call { masked, exposure } => (Exchange::unanswered(masked), exposure),
        };
        self.has_drawn_random_bytes |= exposure == Exposure::DrawsRandomBytes;
        self.has_stored_own_value |= exposure == Exposure::StoresOwnValue;
        self.pending = Some(exposure);
        let size = stored_size(&exchange.call);
        self.calls.push(exchange);
        self.charge(size);
    }

    /// Notes the answer to the host call that began last.
    pub fn end(&mut self, answer: &Result<Reply, Failure>) {
        let Some(exposure) = self.pending.take() else {
            return;
        };
        self.has_revealed |= exposure == Exposure::RevealsValue && answer.is_ok();
        if let Some(exchange) = self.calls.last_mut() {
            exchange.settle(answer);
        }
        self.charge(answer.as_ref().map_or_else(stored_size, stored_size));
    }

    /// A password that a plugin makes can be worked out from the random bytes that it got.
    pub(super) fn may_hold_a_generated_secret(&self) -> bool {
        self.has_stored_own_value && self.has_drawn_random_bytes
    }

    fn charge(&mut self, bytes: usize) {
        self.bytes += bytes;
        if self.bytes > LARGEST {
            self.calls.clear();
        }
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

    #[test]
    fn a_call_and_its_reply_count_as_they_are_stored() {
        let mut tape = Tape::default();
        tape.begin(Entry::call(
            &serde_json::json!({"random": 3000}),
            Exposure::None,
        ));
        tape.end(&Ok(Reply::Bytes(vec![0; 3000])));
        assert_eq!(tape.bytes, r#"{"random":3000}{"bytes":""}"#.len() + 4000);
    }
}
