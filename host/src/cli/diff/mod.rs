//! `oarlock diff`: reconciles each object once as a dry run, and prints what would change.

mod report;
mod subjects;
mod text;

use super::module::{Finder, RegistryOptions};
use super::options::{ClusterOptions, HostOptions, SandboxOptions, Settings};
use super::output::{self, Output};
use super::progress;
use crate::cluster::preview::Preview;
use crate::controller::{Active, Reconciler};
use crate::log;
use crate::rollout::{Environment, single_pass};
use anyhow::{Context, Result, ensure};
use oarlock_api::LogLevel;
use oarlock_contract::reconcile::Key;
use report::{Failure, Report};
use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::Arc;
use subjects::{Selection, Subject};

/// Shows what one reconcile of each object, and one run of each timer, would create, change and
/// delete. It changes nothing.
///
/// As `kubectl diff` does, it exits with 0 if there is no difference, with 1 if there is, and with
/// 2 on an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  oarlock diff -f plugin.yaml\n  \
    oarlock diff -f plugin.yaml --object team-a/web -o json\n  \
    oarlock diff plugin/my --module registry.example/team/my:2.0")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Reconciles only this object.
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    object: Option<String>,
    /// Runs only the controller or the timer with this name.
    #[arg(long, value_name = "NAME")]
    controller: Option<String>,
    /// What to print.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    /// `auto` colours a terminal, unless NO_COLOR is set.
    #[arg(long, value_enum, default_value = "auto")]
    color: clap::ColorChoice,
    #[command(flatten)]
    host: HostOptions,
    #[command(flatten)]
    registry: RegistryOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(mut args: Args) -> Result<ExitCode> {
    log::start(LogLevel::Warn);
    args.host.uses_docker_logins = true;
    let sandbox = args.sandbox.start()?;
    let finder = Finder::new(
        &args.registry,
        &args.cluster,
        args.host.namespace.as_deref(),
    );
    let subjects = args.selection.subjects(&finder, &sandbox).await?;
    let (cluster, preview) = finder.into_cluster().await?.previewing();
    let environment = args.host.environment(cluster, sandbox, Settings::default());
    let controllers = load_controllers(&environment, subjects).await?;
    ensure!(
        !controllers.is_empty(),
        "there is only a renderer, and no controller: `oarlock render` runs it"
    );

    if let Some(name) = &args.controller {
        ensure!(
            controllers.iter().any(|each| each.has_queue(name)),
            "no plugin has a controller or a timer called {name:?}: `oarlock inspect` lists them"
        );
    }

    let mut reconciled = 0;
    let mut failures = Vec::new();
    for controller in &controllers {
        let keys = controller.keys(args.object.as_deref(), args.controller.as_deref());
        reconciled += keys.len();
        let step = format!(
            "Reconciling {} objects with {}",
            keys.len(),
            controller.name
        );
        failures.extend(progress::during(step, controller.reconcile(&keys, &preview)).await);
    }
    if let Some(object) = &args.object {
        ensure!(
            reconciled > 0,
            "{object:?} is none of the objects that the plugins reconcile: \
             give one as NAMESPACE/NAME, or as NAME if it has no namespace"
        );
    }

    let report = Report::new(reconciled, failures, &preview);
    match args.output {
        Output::Json => output::print_json(&serde_json::to_value(&report)?)?,
        Output::Text => output::print(text::format(&report, args.color)?)?,
    }
    eprintln!(
        "{reconciled} reconciled, {} would change, {} failed",
        report.differences.len(),
        report.failures.len()
    );
    Ok(report.exit_code())
}

/// Loads every Plugin. Renderers are not returned, since only controllers call them.
async fn load_controllers(
    environment: &Environment,
    subjects: Vec<Subject>,
) -> Result<Vec<Controller>> {
    let mut controllers = Vec::new();
    for Subject { plugin, supply } in subjects {
        let name = plugin.name.clone();
        let loading = async {
            match single_pass::load(environment, &plugin, supply).await? {
                Some(granted) => granted.start(environment).await.map(Some),
                None => Ok(None),
            }
        };
        let loaded = progress::during(format!("Loading {name}"), loading)
            .await
            .with_context(|| format!("Plugin {name}"))?;
        if let Some(active) = loaded {
            controllers.push(Controller { name, active });
        }
    }
    Ok(controllers)
}

struct Controller {
    /// The Plugin's name.
    name: String,
    active: Active,
}

impl Controller {
    /// The objects of each controller and then the timers, as far as the flags leave them in.
    fn keys(&self, object: Option<&str>, queue: Option<&str>) -> Vec<(&Reconciler, Arc<Key>)> {
        let mut all = Vec::new();
        for reconciler in &self.active.reconcilers {
            if queue.is_some_and(|only| reconciler.queue().name() != Some(only)) {
                continue;
            }
            let mut keys = BTreeSet::from_iter(reconciler.keys());
            if let Some(only) = object {
                keys.retain(|key| !only.is_empty() && key.to_string() == only);
            }
            all.extend(keys.into_iter().map(|key| (&**reconciler, key)));
        }
        all
    }

    fn has_queue(&self, name: &str) -> bool {
        let mut reconcilers = self.active.reconcilers.iter();
        reconcilers.any(|reconciler| reconciler.queue().name() == Some(name))
    }

    async fn reconcile(&self, keys: &[(&Reconciler, Arc<Key>)], preview: &Preview) -> Vec<Failure> {
        let mut failures = Vec::new();
        for (reconciler, key) in keys {
            preview.begin_reconcile();
            if let Err(error) = reconciler.reconcile_once(key).await {
                failures.push(Failure {
                    plugin: self.name.clone(),
                    work: reconciler.queue().key(key.clone()).work(),
                    error: error.to_string(),
                    verified: !preview.may_cause_failures(),
                });
            }
        }
        failures
    }
}
