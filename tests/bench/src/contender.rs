//! The three ways to run one piece of logic.

use crate::plugins::Plugins;
use crate::process::Process;
use anyhow::Result;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::process::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Contender {
    Oarlock,
    ControllerRuntime,
    KubeRs,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Oarlock => "Oarlock",
            Self::ControllerRuntime => "controller-runtime",
            Self::KubeRs => "kube-rs",
        })
    }
}

#[derive(Clone, Copy)]
pub enum Logic<'a> {
    /// Keeps a ConfigMap of this name in every namespace.
    Publish(&'a str),
    /// The same, by applying it in every reconcile, with a resync of this period.
    Insist(&'a str, Duration),
    /// Marks the Pods of this namespace that run an unpinned image.
    Audit(&'a str),
}

#[derive(clap::Args)]
pub struct Programs {
    /// What `make build` and `make test-guests` made.
    #[arg(long)]
    pub dist: PathBuf,
    /// The host before it is stripped.
    #[arg(long)]
    pub with_symbols: PathBuf,
    /// An empty folder for Plugin documents, modules and compile caches.
    #[arg(long)]
    pub scratch: PathBuf,
    #[arg(long)]
    pub controller_runtime: PathBuf,
    /// The source of the operator in Go.
    #[arg(long)]
    pub nursery: PathBuf,
    #[arg(long)]
    kube_rs: PathBuf,
}

impl Programs {
    /// A plugin's module is already compiled.
    pub async fn start(&self, contender: Contender, logic: Logic<'_>) -> Result<Process> {
        match contender {
            Contender::Oarlock => Plugins::new(self)?
                .with(logic, 1)?
                .compiled()
                .await?
                .start(),
            _ => Process::start(&mut self.peer(contender, logic)),
        }
    }

    pub fn peer(&self, contender: Contender, logic: Logic) -> Command {
        let program = if contender == Contender::KubeRs {
            &self.kube_rs
        } else {
            &self.controller_runtime
        };
        let mut command = Command::new(program);
        match logic {
            Logic::Publish(name) => command.args(["--publish", name]),
            Logic::Insist(name, period) => {
                let millis = period.as_millis().to_string();
                command.args(["--publish", name, "--resync-ms", &millis])
            }
            Logic::Audit(namespace) => command.args(["--audit", namespace]),
        };
        command
    }

    /// The command line, in a project's folder.
    pub fn oarlock_in(&self, folder: &Path) -> Command {
        let mut command = Command::new(self.dist.join("oarlock"));
        command.env("OARLOCK_CACHE_DIR", self.scratch.join("cache"));
        command.current_dir(folder);
        command
    }
}
