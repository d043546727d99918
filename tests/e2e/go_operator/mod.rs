//! The operator in `tests/nursery`, as a process and as a plugin.
//!
//! A build takes half a minute and compiling its module a minute more, so few tests check much.

mod garden;
mod plugin;
mod refusals;
mod story;

use crate::support::*;
use garden::Garden;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const NURSERY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/nursery");
const SDK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../plugins/go");

/// It leaves the cores to the tests that have deadlines.
fn nicely(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("nice");
    command.args(["-n", "19"]).arg(program);
    command.env("OARLOCK_CACHE_DIR", COMPILE_CACHE);
    command
}

/// With the flags of `quick_go` in scripts/env.sh, so that it shares what that has compiled.
fn native_go(folder: &Path) -> Command {
    let flags = "-buildvcs=false '-gcflags=all=-N -l -dwarf=false' '-ldflags=-s -w'";
    let mut go = nicely("go");
    go.env("GOFLAGS", flags).env("CGO_ENABLED", "0");
    go.current_dir(folder);
    go
}

fn copy_of_nursery(folder: &Folder) -> PathBuf {
    stdout_of(Command::new("cp").args(["-R", NURSERY]).arg(folder.path()));
    folder.path().join("nursery")
}

#[tokio::test]
async fn one_source_reaches_the_same_objects_natively_and_as_a_plugin() {
    let folder = Folder::with(&[]);
    let project = copy_of_nursery(&folder);
    let program = folder.path().join("native");
    let module = project.join("nursery.wasm");
    let go_mod = fs::read(project.join("go.mod")).unwrap();
    stdout_of(
        native_go(&project)
            .args(["build", "-o"])
            .arg(&program)
            .arg("./cmd"),
    );
    stdout_of(nicely(dist("oarlock")).arg("build").arg(&project));
    assert_eq!(fs::read(project.join("go.mod")).unwrap(), go_mod);

    let native = Garden::new().await;
    let process = native.run_natively(&program).await;
    let expected = story::tell(&native).await;
    drop((process, native));

    let garden = Garden::new().await;
    let document = plugin::document(&module);
    let host = garden.run_as_plugin(&document, &folder).await;
    for ((step, natively), (_, as_plugin)) in expected.iter().zip(story::tell(&garden).await) {
        assert_eq!(*natively, as_plugin, "after the step: {step}");
    }

    plugin::a_terminal_error_is_not_retried(&host);
    plugin::random_values_differ_in_every_call(&garden).await;
    plugin::a_late_watch_fails_the_reconcile(&garden, &host).await;
    plugin::protobuf_is_refused_by_name(&garden, &host).await;
    plugin::a_panic_has_its_stack_and_is_replayed(&garden, &host).await;
    plugin::most_of_the_snapshot_is_outside_the_memory_limit(&garden, &host, &document).await;
    plugin::a_secret_is_read_only_with_reveal(&garden, &host, &document).await;
    plugin::diff_finds_only_what_has_drifted(&garden, &host, &document).await;
}

#[test]
fn the_oldest_controller_runtime_passes_the_scenario_and_an_older_one_is_refused() {
    let folder = Folder::with(&[]);
    let project = copy_of_nursery(&folder);
    for name in ["go.mod", "go.sum"] {
        fs::rename(project.join("oldest").join(name), project.join(name)).unwrap();
    }
    let printed = stdout_of(nicely(dist("oarlock")).arg("test").arg(&project));
    assert_contains(&printed, &["\n1 passed"]);

    let older = [
        "mod",
        "edit",
        "-require=sigs.k8s.io/controller-runtime@v0.18.7",
    ];
    stdout_of(native_go(&project).args(older));
    assert_contains(
        &refusals::of_build(&project),
        &["controller-runtime v0.18.7", "v0.19 to v0.25"],
    );
}

#[test]
fn the_sdk_passes_its_unit_tests() {
    let printed = stdout_of(native_go(Path::new(SDK)).args(["test", "-vet=off", "./..."]));
    assert_contains(&printed, &["ok  \toarlock.dev/sdk/operator"]);
}
