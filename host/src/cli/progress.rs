//! Tells on stderr of a step that takes long. A quick one stays silent.

use std::fmt::Display;
use std::time::{Duration, Instant};

const QUICK: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_secs(10);

pub async fn during<T>(step: impl Display, work: impl Future<Output = T>) -> T {
    telling(|seconds| eprintln!("{step}… {seconds} s"), work).await
}

async fn telling<T>(mut tell: impl FnMut(u64), work: impl Future<Output = T>) -> T {
    let (mut work, start, mut patience) = (std::pin::pin!(work), Instant::now(), QUICK);
    loop {
        match tokio::time::timeout(patience, &mut work).await {
            Ok(result) => return result,
            Err(_) => tell(start.elapsed().as_secs()),
        }
        patience = REMINDER;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_long_step_is_told_of() {
        telling(|_| panic!("it was quick"), async {}).await;
        let (told, mut heard) = tokio::sync::mpsc::unbounded_channel();
        assert!(
            telling(|seconds| told.send(seconds).unwrap(), heard.recv()).await
                >= Some(QUICK.as_secs())
        );
    }
}
