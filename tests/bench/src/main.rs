//! Runs the same logic as a plugin, with controller-runtime and with kube-rs. docs/performance.md
//! has the method.

mod chart;
mod cluster;
mod contender;
mod counter;
mod hook_calls;
mod hook_server;
mod metrics;
mod nursery;
mod plugins;
mod probes;
mod process;
mod publication;
mod ratio;
mod replay;
mod report;
mod wait;
mod workloads;
mod writes;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use cluster::Cluster;
use contender::Contender::{self, ControllerRuntime, KubeRs, Oarlock};
use contender::Programs;
use report::Report;
use std::path::PathBuf;
use std::time::Duration;
use workloads::Workload;

/// Measures against the API server that KUBECONFIG names, which must be one of its own:
/// scripts/bench starts one.
#[derive(Parser)]
struct Args {
    /// Only these workloads.
    workloads: Vec<Workload>,
    /// Only these contenders.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Contender>,
    /// Too small to measure anything: it shows that the benchmark works.
    #[arg(long)]
    toy: bool,
    /// Runs of each workload. [default: 9 of publish, 3 of the long ones, and else 5]
    #[arg(long)]
    runs: Option<std::num::NonZeroUsize>,
    /// Where performance.md, performance.svg and callgrind's profiles go.
    #[arg(long)]
    output: PathBuf,
    /// The file that the API server logs to.
    #[arg(long)]
    apiserver_log: PathBuf,
    #[command(flatten)]
    programs: Programs,
}

/// How much each workload does.
struct Size {
    runs: usize,
    long_runs: usize,
    /// Of the workload whose ratios are the closest to their targets.
    publishing_runs: usize,
    namespaces: usize,
    modules: usize,
    pods: [usize; 2],
    replayed_pods: [usize; 2],
    /// The reconciles of each kind that are counted.
    replayed: usize,
    /// The objects of a plugin in each language.
    shouted: usize,
    /// Longer than a first pass.
    resync: Duration,
    ignored_updates: usize,
    listing_objects: [usize; 2],
    go_operators: usize,
    beds: usize,
    /// In one round of calls to hooks.
    batches_of_writes: usize,
    /// Low enough that the API server keeps up, or else its queue is what is measured.
    changes_per_second: u32,
    /// Higher, since no gap is shorter than the time between two changes.
    changes_per_second_in_a_swap: u32,
    /// How long a stream of changes lasts.
    stream: Duration,
    /// How long a process is left alone before its memory is read.
    rest: Duration,
}

const FULL: Size = Size {
    runs: 5,
    long_runs: 3,
    publishing_runs: 9,
    namespaces: 3_000,
    modules: 100,
    pods: [10_000, 100_000],
    replayed_pods: [100_000, 1_000_000],
    replayed: 1_000,
    shouted: 1_000,
    resync: Duration::from_secs(15),
    ignored_updates: 2_000,
    listing_objects: [600, 6_000],
    go_operators: 10,
    beds: 100,
    batches_of_writes: 400,
    changes_per_second: 50,
    changes_per_second_in_a_swap: 200,
    stream: Duration::from_secs(10),
    rest: Duration::from_secs(3),
};
const TOY: Size = Size {
    runs: 1,
    long_runs: 1,
    publishing_runs: 1,
    namespaces: 20,
    modules: 2,
    pods: [5, 50],
    replayed_pods: [60, 600],
    replayed: 4,
    shouted: 5,
    resync: Duration::from_secs(2),
    ignored_updates: 20,
    listing_objects: [5, 50],
    go_operators: 1,
    beds: 2,
    batches_of_writes: 4,
    changes_per_second: 20,
    changes_per_second_in_a_swap: 20,
    stream: Duration::from_millis(300),
    rest: Duration::ZERO,
};

/// What every workload works with.
struct Bench {
    cluster: Cluster,
    output: PathBuf,
    apiserver_log: PathBuf,
    programs: Programs,
    size: Size,
    contenders: Vec<Contender>,
}

impl Bench {
    /// The contenders of each run. Oarlock is in the middle, so it makes a pair with each peer, and
    /// comes first in every other pair.
    fn rounds(&self, runs: usize) -> Vec<Vec<Contender>> {
        let mut order = vec![ControllerRuntime, Oarlock, KubeRs];
        order.retain(|contender| self.contenders.contains(contender));
        let mut rounds = Vec::new();
        for _ in 0..runs {
            rounds.push(order.clone());
            order.reverse();
        }
        rounds
    }

    fn schedule(&self, runs: usize) -> Vec<Contender> {
        self.rounds(runs).concat()
    }
}

fn or_all<T: ValueEnum>(chosen: Vec<T>) -> Vec<T> {
    if chosen.is_empty() {
        T::value_variants().to_vec()
    } else {
        chosen
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    let _already_installed = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let mut size = if args.toy { TOY } else { FULL };
    if let Some(runs) = args.runs {
        size.runs = runs.get();
        size.long_runs = runs.get();
        size.publishing_runs = runs.get();
    }
    let cluster = Cluster::with_namespaces(size.namespaces).await?;
    let bench = Bench {
        cluster,
        output: args.output.clone(),
        apiserver_log: args.apiserver_log,
        programs: args.programs,
        size,
        contenders: or_all(args.only),
    };

    let mut report = Report::default();
    let is_all_at_toy_size = args.toy && args.workloads.is_empty();
    let mut workloads = or_all(args.workloads);
    workloads.retain(|workload| !(is_all_at_toy_size && workload.compiles_for_minutes()));
    workloads.sort();
    std::fs::create_dir_all(&args.output)?;
    for workload in workloads {
        eprintln!("Measuring: {workload:?}");
        workload.run(&bench, &mut report).await?;
        // After each, so that a long run that fails leaves what it has measured.
        std::fs::write(args.output.join("performance.md"), report.to_string())?;
    }
    let chart = chart::draw(&report.figures);
    std::fs::write(args.output.join("performance.svg"), chart)?;
    print!("{report}");
    Ok(())
}
