//! A thousand swaps under load. `make soak` runs it.

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{self, Calls, Probe};
use crate::support::*;
use std::cell::Cell;
use std::time::Duration;

const SWAPS: usize = 1000;
/// Spreads them over ten minutes, so that what the host prunes once a minute has its turn.
const PERIOD: Duration = Duration::from_millis(600);
const WARM_UP: usize = 200;
const BUILDS: &[u8] = b"abcdefgh";
const WRITERS: usize = 4;
const OBJECTS_PER_WRITER: usize = 50;

#[derive(Debug)]
struct Footprint {
    anonymous_kib: usize,
    mappings: usize,
    descriptors: usize,
}

fn footprint(host: &Host) -> Footprint {
    let read = |file| std::fs::read_to_string(format!("/proc/{}/{file}", host.id())).unwrap();
    let status = read("status");
    let memory = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB"))
        .unwrap();
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", host.id()))
        .unwrap()
        .count();
    Footprint {
        anonymous_kib: memory.parse().unwrap(),
        mappings: read("maps").lines().count(),
        descriptors,
    }
}

fn medians(samples: &[Footprint]) -> Footprint {
    let median = |figure: fn(&Footprint) -> usize| {
        let mut values: Vec<usize> = samples.iter().map(figure).collect();
        values.sort_unstable();
        values[values.len() / 2]
    };
    Footprint {
        anonymous_kib: median(|sample| sample.anonymous_kib),
        mappings: median(|sample| sample.mappings),
        descriptors: median(|sample| sample.descriptors),
    }
}

#[tokio::test]
#[ignore = "takes ten minutes: make soak"]
async fn a_thousand_swaps_under_load_lose_no_change_and_leak_nothing() {
    let cluster = Cluster::private().await;
    let namespace = cluster.namespace().await;
    let sources = cluster.api(SERVICE_ACCOUNTS, &namespace);
    let copies = cluster.api(CONFIG_MAPS, &namespace);
    let data = json!({"data": {"value": "$/object/metadata/annotations/value"}});
    let copier = Probe::new("copier", &namespace)
        .watch(CONFIG_MAPS, json!({}))
        .allow(CONFIG_MAPS.rule(&["create", "patch"]))
        .config(json!({
            "onReconcile": [Calls::new(CONFIG_MAPS, Some(&namespace)).apply("$/name", data)],
        }))
        .spec(json!({"limits": {"concurrency": 4, "writesPerSecond": 10_000}, "logLevel": "warn"}));
    // Each has a new configuration, and a module that is no longer loaded.
    let revision = |swap: usize| {
        let module = json!({"file": format!("{}.wasm", char::from(BUILDS[swap % BUILDS.len()]))});
        copier
            .clone()
            .spec(json!({"module": module}))
            .describe(json!({"version": swap.to_string()}))
    };
    let folder = Folder::with(&[&revision(0)]);
    for build in BUILDS.iter().copied().map(char::from) {
        folder.write(&format!("{build}.wasm"), probe::module(build));
    }
    let mut command = oarlock("run");
    command
        .arg("-f")
        .arg(folder.path())
        .arg("--kubeconfig")
        .arg(cluster.kubeconfig())
        .args(["--log-format", "json"]);
    let host = Host::spawn_command(&mut command, folder);
    host.log.wait_for(&line("revision is running")).await;

    let is_done = Cell::new(false);
    let changes: [Cell<usize>; WRITERS] = Default::default();
    let counts = || changes.each_ref().map(Cell::get);
    let write = async |writer: usize| {
        for change in (0..).take_while(|_| !is_done.get()) {
            let name = format!("object-{writer}-{}", change % OBJECTS_PER_WRITER);
            let value = change.to_string();
            sources
                .apply(
                    &name,
                    json!({"metadata": {"annotations": {"value": value}}}),
                )
                .await;
            copies
                .wait_for(&name, |copy| copy["data"]["value"] == value)
                .await;
            changes[writer].set(change + 1);
        }
    };
    let swap = async {
        let mut samples = Vec::new();
        let mut ticks = tokio::time::interval(PERIOD);
        for swap in 1..=SWAPS {
            ticks.tick().await;
            assert_eq!(
                host.swap(&revision(swap)).await["version"],
                swap.to_string()
            );
            // The next swap's full pass would make up for a lost change.
            let before = counts();
            eventually(async || {
                let all_went_on =
                    std::iter::zip(counts(), before).all(|(now, before)| now >= before + 2);
                ensure(all_went_on, format!("a change was lost around swap {swap}"))
            })
            .await;
            samples.push(footprint(&host));
        }
        is_done.set(true);
        samples
    };
    let (samples, _) = tokio::join!(swap, futures::future::join_all((0..WRITERS).map(write)));

    let early = medians(&samples[WARM_UP..2 * WARM_UP]);
    let late = medians(&samples[SWAPS - WARM_UP..]);
    println!(
        "{} changes. {early:?} after warm-up, {late:?} at the end",
        counts().iter().sum::<usize>()
    );
    assert_eq!(host.log.count(&line("reconcile failed")), 0);
    // Six hundred swaps lie between the two, so a leak of 4 KiB, or of anything else, in each would
    // show.
    let growth = format!("{early:?} grew to {late:?}");
    assert!(late.anonymous_kib <= early.anonymous_kib + 2048, "{growth}");
    assert!(late.mappings <= early.mappings + 20, "{growth}");
    assert!(late.descriptors <= early.descriptors + 4, "{growth}");
}
