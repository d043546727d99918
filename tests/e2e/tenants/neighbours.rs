//! A tenant that takes all it can, beside one that works. The benchmark has the times.

use super::*;
use crate::limits::handmade::needs;
use crate::limits::modules::{compiler_of, quick_to_compile, slow_to_compile};
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::Calls;
use rustix::process::{Signal, kill_process};

#[tokio::test]
async fn a_tenant_that_spins_floods_and_never_ends_compiling_holds_up_no_other() {
    let estate = Estate::start(json!({"modules": {"files": ["*"]}}), &[]).await;
    let hog = estate.tenant().await;
    let neighbour = estate.tenant().await;
    let log = &estate.host.log;

    let write = Calls::new(CONFIG_MAPS, Some(&hog.namespace)).apply("flood", data("key", "#"));
    let flooding = json!({"onReconcile": [{"repeat": [5000, write]}]});
    let flooder = hog
        .probe("floods")
        .allow(CONFIG_MAPS.rule(&["create", "patch"]));
    hog.apply(&flooder.config(flooding)).await;
    hog.maps.wait_for("flood", |_| true).await;
    for name in ["spins-1", "spins-2"] {
        hog.apply(&hog.probe(name).config(json!({"onReconcile": ["loop"]})))
            .await;
        log.wait_for(&line("revision is running").containing("plugin", name))
            .await;
    }

    // With two compilers, two such modules would take both.
    for name in ["slow-1", "slow-2"] {
        estate
            .modules
            .write(name, slow_to_compile(&format!("{name}.{}", hog.namespace)));
        hog.apply(&hog.probe_from(name, json!({"file": name})))
            .await;
    }
    let no_compiler = || "no compiler runs".to_owned();
    let compiler = eventually(async || compiler_of(&estate.host).ok_or_else(no_compiler)).await;
    // Stopped, it is as slow as can be and takes no processor from other tests.
    kill_process(compiler, Signal::STOP).unwrap();

    estate
        .modules
        .write("quick", quick_to_compile(&neighbour.namespace));
    let fresh = neighbour.probe_from("fresh", json!({"file": "quick"}));
    neighbour
        .establish(&merge(fresh, json!({"spec": {"grants": needs()}})))
        .await;
    let copy = Calls::new(CONFIG_MAPS, Some(&neighbour.namespace)).apply("$/name", json!({}));
    let worker = neighbour
        .probe("works")
        .allow(CONFIG_MAPS.rule(&["create", "patch"]));
    let status = neighbour
        .establish(&worker.config(json!({"onReconcile": [copy]})))
        .await;
    neighbour.primaries.create("new", json!({})).await;
    neighbour.maps.wait_for("new", |_| true).await;

    assert_eq!(status["failingObjects"], 0);
    assert_eq!(
        log.count(&line("compiling").containing("plugin", "slow-")),
        1
    );
    kill_process(compiler, Signal::KILL).unwrap();
}
