//! `oarlock diff`: reconciles each object once as a dry run, tries webhooks on the objects that
//! exist, and prints what would change.

mod account;
mod admission;
mod conversion;
mod existing;
mod recording;
mod report;
mod subjects;
mod text;
mod versions;

use super::module::{Finder, RegistryOptions};
use super::options::{ClusterOptions, HostOptions, SandboxOptions, Settings};
use super::output::{self, Output};
use super::{plugins, progress};
use crate::cluster::preview::Preview;
use crate::controller::{Active, PassKey, Reconciler};
use crate::log;
use crate::record::Archive;
use crate::rollout::Environment;
use crate::rollout::single_pass::{self, Granted};
use crate::webhook::Terms;
use admission::Admitter;
use anyhow::{Context, Result, ensure};
use conversion::Converter;
use existing::Reader;
use oarlock_api::{LogLevel, Plugin};
use recording::RecordingOptions;
use report::{Failure, Report};
use std::process::ExitCode;
use subjects::{Selection, Subject};

/// Shows what one reconcile of each object, and one run of each timer, would create, change and
/// delete. It also shows the existing objects that admission hooks would refuse or change, and those
/// that a conversion would damage. It changes nothing.
///
/// As `kubectl diff` does, it exits with 0 if there is no difference, with 1 if there is, and with
/// 2 on an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  oarlock diff -f plugin.yaml\n  \
    oarlock diff -f plugin.yaml --object team-a/web -o json\n  \
    oarlock diff plugin/my --module registry.example/team/my:2.0\n  \
    oarlock diff tenantplugin/my -n team-a --log-level debug --record recordings")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Looks only at this object.
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    object: Option<String>,
    /// Runs only the controller or the timer with this name, and no webhook.
    #[arg(long, value_name = "NAME")]
    controller: Option<String>,
    /// Makes the plugins' requests as this user, or as the service account NAMESPACE/NAME.
    /// [default: spec.serviceAccount, or else you]
    #[arg(long = "as", value_name = "USER", value_parser = account::parse_user)]
    user: Option<String>,
    /// The least that is logged, of the plugins' lines and the host's.
    #[arg(long, value_enum, default_value = "warn")]
    log_level: LogLevel,
    /// What to print.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    /// `auto` colours a terminal, unless NO_COLOR is set.
    #[arg(long, value_enum, default_value = "auto")]
    color: clap::ColorChoice,
    #[command(flatten)]
    host: HostOptions,
    #[command(flatten)]
    recording: RecordingOptions,
    #[command(flatten)]
    registry: RegistryOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(mut args: Args) -> Result<ExitCode> {
    log::start(args.log_level);
    args.host.uses_docker_logins = true;
    let archive = args.recording.open()?;
    let sandbox = match archive {
        Some(_) => args.sandbox.start_for_recording()?,
        None => args.sandbox.start()?,
    };
    let finder = Finder::new(
        &args.registry,
        &args.cluster,
        args.host.namespace.as_deref(),
    );
    let subjects = args.selection.subjects(&finder, &sandbox).await?;
    let (cluster, preview) = finder.into_cluster().await?.previewing();
    // The context's namespace is seldom the host's, and a guess would hide its objects. So would a
    // flag that names the tenant's.
    let is_tenants = |each: &Subject| each.plugin.namespace == args.host.namespace;
    let own_namespace = args.host.namespace.as_deref();
    let own_namespace = own_namespace.filter(|_| !subjects.iter().any(is_tenants));
    let settings = Settings {
        archive: archive.clone(),
        ..Settings::default()
    };
    let environment = args.host.environment(cluster, sandbox, settings);
    let loaded = load(&environment, subjects, &args).await?;
    ensure!(
        !loaded.is_empty(),
        "there is only a renderer, and no controller: `oarlock render` runs it"
    );

    let mut report = Report::default();
    let reader = args.controller.is_none().then(|| Reader {
        cluster: &environment.cluster,
        only: args.object.as_deref(),
    });
    let mut controllers = Vec::new();
    let mut admitters = Vec::new();
    for (plugin, granted) in loaded {
        let starting = start(&environment, &plugin, granted, reader.as_ref(), &mut report);
        let started = progress::during(format!("Starting {}", plugin.id()), starting).await;
        if let Some((controller, admitter)) = started.with_context(|| plugins::title(&plugin))? {
            controllers.push(controller);
            admitters.extend(admitter);
        }
    }
    // A Plugin that was left out may have what the flags ask for.
    let is_whole = report.failures.is_empty();
    if let Some(name) = &args.controller {
        ensure!(
            !is_whole || controllers.iter().any(|each| each.has_queue(name)),
            "no plugin has a controller or a timer called {name:?}: `oarlock inspect` lists them"
        );
    }

    if let Some(reader) = &reader {
        let asking = admission::review(&admitters, reader, own_namespace, &mut report);
        progress::during("Asking the admission hooks", asking).await?;
    }

    for controller in &controllers {
        let listing = controller.keys(args.object.as_deref(), args.controller.as_deref());
        let keys = progress::during("Listing the objects", listing).await;
        report.reconciled += keys.len();
        let step = format!(
            "Reconciling {} objects with {}",
            keys.len(),
            controller.name
        );
        let reconciling = controller.reconcile(&keys, &preview, archive.as_deref());
        let failures = progress::during(step, reconciling).await;
        report.failures.extend(failures);
    }
    if let Some(object) = &args.object {
        ensure!(
            !is_whole || report.reconciled > 0 || !report.tried.is_empty(),
            "{object:?} is none of the objects that the plugins reconcile or are asked about: \
             give one as NAMESPACE/NAME, or as NAME if it has no namespace"
        );
    }

    report.add_findings(&preview);
    match args.output {
        Output::Json => output::print_json(&serde_json::to_value(&report)?)?,
        Output::Text => output::print(text::format(&report, args.color)?)?,
    }
    eprintln!("{}", report.summary());
    if let Some(archive) = &archive {
        archive.flush().await;
    }
    if let Some(note) = args.recording.note(!report.failures.is_empty()) {
        eprintln!("{note}");
    }
    Ok(report.exit_code())
}

