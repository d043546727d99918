//! The cloud-config renderer, judged by cloud-init.

use super::*;
use std::process::Command;

/// The value of `ds.meta_data.awkward`.
const AWKWARD: &str = "a \"b\" \\c: #d\n---\n'e' 🚣";

/// What cloud-init makes of some user data, or its complaint. See `read_cloud_config.py`.
fn cloud_init(user_data: &[u8], options: &[&str]) -> Result<Value, String> {
    let folder = Folder::with(&[]);
    let instance_data =
        json!({"ds": {"meta_data": {"hostname": "from-metadata", "awkward": AWKWARD}}});
    let mut command = Command::new("cloud-init-python");
    command.args(["-c", include_str!("read_cloud_config.py")]);
    command
        .arg(folder.write("user-data", user_data))
        .arg(instance_data.to_string())
        .args(options);
    let output = command
        .output()
        .expect("cloud-init-python must be on PATH: `scripts/tools cloud-init` sets it up");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(serde_json::from_slice(&output.stdout).unwrap())
}

fn read(input: &Value, config: &Value, options: &[&str]) -> Value {
    cloud_init(&render("cloud-config", input, config), options)
        .unwrap_or_else(|complaint| panic!("{complaint}"))
}

fn document(input: &Value, config: &Value) -> Value {
    read(input, config, &[])["document"].take()
}

/// Runs cloud-init's script in a scratch folder, and returns what it prints. etcdadm and systemctl
/// are stand-ins.
fn boot(commands: &Value) -> String {
    let mut input = sample("init");
    input["commands"] = commands.clone();
    input["etcd"] = json!({"builtin": true});
    let script = read(&input, &json!({}), &[])["script"].take();
    let script = text(&script).replace("/run/cluster-api/", "./");
    let stand_ins = "systemctl() { echo systemctl \"$@\"; }\netcdadm() { echo etcdadm \"$@\"; }\n";

    let folder = Folder::with(&[]);
    let script = folder.write("runcmd", format!("{stand_ins}{script}"));
    let printed = stdout_of(Command::new("sh").arg(script).current_dir(folder.path()));
    assert!(
        folder.path().join("bootstrap-success.complete").exists(),
        "{printed}"
    );
    printed
}

#[test]
fn cloud_init_accepts_init_and_join() {
    for input in samples() {
        let document = document(&input, &json!({}));
        assert_eq!(document["write_files"][1]["content"], input["ca"]["key"]);
        assert_contains(
            &document["runcmd"].to_string(),
            &[&format!("etcdadm {}", text(&input["role"]))],
        );
    }
    // cloud-init skips its check if a module is missing.
    let complaint = cloud_init(b"## template: jinja\n#cloud-config\nruncmd: 1\n", &[]).unwrap_err();
    assert_contains(&complaint, &["SchemaValidationError", "runcmd"]);
}

#[test]
fn cloud_init_reads_gzip() {
    let input = sample("every-field");
    let gzip = json!({"gzip": true});
    assert!(render("cloud-config", &input, &gzip).starts_with(&[0x1f, 0x8b]));
    assert_eq!(document(&input, &gzip), document(&input, &json!({})));
}

