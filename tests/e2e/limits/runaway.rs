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

struct Misbehaviour {
    name: &'static str,
    /// Instructions, in the text format.
    body: String,
    limits: Value,
    /// What the error says.
    cause: &'static str,
}

fn misbehaviours() -> Vec<Misbehaviour> {
    let case = |name, body, limits, cause| Misbehaviour {
        name,
        body,
        limits,
        cause,
    };
    let grow = |memory, pages| format!("(drop (memory.grow ${memory} (i32.const {pages})))");
    let grow_table =
        |elements| format!("(drop (table.grow $table (ref.null func) (i32.const {elements})))");
    let stdout = "(local.set $n (call $stdout))";
    // A thousand labels that are all the same MB of memory.
    let length_at = "(i32.add (i32.const 131076) (i32.shl (local.get $n) (i32.const 3)))";
    let aliased = times(
        2000,
        &format!("(i32.store {length_at} (i32.const 1000000))"),
    ) + "(call $count (i32.const 0) (i32.const 0) (i32.const 131072) \
         (i32.const 1000) (i64.const 1))";
    let brief = json!({"cpuTime": "200ms"});
    let small = json!({"memory": "16Mi"});
    let cpu = "CPU time limit of 200ms (limits.cpuTime)";
    let memory = "memory limit of 16 MiB (limits.memory)";
    vec![
        case(
            "loop",
            "(loop $again (br $again))".into(),
            brief.clone(),
            cpu,
        ),
        case(
            "recursion",
            "(call $recurse)".into(),
            json!({}),
            "call stack exhausted",
        ),
        case(
            "sleep",
            SLEEP.into(),
            json!({"timeout": "5s"}),
            "time limit of 5s (limits.timeout)",
        ),
        case(
            "memory",
            times(65_000, &grow("first", 1)),
            small.clone(),
            memory,
        ),
        case("two-memories", grow("second", 97), small.clone(), memory),
        case(
            "table",
            grow("first", 96) + &grow_table(1),
            small.clone(),
            memory,
        ),
        case(
            "failed-growth",
            times(100, &(grow_table(100_001) + &grow("first", 65_536))) + "unreachable",
            small,
            "unreachable",
        ),
        case(
            "timers",
            times(100_000, "(drop (call $subscribe (i64.const 1)))"),
            json!({}),
            "resource table",
        ),
        case("labels", aliased, json!({}), "larger than 8 MiB"),
        case(
            "wasi-loop",
            format!("{stdout} (loop $again {WRITE_8_MB} (br $again))"),
            brief.clone(),
            cpu,
        ),
        // With no loop and no function, these two pass no epoch check.
        case("log-run", LOG_8_MB.repeat(2000), brief, cpu),
        case(
            "wasi-run",
            stdout.to_owned() + &WRITE_8_MB.repeat(2000),
            json!({}),
            "WASI calls for 200ms without a pause",
        ),
    ]
}

#[tokio::test]
async fn a_runaway_describe_is_stopped_and_its_plugin_refused() {
    let fixture = Fixture::start(|probe| probe).await;
    for Misbehaviour {
        name, body, limits, ..
    } in misbehaviours()
    {
        fixture.add(
            name,
            &Guest {
                describe: &body,
                ..Guest::default()
            }
            .controller(),
            limits,
        );
    }
    fixture.assert_unharmed(192).await;
    for Misbehaviour { name, cause, .. } in misbehaviours() {
        assert_contains(
            &format!("{name}: {}", fixture.refusal(name).await),
            &["describe failed", cause],
        );
    }
    fixture.assert_unharmed(192).await;
}

#[tokio::test]
async fn a_describe_that_ran_out_of_time_is_tried_again() {
    let fixture = Fixture::start(|probe| probe).await;
    let describe = format!("(call $log (i32.const 3) (i32.const 256) (i32.const 2)) {SLEEP}");
    fixture.add(
        "late",
        &Guest {
            describe: &describe,
            ..Guest::default()
        }
        .controller(),
        json!({"timeout": "200ms"}),
    );
    fixture
        .host
        .log
        .wait_for_many(2, &line("[]").plugin("late"))
        .await;
    assert_contains(
        &fixture.refusal("late").await,
        &["describe failed", "limits.timeout"],
    );
}

#[tokio::test]
async fn a_runaway_reconcile_or_map_is_stopped() {
    let fixture = Fixture::start(|probe| probe).await;
    for Misbehaviour {
        name, body, limits, ..
    } in misbehaviours()
    {
        fixture.add(
            name,
            &Guest {
                work: &body,
                ..Guest::default()
            }
            .controller(),
            limits,
        );
    }
    for Misbehaviour { name, .. } in misbehaviours() {
        fixture
            .host
            .log
            .wait_for(&line("revision is running").plugin(name))
            .await;
    }
    fixture.primaries.create("reconciled", json!({})).await;
    fixture.api(CONFIG_MAPS).create("mapped", json!({})).await;
    fixture.assert_unharmed(192).await;
    for Misbehaviour { name, cause, .. } in misbehaviours() {
        for failure in ["reconcile failed", "map failed"] {
            let failed = fixture
                .host
                .log
                .wait_for(&Line::default().containing("message", failure).plugin(name))
                .await;
            assert_contains(&failed.to_string(), &[cause]);
        }
    }
    fixture.assert_unharmed(192).await;
}