/// Loads every Plugin. Renderers are not returned, since only controllers call them.
async fn load(
    environment: &Environment,
    subjects: Vec<Subject>,
    args: &Args,
) -> Result<Vec<(Plugin, Granted)>> {
    let mut loaded = Vec::new();
    for Subject { plugin, supply } in subjects {
        let name = plugin.id();
        let loading = single_pass::load(environment, &plugin, supply);
        let granted = progress::during(format!("Loading {name}"), loading)
            .await
            .with_context(|| plugins::title(&plugin))?;
        let Some(granted) = granted else {
            continue;
        };
        let choosing = account::choose(&environment.cluster, &plugin, args.user.as_deref());
        let user = choosing.await.with_context(|| plugins::title(&plugin))?;
        granted.state.client.act_as(user);
        loaded.push((plugin, granted));
    }
    Ok(loaded)
}

/// Tries a Plugin's conversions, and starts its watches. Gives nothing if those would hold objects
/// that nothing has converted.
async fn start(
    environment: &Environment,
    plugin: &Plugin,
    granted: Granted,
    // Unset if no webhook is to be tried.
    reader: Option<&Reader<'_>>,
    report: &mut Report,
) -> Result<Option<(Controller, Option<Admitter>)>> {
    let responder = granted.responder(environment);
    let name = plugin.id().to_string();
    let mut can_watch = true;
    for conversion in &responder.description().conversions {
        let converter = Converter {
            plugin: &name,
            conversion,
            responder: &responder,
        };
        can_watch &= converter
            .review(&environment.cluster, reader, report)
            .await?;
    }
    if !can_watch {
        return Ok(None);
    }

    let state = granted.state.clone();
    let controller = Controller {
        name,
        active: granted.start(environment).await?,
    };
    if responder.description().admission.is_empty() {
        return Ok(Some((controller, None)));
    }
    responder.fill_cache().await?;
    let admitter = Admitter {
        state,
        terms: Terms::of(&plugin.spec.controls()),
        responder,
    };
    Ok(Some((controller, Some(admitter))))
}

struct Controller {
    /// The plugin's id.
    name: String,
    active: Active,
}

impl Controller {
    /// The objects of each controller and then the timers, as far as the flags leave them in.
    async fn keys(&self, object: Option<&str>, queue: Option<&str>) -> Vec<(&Reconciler, PassKey)> {
        let mut all = Vec::new();
        for reconciler in &self.active.reconcilers {
            if queue.is_some_and(|only| reconciler.queue().name() != Some(only)) {
                continue;
            }
            let mut keys = reconciler.keys().await;
            if let Some(only) = object {
                keys.retain(|each| !only.is_empty() && each.key.to_string() == only);
            }
            all.extend(keys.into_iter().map(|key| (&**reconciler, key)));
        }
        all
    }

    fn has_queue(&self, name: &str) -> bool {
        let mut reconcilers = self.active.reconcilers.iter();
        reconcilers.any(|reconciler| reconciler.queue().name() == Some(name))
    }

    async fn reconcile(
        &self,
        keys: &[(&Reconciler, PassKey)],
        preview: &Preview,
        archive: Option<&Archive>,
    ) -> Vec<Failure> {
        let mut failures = Vec::new();
        for (reconciler, each) in keys {
            preview.begin_reconcile();
            if let Err(error) = reconciler.reconcile_once(each).await {
                failures.push(Failure {
                    plugin: self.name.clone(),
                    work: reconciler.queue().key(each.key.clone()).work(),
                    webhook: None,
                    error: error.to_string(),
                    verified: !preview.may_cause_failures(),
                });
            }
            // Recordings that wait for the disk in great numbers would be dropped.
            if let Some(archive) = archive {
                archive.flush().await;
            }
        }
        failures
    }
}
