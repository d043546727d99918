//! Many controllers that watch the same objects: distinct modules in one host, or a process for
//! each.

use super::published;
use crate::Bench;
use crate::contender::Contender::{self, ControllerRuntime, Oarlock};
use crate::contender::Logic;
use crate::plugins::Plugins;
use crate::process::{Memory, Process};
use crate::report::{Figure, Report};
use anyhow::Result;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let count = bench.size.modules;
    let mut memory = Figure::headline(format!("{count} controllers: memory (PSS)"), "MiB");
    let mut together = Figure::new("The same, all in one process", "MiB");
    let mut watches = Figure::new("The same: watch connections, for two kinds", "");
    let mut one_more = Figure::new("One more idle controller: anonymous memory", "MiB");
    let publication = published(bench).await?;
    let logic = Logic::Publish(&publication.name);
    for contender in bench.schedule(bench.size.long_runs) {
        let single = start(bench, contender, logic, 1).await?;
        let one = resting(bench, &single).await?;
        drop(single);
        let others = bench.cluster.watches().await?;
        let fleet = start(bench, contender, logic, count).await?;
        let all = resting(bench, &fleet).await?;
        let proportional: f64 = all.iter().map(|used| used.proportional).sum();
        memory.add(contender, proportional);
        let growth = anonymous(&all) - anonymous(&one);
        one_more.add(contender, growth / (count - 1) as f64);
        let with_fleet = bench.cluster.watches().await?;
        watches.add(contender, with_fleet as f64 - others as f64);
        if contender == ControllerRuntime {
            drop(fleet);
            let mut command = bench.programs.peer(contender, logic);
            let process = Process::start(command.arg(format!("--copies={count}")))?;
            process.reconciled(count * bench.size.namespaces).await?;
            together.add(contender, resting(bench, &[process]).await?[0].proportional);
        }
        publication.check().await?;
    }
    report.target(
        format!("Memory of {count} controllers, against as many controller-runtime processes"),
        memory.against(ControllerRuntime),
        1.0 / 30.0,
    );
    report.target(
        "Watch connections per kind",
        watches.ours().map(|watches| watches / 2.0),
        1.0,
    );
    report.target("One more idle plugin, MiB", one_more.ours(), 1.0);
    report.figures.extend([memory, together, watches, one_more]);
    Ok(())
}

fn anonymous(memories: &[Memory]) -> f64 {
    memories.iter().map(|memory| memory.anonymous).sum()
}

/// Returns once each controller has made its first pass.
async fn start(
    bench: &Bench,
    contender: Contender,
    logic: Logic<'_>,
    count: usize,
) -> Result<Vec<Process>> {
    if contender == Oarlock {
        let host = Plugins::new(&bench.programs)?
            .with(logic, count)?
            .compiled()
            .await?
            .start()?;
        host.reconciled(count * bench.size.namespaces).await?;
        return Ok(vec![host]);
    }
    let mut processes = Vec::new();
    for _ in 0..count {
        let process = bench.programs.start(contender, logic).await?;
        process.reconciled(bench.size.namespaces).await?;
        processes.push(process);
    }
    Ok(processes)
}

async fn resting(bench: &Bench, processes: &[Process]) -> Result<Vec<Memory>> {
    tokio::time::sleep(bench.size.rest).await;
    processes.iter().map(Process::memory).collect()
}
