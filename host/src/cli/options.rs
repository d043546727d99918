//! Flags that several subcommands share.

use crate::capability::{CAPABILITIES, Services};
use crate::cluster::{Cluster, Timeouts};
use crate::controller::Platform;
use crate::record::Archive;
use crate::rollout::fetch::Sources;
use crate::rollout::{Environment, Registry};
use anyhow::Result;
use oarlock_api::{ByteSize, Span};
use oarlock_policy::Redirect;
use oarlock_sandbox::{self as sandbox, Sandbox};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct HostOptions {
    /// The host's own namespace, for its Lease, pull Secrets and modules in ConfigMaps. [default: the pod's or the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Dials another address for etcd and HTTP hosts that match, as `HOST[:PORT]=IP[:PORT]`. The first match wins.
    #[arg(long, value_name = "PATTERN=ADDRESS")]
    resolve: Vec<Redirect>,
}

impl HostOptions {
    pub fn namespace(&self, cluster: &Cluster) -> String {
        self.namespace
            .as_ref()
            .unwrap_or(&cluster.namespace)
            .clone()
    }

    pub fn environment(
        &self,
        cluster: Cluster,
        sandbox: Sandbox,
        archive: Option<Arc<Archive>>,
        require_signatures: bool,
    ) -> Environment {
        let sources = Sources {
            namespace: self.namespace(&cluster),
            require_signatures,
        };
        let renderers = Arc::new(Registry::default());
        let services = Arc::new(Services::new(renderers.clone(), self.resolve.clone()));
        let platform = Platform {
            services,
            sandbox: Arc::new(sandbox),
            archive,
        };
        Environment {
            cluster: Arc::new(cluster),
            platform,
            renderers,
            sources,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig other than its current one.
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// How long the API server may take to answer one request.
    #[arg(long, value_name = "DURATION", value_parser = timeout, default_value_t = Span(Timeouts::default().request))]
    request_timeout: Span,
    /// A watch that hears nothing for this long reconnects.
    #[arg(long, value_name = "DURATION", value_parser = timeout, default_value_t = Span(Timeouts::default().watch_idle))]
    watch_idle_timeout: Span,
}

fn timeout(text: &str) -> Result<Span, String> {
    let span: Span = text.parse()?;
    if span.0.as_secs() == 0 {
        Err("it must be at least 1s".into())
    } else {
        Ok(span)
    }
}

impl ClusterOptions {
    pub async fn connect(&self) -> Result<Cluster> {
        let timeouts = Timeouts {
            request: self.request_timeout.0,
            watch_idle: self.watch_idle_timeout.0,
        };
        Ok(Cluster::connect(
            self.kubeconfig.as_deref(),
            self.context.as_deref(),
            timeouts,
        )
        .await?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxOptions {
    /// Where compiled modules are kept. [default: ~/.cache/oarlock]
    #[arg(long, value_name = "DIR", env = "OARLOCK_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
    /// Calls wait while the memory limits of those running add up to this.
    #[arg(long, value_name = "SIZE", default_value = "2Gi")]
    guest_memory: ByteSize,
}

impl SandboxOptions {
    pub fn cache_dir(&self) -> PathBuf {
        let user_cache = std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".cache")));
        self.cache_dir.clone().unwrap_or_else(|| {
            user_cache
                .unwrap_or_else(std::env::temp_dir)
                .join("oarlock")
        })
    }

    pub fn start(&self) -> Result<Sandbox> {
        self.start_keeping_modules(false)
    }

    pub fn start_keeping_modules(&self, keeps_modules: bool) -> Result<Sandbox> {
        let cache_dir = self.cache_dir();
        Ok(Sandbox::new(sandbox::Options {
            cache_dir,
            memory_budget: self.guest_memory.0,
            keeps_modules,
            link: |linker, world| CAPABILITIES.link(linker, world),
        })?)
    }
}