#[test]
fn cloud_init_evaluates_jinja_in_commands() {
    let cases = [
        (
            r#"hostname "{{ ds.meta_data.hostname }}""#,
            r#"hostname "from-metadata""#,
        ),
        (
            r#"echo '{{ ds["meta_data"]['hostname'] | replace("-", ": #") }}'"#,
            "echo 'from: #metadata'",
        ),
        ("echo {% if ds %}yes{% endif %}", "echo yes"),
        ("echo {% if ds %}yes{% endif %}\n", "echo yes\n"),
        ("  a {{ 1 }}\n\n\tb\n\n", "  a 1\n\n\tb\n\n"),
        ("echo {% raw %}${#list}{% endraw %}", "echo ${#list}"),
        ("a {% if ds %}\nb{% endif %}\nc {# d #}\ne", "a \nb\nc \ne"),
        (
            "a \n {%- if ds -%} \n b {{- 1 -}} \tc{% endif +%}\n",
            "a \n\n b1\tc\n",
        ),
        (
            "{% raw -%} {{.Id}} {% if %} {{%- endraw %}{{ 1 }}",
            "{{.Id}} {% if %} {1",
        ),
        ("{{ ds.meta_data.awkward }}", AWKWARD),
        ("{{ 'a\\r' }}\r\n", "a\r\r\n"),
        (r#"{{ {"a": {"b": "}} \"\d'"}}.a.b }}"#, r#"}} "\d'"#),
        ("{{ ['a',\n'b'] | join('\\n') | tojson }}", r#""a\nb""#),
        (
            "{% set it %}\"a\"\n{{ '\\\\' }}{% endset %}{{ it }} {{ it | length }}",
            "\"a\"\n\\ 5",
        ),
        ("{% filter upper %}a\n\"b\"{% endfilter %}", "A\n\"B\""),
        (
            "{% macro say() %}'{{ caller() }}'\n{% endmacro %}{% call say() %}\"a\"{% endcall %}",
            "'\"a\"'\n",
        ),
        (
            "{% set all = [] %}{% for it in 'ab' %}\
             {% do all.append(loop.index) %}{% endfor %}{{ all }}",
            "[1, 2]",
        ),
        (
            "{{ '%02d' % 3 }} {{ 'a-b'.split('-')[-1] if 1 < 2 < 3 }} {{ 'abc'[1:] ~ 7 // 2 }}",
            "03 b bc3",
        ),
    ];
    let (given, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let document = document(
        &merge(sample("init"), json!({"commands": {"pre": given}})),
        &json!({}),
    );
    assert_eq!(
        document["runcmd"].as_array().unwrap()[..expected.len()],
        expected
    );
}

#[test]
fn commands_with_block_tags_run_as_written_and_etcdadm_follows() {
    let pre = [
        "cat <<EOF\n{% for it in [1, 2] %}\nline {{ it }}{% endfor %}\nEOF",
        "word=abc\nlength={% raw %}${#word}{% endraw %}\necho $length",
        "{% set name = ds.meta_data.hostname %}",
        "{% if name == 'other' %}",
        "echo skipped",
        "{% else %}",
        "echo {{ name }}",
        "{% endif %}",
        "{% raw %}",
        "echo '{{.Id}}'",
        "{% endraw %}",
        "cat <<'EOF'\n{% if name %}\n{{ ds.meta_data.awkward }}{% endif %}\nEOF",
    ];
    let printed =
        boot(&json!({"pre": pre, "post": ["echo after {{ name }} {# a comment #}\necho end"]}));
    let expected = [
        "",
        "line 1",
        "line 2",
        "3",
        "from-metadata",
        "{{.Id}}",
        "",
        AWKWARD,
        "systemctl stop kubelet",
        "etcdadm init --init-system systemd",
        "after from-metadata",
        "end",
    ];
    assert_eq!(printed.trim_end(), expected.join("\n"));
}

#[test]
fn other_fields_may_read_instance_data_but_files_and_passwords_stay_text() {
    let hostname = "{{ ds.meta_data.hostname }}";
    let block = "{% if ds %}\n{{ ds.meta_data.awkward }}{% endif %}\n";
    let change = json!({
        "etcd": {"installDir": format!("/opt/{hostname}")},
        "proxy": {"noProxy": [hostname]},
        "ntp": {"servers": [format!("time.{hostname}")]},
        "users": [{"name": "ops", "gecos": block, "passwd": hostname}],
        "files": [{"path": "/etc/template", "content": block}],
    });
    let document = document(&merge(sample("init"), change), &json!({}));
    assert_contains(
        text(&document["runcmd"][4]),
        &["--install-dir '/opt/from-metadata'"],
    );
    assert_contains(
        text(&document["write_files"][2]["content"]),
        &["\"NO_PROXY=from-metadata\"\n"],
    );
    assert_eq!(document["ntp"]["servers"], json!(["time.from-metadata"]));
    assert_eq!(
        document["users"],
        json!([{"name": "ops", "gecos": format!("\n{AWKWARD}\n"), "passwd": hostname}])
    );
    assert_eq!(document["write_files"][4]["content"], block);
}

#[test]
fn cloud_init_gets_no_rule_for_false_and_lists_as_lists() {
    let users = json!([
        {"name": "guest", "sudo": "false"},
        {
            "name": "ops",
            "sudo": "['ALL=(ALL) NOPASSWD:ALL', 'ALL=/bin/a, /bin/b']",
            "groups": "[adm, wheel]",
        },
    ]);
    let expected = json!([
        {"name": "guest"},
        {
            "name": "ops",
            "sudo": ["ALL=(ALL) NOPASSWD:ALL", "ALL=/bin/a, /bin/b"],
            "groups": ["adm", "wheel"],
        },
    ]);
    // The schema of cloud-init 22.4 lacks lists of rules, though its code and its examples have
    // them.
    let read = read(
        &merge(sample("init"), json!({"users": users})),
        &json!({}),
        &["--no-schema"],
    );
    assert_eq!(read["document"]["users"], expected);
}

#[test]
fn cloud_init_reads_back_awkward_text() {
    let pieces: Vec<String> =
        serde_json::from_value(read_json(in_plugins("etcdadm-render/awkward-text.json"))).unwrap();
    let pairs = pieces
        .iter()
        .flat_map(|first| pieces.iter().map(move |second| format!("{first}{second}")));
    let texts: Vec<_> = pairs.chain(pieces.iter().cloned()).collect();
    let commands: Vec<_> = texts.iter().filter(|text| !text.contains('{')).collect();
    let change = json!({
        "users": [{"name": "no", "sshAuthorizedKeys": texts}],
        "commands": {"pre": commands},
    });

    let document = document(&merge(sample("init"), change), &json!({}));
    assert_eq!(
        document["users"],
        json!([{"name": "no", "ssh_authorized_keys": texts}])
    );
    assert_eq!(
        json!(document["runcmd"].as_array().unwrap()[..commands.len()]),
        json!(commands)
    );
}
