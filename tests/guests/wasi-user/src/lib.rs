//! Prints what WASI and ordinary crates let it see, once for each ServiceAccount.

use oarlock_sdk::prelude::*;
use serde_json::{Value, json};
use std::time::{Duration, Instant, SystemTime};
use wasip2::{cli, clocks, filesystem, random};

fn describe(_: &Value) -> Controller {
    Controller::new(Watch::of_kind(&Kind::new("v1", "serviceaccounts")))
}

fn reconcile(_: Value, _: &Context<Value>) -> Result<Action> {
    let start = clocks::monotonic_clock::now();
    clocks::monotonic_clock::subscribe_duration(1_000_000).block();
    let seen = json!({
        "environment": cli::environment::get_environment(),
        "folders": filesystem::preopens::get_directories().len(),
        "stdin": cli::stdin::get_stdin().blocking_read(1).unwrap_or_default(),
        "sleptNanoseconds": clocks::monotonic_clock::now() - start,
        "seconds": clocks::wall_clock::now().seconds,
        "random": random::random::get_random_bytes(16),
    });
    println!("{}", through_ordinary_crates());
    let stdout = cli::stdout::get_stdout();
    for piece in ["one line ", "in two writes\n", &format!("{seen}\n")] {
        stdout
            .blocking_write_and_flush(piece.as_bytes())
            .expect("stdout is open");
    }
    cli::stderr::get_stderr()
        .blocking_write_and_flush(b"stderr without a newline")
        .expect("stderr is open");
    print!("printed without a newline");
    Ok(Action::await_change())
}

fn through_ordinary_crates() -> Value {
    let start = Instant::now();
    std::thread::sleep(Duration::from_millis(1));
    json!({
        "chrono": chrono::Local::now().timestamp(),
        "systemTime": SystemTime::UNIX_EPOCH.elapsed().map(|time| time.as_secs()).ok(),
        "sleptMicroseconds": start.elapsed().as_micros(),
        "uuid": uuid::Uuid::new_v4().to_string(),
        "rand": rand::random::<u64>(),
    })
}

oarlock_sdk::controller!(describe, reconcile);
