//! `oarlock run`: puts the host together from its flags, and runs it.

use super::listen::listen;
use super::options::{ClusterOptions, HostOptions, SandboxOptions, Settings};
use super::signal::stop_signal;
use super::webhooks::{WebhookAddress, WebhookOptions};
use crate::cluster::{Heartbeat, host_name};
use crate::record::{self, Archive};
use crate::rollout::fetch::Folder;
use crate::supervisor::endpoints::{self, Endpoint};
use crate::supervisor::files::Files;
use crate::supervisor::tenants::Tenants;
use crate::supervisor::{self, Installation, Supervisor, resources, start_lease_thread};
use crate::webhook::Webhooks;
use crate::{log, traces};
use anyhow::{Context, Result, ensure};
use clap::FromArgMatches;
use futures::FutureExt;
use futures::future::OptionFuture;
use oarlock_api::{ByteSize, Host, LogLevel, Span};
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use rustix::process::{Resource, getrlimit, setrlimit};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

/// Runs Plugins, and swaps each one when its spec or its module changes.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock run -f dist/plugins/configmap-publisher.yaml\n  \
    oarlock run --plugin-dir dist/plugins --leader-elect"
)]
pub struct Args {
    /// A file of Plugin documents, or a folder of such files. Without it, the cluster's Plugin
    /// resources are run.
    #[arg(short = 'f', long = "filename", value_name = "FILE_OR_DIR")]
    path: Option<PathBuf>,
    /// The only folder from which Plugin resources may name a file.
    #[arg(long, value_name = "DIR", conflicts_with = "path")]
    plugin_dir: Option<PathBuf>,
    /// Also runs TenantPlugins, in the namespaces that a TenantPolicy selects.
    #[arg(long, conflicts_with = "path")]
    tenants: bool,
    /// Refuses Plugins that list no signers: neither public keys nor identities.
    #[arg(long)]
    require_signatures: bool,
    #[arg(skip = true)]
    holds: bool,
    #[command(flatten)]
    host: HostOptions,
    /// How long calls in flight may take to finish after SIGTERM.
    #[arg(long, value_name = "DURATION", default_value = "25s")]
    drain_timeout: Span,
    /// The memory for the objects in all watches. Beyond it, the plugins with the most lose theirs.
    #[arg(long, value_name = "SIZE", default_value = "2Gi")]
    watch_memory: ByteSize,
    #[command(flatten)]
    replicas: Replicas,
    #[command(flatten)]
    webhooks: WebhookOptions,
    #[command(flatten)]
    observability: Observability,
    #[command(flatten)]
    recording: Recording,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Replicas")]
struct Replicas {
    /// Runs controllers only while this host holds the Lease.
    #[arg(
        long,
        num_args = 0..=1,
        require_equals = true,
        default_value = "false",
        default_missing_value = "true",
        action = clap::ArgAction::Set
    )]
    leader_elect: bool,
    /// The Lease's name. Each installation has its own.
    #[arg(long, value_name = "NAME", default_value = "oarlock")]
    leader_election_id: String,
    /// How long a standby waits for a leader that has gone silent.
    #[arg(long, value_name = "DURATION", default_value = "15s")]
    leader_elect_lease_duration: Span,
    /// Runs only the controllers whose Plugins have these labels.
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<Selector>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Observability")]
struct Observability {
    /// The form of the log on stderr.
    #[arg(long, value_enum, default_value = "text")]
    log_format: log::Format,
    /// The least that is logged. A Plugin's spec.logLevel overrides it for that plugin.
    #[arg(long, value_enum, default_value = "info")]
    log_level: LogLevel,
    /// Where /metrics is served, such as :8080. 0 is nowhere.
    #[arg(long, value_name = "ADDRESS", default_value = "0")]
    metrics_bind_address: String,
    /// Where /healthz and /readyz are served, such as :8081. 0 is nowhere.
    #[arg(long, value_name = "ADDRESS", default_value = "0")]
    health_probe_bind_address: String,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
struct Recording {
    /// Keeps each distinct failure of every plugin in this folder, for `oarlock replay`. Without it,
    /// a Plugin with spec.record has its own kept in the cache folder.
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Keeps every reconcile, also those that succeed or fail as an earlier one did.
    #[arg(long, requires = "record")]
    record_all: bool,
    /// Also keeps those that may hold the values of Secrets.
    #[arg(long)]
    record_secrets: bool,
    /// Beyond this, the oldest recordings are deleted.
    #[arg(long, value_name = "SIZE", default_value = "256Mi")]
    record_size: ByteSize,
}

impl Recording {
    fn folder(&self, cache_dir: &Path) -> std::io::Result<PathBuf> {
        let in_cache = cache_dir.join("recordings");
        std::path::absolute(self.record.as_ref().unwrap_or(&in_cache))
    }

