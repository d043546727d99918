//! Waiting on conditions.

use std::time::Duration;

/// Generous, since only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(90);
const INTERVAL: Duration = Duration::from_millis(25);

/// Repeats a check until it gives `Ok`. At the deadline, it fails with the last `Err`.
pub async fn eventually<T>(check: impl AsyncFnMut() -> Result<T, String>) -> T {
    repeat(check, INTERVAL, DEADLINE).await
}

/// Like [`eventually`], for what takes several pods to start, one after another.
pub async fn patiently<T>(check: impl AsyncFnMut() -> Result<T, String>) -> T {
    repeat(check, 10 * INTERVAL, 3 * DEADLINE).await
}

/// Like [`eventually`], for what takes longer still.
pub async fn wait_as_long_as<T>(
    deadline: Duration,
    check: impl AsyncFnMut() -> Result<T, String>,
) -> T {
    repeat(check, 10 * INTERVAL, deadline).await
}

/// The result of a check that gives no value: `state` says what is so while it does not hold.
pub fn ensure(holds: bool, state: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(state.into()) }
}

async fn repeat<T>(
    mut check: impl AsyncFnMut() -> Result<T, String>,
    interval: Duration,
    deadline: Duration,
) -> T {
    let start = std::time::Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(state) => assert!(start.elapsed() < deadline, "gave up waiting: {state}"),
        }
        tokio::time::sleep(interval).await;
    }
}
