//! From a change to the write that undoes it, while changes come at a steady rate.

use super::{millis, published};
use crate::Bench;
use crate::contender::Contender::{ControllerRuntime, Oarlock};
use crate::contender::Logic;
use crate::plugins::Plugins;
use crate::probes;
use crate::process::Process;
use crate::publication::{Change, Publication};
use crate::report::{Figure, Report, quantile};
use anyhow::Result;
use futures::FutureExt;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let rate = bench.size.changes_per_second;
    let mut p50 = Figure::headline(
        format!("From change to write, at {rate} a second: p50"),
        "ms",
    );
    let mut p99 = Figure::new("The same: p99", "ms");
    let mut beside = Figure::new("The same: p99 beside a plugin that spins", "ms");
    let hung = bench.size.modules;
    let mut beside_hung = Figure::new(
        format!("The same: p99 beside {hung} plugins that hang"),
        "ms",
    );
    // It accepts no connection.
    let silent = std::net::TcpListener::bind("127.0.0.1:0")?;
    let hanging = probes::asking(&format!("http://{}/", silent.local_addr()?));
    let mut dry_run = Figure::new("The same: p50 where `owned` needs a dry run", "ms");
    let plain = published(bench).await?;
    let labelled = published(bench).await?;
    for round in bench.rounds(bench.size.runs) {
        for &contender in &round {
            let process = bench
                .programs
                .start(contender, Logic::Publish(&plain.name))
                .await?;
            let alone = latencies(bench, &plain, process, Change::Data).await?;
            p50.add(contender, quantile(&alone, 0.5));
            p99.add(contender, quantile(&alone, 0.99));
        }
        if round.contains(&Oarlock) {
            let plugins = Plugins::new(&bench.programs)?
                .with(Logic::Publish(&plain.name), 1)?
                .with_spinner()?;
            let host = plugins.compiled().await?.start()?;
            host.revisions(2).await?;
            let disturbed = latencies(bench, &plain, host, Change::Data).await?;
            beside.add(Oarlock, quantile(&disturbed, 0.99));

            let plugins = Plugins::new(&bench.programs)?
                .with(Logic::Publish(&plain.name), 1)?
                .with_probes(&hanging, hung)?;
            let host = plugins.compiled().await?.start()?;
            host.revisions(1 + hung).await?;
            let disturbed = latencies(bench, &plain, host, Change::Data).await?;
            beside_hung.add(Oarlock, quantile(&disturbed, 0.99));

            let host = bench
                .programs
                .start(Oarlock, Logic::Publish(&labelled.name))
                .await?;
            let checked = latencies(bench, &labelled, host, Change::DataAndLabel).await?;
            dry_run.add(Oarlock, quantile(&checked, 0.5));
        }
    }
    report.target(
        "p50 latency, against controller-runtime",
        p50.against(ControllerRuntime),
        1.0,
    );
    report.target(
        "p99 latency, against controller-runtime",
        p99.against(ControllerRuntime),
        1.0,
    );
    report.target(
        "p99 latency beside a plugin that spins, against alone",
        beside.over(&p99),
        2.0,
    );
    report.target(
        format!("p99 latency beside {hung} plugins that hang, against alone"),
        beside_hung.over(&p99),
        2.0,
    );
    report
        .figures
        .extend([p50, p99, beside, beside_hung, dry_run]);
    Ok(())
}

async fn latencies(
    bench: &Bench,
    publication: &Publication<'_>,
    process: Process,
    change: Change,
) -> Result<Vec<f64>> {
    process.reconciled(bench.size.namespaces).await?;
    let end = tokio::time::sleep(bench.size.stream).map(Ok);
    let repairs = process
        .while_running(publication.keep_changing(change, bench.size.changes_per_second, end))
        .await?;
    publication.check().await?;
    Ok(repairs
        .iter()
        .map(|repair| millis(repair.written_at - repair.changed_at))
        .collect())
}
