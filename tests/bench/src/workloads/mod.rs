//! One file per workload. Each checks the end state of every run.

mod counts;
mod fleet;
mod go;
mod growth;
mod languages;
mod latency;
mod million;
mod pods;
mod publish;
mod resync;
mod start;
mod swap;
mod tenants;
mod webhook;

use crate::Bench;
use crate::contender::{Contender, Logic};
use crate::publication::Publication;
use crate::report::Report;
use anyhow::Result;
use std::time::Duration;

/// In the order in which they run. Those that watch every ConfigMap come before the others have left
/// theirs, and those that weigh on the API server or add namespaces come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Workload {
    Go,
    Publish,
    Resync,
    Latency,
    Swap,
    Fleet,
    Start,
    Growth,
    Webhook,
    Tenants,
    Languages,
    Counts,
    Million,
    Pods,
}

impl Workload {
    /// Whatever its size.
    pub fn compiles_for_minutes(self) -> bool {
        matches!(self, Self::Go | Self::Languages)
    }

    pub async fn run(self, bench: &Bench, report: &mut Report) -> Result<()> {
        match self {
            Self::Publish => publish::run(bench, report).await,
            Self::Latency => latency::run(bench, report).await,
            Self::Swap => swap::run(bench, report).await,
            Self::Fleet => fleet::run(bench, report).await,
            Self::Start => start::run(bench, report).await,
            Self::Growth => growth::run(bench, report).await,
            Self::Webhook => webhook::run(bench, report).await,
            Self::Tenants => tenants::run(bench, report).await,
            Self::Go => go::run(bench, report).await,
            Self::Resync => resync::run(bench, report).await,
            Self::Languages => languages::run(bench, report).await,
            Self::Counts => counts::run(bench, report).await,
            Self::Million => million::run(bench, report).await,
            Self::Pods => pods::run(bench, report).await,
        }
    }
}

/// A ConfigMap that every namespace already has.
async fn published(bench: &Bench) -> Result<Publication<'_>> {
    let publication = Publication::new(&bench.cluster)?;
    let publisher = bench
        .programs
        .start(Contender::KubeRs, Logic::Publish(&publication.name))
        .await?;
    publisher.while_running(publication.complete()).await?;
    Ok(publication)
}

fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
