//! Renders templates, and parses what comes out.

use super::*;
use etcdadm_render::testing::*;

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

fn text(input: &Input, config: &Config) -> String {
    String::from_utf8(render(input.clone(), config).unwrap()).unwrap()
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
    for filter in ["", "| yaml", "| toml", "| shell", "| base64"] {
        let error = render(init(), &config(&format!("{{{{ hostnmae {filter} }}}}"))).unwrap_err();
        assert!(error.message().contains("undefined"), "{error:?}");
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
