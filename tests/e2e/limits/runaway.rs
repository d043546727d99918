//! Guests that never end, or never stop growing.

use super::handmade::{Guest, SLEEP};
use super::*;

const WRITE_8_MB: &str =
    "(call $write (local.get $n) (i32.const 1048576) (i32.const 8000000) (i32.const 32))";
const LOG_8_MB: &str = "(call $log (i32.const 0) (i32.const 1048576) (i32.const 8000000))";

/// Runs a body this many times.
fn times(count: usize, body: &str) -> String {
    let next = "(local.tee $n (i32.add (local.get $n) (i32.const 1)))";
    format!("(loop $again {body} (br_if $again (i32.lt_u {next} (i32.const {count}))))")
}

/// Name, body, limits, and what the error says.
fn misbehaviours() -> Vec<(&'static str, String, Value, &'static str)> {
    let grow = |memory, pages| format!("(drop (memory.grow ${memory} (i32.const {pages})))");
    let grow_table =
        |elements| format!("(drop (table.grow $table (ref.null func) (i32.const {elements})))");
    let stdout = "(local.set $n (call $stdout))";
    // A thousand labels that are all the same MB of memory.
    let length_at = "(i32.add (i32.const 131076) (i32.shl (local.get $n) (i32.const 3)))";
    let aliased = times(
        2000,
        &format!("(i32.store {length_at} (i32.const 1000000))"),
    ) + "(call $count (i32.const 0) (i32.const 0) (i32.const 131072) (i32.const 1000) (i64.const 1))";
    let brief = json!({"cpuTime": "200ms"});
    let small = json!({"memory": "16Mi"});
    let cpu = "CPU time limit of 200ms (limits.cpuTime)";
    let memory = "memory limit of 16 MiB (limits.memory)";
    vec![
        (
            "loop",
            "(loop $again (br $again))".into(),
            brief.clone(),
            cpu,
        ),
        (
            "recursion",
            "(call $recurse)".into(),
            json!({}),
            "call stack exhausted",
        ),
        (
            "sleep",
            SLEEP.into(),
            json!({"timeout": "5s"}),
            "time limit of 5s (limits.timeout)",
        ),
        (
            "memory",
            times(65_000, &grow("first", 1)),
            small.clone(),
            memory,
        ),
        ("two-memories", grow("second", 97), small.clone(), memory),
        (
            "table",
            grow("first", 96) + &grow_table(1),
            small.clone(),
            memory,
        ),
        (
            "failed-growth",
            times(100, &(grow_table(100_001) + &grow("first", 65_536))) + "unreachable",
            small,
            "unreachable",
        ),
        (
            "timers",
            times(100_000, "(drop (call $subscribe (i64.const 1)))"),
            json!({}),
            "resource table",
        ),
        ("labels", aliased, json!({}), "larger than 8 MiB"),
        (
            "wasi-loop",
            format!("{stdout} (loop $again {WRITE_8_MB} (br $again))"),
            brief.clone(),
            cpu,
        ),
        // With no loop and no function, these two pass no epoch check.
        ("log-run", LOG_8_MB.repeat(2000), brief, cpu),
        (
            "wasi-run",
            stdout.to_owned() + &WRITE_8_MB.repeat(2000),
            json!({}),
            "WASI calls for 200ms without a pause",
        ),
    ]
}

#[tokio::test]
async fn a_runaway_describe_is_stopped_and_its_plugin_refused() {
    let site = Site::start(|probe| probe).await;
    for (name, body, limits, _) in misbehaviours() {
        site.add(
            name,
            &Guest {
                describe: &body,
                ..Guest::default()
            }
            .controller(),
            limits,
        );
    }
    site.assert_unharmed(192).await;
    for (name, _, _, cause) in misbehaviours() {
        assert_contains(
            &format!("{name}: {}", site.refusal(name).await),
            &["describe failed", cause],
        );
    }
    site.assert_unharmed(192).await;
}

