use super::*;
use std::process::Command;

/// The document that cloud-init makes of some user data, or its complaint.
fn cloud_init(user_data: &[u8]) -> Result<Value, String> {
    let folder = Folder::with(&[]);
    let mut command = Command::new("cloud-init-python");
    command.args(["-c", include_str!("read_cloud_config.py")]).arg(folder.write("user-data", user_data));
    let output = command.output().expect("cloud-init-python must be on PATH: `scripts/tools cloud-init` sets it up");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(serde_json::from_slice(&output.stdout).unwrap())
}

fn document(input: &Value, config: &Value) -> Value {
    cloud_init(&render("cloud-config", input, config)).unwrap_or_else(|complaint| panic!("{complaint}"))
}

#[test]
fn cloud_init_accepts_init_and_join() {
    for input in samples() {
        let document = document(&input, &json!({}));
        assert_eq!(document["write_files"][1]["content"], input["ca"]["key"]);
        assert_contains(&document["runcmd"].to_string(), &[&format!("etcdadm {}", text(&input["role"]))]);
    }
    // cloud-init skips its check if a module is missing.
    let complaint = cloud_init(b"## template: jinja\n#cloud-config\nruncmd: 1\n").unwrap_err();
    assert_contains(&complaint, &["SchemaValidationError", "runcmd"]);
}

#[test]
fn cloud_init_reads_gzip() {
    let (input, gzip) = (sample("every-field"), json!({"gzip": true}));
    assert!(render("cloud-config", &input, &gzip).starts_with(&[0x1f, 0x8b]));
    assert_eq!(document(&input, &gzip), document(&input, &json!({})));
}

#[test]
fn cloud_init_evaluates_jinja_in_commands() {
    let (given, expected): (Vec<_>, Vec<_>) = [
        (r#"hostname "{{ ds.meta_data.hostname }}""#, r#"hostname "from-metadata""#),
        (r#"echo '{{ ds["meta_data"]['hostname'] | replace("-", ": #") }}'"#, "echo 'from: #metadata'"),
        ("echo {% if ds %}yes{% endif %}", "echo yes"),
        ("echo {% if ds %}yes{% endif %}\n", "echo yes\n"),
        ("  a {{ 1 }}\n\n\tb\n\n", "  a 1\n\n\tb\n\n"),
        ("echo {% raw %}${#list}{% endraw %}", "echo ${#list}"),
    ]
    .into_iter()
    .unzip();
    let document = document(&merge(sample("init"), json!({"commands": {"pre": given}})), &json!({}));
    assert_eq!(document["runcmd"].as_array().unwrap()[..expected.len()], expected);
}

#[test]
fn cloud_init_reads_back_awkward_text() {
    let pieces: Vec<String> =
        serde_json::from_value(read_json(in_plugins("etcdadm-render/awkward-text.json"))).unwrap();
    let pairs = pieces.iter().flat_map(|first| pieces.iter().map(move |second| format!("{first}{second}")));
    let texts: Vec<_> = pairs.chain(pieces.iter().cloned()).collect();
    let commands: Vec<_> = texts.iter().filter(|text| !text.contains('{')).collect();
    let change = json!({"users": [{"name": "no", "sshAuthorizedKeys": texts}], "commands": {"pre": commands}});

    let document = document(&merge(sample("init"), change), &json!({}));
    assert_eq!(document["users"], json!([{"name": "no", "ssh_authorized_keys": texts}]));
    assert_eq!(json!(document["runcmd"].as_array().unwrap()[..commands.len()]), json!(commands));
}
