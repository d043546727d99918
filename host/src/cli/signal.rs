//! The signals that ask a command to stop.

use futures::future::OptionFuture;
use std::io;
use tokio::signal::unix::{Signal, SignalKind, signal};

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

/// Also resolves on SIGHUP, so that a command cleans up when its terminal is closed. Under `nohup`
/// it does not.
pub fn interactive_stop_signal() -> io::Result<impl Future<Output = ()>> {
    let stop = stop_signal()?;
    let hangup = (!is_hangup_ignored()).then(|| signal(SignalKind::hangup()));
    let mut hangup = hangup.transpose()?;
    Ok(async move {
        tokio::select! {
            () = stop => {}
            Some(_) = OptionFuture::from(hangup.as_mut().map(Signal::recv)) => {}
        }
    })
}

#[expect(unsafe_code, reason = "only sigaction tells how a signal is handled")]
fn is_hangup_ignored() -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
