//! A contender's process, and what Linux and its own metrics say about it.

use crate::{metrics, wait};
use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Stdio;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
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

impl Log {
    fn add(&mut self, line: String) {
        if line.contains("revision is running") {
            self.revisions.push(Instant::now());
        }
        if line.contains("revision is ready on standby") {
            self.on_standby += 1;
        }
        self.last_line = line;
    }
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
        let stderr = child.stderr.take().context("it has no stderr")?;
        let mut lines = BufReader::new(stderr).lines();
        let (report, log) = watch::channel(Log::default());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                report.send_modify(|log| log.add(line));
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

    pub fn id(&self) -> u32 {
        self.pid
    }

    /// Waits until all of its threads sleep.
    pub async fn idle(&self) -> Result<()> {
        loop {
            // What this process has queued for it is sent meanwhile.
            tokio::time::sleep(Duration::from_millis(1)).await;
            // One thread may wake another that was looked at before.
            if self.sleeps()? && self.sleeps()? {
                return Ok(());
            }
        }
    }

    fn sleeps(&self) -> Result<bool> {
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.pid))? {
            let stat = std::fs::read_to_string(thread?.path().join("stat"));
            if stat.is_ok_and(|stat| !stat.contains(") S ")) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Waits for something that needs this process, and fails if the process ends first.
    pub async fn while_running<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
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
            let log = log.wait_for(|log| log.revisions.len() >= count).await?;
            Ok(log.revisions[count - 1])
        };
        self.while_running(wait::with_deadline("plugins to run", started))
            .await
    }

    /// Waits until the host has this many revisions ready on standby.
    pub async fn standing_by(&self, count: usize) -> Result<()> {
        let are_ready = async || Ok(self.log.borrow().on_standby >= count);
        self.while_running(wait::until("modules to compile", are_ready))
            .await
    }

    /// Waits until it serves metrics, and these count that many successful reconciles.
    pub async fn reconciled(&self, count: usize) -> Result<()> {
        let is_done = async || Ok(self.reconciles().await.is_ok_and(|done| done >= count));
        self.while_running(wait::until("a full pass", is_done))
            .await
    }

    pub async fn reconciles(&self) -> Result<usize> {
        let mut stream = TcpStream::connect(self.metrics).await?;
        let mut reply = String::new();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await?;
        stream.read_to_string(&mut reply).await?;
        let successes = metrics::total(
            &reply,
            "controller_runtime_reconcile_total",
            &[r#"result="success""#],
        );
        Ok(successes as usize)
    }

    /// The processor time of the process and of its ended children, once it is quiet.
    pub async fn cpu_time(&self) -> Result<Duration> {
        let ticks = wait::steady("the contender to be quiet", 1, async || {
            let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid))?;
            let (_, after_name) = stat.rsplit_once(')').context("stat names no program")?;
            // utime, stime, cutime and cstime.
            let fields = after_name.split_whitespace().skip(11).take(4);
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
            let kibibytes = kibibytes.with_context(|| format!("{file} has no {field}"))?;
            anyhow::Ok(kibibytes.parse::<f64>()? / 1024.0)
        };
        Ok(Memory {
            proportional: read("smaps_rollup", "Pss:")?,
            anonymous: read("smaps_rollup", "Anonymous:")?,
            peak: read("status", "VmHWM:")?,
        })
    }

    /// Its open TCP connections over IPv4.
    pub fn connections(&self) -> Result<usize> {
        const ESTABLISHED: &str = "01";
        let mut descriptors = Vec::new();
        for entry in std::fs::read_dir(format!("/proc/{}/fd", self.pid))? {
            descriptors.extend(std::fs::read_link(entry?.path()).ok());
        }
        let is_ours = |line: &&str| {
            let columns = Vec::from_iter(line.split_whitespace());
            let [_, _, _, state, _, _, _, _, _, inode, ..] = columns[..] else {
                return false;
            };
            state == ESTABLISHED && descriptors.contains(&format!("socket:[{inode}]").into())
        };
        let sockets = std::fs::read_to_string(format!("/proc/{}/net/tcp", self.pid))?;
        Ok(sockets.lines().filter(is_ours).count())
    }

    /// Asks it to stop, as a rollout does, and waits until it has.
    pub async fn terminate(mut self) -> Result<()> {
        let pid = Pid::from_raw(self.pid.try_into()?).context("it has no id")?;
        kill_process(pid, Signal::TERM)?;
        let exit = async { Ok(self.child.wait().await?) };
        wait::with_deadline("the contender to stop", exit).await?;
        Ok(())
    }
}

/// Runs a command to its end, which has to be a success.
pub async fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().await?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {said}");
    Ok(output.stdout)
}

/// Below the range from which the kernel gives ports to clients, one of which might take it
/// meanwhile.
pub fn free_address() -> Result<SocketAddr> {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(10_000);
    const LAST_PORT: u16 = 11_999;
    loop {
        let port = NEXT_PORT.fetch_add(1, Relaxed);
        if port > LAST_PORT {
            bail!("found no free port on 127.0.0.1");
        }
        if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            return Ok(listener.local_addr()?);
        }
    }
}
