//! How long the API server waits for hooks, by its own clock.
//!
//! Its histogram starts at 5 ms, and its audit log times only requests that take over 500 ms. But
//! at verbosity 7 it logs when it sends a review and when the reply's head arrives, to the
//! microsecond. The lines name no call, so writes have to come one at a time.

use crate::cluster::Cluster;
use crate::metrics;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

/// Only a client that the server makes at this verbosity logs, so set it before the first call.
pub const VERBOSITY: u8 = 7;
const HISTOGRAM: &str = "apiserver_admission_webhook_admission_duration_seconds";
const MICROS_PER_DAY: i64 = 24 * 60 * 60 * 1_000_000;

/// Collects the calls that are made from its start on.
pub struct Timer<'a> {
    cluster: &'a Cluster,
    log: File,
    seconds_before: f64,
}

pub struct Calls {
    pub round_trips: Vec<Duration>,
    /// Of the whole call, which also encodes the review, reads the reply and applies its patch.
    pub mean: Duration,
}

impl<'a> Timer<'a> {
    pub async fn start(cluster: &'a Cluster, log: &Path) -> Result<Self> {
        let seconds_before = seconds_in_hooks(cluster).await?;
        let mut log = File::open(log).with_context(|| format!("cannot read {}", log.display()))?;
        log.seek(SeekFrom::End(0))?;
        Ok(Self {
            cluster,
            log,
            seconds_before,
        })
    }

    pub async fn stop(self) -> Result<Calls> {
        let round_trips = round_trips(&std::io::read_to_string(self.log)?)?;
        ensure!(!round_trips.is_empty(), "the API server logged no call");
        let seconds = seconds_in_hooks(self.cluster).await? - self.seconds_before;
        let mean = Duration::try_from_secs_f64(seconds / round_trips.len() as f64)?;
        Ok(Calls { round_trips, mean })
    }
}

async fn seconds_in_hooks(cluster: &Cluster) -> Result<f64> {
    let text = cluster.metrics().await?;
    Ok(metrics::sum(&text, &format!("{HISTOGRAM}_sum"), &[]))
}

fn round_trips(log: &str) -> Result<Vec<Duration>> {
    let mut round_trips = Vec::new();
    let mut pending = None;
    for line in log.lines() {
        if !line.contains(" round_trippers.go:") {
            continue;
        }
        let now = micros_since_midnight(line).with_context(|| format!("no time in: {line}"))?;
        match pending.take() {
            None if line.contains(r#"] "Request" verb="POST""#) => pending = Some(now),
            Some(sent_at) if line.contains(r#"] "Response" status="200 OK""#) => {
                let micros = i64::rem_euclid(now - sent_at, MICROS_PER_DAY);
                round_trips.push(Duration::from_micros(micros.unsigned_abs()));
            }
            _ => bail!("a call failed, or overlaps with another: {line}"),
        }
    }
    Ok(round_trips)
}

fn micros_since_midnight(line: &str) -> Option<i64> {
    let time = line.split_whitespace().nth(1)?;
    let mut fields = time.split([':', '.']);
    let mut next = || fields.next()?.parse::<i64>().ok();
    let (hours, minutes, seconds, micros) = (next()?, next()?, next()?, next()?);
    Some(((hours * 60 + minutes) * 60 + seconds) * 1_000_000 + micros)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = r#"I0301 23:59:59.028348 34 round_trippers.go:527] "Request" verb="POST" headers=<
    Content-Type: application/json
 >
I0301 23:59:59.028500 34 httplog.go:134] "HTTP" verb="GET"
I0301 23:59:59.028909 34 round_trippers.go:632] "Response" status="200 OK" milliseconds=0
I0301 23:59:59.999000 34 round_trippers.go:527] "Request" verb="POST"
I0302 00:00:00.000200 34 round_trippers.go:632] "Response" status="200 OK" milliseconds=1
"#;

    #[test]
    fn a_round_trip_lasts_from_request_to_response_even_over_midnight() {
        let expected = [561, 1200].map(Duration::from_micros);
        assert_eq!(round_trips(LOG).unwrap(), expected);
    }

    #[test]
    fn failed_and_overlapping_calls_are_not_timed() {
        let failed = LOG.replace("200 OK", "500 Internal Server Error");
        assert!(round_trips(&failed).is_err());
        let overlapping = LOG.replace(r#""Response""#, r#""Request" verb="POST""#);
        assert!(round_trips(&overlapping).is_err());
    }
}
