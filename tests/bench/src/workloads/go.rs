//! One controller-runtime operator, as a process and as a plugin.

use super::millis;
use crate::Bench;
use crate::cluster::create;
use crate::contender::Contender::{self, ControllerRuntime, KubeRs, Oarlock};
use crate::nursery::Nursery;
use crate::process::Process;
use crate::report::{Figure, Report};
use crate::wait;
use anyhow::Result;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use serde_json::json;

const GROUP: &str = "nursery.example.com";
const PLANTS_IN_A_BED: usize = 5;
const MEBIBYTE: f64 = (1 << 20) as f64;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let count = bench.size.go_operators;
    let mut size = Figure::new("Go: the module or the program", "MiB");
    let mut memory = Figure::new(format!("Go: {count} idle operators: memory (PSS)"), "MiB");
    let mut anonymous = Figure::new("The same: anonymous memory", "MiB");
    let mut per_reconcile = Figure::new("Go: CPU per reconcile", "ms");
    let mut per_plant = Figure::new("Go: CPU per new object", "ms");
    let mut turnaround = Figure::new("Go: from a save until it is swapped in, or built", "s");
    let nursery = Nursery::build(&bench.programs).await?;
    let schedule = |runs| {
        bench
            .schedule(runs)
            .into_iter()
            .filter(|each| *each != KubeRs)
    };

    let first = nursery.start(ControllerRuntime, 1).await?;
    let plants = sow(bench, &first[0], 0).await?;
    drop(first);
    for contender in schedule(bench.size.long_runs) {
        let processes = nursery.start(contender, count).await?;
        let mut all = Vec::new();
        for process in &processes {
            process.reconciled(plants * count / processes.len()).await?;
            process.cpu_time().await?;
        }
        tokio::time::sleep(bench.size.rest).await;
        for process in &processes {
            all.push(process.memory()?);
        }
        memory.add(contender, all.iter().map(|used| used.proportional).sum());
        anonymous.add(contender, all.iter().map(|used| used.anonymous).sum());
    }

    for (round, contender) in (1..).zip(schedule(bench.size.long_runs)) {
        let (cpu_time, reconciles) = cost_of_sowing(bench, &nursery, contender, round).await?;
        per_reconcile.add(contender, cpu_time / reconciles as f64);
        per_plant.add(contender, cpu_time / plants as f64);
    }
    for contender in schedule(1) {
        let bytes = std::fs::metadata(nursery.file_of(contender))?.len();
        size.add(contender, bytes as f64 / MEBIBYTE);
    }
    for time in nursery.times_to_swap(bench.size.long_runs).await? {
        turnaround.add(Oarlock, time.as_secs_f64());
    }
    for _ in 0..bench.size.long_runs {
        turnaround.add(
            ControllerRuntime,
            nursery.time_to_rebuild().await?.as_secs_f64(),
        );
    }

    report.target("Go: CPU per reconcile, ms", per_reconcile.ours(), 8.0);
    let title = format!("Go: memory of {count} operators, against as many processes");
    report.target(title, memory.against(ControllerRuntime), 1.0);
    report.figures.extend([
        per_reconcile,
        per_plant,
        memory,
        anonymous,
        size,
        turnaround,
    ]);
    Ok(())
}

/// The milliseconds of CPU time, and the reconciles, from after the operator's first pass.
async fn cost_of_sowing(
    bench: &Bench,
    nursery: &Nursery<'_>,
    contender: Contender,
    round: usize,
) -> Result<(f64, usize)> {
    let process = &nursery.start(contender, 1).await?[0];
    process
        .reconciled(round * bench.size.beds * PLANTS_IN_A_BED)
        .await?;
    let cpu_before = process.cpu_time().await?;
    let reconciles_before = process.reconciles().await?;
    sow(bench, process, round).await?;
    let cpu_time = process.cpu_time().await? - cpu_before;
    Ok((
        millis(cpu_time),
        process.reconciles().await? - reconciles_before,
    ))
}

/// Fills namespaces that no other round has with a Bed each, and waits until every Plant is rooted.
/// Returns their number.
async fn sow(bench: &Bench, operator: &Process, round: usize) -> Result<usize> {
    let client = &bench.cluster.client;
    let resource = |kind| ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1", kind));
    let api = |kind, namespace| {
        Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource(kind))
    };
    let object = |kind: &str, name: String, spec| json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": {"name": name}, "spec": spec});
    let all = bench.cluster.namespaces.keys();
    let namespaces = Vec::from_iter(all.skip(round * bench.size.beds).take(bench.size.beds));
    for namespace in &namespaces {
        let bed = object("Bed", "south".into(), json!({"centimetres": 120}));
        create(&api("Bed", namespace), std::iter::once(bed)).await?;
        let spec = json!({"bed": "south", "species": "rose"});
        let plant = |index| object("Plant", format!("rose-{index}"), spec.clone());
        create(&api("Plant", namespace), (0..PLANTS_IN_A_BED).map(plant)).await?;
    }
    for namespace in &namespaces {
        let is_rooted =
            |plant: &DynamicObject| plant.data["status"]["conditions"][0]["reason"] == "InBed";
        let are_rooted = async || {
            let plants = api("Plant", namespace).list(&ListParams::default()).await?;
            Ok(plants.iter().all(is_rooted))
        };
        operator
            .while_running(wait::until("plants to root", are_rooted))
            .await?;
    }
    Ok(namespaces.len() * PLANTS_IN_A_BED)
}
