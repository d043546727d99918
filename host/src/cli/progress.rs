//! Reports on stderr that a step is taking long. A quick one stays silent.

use std::fmt::Display;
use std::time::Duration;
use tokio::time::{Instant, timeout};

const FIRST_REPORT: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// Awaits `work`, and prints the step and its time so far while it lasts.
pub async fn during<T>(step: impl Display, work: impl Future<Output = T>) -> T {
    with_reports(|seconds| eprintln!("{step}… {seconds} s"), work).await
}

async fn with_reports<T>(mut report: impl FnMut(u64), work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    let start = Instant::now();
    let mut delay = FIRST_REPORT;
    loop {
        if let Ok(result) = timeout(delay, &mut work).await {
            return result;
        }
        report(start.elapsed().as_secs());
        delay = REPORT_INTERVAL;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_long_step_is_reported() {
        with_reports(|_| panic!("it was quick"), async {}).await;

        let mut reports = Vec::new();
        let work = tokio::time::sleep(Duration::from_secs(25));
        with_reports(|seconds| reports.push(seconds), work).await;
        assert_eq!(reports, [1, 11, 21]);
    }
}
