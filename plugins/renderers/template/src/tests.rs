//! Renders templates, and parses what comes out.

use super::*;
use etcdadm_render::testing::*;
use oarlock_sdk::render::ErrorCode;
use serde_json::json;

fn config(template: &str) -> Config {
    Config {
        template: template.into(),
        format: None,
        values: Map::new(),
    }
}

fn example() -> Config {
    serde_json::from_value(parse_yaml(include_bytes!("../config.yaml"))).unwrap()
}

fn render(input: impl serde::Serialize, config: &Config) -> Result<Vec<u8>> {
    super::render(json!(input), config)
}

fn text(input: &impl serde::Serialize, config: &Config) -> String {
    String::from_utf8(render(input, config).unwrap()).unwrap()
}

#[test]
fn the_example_makes_a_script_and_leaves_jinja_in_commands_alone() {
    assert_eq!(describe(&example()).unwrap(), "shell");
    let input = every_field();
    let script = text(&input, &example());
    assert!(
        script.starts_with("#!/bin/sh\nset -e\nmkdir -p /etc/etcd/pki /run/cluster-api\n"),
        "{script}"
    );
    let commands = format!(
        "\n{}\ninstall-etcdadm\n{}\n",
        input.commands.pre[0],
        join_words(&input).join(" ")
    );
    assert!(
        script.contains(&commands) && script.ends_with("\necho done\n"),
        "{script}"
    );
}

