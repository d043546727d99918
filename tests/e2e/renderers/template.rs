//! The template renderer.

use super::*;
use std::process::Command;

#[test]
fn the_shipped_example_renders_a_shell_script() {
    let example = std::fs::read_to_string(in_plugins("renderers/template/config.yaml")).unwrap();
    let script = render(
        "template",
        &sample("join"),
        &serde_saphyr::from_str(&example).unwrap(),
    );
    let folder = Folder::with(&[]);
    stdout_of(
        Command::new("sh")
            .arg("-n")
            .arg(folder.write("script", &script)),
    );
    let join = "\netcdadm join https://192.0.2.1:2379 --init-system systemd";
    assert_contains(
        str::from_utf8(&script).unwrap(),
        &[join, text(&sample("join")["ca"]["key"])],
    );
}

#[test]
fn a_broken_template_is_refused_with_its_line() {
    let error = error_of(
        "template",
        &sample("init"),
        &json!({"template": "a\n{{ role | yamml }}"}),
    );
    assert_contains(&error, &["yamml", "template:2"]);
}
