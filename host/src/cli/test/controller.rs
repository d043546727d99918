//! Runs a controller's scenarios one after another, each on a cluster that is as good as new.

use super::Args;
use super::report::{Outcome, Report};
use super::steps::Play;
use super::subject::Subject;
use crate::cli::{load, progress};
use crate::dev::scenario::format::ControllerScenario;
use crate::dev::scenario::host::{Host, Setup};
use crate::dev::scenario::suite::Case;
use crate::dev::scenario::test_cluster::TestCluster;
use crate::dev::{crds, envtest};
use crate::log::Captured;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub async fn run_all(
    cases: &[Case<ControllerScenario>],
    subject: &Subject<'_>,
    args: &Args,
    slot: &mut Option<TestCluster>,
    report: &mut Report,
) -> Result<()> {
    let tools = tools(args).await?;
    let setup = Setup {
        sandbox: subject.sandbox.clone(),
        redirects: args.resolve.clone(),
        changes_owners: args.changes_owners,
    };
    for (number, case) in (1..).zip(cases) {
        let cluster = fresh_cluster(subject, tools.as_deref(), slot).await?;
        let host = Host::connect(cluster, &setup, number).await?;
        // What is there is of no scenario.
        Captured::take();
        let mut play = Play {
            subject,
            args,
            objects: cluster.objects(subject.namespace()),
            config: subject.config(&case.scenario.config),
            place: String::new(),
            host,
        };
        let result = play.run(&case.scenario).await;
        let reconciles = play.host.witness.lock().reconciles;
        let outcome = Outcome {
            place: Some(play.place),
            reconciles: Some(reconciles),
            ..Outcome::of(result)
        };
        report.add(&case.title, &outcome)?;
        play.host.stop(&play.objects).await?;
    }
    Ok(())
}

async fn tools(args: &Args) -> Result<Option<PathBuf>> {
    let pins = match &args.downloads {
        Some(path) => load::text(path)?,
        None => envtest::PINS.to_owned(),
    };
    let cache = args.sandbox.cache_dir();
    progress::during("Downloading", envtest::provide_servers(&pins, &cache)).await
}

/// Resets the cluster in the slot, or else puts a new one there.
async fn fresh_cluster<'a>(
    subject: &Subject<'_>,
    tools: Option<&Path>,
    slot: &'a mut Option<TestCluster>,
) -> Result<&'a TestCluster> {
    // It stays in the slot meanwhile, so that an interrupt stops it.
    let is_reset = match slot {
        Some(used) => used.reset().await,
        None => false,
    };
    if let Some(used) = slot.take() {
        if is_reset {
            return Ok(slot.insert(used));
        }
        used.stop().await;
    }
    let project = subject.project;
    let starting = TestCluster::start(project, tools);
    let cluster = slot.insert(progress::during("Starting the control plane", starting).await?);
    let module = project.module();
    let first_use = crds::FirstUse::AfterRegistration;
    let names = crds::install(
        project,
        &module,
        &cluster.admin,
        &subject.sandbox,
        first_use,
    )
    .await?;
    cluster.take_snapshot(&names).await?;
    Ok(cluster)
}
