//! Waiting on conditions.

use std::time::Duration;

/// Generous, since only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(90);
const INTERVAL: Duration = Duration::from_millis(25);

/// Repeats a check until it gives `Ok`. At the deadline, it fails with the last `Err`.
pub async fn eventually<T>(mut check: impl AsyncFnMut() -> Result<T, String>) -> T {
    let start = std::time::Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(state) => assert!(start.elapsed() < DEADLINE, "gave up waiting: {state}"),
        }
        tokio::time::sleep(INTERVAL).await;
    }
}
