//! One resync by a reconciler that applies its ConfigMap without a look at what is there.

use crate::contender::Contender::{self, KubeRs, Oarlock};
use crate::contender::Logic;
use crate::publication::Publication;
use crate::report::{Figure, Report, grouped};
use crate::{Bench, wait};
use anyhow::Result;
use tokio::time::sleep;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let title = format!("A resync of {} objects", grouped(bench.size.namespaces));
    let mut cpu = Figure::new(format!("{title} that always applies: CPU per object"), "µs");
    let mut writes = Figure::new("The same: writes", "");
    for contender in bench.schedule(bench.size.long_runs) {
        let (micros, applies) = resync(bench, contender).await?;
        cpu.add(contender, micros);
        writes.add(contender, applies as f64);
    }
    report.target("Writes in a resync", writes.most(Oarlock), 0.0);
    report.target(
        "CPU for a resync, against kube-rs",
        cpu.against(KubeRs),
        0.5,
    );
    report.figures.extend([cpu, writes]);
    Ok(())
}

/// The CPU time for each object in microseconds, and the applies that the server got.
async fn resync(bench: &Bench, contender: Contender) -> Result<(f64, u64)> {
    let objects = bench.size.namespaces;
    let period = bench.size.resync;
    let publication = Publication::new(&bench.cluster)?;
    let logic = Logic::Insist(&publication.name, period);
    let process = bench.programs.start(contender, logic).await?;
    process.while_running(publication.complete()).await?;
    let cpu_before = process.cpu_time().await?;
    let applies_before = bench.cluster.applies().await?;
    let reconciles_before = process.reconciles().await?;

    // Each look at the metrics costs the contender something, so there are few.
    sleep(period.saturating_sub(process.started_at.elapsed())).await;
    let is_over = async || {
        sleep(period / 10).await;
        Ok(process.reconciles().await? >= reconciles_before + objects)
    };
    process
        .while_running(wait::until("a resync", is_over))
        .await?;
    let cpu_time = process.cpu_time().await? - cpu_before;
    let applies = bench.cluster.applies().await? - applies_before;
    let reconciles = process.reconciles().await? - reconciles_before;
    publication.check().await?;
    Ok((cpu_time.as_secs_f64() * 1e6 / reconciles as f64, applies))
}
