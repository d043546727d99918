//! The signals that ask a command to stop.

use std::io;
use tokio::signal::unix::{SignalKind, signal};

/// Resolves on SIGTERM or SIGINT. It listens from the moment it is made.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
