//! The controller that `oarlock new` writes, in each language that shares its logic.

use crate::cluster::create;
use crate::contender::Contender::Oarlock;
use crate::plugins::Plugins;
use crate::process::output_of;
use crate::report::{Figure, Report};
use crate::{Bench, wait};
use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use std::path::PathBuf;

struct Built {
    module: PathBuf,
    /// That of its Plugin.
    spec: Value,
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    for language in ["Rust", "Python", "TypeScript"] {
        let built = build(bench, &language.to_lowercase()).await?;
        let mut cpu = Figure::new(format!("A plugin in {language}: CPU per object"), "µs");
        let mut memory = Figure::new("The same: the host's memory (PSS)", "MiB");
        for _ in 0..bench.size.long_runs {
            let (micros, mebibytes) = measure(bench, &built).await?;
            cpu.add(Oarlock, micros);
            memory.add(Oarlock, mebibytes);
        }
        report.figures.extend([cpu, memory]);
    }
    Ok(())
}

async fn build(bench: &Bench, language: &str) -> Result<Built> {
    let programs = &bench.programs;
    let mut new = programs.oarlock_in(&programs.scratch);
    output_of(new.args(["new", language, "--lang", language])).await?;
    let project = programs.scratch.join(language);
    output_of(programs.oarlock_in(&project).arg("build")).await?;

    let module = project.join(language).with_extension("wasm");
    let document = std::fs::read(project.join("plugin.yaml"))?;
    let mut spec = serde_saphyr::from_slice::<Value>(&document)?["spec"].take();
    spec["logLevel"] = "warn".into();
    Ok(Built { module, spec })
}

/// The CPU time for each object in microseconds, and the memory afterwards.
async fn measure(bench: &Bench, built: &Built) -> Result<(f64, f64)> {
    let objects = bench.size.shouted;
    let namespace = bench.cluster.with_service_accounts(0).await?;
    let mut spec = built.spec.clone();
    spec["namespaces"] = json!([namespace]);
    let plugins = Plugins::new(&bench.programs)?;
    let plugins = plugins.with_copies(&built.module.to_string_lossy(), &spec, 1)?;
    let host = plugins.compiled().await?.start()?;
    host.revisions(1).await?;
    let at_start = host.cpu_time().await?;

    let api = Api::<ConfigMap>::namespaced(bench.cluster.client.clone(), &namespace);
    let source = |index| {
        let labels = json!({"oarlock.dev/shout": "true"});
        let metadata = json!({"name": format!("note-{index}"), "labels": labels});
        json!({"metadata": metadata, "data": {"text": "hello"}})
    };
    create(&api, (0..objects).map(source)).await?;
    host.reconciled(objects).await?;
    let are_all_copied = async || {
        let mut copies = api.list(&ListParams::default()).await?.items;
        copies.retain(|copy| copy.name_any().ends_with("-shouted"));
        let is_right = |copy: &ConfigMap| json!(copy.data) == json!({"text": "HELLO!"});
        ensure!(copies.iter().all(is_right), "the end state is wrong");
        Ok(copies.len() == objects)
    };
    host.while_running(wait::until("every copy", are_all_copied))
        .await?;
    let cpu_time = host.cpu_time().await? - at_start;
    tokio::time::sleep(bench.size.rest).await;
    let micros = cpu_time.as_secs_f64() * 1e6 / objects as f64;
    Ok((micros, host.memory()?.proportional))
}
