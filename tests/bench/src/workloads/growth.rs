//! How the host's cost grows with plugins, objects and watches. Each figure's peer is the same host
//! with less to do.

use super::millis;
use crate::Bench;
use crate::contender::Contender::Oarlock;
use crate::plugins::Plugins;
use crate::probes;
use crate::process::Process;
use crate::report::{Figure, Report, grouped, quantile};
use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

const IGNORING_PLUGINS: usize = 40;
const KINDS: [&str; 6] = [
    "serviceaccounts",
    "services",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "limitranges",
];

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    if bench.contenders.contains(&Oarlock) {
        ignored_updates(bench, report).await?;
        list_then_write(bench, report).await?;
        connections(bench, report).await?;
    }
    Ok(())
}

async fn start(bench: &Bench, spec: &Value, count: usize) -> Result<Process> {
    let plugins = Plugins::new(&bench.programs)?.with_probes(spec, count)?;
    let host = plugins.compiled().await?.start()?;
    host.revisions(count).await?;
    Ok(host)
}

async fn ignored_updates(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut by_one = Figure::new("An update of 10 KB that one plugin ignores: CPU", "µs");
    let mut by_many = Figure::new(format!("The same, ignored by {IGNORING_PLUGINS}"), "µs");
    for _ in 0..bench.size.runs {
        by_one.add(Oarlock, cost_of_ignoring(bench, 1).await?);
        by_many.add(Oarlock, cost_of_ignoring(bench, IGNORING_PLUGINS).await?);
    }
    let title = format!("CPU for an update that {IGNORING_PLUGINS} plugins ignore, against one");
    report.target(title, by_many.over(&by_one), 2.0);
    report.figures.extend([by_one, by_many]);
    Ok(())
}

/// In microseconds for each update.
async fn cost_of_ignoring(bench: &Bench, plugins: usize) -> Result<f64> {
    let namespace = bench.cluster.with_service_accounts(0).await?;
    let maps = Api::<ConfigMap>::namespaced(bench.cluster.client.clone(), &namespace);
    let data = (0..250).map(|index| (format!("key-{index}"), json!("v".repeat(30))));
    let busy = json!({"metadata": {"name": "busy"}, "data": Value::from_iter(data)});
    maps.create(&PostParams::default(), &serde_json::from_value(busy)?)
        .await?;
    let change = async |field: &str, round: usize| {
        let patch = Patch::Merge(json!({"metadata": {field: {"round": round.to_string()}}}));
        maps.patch_metadata("busy", &PatchParams::default(), &patch)
            .await
    };

    let host = start(bench, &probes::ignoring(&namespace), plugins).await?;
    host.reconciled(plugins).await?;
    let before = host.cpu_time().await?;
    let updates = bench.size.ignored_updates;
    for round in 0..updates {
        change("annotations", round).await?;
    }
    let spent = host.cpu_time().await? - before;

    change("labels", 0).await?;
    host.reconciled(2 * plugins).await?;
    ensure!(
        host.reconciles().await? == 2 * plugins,
        "an update was not ignored"
    );
    Ok(millis(spent) * 1e3 / updates as f64)
}

async fn list_then_write(bench: &Bench, report: &mut Report) -> Result<()> {
    let sizes = bench.size.listing_objects;
    let mut figures = sizes.map(|objects| {
        Figure::new(
            format!(
                "List by an index, then write: CPU for {} objects",
                grouped(objects)
            ),
            "ms",
        )
    });
    let mut extra_lists = Vec::new();
    for _ in 0..bench.size.long_runs {
        for (figure, objects) in figures.iter_mut().zip(sizes) {
            let (of_start, _) = cost_of_listing(bench, 0).await?;
            let (of_all, lists) = cost_of_listing(bench, objects).await?;
            figure.add(Oarlock, of_all - of_start);
            extra_lists.push(lists as f64 - 1.0);
        }
    }
    let [few, many] = &figures;
    report.target(
        "List, then write: CPU for ten times the objects",
        many.over(few),
        11.0,
    );
    report.target(
        "The same: LISTs beyond the watch's",
        Some(quantile(&extra_lists, 1.0)),
        0.0,
    );
    report.figures.extend(figures);
    Ok(())
}

/// The milliseconds of CPU time, and the lists of ConfigMaps that the API server has answered.
async fn cost_of_listing(bench: &Bench, objects: usize) -> Result<(f64, u64)> {
    let cluster = &bench.cluster;
    let namespace = cluster.with_service_accounts(objects).await?;
    let lists_before = cluster.lists_of("configmaps").await?;
    let host = start(bench, &probes::listing_then_writing(&namespace), 1).await?;
    host.reconciled(objects).await?;
    let spent = host.cpu_time().await?;
    let lists = cluster.lists_of("configmaps").await? - lists_before;

    let maps = Api::<ConfigMap>::namespaced(cluster.client.clone(), &namespace);
    let written = maps
        .list_metadata(&ListParams::default())
        .await?
        .items
        .len();
    ensure!(
        written == objects,
        "{written} of {objects} ConfigMaps were written"
    );
    Ok((millis(spent), lists))
}

async fn connections(bench: &Bench, report: &mut Report) -> Result<()> {
    let names = bench.cluster.namespaces.keys().map(String::as_str);
    let namespaces = Vec::from_iter(names.take(200));
    let watches = grouped(namespaces.len() * KINDS.len());
    let mut figure = Figure::new(format!("Connections for {watches} watches"), "");
    for _ in 0..bench.size.long_runs {
        let host = start(bench, &probes::watching(&namespaces, &KINDS), 1).await?;
        figure.add(Oarlock, host.connections()? as f64);
    }
    report.target(figure.title.clone(), figure.ours(), 20.0);
    report.figures.push(figure);
    Ok(())
}
