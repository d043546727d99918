//! Flags that several subcommands share.

use crate::api::ByteSize;
use crate::cluster::Cluster;
use crate::sandbox::{self, Sandbox};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig other than its current one.
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ClusterOptions {
    pub async fn connect(&self) -> Result<Cluster> {
        Ok(Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?)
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
    pub fn start(&self) -> Result<Sandbox> {
        let user_cache = std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let cache_dir =
            self.cache_dir.clone().unwrap_or_else(|| user_cache.unwrap_or_else(std::env::temp_dir).join("oarlock"));
        Ok(Sandbox::new(sandbox::Options { cache_dir, memory_budget: self.guest_memory.0 })?)
    }
}
