//! A document means the same from a file as through kubectl, and numbers pass through a plugin
//! unchanged.

use crate::support::probe::{Rig, WithOptions};
use crate::support::*;
use std::path::Path;

const READINGS: Kind = Kind::new("documents.example.com/v1", "Reading", "readings");

/// Separated by spaces.
const SCALARS: &str = "\
    0644 -0644 +0644 0400 0o644 0O17 0x1F 0X1f -0x1F 0b101 -0b11 0 00 -0 08 0689 0644.5 1_000 \
    1__0 _1 1_0.5 0x_1F +12 1.0 -0.0 1.10 .5 +.5 5. 1e3 1E+3 1e-7 1e21 1e999 0.14432989690721648 \
    123456789.123456789 9007199254740993 9223372036854775807 -9223372036854775808 \
    9223372036854775808 18446744073709551616 0xFFFFFFFFFFFFFFFFF 0x 0x+1 1e 1.2.3 +inf nan .iNf \
    12:30 1:30:00.5 2026-01-02 2026-01-02T03:04:05Z y Y n yes Yes YES yEs no NO on On oN off OFF \
    true True tRUE ~ null NULL nUll = <<";

const STRUCTURES: &str = r#"
quoted: ["0644", '1e3', "yes", "null"]
tagged: [!!str 0644, !!int "0x10", !!float 1, !!bool "on", !!binary aGk=, !own 12]
keys: {on: a, No: b, 0644: c, 0x10: d, 1.10: e, 2.0: f, "off": g, 2026-01-02: h, yEs: i}
base: &base {a: 1, b: 2}
other: &other {b: 3, c: 4}
merged: {a: 0, <<: [*base, *other], c: 5}
escapes: "\u00e9\t\x41\U0001F600"
folded: >-
  one
  two
last: |
  no line break follows"#;

async fn install_readings(cluster: &Cluster) {
    cluster.install_crd(&READINGS.crd("Namespaced")).await;
}

/// What the API server stores when kubectl sends it the file.
async fn through_kubectl(cluster: &Cluster, file: &Path) -> Value {
    let namespace = cluster.namespace().await;
    stdout_of(
        cluster
            .kubectl()
            .args(["create", "--namespace", &namespace, "-f"])
            .arg(file),
    );
    cluster.api(READINGS, &namespace).get("a").await.unwrap()
}

/// What a plugin gets when the host reads the file.
fn through_the_host(file: &Path) -> Value {
    let mut render = oarlock("render");
    render
        .arg(dist("test-guests/faulty-renderer.wasm"))
        .arg("--input")
        .arg(file);
    serde_json::from_str(&stdout_of(&mut render)).unwrap()
}