#[tokio::test]
async fn a_describe_that_ran_out_of_time_is_tried_again() {
    let site = Site::start(|probe| probe).await;
    let describe = format!("(call $log (i32.const 3) (i32.const 256) (i32.const 2)) {SLEEP}");
    site.add(
        "late",
        &Guest {
            describe: &describe,
            ..Guest::default()
        }
        .controller(),
        json!({"timeout": "200ms"}),
    );
    site.host
        .log
        .wait_for_many(2, &line("[]").plugin("late"))
        .await;
    assert_contains(
        &site.refusal("late").await,
        &["describe failed", "limits.timeout"],
    );
}

#[tokio::test]
async fn a_runaway_reconcile_or_map_is_stopped() {
    let site = Site::start(|probe| probe).await;
    for (name, body, limits, _) in misbehaviours() {
        site.add(
            name,
            &Guest {
                work: &body,
                ..Guest::default()
            }
            .controller(),
            limits,
        );
    }
    for (name, ..) in misbehaviours() {
        site.host
            .log
            .wait_for(&line("revision is running").plugin(name))
            .await;
    }
    site.primaries.create("reconciled", json!({})).await;
    site.api(CONFIG_MAPS).create("mapped", json!({})).await;
    site.assert_unharmed(192).await;
    for (name, _, _, cause) in misbehaviours() {
        for failure in ["reconcile failed", "map failed"] {
            let failed = site
                .host
                .log
                .wait_for(&Line::default().containing("message", failure).plugin(name))
                .await;
            assert_contains(&failed.to_string(), &[cause]);
        }
    }
    site.assert_unharmed(192).await;
}

#[tokio::test]
async fn plugins_and_renderers_that_hang_leave_room_for_the_rest() {
    let renderers = json!({"render": [{"renderers": ["hangs", "works"]}]});
    let site =
        Site::start(|probe| allow(probe, renderers).spec(json!({"limits": {"concurrency": 8}})))
            .await;
    let log = &site.host.log;
    let for_ever = json!({"timeout": "1h", "concurrency": 100});
    site.add(
        "hangs",
        &Guest {
            work: SLEEP,
            ..Guest::default()
        }
        .renderer(),
        for_ever.clone(),
    );
    site.add("works", &Guest::default().renderer(), json!({}));
    for name in ["hangs", "works"] {
        log.wait_for(&line("revision is running").plugin(name))
            .await;
    }
    let render = |renderer| [bulk("render", json!([renderer, short("{}")]))];
    let mut stuck = Vec::new();
    for index in 0..5 {
        let name = format!("stuck-{index}");
        stuck.push(site.set_script(&name, &render("hangs")).await);
        log.wait_for(&site.line("reconcile started", &name)).await;
    }
    let rendered = log
        .wait_for(&site.set_script("fine", &render("works")).await)
        .await;
    assert_contains(text(&rendered["message"]), &["format"]);
    assert_eq!(
        log.count(&stuck[0]),
        0,
        "the other renderer did not have to wait for this one"
    );
    assert_contains(
        text(&log.wait_for(&stuck[0]).await["message"]),
        &["the renderer hangs exceeded its time limit"],
    );
    site.host.folder.remove("probe.json");

    // Each may run 14 calls, and the host 28.
    for index in 0..15 {
        site.primaries
            .create(&format!("object-{index}"), json!({}))
            .await;
    }
    let sleeper = Guest {
        work: SLEEP,
        ..Guest::default()
    }
    .controller();
    for name in ["first", "second", "third"] {
        site.add(name, &sleeper, for_ever.clone());
        log.wait_for_many(14, &line("reconcile started").plugin(name))
            .await;
    }
    site.assert_unharmed(128).await;
    assert_eq!(log.count(&line("reconcile started").plugin("first")), 14);
    site.add("greedy", &sleeper, json!({"memory": "1Gi"}));
    assert_contains(
        &site.refusal("greedy").await,
        &["limits.memory", "--guest-memory"],
    );
}
