//! The three ways to run one piece of logic.

use crate::plugins::Plugins;
use crate::process::Process;
use anyhow::Result;
use std::fmt;
use std::path::PathBuf;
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
    /// Marks the Pods of this namespace that run an unpinned image.
    Audit(&'a str),
}

#[derive(clap::Args)]
pub struct Programs {
    /// What `make build` and `make test-guests` made.
    #[arg(long)]
    pub dist: PathBuf,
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
        command.args(match logic {
            Logic::Publish(name) => ["--publish", name],
            Logic::Audit(namespace) => ["--audit", namespace],
        });
        command
    }
}
