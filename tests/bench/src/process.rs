//! A contender's process, and what Linux and its own metrics say about it.

use crate::wait;
use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::sync::watch;

/// It is killed when this is dropped.
pub struct Process {
    pub started_at: Instant,
    pid: u32,
    child: Child,
    metrics: SocketAddr,
    log: watch::Receiver<Log>,
}

#[derive(Default)]
struct Log {
    /// When each revision of a plugin began to run.
    revisions: Vec<Instant>,
    on_standby: usize,
    last_line: String,
}

/// In MiB.
pub struct Memory {
    /// A page that several processes share counts in part.
    pub proportional: f64,
    pub anonymous: f64,
    pub peak: f64,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let metrics = free_address()?;
        command
            .arg(format!("--metrics-bind-address={metrics}"))
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let started_at = Instant::now();
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot run {command:?}"))?;
        let mut lines = BufReader::new(child.stderr.take().context("it has no stderr")?).lines();
        let (report, log) = watch::channel(Log::default());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                report.send_modify(|log| {
                    log.revisions
                        .extend(line.contains("revision is running").then(Instant::now));
                    log.on_standby += usize::from(line.contains("revision is ready on standby"));
                    log.last_line = line;
                });
            }
        });
        Ok(Self {
            started_at,
            pid: child.id().context("it has ended")?,
            child,
            metrics,
            log,
        })
    }

    /// Waits for something that needs this process, and fails if the process ends first.
    pub async fn alive_for<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut log = self.log.clone();
        let ended = async { while log.changed().await.is_ok() {} };
        let result = tokio::select! {
            result = work => result,
            () = ended => Err(anyhow::anyhow!("the contender has ended")),
        };
        result.with_context(|| {
            format!(
                "the contender's last words were: {}",
                self.log.borrow().last_line
            )
        })
    }

    /// When the host had started this many revisions.
    pub async fn revisions(&self, count: usize) -> Result<Instant> {
        let mut log = self.log.clone();
        let started = async {
            Ok(log
                .wait_for(|log| log.revisions.len() >= count)
                .await?
                .revisions[count - 1])
        };
        self.alive_for(wait::within_reason("plugins to run", started))
            .await
    }

    pub async fn standing_by(&self, count: usize) -> Result<()> {
        self.alive_for(wait::until("modules to compile", async || {
            Ok(self.log.borrow().on_standby >= count)
        }))
        .await
    }

    /// Waits until it serves metrics, and these count that many successful reconciles.
    pub async fn reconciled(&self, count: usize) -> Result<()> {
        let has = async || Ok(self.reconciles().await.is_ok_and(|done| done >= count));
        self.alive_for(wait::until("a full pass", has)).await
    }

    pub async fn reconciles(&self) -> Result<usize> {
        let (mut stream, mut reply) = (TcpStream::connect(self.metrics).await?, String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await?;
        stream.read_to_string(&mut reply).await?;
        Ok(total(
            &reply,
            "controller_runtime_reconcile_total",
            r#"result="success""#,
        ) as usize)
    }

    /// The processor time of the process and of its ended children, once it is quiet.
    pub async fn cpu_time(&self) -> Result<Duration> {
        let ticks = wait::steady("the contender to be quiet", 1, async || {
            let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid))?;
            // utime, stime, cutime and cstime.
            let fields = stat
                .rsplit(')')
                .next()
                .unwrap_or_default()
                .split_whitespace()
                .skip(11)
                .take(4);
            Ok(fields.map(str::parse::<u64>).sum::<Result<_, _>>()?)
        });
        Ok(Duration::from_secs(ticks.await?) / rustix::param::clock_ticks_per_second() as u32)
    }

    pub fn memory(&self) -> Result<Memory> {
        let read = |file, field| {
            let text = std::fs::read_to_string(format!("/proc/{}/{file}", self.pid))?;
            let kibibytes = text
                .lines()
                .find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
            anyhow::Ok(
                kibibytes
                    .with_context(|| format!("{file} has no {field}"))?
                    .parse::<f64>()?
                    / 1024.0,
            )
        };
        Ok(Memory {
            proportional: read("smaps_rollup", "Pss:")?,
            anonymous: read("smaps_rollup", "Anonymous:")?,
            peak: read("status", "VmHWM:")?,
        })
    }

    /// Asks it to stop, as a rollout does, and waits until it has.
    pub async fn terminate(mut self) -> Result<()> {
        kill_process(
            Pid::from_raw(self.pid.try_into()?).context("it has no id")?,
            Signal::TERM,
        )?;
        wait::within_reason("the contender to stop", async {
            Ok(self.child.wait().await?)
        })
        .await
        .map(|_| ())
    }
}

/// Below the range from which the kernel gives ports to clients, one of which might take it meanwhile.
fn free_address() -> Result<SocketAddr> {
    static NEXT: std::sync::Mutex<std::ops::Range<u16>> = std::sync::Mutex::new(10_000..12_000);
    for port in NEXT.lock().iter_mut().flat_map(|ports| &mut **ports) {
        if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            return Ok(listener.local_addr()?);
        }
    }
    bail!("found no free port on 127.0.0.1")
}

/// The sum of a metric's series that have a label.
pub fn total(metrics: &str, name: &str, label: &str) -> u64 {
    let series = metrics
        .lines()
        .filter_map(|line| line.strip_prefix(name)?.strip_prefix('{')?.split_once("} "));
    let labelled = series.filter(|(labels, _)| labels.split(',').any(|other| other == label));
    labelled
        .filter_map(|(_, value)| value.parse::<f64>().ok())
        .sum::<f64>() as u64
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_series_of_that_name_and_label_count() {
        let metrics = "# HELP m\nm{a=\"1\",b=\"x\"} 2\nm{b=\"x\"} 1e+03\nm{sub_b=\"x\"} 8\nm_more{b=\"x\"} 16\n";
        assert_eq!(super::total(metrics, "m", r#"b="x""#), 1002);
    }
}
