//! The Ignition renderer, judged by `ignition-validate`.

use super::*;
use std::process::Command;

fn validate(config: &[u8]) -> Output {
    let folder = Folder::with(&[]);
    let output = Command::new("ignition-validate")
        .arg(folder.write("config.ign", config))
        .output();
    output.expect("ignition-validate must be on PATH: `scripts/tools ignition-validate` sets it up")
}

#[test]
fn ignition_accepts_init_and_join_with_no_warning() {
    let repeats = json!({
        "users": [{"name": "core", "groups": "adm,adm", "sshAuthorizedKeys": ["key", "key"]}],
        "files": [
            {"path": "/etc/hostname", "content": "a"},
            {"path": "/etc/hosts", "append": true, "content": "b"},
        ],
    });
    for input in samples()
        .into_iter()
        .chain([merge(sample("init"), repeats)])
    {
        let output = validate(&render("ignition", &input, &json!({})));
        assert!(
            output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
    let relative =
        json!({"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "relative"}]}});
    assert!(!validate(relative.to_string().as_bytes()).status.success());
}
