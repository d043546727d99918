//! Waiting on conditions.

use anyhow::{Context, Result};
use std::time::Duration;
use tokio::time::{sleep, timeout};

const DEADLINE: Duration = Duration::from_secs(1200);

/// Fails if the work takes so long that something must be wrong.
pub async fn with_deadline<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(DEADLINE, work)
        .await
        .with_context(|| format!("gave up waiting for {what}"))?
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    with_deadline(what, async {
        while !holds().await? {
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    })
    .await
}

/// A count, once it changes by at most `slack` in a quarter of a second.
pub async fn steady(
    what: &str,
    slack: u64,
    mut read: impl AsyncFnMut() -> Result<u64>,
) -> Result<u64> {
    with_deadline(what, async {
        let mut before = read().await?;
        loop {
            sleep(Duration::from_millis(250)).await;
            let now = read().await?;
            if now.abs_diff(before) <= slack {
                return Ok(now);
            }
            before = now;
        }
    })
    .await
}
