//! What a mutating and a validating hook cost: the API server's wait, and their process's CPU.

use super::millis;
use crate::Bench;
use crate::contender::Contender::ControllerRuntime;
use crate::hook_calls::{self, Calls, Timer};
use crate::hook_server::{HookServer, unregister_all};
use crate::report::{Figure, Report, quantile};
use crate::writes::WRITES_PER_BATCH;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::time::Duration;

const HOOKS: usize = 2;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    bench.cluster.set_verbosity(hook_calls::VERBOSITY).await?;
    let mut servers = BTreeMap::new();
    for &contender in &bench.contenders {
        if let Some(server) = HookServer::start(bench, contender).await? {
            warm_up(bench, &server).await?;
            servers.insert(contender, server);
        }
    }

    let mut p99 = Figure::headline("The API server's wait for an admission hook: p99", "ms");
    let mut p50 = Figure::new("The same: p50", "ms");
    let mut mean = Figure::new("The same, with its own work on the call: mean", "ms");
    let mut cpu = Figure::headline("An admission hook: CPU per request", "µs");
    for contender in bench.schedule(bench.size.runs) {
        let Some(server) = servers.get(&contender) else {
            continue;
        };
        let (calls, cpu_time) = round(bench, server).await?;
        let waits = Vec::from_iter(calls.round_trips.into_iter().map(millis));
        p99.add(contender, quantile(&waits, 0.99));
        p50.add(contender, quantile(&waits, 0.5));
        mean.add(contender, millis(calls.mean));
        cpu.add(contender, millis(cpu_time) * 1e3 / waits.len() as f64);
    }
    for (name, figure) in [("p50", &p50), ("p99", &p99), ("CPU per request", &cpu)] {
        let title = format!("A hook's {name}, against controller-runtime");
        report.target(title, figure.against(ControllerRuntime), 1.0);
    }
    report.figures.extend([p99, p50, mean, cpu]);

    for server in servers.into_values() {
        server.process.terminate().await?;
    }
    unregister_all(&bench.cluster).await?;
    bench.cluster.set_verbosity(0).await
}

async fn warm_up(bench: &Bench, server: &HookServer) -> Result<()> {
    let stream = server.writes.send(bench.size.batches_of_writes);
    server.process.while_running(stream).await
}

/// Gives the calls, and the CPU time that answering them took.
async fn round(bench: &Bench, server: &HookServer) -> Result<(Calls, Duration)> {
    let HookServer { process, writes } = server;
    let batches = bench.size.batches_of_writes;
    let timer = Timer::start(&bench.cluster, &bench.apiserver_log).await?;
    let before = process.cpu_time().await?;
    process.while_running(writes.send(batches)).await?;
    let cpu_time = process.cpu_time().await? - before;
    let calls = timer.stop().await?;

    // There may be more: the API server asks again if it began an update from a stale cache.
    let least = batches * WRITES_PER_BATCH * HOOKS;
    let logged = calls.round_trips.len();
    ensure!(logged >= least, "{logged} of {least} calls were logged");
    Ok((calls, cpu_time))
}
