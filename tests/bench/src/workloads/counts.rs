//! What one reconcile takes in instructions, allocations and system calls.
//!
//! The stream is replayed in lock-step: each event and reply is sent only once the contender has
//! gone idle. So nothing is ever handled in a batch, and every run does the same.

use crate::contender::Contender::{self, ControllerRuntime, KubeRs, Oarlock};
use crate::contender::Logic;
use crate::counter::{Counter, Quantity, Tool};
use crate::plugins::Plugins;
use crate::process::Process;
use crate::replay::{CONFIG_MAP, Collection, Recording, Replay, name_of};
use crate::report::{Figure, Report};
use crate::{Bench, wait};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ops::Range;

const NAMESPACES: &str = "/api/v1/namespaces";
const CONFIG_MAPS: &str = "/api/v1/configmaps";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reconcile {
    /// Of a new Namespace. It includes the event, the reply and the write's echo.
    Writes,
    /// Of a Namespace that has changed, and has its ConfigMap.
    Reads,
}

impl Reconcile {
    fn verb(self) -> &'static str {
        match self {
            Self::Writes => "writes",
            Self::Reads => "reads",
        }
    }
}

type Counts = Vec<(Reconcile, Quantity, u64)>;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let recording = Recording::make(&bench.cluster).await?;
    let mut figures = BTreeMap::new();
    for contender in bench.schedule(bench.size.long_runs) {
        // It asks for protobuf, and its collector runs when it likes.
        if contender == ControllerRuntime {
            continue;
        }
        for tool in [Tool::Callgrind, Tool::Strace] {
            for (reconcile, quantity, total) in count(bench, &recording, contender, tool).await? {
                let figure = figures.entry((reconcile, quantity));
                let figure = figure.or_insert_with(|| new_figure(reconcile, quantity));
                figure.add(contender, total as f64 / bench.size.replayed as f64);
            }
        }
    }
    let spreads = figures.values().filter_map(Figure::spread);
    report.target(
        "Replayed: the widest spread of a count between runs",
        spreads.reduce(f64::max),
        0.02,
    );
    report.figures.extend(figures.into_values());
    Ok(())
}

fn new_figure(reconcile: Reconcile, quantity: Quantity) -> Figure {
    let counted = match quantity {
        Quantity::Instructions => "instructions",
        Quantity::Allocations => "allocations",
        Quantity::SystemCalls => "system calls",
    };
    let verb = reconcile.verb();
    Figure::new(format!("Replayed: {counted} per reconcile that {verb}"), "")
}

async fn count(
    bench: &Bench,
    recording: &Recording,
    contender: Contender,
    tool: Tool,
) -> Result<Counts> {
    let logic = Logic::Publish(CONFIG_MAP);
    let command = match contender {
        Oarlock => {
            let plugins = Plugins::new(&bench.programs)?.proven().with(logic, 1)?;
            plugins.compiled().await?.command_with_symbols()
        }
        KubeRs | ControllerRuntime => bench.programs.peer(contender, logic),
    };
    let collections = [NAMESPACES, CONFIG_MAPS].map(Collection::empty);
    let replay = Replay::start(bench, collections.into()).await?;
    let mut counter = Counter::new(tool, replay.kubeconfig.with_file_name("counts"));
    let mut command = counter.wrap(&command);
    let process = Process::start(command.env("KUBECONFIG", &replay.kubeconfig))?;
    let mut stream = Stream {
        recording,
        replay,
        process: &process,
        step: 0,
    };

    let counting = async {
        let warm_up = 1..bench.size.replayed / 4 + 1;
        let counted = warm_up.end..warm_up.end + bench.size.replayed;
        stream.play(Reconcile::Writes, 0..1).await?;
        counter.prepare(&process).await?;
        let mut counts = Counts::new();
        for reconcile in [Reconcile::Writes, Reconcile::Reads] {
            stream.play(reconcile, warm_up.clone()).await?;
            counter.begin(&process).await?;
            stream.play(reconcile, counted.clone()).await?;
            let name = format!("{contender}-{}.callgrind", reconcile.verb());
            let totals = counter.end(&process, &bench.output.join(name)).await?;
            counts.extend(totals.iter().map(|&(what, total)| (reconcile, what, total)));
        }
        ensure!(
            !stream.replay.has_write(),
            "it wrote what was right already"
        );
        process.reconciled(2 * counted.end - 1).await?;
        Ok(counts)
    };
    let counting = wait::with_deadline("the replay to end", counting);
    process.while_running(counting).await
}

struct Stream<'a> {
    recording: &'a Recording,
    replay: Replay,
    process: &'a Process,
    step: usize,
}

impl Stream<'_> {
    async fn play(&mut self, reconcile: Reconcile, indexes: Range<usize>) -> Result<()> {
        for index in indexes {
            self.step += 1;
            let namespace = self.recording.namespace.replay(index, self.step);
            match reconcile {
                Reconcile::Writes => {
                    self.replay.send(NAMESPACES, "ADDED", &namespace).await?;
                    self.accept_write(index).await?;
                }
                Reconcile::Reads => self.replay.send(NAMESPACES, "MODIFIED", &namespace).await?,
            }
            self.process.idle().await?;
        }
        Ok(())
    }

    async fn accept_write(&mut self, index: usize) -> Result<()> {
        let write = self.replay.next_write().await?;
        let path = format!("{NAMESPACES}/{}/configmaps/{CONFIG_MAP}", name_of(index));
        let body: Value = serde_json::from_slice(&write.body)?;
        ensure!(
            write.path == path && body["data"] == json!({"message": "hello"}),
            "the write to {} is wrong: {body}",
            write.path
        );
        self.process.idle().await?;

        self.step += 1;
        let stored = self.recording.config_map.replay(index, self.step);
        write.answer(stored.clone());
        self.process.idle().await?;
        self.replay.send(CONFIG_MAPS, "ADDED", &stored).await
    }
}
