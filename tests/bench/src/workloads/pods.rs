//! A large cache: from a process's start until it has reconciled every Pod.

use crate::cluster::Pods;
use crate::contender::Contender::ControllerRuntime;
use crate::contender::Logic;
use crate::report::{Figure, Report, grouped};
use crate::{Bench, wait};
use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let [few, many] = bench.size.pods;
    let few = measure(bench, report, 0, few).await?;
    let many = measure(bench, report, 1, many).await?;
    report.target(
        format!(
            "First pass over {} Pods, against controller-runtime",
            grouped(bench.size.pods[1])
        ),
        many.pass.against(ControllerRuntime),
        1.0,
    );
    report.target(
        "Memory for ten times the Pods",
        many.memory.over(&few.memory),
        11.0,
    );
    report.target(
        "First pass for ten times the Pods",
        many.pass.over(&few.pass),
        11.0,
    );
    report.figures.extend([
        few.memory,
        few.peak,
        few.pass,
        many.memory,
        many.peak,
        many.pass,
    ]);
    Ok(())
}

struct Figures {
    memory: Figure,
    peak: Figure,
    pass: Figure,
}

async fn measure(
    bench: &Bench,
    report: &mut Report,
    namespace_from_end: usize,
    count: usize,
) -> Result<Figures> {
    let pods = bench.cluster.with_pods(namespace_from_end, count).await?;
    let title = format!("{} Pods", grouped(count));
    let is_headline = count == bench.size.pods[1];
    let mut memory = Figure {
        is_headline,
        ..Figure::new(format!("{title}: memory (PSS)"), "MiB")
    };
    let mut peak = Figure::new(format!("{title}: peak memory (RSS)"), "MiB");
    let mut pass = Figure {
        is_headline,
        ..Figure::new(format!("{title}: from start to a full pass"), "s")
    };
    for contender in bench.schedule(bench.size.long_runs) {
        let process = bench
            .programs
            .start(contender, Logic::Audit(&pods.namespace))
            .await?;
        process.reconciled(count).await?;
        pass.add(contender, process.started_at.elapsed().as_secs_f64());
        tokio::time::sleep(bench.size.rest).await;
        let used = process.memory()?;
        memory.add(contender, used.proportional);
        peak.add(contender, used.peak);
        process.while_running(check(bench, &pods)).await?;
        process.terminate().await?;
        unmark(bench, &pods).await?;
    }
    report.target(
        format!("Memory for {title}, against controller-runtime"),
        memory.against(ControllerRuntime),
        0.5,
    );
    Ok(Figures { memory, peak, pass })
}

fn api(bench: &Bench, pods: &Pods) -> Api<Pod> {
    Api::namespaced(bench.cluster.client.clone(), &pods.namespace)
}

async fn check(bench: &Bench, pods: &Pods) -> Result<()> {
    wait::until("the unpinned Pods to be marked", async || {
        let marked = api(bench, pods)
            .list_metadata(&ListParams::default().labels("unpinned=true"))
            .await?;
        let marked = Vec::from_iter(marked.iter().map(ResourceExt::name_any));
        ensure!(
            marked.iter().all(|name| pods.unpinned.contains(name)),
            "the end state is wrong: {marked:?} are marked"
        );
        Ok(marked == pods.unpinned)
    })
    .await
}

async fn unmark(bench: &Bench, pods: &Pods) -> Result<()> {
    let patch = Patch::Merge(json!({"metadata": {"labels": {"unpinned": null}}}));
    for name in &pods.unpinned {
        api(bench, pods)
            .patch(name, &PatchParams::default(), &patch)
            .await?;
    }
    Ok(())
}
