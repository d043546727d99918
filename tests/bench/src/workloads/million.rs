//! More Pods than the API server here could hold, from the replayed stream.

use crate::cluster::UNPINNED_EVERY;
use crate::contender::Contender::Oarlock;
use crate::contender::Logic;
use crate::plugins::Plugins;
use crate::process::Process;
use crate::replay::{Collection, Recording, Replay, name_of};
use crate::report::{Figure, Report, grouped};
use crate::{Bench, wait};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::sync::Arc;

const PODS: &str = "/api/v1/namespaces/default/pods";

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let recording = Arc::new(Recording::make(&bench.cluster).await?);
    let sizes = bench.size.replayed_pods;
    let figures = |what: &str, unit| {
        sizes.map(|count| Figure::new(format!("Replayed, {} Pods: {what}", grouped(count)), unit))
    };
    let mut memory = figures("memory (PSS)", "MiB");
    let mut pass = figures("from start to a full pass", "s");
    for _ in 0..bench.size.long_runs {
        for (place, count) in sizes.into_iter().enumerate() {
            let host = make_pass(bench, &recording, count).await?;
            pass[place].add(Oarlock, host.process.started_at.elapsed().as_secs_f64());
            tokio::time::sleep(bench.size.rest).await;
            memory[place].add(Oarlock, host.process.memory()?.proportional);
        }
    }
    for (what, [few, many]) in [("Memory", &memory), ("First pass", &pass)] {
        let title = format!("{what} for ten times the replayed Pods");
        report.target(title, many.over(few), 11.0);
    }
    report.figures.extend(memory.into_iter().chain(pass));
    Ok(())
}

struct Host {
    process: Process,
    _replay: Replay,
}

async fn make_pass(bench: &Bench, recording: &Arc<Recording>, count: usize) -> Result<Host> {
    let recorded = recording.clone();
    let pod = move |index: usize| match index % UNPINNED_EVERY {
        0 => recorded.unpinned_pod.replay(index, 0),
        _ => recorded.pod.replay(index, 0),
    };
    let pods = Collection {
        path: PODS.into(),
        length: count,
        item: Box::new(pod),
    };
    let mut replay = Replay::start(bench, vec![pods]).await?;
    let plugins = Plugins::new(&bench.programs)?.with(Logic::Audit("default"), 1)?;
    let mut command = plugins.compiled().await?.command();
    let process = Process::start(command.env("KUBECONFIG", &replay.kubeconfig))?;

    let marking = async {
        let path_of = |index| (format!("{PODS}/b-{}", name_of(index)), index);
        let mut unmarked = BTreeMap::from_iter((0..count).step_by(UNPINNED_EVERY).map(path_of));
        while !unmarked.is_empty() {
            let write = replay.next_write().await?;
            let index = unmarked.remove(&write.path);
            let index = index.with_context(|| format!("{} needs no write", write.path))?;
            write.answer(recording.unpinned_pod.replay(index, 1));
        }
        Ok(())
    };
    let marking = wait::with_deadline("the unpinned Pods to be marked", marking);
    process.while_running(marking).await?;
    process.reconciled(count).await?;
    ensure!(!replay.has_write(), "a Pod was marked that needs no mark");
    Ok(Host {
        process,
        _replay: replay,
    })
}
