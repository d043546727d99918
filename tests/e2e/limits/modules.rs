//! Modules that are too much to load, and descriptions that ask too much.

use super::handmade::Guest;
use super::*;
use crate::support::probe::watch;
use rustix::process::{Pid, Signal, kill_process};

fn with_items(items: &str) -> Vec<u8> {
    Guest {
        items,
        ..Guest::default()
    }
    .controller()
}

fn instances(count: usize, module: &str) -> Vec<u8> {
    with_items(
        &(format!("(core module $More {module})")
            + &"(core instance (instantiate $More))".repeat(count)),
    )
}

#[tokio::test]
async fn a_module_or_description_past_a_limit_is_refused() {
    let fixture = Fixture::start(|probe| probe).await;
    let mut enormous = with_items("");
    enormous.resize(192 * MIB + 1, 0);
    // Each becomes an image of 15 MB.
    let sparse =
        r#"(core module (memory 240) (data (i32.const 0) "a") (data (i32.const 15000000) "z"))"#;
    let modules = [
        ("enormous", enormous, "larger than 192 MiB"),
        (
            "swelling",
            with_items(&sparse.repeat(28)),
            "more than 384 MiB",
        ),
        ("memories", instances(1, "(memory 1)"), "memories"),
        ("tables", instances(8, "(table 1 funcref)"), "tables"),
        ("instances", instances(127, ""), "instances"),
        (
            "long-table",
            instances(1, "(table 500001 funcref)"),
            "table",
        ),
    ];
    for (name, module, _) in &modules {
        fixture.add(name, module, json!({}));
    }
    let watches = |count| json!({"watches": vec![watch(SERVICE_ACCOUNTS, json!({})); count]});
    let descriptions = [
        (
            "wordy",
            json!({"version": "v".repeat(128 << 10)}),
            "larger than 128 KiB",
        ),
        ("watchful", watches(33), "more than 32 watches"),
        (
            "hasty",
            json!({"timers": [{"name": "a", "periodMs": 999}]}),
            "from a second to a year",
        ),
        (
            "twins",
            json!({"timers": vec![json!({"name": "a", "periodMs": 1000}); 2]}),
            "a name of its own",
        ),
        (
            "misnamed",
            json!({"timers": [{"name": "A b", "periodMs": 1000}]}),
            "lower-case letters",
        ),
        (
            "crowded",
            json!({"timers": vec![json!({"name": "a", "periodMs": 1000}); 33]}),
            "more than 32 timers",
        ),
        ("restless", json!({"resyncMs": 999}), "at least 1000"),
    ];
    for (name, description, _) in &descriptions {
        fixture
            .host
            .folder
            .put(&Probe::new(name, &fixture.namespace).describe(description.clone()));
    }
    let causes = modules.map(|(name, _, cause)| (name, cause));
    for (name, cause) in causes
        .into_iter()
        .chain(descriptions.map(|(name, _, cause)| (name, cause)))
    {
        assert_contains(&fixture.refusal(name).await, &[cause]);
    }
    fixture
        .host
        .swap(&Probe::new("watchful", &fixture.namespace).describe(watches(32)))
        .await;
    fixture.assert_unharmed(320).await;
}

/// A namespace's name as the mark keeps a module out of the shared compile cache.
fn marked(mark: &str) -> String {
    format!("(core module (memory 1) (data (i32.const 0) {mark:?}))")
}

pub fn quick_to_compile(mark: &str) -> Vec<u8> {
    with_items(&marked(mark))
}

pub fn slow_to_compile(mark: &str) -> Vec<u8> {
    let function = "(func (export \"f#\") (param i32) (result i32) \
                    (loop (br_if 0 (local.get 0))) (local.get 0))";
    let functions: String = (0..20_000)
        .map(|index| function.replace('#', &index.to_string()))
        .collect();
    with_items(&format!("{} (core module {functions})", marked(mark)))
}

/// The host's child, once that has set its limit of 3 GiB.
pub fn compiler_of(host: &Host) -> Option<Pid> {
    let parent = format!("PPid:\t{}\n", host.id());
    let is_limit = |line: &str| line.starts_with("Max data size") && line.contains(" 3221225472 ");
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        // A process may end at any moment.
        let read = |name| std::fs::read_to_string(process.path().join(name)).unwrap_or_default();
        if read("status").contains(&parent) && read("limits").lines().any(is_limit) {
            return Pid::from_raw(process.file_name().to_str()?.parse().ok()?);
        }
    }
    None
}

#[tokio::test]
async fn a_compilation_that_never_ends_holds_up_nobody_and_ends_with_its_plugin() {
    let fixture = Fixture::start(|probe| probe).await;
    fixture.add("slow", &slow_to_compile(&fixture.namespace), json!({}));
    let compiler = eventually(async || {
        compiler_of(&fixture.host).ok_or_else(|| "no compiler runs".to_owned())
    })
    .await;
    // Stopped, it is as slow as can be and takes no processor from other tests.
    kill_process(compiler, Signal::STOP).unwrap();

    fixture.add("quick", &quick_to_compile(&fixture.namespace), json!({}));
    fixture
        .host
        .log
        .wait_for(&line("revision is running").plugin("quick"))
        .await;
    fixture.assert_unharmed(128).await;
    assert_eq!(compiler_of(&fixture.host), Some(compiler));

    fixture.host.folder.remove("slow.json");
    let is_alive = || {
        std::fs::read_to_string(format!("/proc/{compiler}/status"))
            .is_ok_and(|status| !status.contains("zombie"))
    };
    eventually(async || ensure(!is_alive(), "the compiler still runs")).await;
}