#[test]
fn describe_finds_mistakes_in_the_template() {
    for (template, cause) in [
        ("a\n{% if role %}", "template:2"),
        ("{{ role | yamml }}", "yamml"),
        (
            "{% if role == 'join' %}{{ etcdadmin() }}{% endif %}",
            "etcdadmin",
        ),
        ("{{ machine.name | shell }} {{ disk | tomll }}", "tomll"),
        (" ", "empty"),
    ] {
        let error = describe(&config(template)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(
        describe(&config("{{ spec.notInTheSamples }}")).unwrap(),
        "template"
    );
}

#[test]
fn an_undefined_value_can_be_tested_but_not_written() {
    assert_eq!(
        text(
            &init(),
            &config("{% if proxy %}proxy{% else %}direct{% endif %}")
        ),
        "direct"
    );
    for filter in [
        "",
        "| yaml",
        "| toml",
        "| shell",
        "| base64",
        "| registry_host",
    ] {
        let error = render(init(), &config(&format!("{{{{ hostnmae {filter} }}}}"))).unwrap_err();
        assert!(error.message().contains("`hostnmae`"), "{error:?}");
        assert_eq!(error.path(), "/hostnmae");
    }
}

#[test]
fn in_etcdadms_input_a_field_that_is_unset_is_null_and_one_that_is_misspelt_is_refused() {
    let mut input = json!(init());
    input["users"] = json!([{"name": "a"}]);
    for (template, expected) in [
        (
            "{{ [proxy, spec.etcdadmInstallCommands] | yaml }}",
            "[null,null]",
        ),
        (
            "{{ users | map(attribute='inactive') | list | yaml }}",
            "[null]",
        ),
        ("{{ users | join(',', attribute='inactive') }}", ""),
        (
            "{% if 'inactive' in users[0] %}{{ users[0].inactive | yaml }}{% endif %}",
            "",
        ),
        (
            "{% if 'proxy' in spec %}{{ invalid('/proxy', 'no') }}{% endif %}",
            "",
        ),
        (
            "{{ [users[0]['inactive'], input['ntp']] | yaml }}",
            "[null,null]",
        ),
        ("{{ users | selectattr('inactive') | list | yaml }}", "[]"),
        (
            "{{ [ntp | default(1), ntp is defined] | yaml }}",
            "[1,false]",
        ),
        (
            "{{ ca | items | map('first') | join(',') }}",
            "certificate,key",
        ),
    ] {
        assert_eq!(text(&input, &config(template)), expected, "{template}");
    }
    for (template, path) in [
        ("{{ [hostnmae] | yaml }}", "/hostnmae"),
        ("{{ {'a': {'b': ca.kye}} | yaml }}", "/ca/kye"),
        ("{{ {'a': values.name} | yaml }}", "/values/name"),
        ("{{ spec.fromat | tojson }}", "/spec/fromat"),
        ("{{ [role, hostnmae] | join(',') }}", "/hostnmae"),
        ("{{ [ca] | join(',', attribute='kye') }}", ""),
        ("{{ [hostnmae] }}", "/hostnmae"),
        ("{{ proxy }}", "/proxy"),
    ] {
        assert_eq!(refused_at(render(init(), &config(template))), path);
    }
    let mapped = config("{{ users | map(attribute='nmae') | yaml }}");
    assert!(render(input, &mapped).is_err());
}

#[test]
fn an_undefined_variable_is_named_and_no_value_is() {
    let input = json!({"token": "sesame", "machine": {"disks": [{"size": 1}]}});
    for (template, path) in [
        ("{{ machine.nmae }}", "/machine/nmae"),
        ("{{ mashine.name }}", "/mashine"),
        ("{{ machine.disks[0].sise + 1 }}", "/machine/disks/0/sise"),
        ("{{ input['a/b'] }}", "/a~1b"),
        ("{{ values.port }}", "/values/port"),
        ("{% for disk in disks %}{% endfor %}", "/disks"),
        (
            "{% for it in machine.disks %}{{ it.sise }}{% endfor %}",
            "/it/sise",
        ),
        (
            "{% macro m(a) %}{{ a }}{% endmacro %}{{ m(tokne) }}",
            "/tokne",
        ),
        ("{{ {'a': [tokne]} | yaml }}", "/tokne"),
        ("{{ {'a': tokne} | toml }}", "/tokne"),
        ("{{ tokne | tojson }}", "/tokne"),
        ("{{ tokne | upper }}", "/tokne"),
        ("{{ 'a' ~ tokne }}", "/tokne"),
        ("{{ [token, tokne] | join(',') }}", "/tokne"),
        ("{{ [tokne] }}", "/tokne"),
        ("{{ (machine.disks + [tokne]) | yaml }}", "/tokne"),
        ("{{ machine.disks | join(',', attribute='sise') }}", ""),
        ("{{ machine[token] }}", ""),
    ] {
        let error = render(&input, &config(template)).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidInput, "{template}");
        assert_eq!(error.path(), path, "{template}");
        assert!(error.message().contains("is undefined"), "{error:?}");
        assert!(!error.message().contains("sesame"), "{error:?}");
    }
}

#[test]
fn any_json_is_an_input() {
    for (input, template, expected) in [
        (
            json!({"version": 2, "role": "web"}),
            "{{ role }}{{ version }}",
            "web2",
        ),
        (
            json!({"a-b": {"c": null}}),
            "{{ input['a-b'] | yaml }}",
            r#"{"c":null}"#,
        ),
        (
            json!({"input": 1, "values": 2}),
            "{{ input }}{{ values }}",
            "12",
        ),
        (
            json!([1, "b"]),
            "{{ input | join('+') }}{{ input | tojson }}",
            r#"1+b[1, "b"]"#,
        ),
        (json!("it's"), "{{ input | shell }}", r"'it'\''s'"),
        (
            json!(null),
            "{{ input | yaml }}{{ port | default(1) }}{{ 2 if port }}",
            "null1",
        ),
        (json!({"a": [1]}), "{{ [a, 2 if b] | join }}", "[1]"),
    ] {
        assert_eq!(text(&input, &config(template)), expected);
    }

    let mut with_values = config("{{ values.port }} {{ input.values.port }}");
    with_values.values.insert("port".into(), json!(1));
    assert_eq!(text(&json!({"values": {"port": 2}}), &with_values), "1 2");
    assert_eq!(
        refused_at(render(json!({}), &config("{{ etcdadm() }}"))),
        "/version"
    );
}

#[test]
fn etcdadms_input_is_checked_and_gets_its_defaults() {
    let least = json!({
        "version": "etcdadm.oarlock.dev/v1",
        "role": "init",
        "ca": {"certificate": "C", "key": "K"},
    });
    let template = config("{{ [hostname, commands.pre, proxy] | yaml }} {{ ntp | tojson }}");
    assert_eq!(text(&least, &template), r#"["",[],null] null"#);
    for (path, value) in [
        ("/version", json!("etcdadm.oarlock.dev/v2")),
        ("/ca/key", json!(1)),
    ] {
        let mut input = least.clone();
        *input.pointer_mut(path).unwrap() = value;
        assert_eq!(refused_at(render(input, &template)), path);
    }
}

#[test]
fn filters_read_sudo_groups_and_the_mirrors_host() {
    let users = json!([
        {"name": "guest", "sudo": "false"},
        {"name": "ops", "sudo": "[A, B]", "groups": "[a, b]"},
    ]);
    let input = with(&every_field(), "/users", users);
    let accounts = config(
        "{% for it in users %}{{ [it.sudo | sudo_rules, it.groups | group_names] | yaml }}\
         {% endfor %}",
    );
    assert_eq!(text(&input, &accounts), r#"[[],[]][["A","B"],["a","b"]]"#);
    assert_eq!(
        text(
            &input,
            &config("{{ registryMirror.endpoint | registry_host }}")
        ),
        "mirror.example.com:5000"
    );
    assert_eq!(
        refused_at(render(
            with(&input, "/users/0/sudo", json!("true")),
            &accounts
        )),
        "/users"
    );
}

#[test]
fn a_refusal_keeps_its_path() {
    for (path, value) in [
        ("/commands/install", json!([])),
        ("/etcd/joinAddress", json!("")),
    ] {
        assert_eq!(
            refused_at(render(with(&every_field(), path, value), &example())),
            path
        );
    }
}

#[test]
fn awkward_text_parses_back_and_stays_one_word() {
    for seed in SEEDS {
        let input = Awkward::new(seed).input();
        let output = |template| text(&input, &config(template));
        let expected =
            json!({"key": input.ca.key, "users": input.users, "commands": input.commands});
        let yaml = output(
            "key: {{ ca.key | yaml }}\nusers: {{ users | yaml }}\ncommands: {{ commands | yaml }}",
        );
        assert_eq!(parse_yaml(yaml.as_bytes()), expected, "seed {seed}");
        let toml = output(
            "key = {{ ca.key | toml }}\nusers = {{ users | toml }}\n\
             commands = {{ commands | toml }}",
        );
        assert_eq!(parse_toml(toml.as_bytes()), expected, "seed {seed}");
        assert_eq!(
            from_base64(&output("{{ ca.key | base64 }}")),
            input.ca.key.as_bytes(),
            "seed {seed}"
        );
        let words = shell_words(&output("{{ hostname | shell }} {{ etcdadm() }}"));
        assert_eq!(
            words,
            [vec![&*input.hostname], join_words(&input)].concat(),
            "seed {seed}"
        );
    }
}
