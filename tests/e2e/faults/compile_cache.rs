//! A compile cache that is full or corrupt.

use super::*;
use crate::configmap_publisher::{publisher, says};
use std::process::Command;

/// Runs the example plugin until it has done its work. The command ends with the host's binary.
async fn publish(command: &mut Command, cache: &Folder) -> Host {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let folder = Folder::with(&[&publisher(&[&namespace], "hello")]);
    command
        .args(["run", "--log-format", "json", "--cache-dir"])
        .arg(cache.path())
        .arg("-f")
        .arg(folder.path());
    let host = Host::spawn_command(
        command.arg("--kubeconfig").arg(cluster.kubeconfig()),
        folder,
    );
    host.log.wait_for(&line("revision is running")).await;
    cluster
        .api(CONFIG_MAPS, &namespace)
        .wait_for("greeting", says("hello"))
        .await;
    host
}

/// The cache is a tmpfs of 16 KiB, mounted in a user namespace of the host's own, so it is full for
/// root too.
#[tokio::test]
async fn plugins_run_when_the_cache_is_full() {
    let cache = Folder::with(&[]);
    let mut command = Command::new("unshare");
    let script = r#"mount -t tmpfs -o size=16k tmpfs "$0" && exec "$@""#;
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script])
        .arg(cache.path())
        .arg(dist("oarlock"));
    let host = publish(&mut command, &cache).await;
    host.log
        .wait_for(&line("cannot write to the compile cache").containing("error", "No space left"))
        .await;
}

#[tokio::test]
async fn a_corrupt_entry_is_compiled_again_and_replaced() {
    let cache = Folder::with(&[]);
    let run = async || {
        publish(&mut Command::new(dist("oarlock")), &cache)
            .await
            .log
            .all(&Line::default())
    };
    let has = |log: &[Value], part| log.iter().any(|line| text(&line["message"]).contains(part));
    run().await;
    let mut files = std::fs::read_dir(cache.path().join("compiled"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let entry = files
        .find(|path| {
            path.extension()
                .is_some_and(|extension| extension == "cwasm")
        })
        .unwrap();
    let mut code = std::fs::read(&entry).unwrap();
    let middle = code.len() / 2;
    code[middle] ^= 1;
    std::fs::write(&entry, code).unwrap();

    let log = run().await;
    assert!(has(&log, "is corrupt") && has(&log, "compiling"), "{log:?}");
    let log = run().await;
    assert!(
        !has(&log, "is corrupt") && !has(&log, "compiling"),
        "{log:?}"
    );
}
