//! Lines on their way to an output that may block. Whoever logs never waits for that.

use parking_lot::{Condvar, Mutex};
use std::io::Write;
use std::time::Duration;

const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    filled: Condvar,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    lines: Vec<String>,
    /// Of `lines`, and of those that are being written.
    bytes: usize,
    dropped: u64,
}

impl Queue {
    /// Drops the line if the queue is full.
    pub fn push(&self, line: String) {
        let mut state = self.state.lock();
        if state.bytes + line.len() > MOST_BYTES {
            state.dropped += 1;
            return;
        }
        state.bytes += line.len();
        state.lines.push(line);
        self.filled.notify_one();
    }

    /// Since the start.
    pub fn dropped(&self) -> u64 {
        self.state.lock().dropped
    }

    /// Waits for lines, and writes them.
    pub fn write_some(&self, output: &mut impl Write) {
        let mut state = self.state.lock();
        self.filled
            .wait_while(&mut state, |state| state.lines.is_empty());
        let lines = std::mem::take(&mut state.lines);
        drop(state);

        let mut written = 0;
        for line in lines {
            // There is nowhere to report a failure to log.
            let _ = output.write_all(line.as_bytes());
            written += line.len();
        }
        self.state.lock().bytes -= written;
        self.emptied.notify_all();
    }

    /// Tells whether every line was written in time.
    pub fn flush(&self, patience: Duration) -> bool {
        let mut state = self.state.lock();
        self.emptied
            .wait_while_for(&mut state, |state| state.bytes > 0, patience);
        state.bytes == 0
    }
}
