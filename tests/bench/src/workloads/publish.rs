//! From a process's start until every namespace has its ConfigMap.

use crate::Bench;
use crate::contender::Contender::{ControllerRuntime, KubeRs, Oarlock};
use crate::contender::Logic;
use crate::plugins::Plugins;
use crate::process::Process;
use crate::publication::Publication;
use crate::report::{Figure, Report, grouped};
use anyhow::Result;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let objects = grouped(bench.size.namespaces);
    let mut cpu = Figure::headline(
        format!("Publishing to {objects} namespaces: CPU per object"),
        "µs",
    );
    let mut cold = Figure::new("The same, and compiling the module first", "µs");
    let mut unowned = Figure::new("The same, compiled, with rules that lack `owned`", "µs");
    let plugins = || Plugins::new(&bench.programs);
    for contender in bench.schedule(bench.size.publishing_runs) {
        let start = async |name: &str| bench.programs.start(contender, Logic::Publish(name)).await;
        cpu.add(contender, cpu_per_object(bench, start).await?);
    }
    // Apart, so that they come between the runs of no pair.
    for contender in bench.schedule(bench.size.long_runs) {
        if contender == Oarlock {
            let start = async |name: &str| plugins()?.with(Logic::Publish(name), 1)?.start();
            cold.add(Oarlock, cpu_per_object(bench, start).await?);
            let start = async |name: &str| {
                let plugins = plugins()?.with_unowned_publisher(name)?;
                plugins.compiled().await?.start()
            };
            unowned.add(Oarlock, cpu_per_object(bench, start).await?);
        }
    }
    for (peer, most) in [(KubeRs, 1.25), (ControllerRuntime, 0.75)] {
        report.target(
            format!("CPU per object, against {peer}"),
            cpu.against(peer),
            most,
        );
    }
    report.figures.extend([cpu, cold, unowned]);
    Ok(())
}

async fn cpu_per_object(
    bench: &Bench,
    start: impl AsyncFnOnce(&str) -> Result<Process>,
) -> Result<f64> {
    let publication = Publication::new(&bench.cluster)?;
    let process = start(&publication.name).await?;
    process.while_running(publication.complete()).await?;
    let cpu_time = process.cpu_time().await?;
    publication.check().await?;
    Ok(cpu_time.as_secs_f64() * 1e6 / bench.cluster.namespaces.len() as f64)
}
