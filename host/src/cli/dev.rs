use super::build::build;
use super::log;
use super::options::SandboxOptions;
use super::progress::during;
use crate::cluster::Cluster;
use crate::dev::control_plane::ControlPlane;
use crate::dev::project::{Kind, Project};
use crate::dev::sources::Sources;
use crate::dev::toolchain::on_path;
use crate::dev::{crds, envtest};
use anyhow::{Context, Result, bail};
use oarlock_api::LogLevel;
use oarlock_text::escape_controls;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Runs a project, and rebuilds and swaps it on every save.
///
/// A controller runs on a local control plane, with the CRDs in crds.yaml and crds/. A renderer renders input.json.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock dev\n  oarlock dev --kubeconfig ~/.kube/config --context kind-test"
)]
pub struct Args {
    /// The project, or a folder in it.
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Uses this cluster, and applies the CRDs there. $KUBECONFIG is never used.
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A context of that kubeconfig other than its current one.
    #[arg(long, value_name = "NAME", requires = "kubeconfig")]
    context: Option<String>,
    /// Where to get etcd, kube-apiserver and kubectl, as lines `envtest OS-ARCH sha512:HEX URL`. [default: the official archive]
    #[arg(long, value_name = "FILE")]
    downloads: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let project = Project::find(&args.folder)?;
    let _lock = lock(&project)?;
    let mut stop = std::pin::pin!(super::stop_signal()?);
    let sources = Sources::new(&project.folder);
    if project.kind == Kind::Renderer {
        return tokio::select! {
            result = keep_rendering(&project, sources, &args.sandbox) => result,
            () = stop => Ok(ExitCode::SUCCESS),
        };
    }
    let mut plane = None;
    let result = async {
        let (kubeconfig, cluster) = tokio::select! {
            ready = prepare(&project, &args, &mut plane) => ready?,
            () = &mut stop => return Ok(ExitCode::SUCCESS),
        };
        let host = super::run::Args::following(project.document(), kubeconfig, args.context, args.sandbox)?;
        let refresh = async || {
            crds::apply(&project, &cluster).await?;
            build(&project).await
        };
        tokio::select! {
            biased;
            result = super::run::until(host, stop) => result,
            result = on_every_save(sources, "The last good revision keeps running.", refresh) => result,
        }
    }
    .await;
    if let Some(plane) = plane {
        plane.stop().await;
    }
    result
}

/// Two at once would share the control plane's ports and data.
fn lock(project: &Project) -> Result<File> {
    let path = project.generated("dev.lock");
    let file = fs::create_dir_all(project.generated("")).and_then(|()| File::create(&path));
    let file = file.with_context(|| format!("cannot write {}", path.display()))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("`oarlock dev` already runs in this project: stop that one first")
        }
        // Some file systems have no locks.
        _ => Ok(file),
    }
}

async fn prepare(
    project: &Project,
    args: &Args,
    plane: &mut Option<ControlPlane>,
) -> Result<(PathBuf, Cluster)> {
    build(project).await?;
    let kubeconfig = match &args.kubeconfig {
        Some(kubeconfig) => kubeconfig.clone(),
        None => plane
            .insert(start_control_plane(project, args).await?)
            .kubeconfig
            .clone(),
    };
    let cluster = Cluster::connect(
        Some(&kubeconfig),
        args.context.as_deref(),
        Default::default(),
    )
    .await?;
    for name in crds::apply(project, &cluster).await? {
        eprintln!("Applied the CRD {name}");
    }
    Ok((kubeconfig, cluster))
}

async fn start_control_plane(project: &Project, args: &Args) -> Result<ControlPlane> {
    let read = |path: &PathBuf| {
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let pins = args.downloads.as_ref().map(read).transpose()?;
    let (cache, folder) = (args.sandbox.cache_dir(), project.generated("cluster"));
    let tools = during(
        "Downloading",
        envtest::provide(pins.as_deref().unwrap_or(envtest::PINS), &cache),
    )
    .await?;
    let plane = during(
        "Starting the control plane",
        ControlPlane::start(&folder, tools.as_deref()),
    )
    .await?;
    eprintln!(
        "\nThe control plane is ready. In another terminal:\n  export KUBECONFIG={}",
        quote(&plane.kubeconfig)
    );
    if let Some(tools) = tools.filter(|_| on_path("kubectl").is_none()) {
        eprintln!("  export PATH={}:\"$PATH\"", quote(&tools));
    }
    eprintln!();
    Ok(plane)
}

fn quote(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

async fn keep_rendering(
    project: &Project,
    sources: Sources,
    sandbox: &SandboxOptions,
) -> Result<ExitCode> {
    log::start(log::Format::Text, LogLevel::Debug);
    let render = async || {
        let config = Some(project.folder.join("config.yaml")).filter(|config| config.exists());
        let input = project.folder.join("input.json");
        super::print(
            super::render::render(&project.module(), &input, config.as_deref(), sandbox).await?,
        )
        .map(drop)
    };
    build(project).await?;
    render().await.unwrap_or_else(|error| report(&error));
    let refresh = async || {
        build(project).await?;
        render().await
    };
    on_every_save(sources, "Nothing was rendered.", refresh).await
}

async fn on_every_save(
    mut sources: Sources,
    after_failure: &str,
    refresh: impl AsyncFn() -> Result<()>,
) -> Result<ExitCode> {
    loop {
        eprintln!("Watching for changes. Ctrl-C stops.");
        sources.changed().await;
        if let Err(error) = refresh().await {
            report(&error);
            eprintln!("{after_failure}");
        }
    }
}

fn report(error: &anyhow::Error) {
    format!("error: {error:#}")
        .lines()
        .for_each(|line| eprintln!("{}", escape_controls(line)));
}
