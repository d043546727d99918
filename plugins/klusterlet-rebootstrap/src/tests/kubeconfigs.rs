//! Reading a kubeconfig.

use super::TOKEN;
use crate::kubeconfig::Target;

const YAML: &str = "\
current-context: no
contexts:
- {name: other, context: {cluster: other}}
- name: no
  context: {cluster: 123, user: agent}
clusters:
- {name: other, cluster: {server: 'https://other'}}
- name: 123
  cluster:
    server: https://hub:6443
    proxy-url: http://proxy
    certificate-authority-data: |
      Y2Et
      ZGF0YQ==
preferences: {}
users:
- {name: agent, user: {token: s3cr3t-t0ken}}
";

#[test]
fn yaml_and_json_lead_to_the_current_contexts_cluster() {
    let json = r#"{
	"current-context": "c", "users": null, "note": "\ud83d\ude00",
	"contexts": [{"name": "c", "context": {"cluster": "123"}}],
	"clusters": [{"name": "123", "cluster": {
		"server": "https:\/\/hub:6443",
		"proxy-url": "http://proxy",
		"certificate-authority-data": "Y2EtZGF0YQ=="
	}}]
}"#;
    for text in [
        YAML,
        &YAML.replace('\n', "\r\n"),
        &format!("\u{feff}---\n{YAML}"),
        json,
        &format!("\u{feff}{json}"),
    ] {
        let Target {
            name,
            server,
            proxy_url,
            authority,
            ..
        } = Target::parse(text.as_bytes()).unwrap();
        assert_eq!(
            [name, server, proxy_url],
            ["123", "https://hub:6443", "http://proxy"]
        );
        assert_eq!(authority, b"ca-data");
    }
}

#[test]
fn errors_name_the_fault_and_quote_nothing() {
    for (text, problem) in [
        (" \n".to_owned(), "missing or empty"),
        (TOKEN.to_owned(), "not a kubeconfig"),
        (
            format!("users: {TOKEN}"),
            "not a kubeconfig in YAML or JSON (line 1, column",
        ),
        (format!("users: *{TOKEN}"), "not a kubeconfig"),
        (YAML.replace("t0ken}}", "t0ken]"), "(line 17, column"),
        (
            YAML.replace("current-context: no", &format!("current-context: {TOKEN}")),
            "none of its contexts",
        ),
        (
            YAML.replace("current-context: no", ""),
            "none of its contexts",
        ),
        (
            YAML.replace("cluster: 123", &format!("cluster: {TOKEN}")),
            "none of its clusters",
        ),
        (
            YAML.replace("name: no", "name: other"),
            "two of its contexts",
        ),
        (
            YAML.replace("name: 123", "name: other"),
            "two of its clusters",
        ),
        (format!("{YAML}- name: agent"), "two of its users"),
        (YAML.replace("Y2Et", TOKEN), "not base64"),
        (
            YAML.replace("server: https://hub:6443", ""),
            "has no server",
        ),
        (
            YAML.replace("{token: s3cr3t-t0ken}", TOKEN),
            "not a kubeconfig",
        ),
        (
            format!("{{\"{TOKEN}\": 1, \"{TOKEN}\": 2}}"),
            "not a kubeconfig",
        ),
    ] {
        let error = Target::parse(text.as_bytes()).err().unwrap().to_string();
        assert!(
            error.contains(problem) && !error.contains("s3cr3t"),
            "{text}: {error}"
        );
    }
    assert_eq!(
        Target::parse(b"\xff").err().unwrap().to_string(),
        "it is not a kubeconfig in YAML or JSON"
    );
}