    fn open(&self, folder: &Path) -> Result<Arc<Archive>> {
        let options = record::Options {
            folder: folder.to_owned(),
            size: self.record_size.0,
            records_every_plugin: self.record.is_some(),
            keeps_all: self.record_all,
            keeps_secrets: self.record_secrets,
        };
        let archive = Archive::open(options)
            .with_context(|| format!("cannot record in {}", folder.display()))?;
        Ok(Arc::new(archive))
    }
}

impl Args {
    /// For `oarlock dev`, whose user waits neither for invocations to end nor at a hold. Other
    /// flags have their defaults.
    pub fn for_dev(
        path: PathBuf,
        kubeconfig: PathBuf,
        context: Option<String>,
        webhooks: WebhookAddress,
        sandbox: SandboxOptions,
    ) -> Result<Self> {
        let command = <Self as clap::Args>::augment_args(clap::Command::new("run"));
        let matches = command.try_get_matches_from(["run", "--drain-timeout=1s"])?;
        let mut args = Self::from_arg_matches(&matches)?;
        args.path = Some(path);
        args.holds = false;
        args.webhooks.address = webhooks;
        args.webhooks.is_temporary = true;
        args.host.uses_docker_logins = true;
        args.observability.log_format = log::Format::Terminal;
        args.sandbox = sandbox;
        args.cluster.kubeconfig = Some(kubeconfig);
        args.cluster.context = context;
        Ok(args)
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    until(args, stop_signal()?).await
}

/// Runs the host until `stop` resolves, and then drains it.
pub async fn until(args: Args, stop: impl Future<Output = ()>) -> Result<ExitCode> {
    let replicas = &args.replicas;
    let observability = &args.observability;
    // A Lease counts in whole seconds.
    let lease_duration = Duration::from_secs(replicas.leader_elect_lease_duration.0.as_secs());
    ensure!(
        lease_duration.as_secs() >= 2,
        "--leader-elect-lease-duration must be at least 2s"
    );
    ensure!(
        replicas.selector.is_none() || replicas.leader_elect || args.path.is_some(),
        "--selector needs --leader-elect: installations hand Plugins over through their Leases"
    );
    ensure!(
        !(args.webhooks.are_on() && replicas.leader_elect && args.path.is_some()),
        "replicas agree on webhooks through each Plugin's status, and one from a file has none: \
         leave out -f, or --leader-elect"
    );
    log::start_queued(observability.log_format, observability.log_level)?;
    // The variables may have been injected for other programs, and must not stop the controllers.
    let _traces = traces::start().inspect_err(|error| tracing::error!(%error, "traces are off"));
    raise_open_file_limit();
    let files = args.path.as_deref().map(Files::open).transpose()?;

    let cluster = args.cluster.connect().await?;
    cluster.watches.budget.set_limit(args.watch_memory.0);
    let namespace = args.host.namespace(&cluster);
    ensure!(
        args.host.namespace.is_some() || !args.webhooks.would_exempt_the_context(),
        "no hook is asked about writes in the host's own namespace, which would be {namespace}: \
         name one that holds nothing else, with --namespace"
    );
    let lease = replicas
        .leader_elect
        .then(|| Key::new(Some(&namespace), &replicas.leader_election_id));
    let lease_thread = start_lease_thread()?;
    let election = lease
        .clone()
        .map(|lease| cluster.election(lease, lease_duration, &lease_thread));
    let recordings = args.recording.folder(&args.sandbox.cache_dir())?;
    let archive = args.recording.open(&recordings)?;
    let sandbox = match args.recording.record {
        Some(_) => args.sandbox.start_for_recording()?,
        None => args.sandbox.start()?,
    };
    let cluster = cluster.called_from(sandbox.runtime());
    let settings = Settings {
        archive: Some(archive),
        require_signatures: args.require_signatures,
        holds: args.holds,
    };
    let mut environment = args.host.environment(cluster, sandbox, settings);
    let name = &replicas.leader_election_id;
    let serving = (args
        .webhooks
        .start(&environment, name, replicas.leader_elect))
    .await?;
    let webhooks = serving.as_ref().map(|serving| serving.webhooks.clone());
    environment.webhooks = webhooks.clone();
    let cluster = environment.cluster.clone();
    let heartbeat = Heartbeat {
        server: cluster.unguarded.clone(),
        lease: Key::new(
            Some(&namespace),
            &format!("{}-heartbeat", replicas.leader_election_id),
        ),
    };
    let installation = Installation {
        selector: replicas.selector.clone().unwrap_or_default(),
        host: Host {
            name: host_name(),
            lease: lease.as_ref().unwrap_or(&heartbeat.lease).to_string(),
            recordings: recordings.to_string_lossy().into(),
        },
        lease,
    };
    let supervisor = Supervisor::new(environment, installation);
    // Plugins from files have no status, so nobody would look for the host.
    let needs_heartbeat = election.is_none() && files.is_none();
    let beating =
        needs_heartbeat.then(|| AbortOnDropHandle::new(tokio::spawn(heartbeat.clone().run())));

    if let Some(listener) = listen("metrics", &observability.metrics_bind_address).await? {
        tokio::spawn(endpoints::serve(
            supervisor.clone(),
            listener,
            Endpoint::Metrics,
        ));
    }
    if let Some(listener) = listen("probes", &observability.health_probe_bind_address).await? {
        let _entered = lease_thread.enter();
        let listener = TcpListener::from_std(listener.into_std()?)?;
        tokio::spawn(endpoints::serve(
            supervisor.clone(),
            listener,
            Endpoint::Probes,
        ));
    }

    let (sender, plugins) = watch::channel(None);
    if let Some(files) = files {
        files.follow(sender);
        tokio::spawn(OptionFuture::from(
            webhooks.clone().map(Webhooks::remove_orphans),
        ));
    } else {
        let folder = Folder::Within(args.plugin_dir);
        let tenants =
            (args.tenants).then(|| Tenants::watch(&cluster, folder.clone(), webhooks.clone()));
        tokio::spawn(async move { resources::follow(&cluster, folder, tenants, sender).await });
    }
    let stop = stop.map(|()| {
        if let Some(webhooks) = &webhooks {
            webhooks.begin_leaving();
        }
    });
    let running = supervisor.run(plugins, election, &lease_thread, stop, args.drain_timeout.0);
    let result = running.await;
    // Webhooks need no Lease, so a host that has lost it still leaves in good order.
    if let (Some(serving), Ok(()) | Err(supervisor::Error::LostLease(_))) = (serving, &result) {
        serving.stop(args.webhooks.webhook_drain_delay.0).await;
    }
    result?;
    if let Some(beating) = beating {
        drop(beating);
        heartbeat.stop().await;
    }
    Ok(ExitCode::SUCCESS)
}

/// The usual soft limit of 1,024 is less than the connections of a hundred plugins.
fn raise_open_file_limit() {
    // Systems refuse an unlimited one.
    const PLENTY: u64 = 1 << 20;
    let mut limit = getrlimit(Resource::Nofile);
    let raised = limit.maximum.unwrap_or(PLENTY).min(PLENTY);
    if limit.current.is_none_or(|current| current >= raised) {
        return;
    }
    limit.current = Some(raised);
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
