//! The longest time without a write while new code takes over, under a steady stream of changes.

use super::{millis, published};
use crate::Bench;
use crate::contender::Contender::{ControllerRuntime, KubeRs, Oarlock};
use crate::contender::Logic;
use crate::plugins::Plugins;
use crate::process::Process;
use crate::publication::{Change, Publication};
use crate::report::{Figure, Report};
use anyhow::Result;
use tokio::time::sleep;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut gap = Figure::headline("New code takes over: longest gap between writes", "ms");
    let publication = published(bench).await?;

    for contender in bench.schedule(bench.size.runs) {
        let longest = match contender {
            Oarlock => swap_module(bench, &publication).await?,
            ControllerRuntime => restart_replica(bench, &publication).await?,
            // It has no leader election.
            KubeRs => continue,
        };
        gap.add(contender, longest);
    }
    report.target(
        "Longest gap, against a restart of controller-runtime",
        gap.against(ControllerRuntime),
        0.05,
    );
    report.figures.push(gap);
    Ok(())
}

async fn swap_module(bench: &Bench, publication: &Publication<'_>) -> Result<f64> {
    let objects = bench.size.namespaces;
    let logic = Logic::Publish(&publication.name);
    let plugins = Plugins::new(&bench.programs)?
        .with(logic, 1)?
        .compiled()
        .await?;
    let host = plugins.start()?;
    host.reconciled(objects).await?;
    let swap = async {
        let before = host.reconciles().await?;
        plugins.swap()?;
        host.revisions(2).await?;
        host.reconciled(before + objects).await
    };
    host.while_running(longest_gap(bench, publication, swap))
        .await
}

/// The quickest restart: the new replica is already waiting, and the old one gives up its Lease.
async fn restart_replica(bench: &Bench, publication: &Publication<'_>) -> Result<f64> {
    let objects = bench.size.namespaces;
    let logic = Logic::Publish(&publication.name);
    let replica = || {
        let mut command = bench.programs.peer(ControllerRuntime, logic);
        Process::start(command.arg("--leader-elect"))
    };
    let old = replica()?;
    old.reconciled(objects).await?;
    let new = replica()?;
    new.reconciled(0).await?;
    let restart = async {
        old.terminate().await?;
        new.reconciled(objects).await
    };
    let longest = new
        .while_running(longest_gap(bench, publication, restart))
        .await?;
    new.terminate().await?;
    Ok(longest)
}

async fn longest_gap(
    bench: &Bench,
    publication: &Publication<'_>,
    handover: impl Future<Output = Result<()>>,
) -> Result<f64> {
    let margin = bench.size.stream / 10;
    let end = async {
        sleep(margin).await;
        handover.await?;
        sleep(margin).await;
        Ok(())
    };
    let repairs = publication
        .keep_changing(Change::Data, bench.size.changes_per_second_in_a_swap, end)
        .await?;
    publication.check().await?;
    Ok(repairs
        .windows(2)
        .map(|pair| millis(pair[1].written_at - pair[0].written_at))
        .fold(0.0, f64::max))
}
