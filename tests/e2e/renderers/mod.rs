//! The shipped renderers, through `oarlock render`, judged by the programs that read their output.

mod cloud_config;
mod ignition;
mod template;
mod upstream;

use crate::support::*;
use std::path::{Path, PathBuf};
use std::process::Output;

fn in_plugins(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .with_file_name("plugins")
        .join(path)
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn sample(name: &str) -> Value {
    read_json(in_plugins(&format!("etcdadm-input/samples/{name}.json")))
}

/// An init and a join, as shipped and with every field set.
fn samples() -> [Value; 4] {
    let full_init = merge(
        sample("every-field"),
        json!({"role": "init", "etcd": {"joinAddress": ""}}),
    );
    [
        sample("init"),
        sample("join"),
        full_init,
        sample("every-field"),
    ]
}

fn try_render(renderer: &str, input: &Value, config: &Value) -> Output {
    let folder = Folder::with(&[]);
    let mut command = oarlock("render");
    command.arg(dist(&format!("plugins/{renderer}.wasm")));
    command
        .arg("--input")
        .arg(folder.write("input.json", input.to_string()));
    command
        .arg("--config")
        .arg(folder.write("config.json", config.to_string()));
    command.output().unwrap()
}

#[track_caller]
fn render(renderer: &str, input: &Value, config: &Value) -> Vec<u8> {
    let output = try_render(renderer, input, config);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

#[track_caller]
fn error_of(renderer: &str, input: &Value, config: &Value) -> String {
    let output = try_render(renderer, input, config);
    assert_eq!(
        (output.status.code(), output.stdout.len()),
        (Some(1), 0),
        "{output:?}"
    );
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn an_error_names_the_path_and_the_fix() {
    for (renderer, change, expected) in [
        (
            "cloud-config",
            json!({"etcd": {"builtin": false}}),
            ["/commands/install", "set etcdadmBuiltin"],
        ),
        (
            "ignition",
            json!({"version": "etcdadm.oarlock.dev/v2"}),
            ["/version", "etcdadm.oarlock.dev/v1"],
        ),
        (
            "bottlerocket",
            json!({"spec": {"bottlerocketConfig": {"etcdImage": "etcd"}}}),
            ["/etcdImage", ":TAG"],
        ),
    ] {
        assert_contains(
            &error_of(renderer, &merge(sample("init"), change), &json!({})),
            &expected,
        );
    }
    assert_contains(
        &error_of("cloud-config", &sample("init"), &json!({"zip": true})),
        &["zip", "gzip"],
    );
}