#[track_caller]
fn assert_same_fields(found: &Value, expected: &Value) {
    let mut differences = Vec::new();
    for (name, value) in expected.as_object().unwrap() {
        if found[name] != *value {
            differences.push(format!("{name} is {}, and should be {value}", found[name]));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(found, expected);
}

#[tokio::test]
async fn a_file_means_what_it_means_to_kubectl() {
    let cluster = Cluster::shared().await;
    install_readings(&cluster).await;
    let scalars: String = SCALARS
        .split(' ')
        .map(|text| format!("'as {text}':\n- {text}\n"))
        .collect();
    let spec = format!("{scalars}{STRUCTURES}").replace('\n', "\n  ");
    let yaml = format!(
        "apiVersion: {}\nkind: Reading\nmetadata: {{name: a}}\nspec:\n  {spec}",
        READINGS.api_version
    );
    let numbers = r#"{
        "whole": [1.0, 1e3, -0.0, 1e19],
        "large": 9223372036854775808,
        "fine": 0.14432989690721648
    }"#;
    let header = format!(
        r#""apiVersion": "{}", "kind": "Reading", "metadata": {{"name": "a"}}"#,
        READINGS.api_version
    );
    let json = format!(r#"{{{header}, "spec": {numbers}}}"#);

    let folder = Folder::with(&[]);
    for content in [yaml.replace('\n', "\r\n"), yaml, json] {
        let file = folder.write("reading", content);
        let stored = through_kubectl(&cluster, &file).await;
        assert_same_fields(&through_the_host(&file)["spec"], &stored["spec"]);
    }
    let file = folder.write("mode", "mode: 0644");
    assert_eq!(through_the_host(&file), json!({"mode": 420}));
}

#[tokio::test]
async fn kubectl_reads_a_printed_plugin_as_it_was_meant() {
    let cluster = Cluster::shared().await;
    install_readings(&cluster).await;
    let mut config = Value::from_iter(SCALARS.split(' ').map(|text| (text, text)));
    config["numbers"] = json!([i64::MAX, i64::MIN, 1e21, 1e-7, 14.0 / 97.0]);

    let folder = Folder::with(&[]);
    let mut inspect = oarlock("inspect");
    inspect
        .arg(dist("test-guests/faulty-renderer.wasm"))
        .args(["-o", "plugin", "--config"]);
    let printed = stdout_of(inspect.arg(folder.write("config", config.to_string())));
    let as_reading = printed
        .replace("oarlock.dev/v1alpha1", READINGS.api_version)
        .replace("kind: Plugin", "kind: Reading")
        .replace("name: faulty-renderer", "name: a");
    let file = folder.write("reading", as_reading);
    assert_same_fields(
        &through_kubectl(&cluster, &file).await["spec"]["config"],
        &config,
    );
    assert_same_fields(&through_the_host(&file)["spec"]["config"], &config);
}

#[tokio::test]
async fn a_plugin_that_copies_numbers_changes_none() {
    let rig = Rig::start(|probe| probe.allow(READINGS.rule(&["create", "patch"]))).await;
    install_readings(&rig.cluster).await;
    let stored = rig.api(READINGS);
    let readings = rig.calls(READINGS);
    let ratios: Vec<f64> = (1..97).map(|part| f64::from(part) / 97.0).collect();
    let spec = json!({
        "integers": [i64::MAX, i64::MIN, (1_i64 << 53) + 1],
        "ratios": ratios,
        "ends": [5e-324, f64::MAX],
    });
    let object = json!({"spec": spec});
    let patch = readings
        .patch("created", json!({"copy": spec}))
        .options(json!({"patchType": "merge"}));
    rig.values([
        readings.create("created", object.clone()),
        readings.apply("applied", object),
        patch,
    ])
    .await;

    for (name, field) in [
        ("created", "spec"),
        ("applied", "spec"),
        ("created", "copy"),
    ] {
        let mut get = rig.cluster.kubectl();
        get.args(["get", "readings", name, "--namespace", &rig.namespace, "-o"]);
        let printed = stdout_of(get.arg(format!("jsonpath={{.{field}.ratios}}")));
        // As text, so that a fault in this test's own parser cannot hide one.
        assert_eq!(printed, json!(ratios).to_string());
        assert_eq!(stored.get(name).await.unwrap()[field], spec);
    }
}

#[test]
fn an_error_about_a_file_quotes_no_value() {
    let folder = Folder::with(&[]);
    let plugin = "apiVersion: oarlock.dev/v1alpha1\nkind: Plugin\nmetadata: {name: a}\n\
                  spec:\n  module: {file: a.wasm}\n";
    for (content, cause) in [
        (
            format!("{plugin}  config: password=hunter2"),
            "spec.config: invalid type: string, expected a map",
        ),
        (
            format!("{plugin}---\nkind: Secret\nstringData: {{password: *hunter2}}"),
            "line 8",
        ),
        (
            format!("{plugin}---\nkind: Secret\ntoken: hunter2\n  slipped: in"),
            "line 9",
        ),
    ] {
        let output = oarlock("inspect")
            .arg(dist("test-guests/faulty-renderer.wasm"))
            .arg("--config")
            .arg(folder.write("plugin.yaml", content))
            .output()
            .unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && error.contains(cause) && !error.contains("hunter2"),
            "{error}"
        );
    }

    let mut render = oarlock("render");
    render
        .arg(dist("plugins/cloud-config.wasm"))
        .arg("--input")
        .arg(folder.write("input.yaml", "ca: hunter2"));
    let error = String::from_utf8(render.output().unwrap().stderr).unwrap();
    assert!(
        error.contains("/ca") && !error.contains("hunter2"),
        "{error}"
    );
}
