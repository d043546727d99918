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
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        let text = format!("\u{feff}{}", YAML.replace('\n', "\r\n"));
        text.encode_utf16().flat_map(to_bytes).collect()
    };
    let texts = [
        YAML.to_owned(),
        YAML.replace('\n', "\r\n"),
        format!("\u{feff}---\n{YAML}"),
        format!("{YAML}---\ncurrent-context: other\n"),
        format!("current-context: other\n{YAML}"),
        format!("{YAML}- null\n- {{name: old, user: null, cluster: slipped}}\n"),
        YAML.replace("ZGF0YQ==", "ZGF0YR=="),
        YAML.replace(
            "    server: https://hub:6443",
            "    <<: {server: 'https://hub:6443'}",
        ),
        json.to_owned(),
        format!("\u{feff}{json}"),
    ];
    let encoded = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let Target {
            name,
            server,
            proxy_url,
            authority,
            ..
        } = Target::parse(&bytes).unwrap();
        assert_eq!(
            [name, server, proxy_url],
            ["123", "https://hub:6443", "http://proxy"]
        );
        assert_eq!(authority, b"ca-data");
    }
}

#[test]
fn a_certificate_file_with_an_empty_name_is_none() {
    for (file, has_own_login) in [("tls.crt", false), ("''", true), ("null", true)] {
        let text = YAML.replace("{token:", &format!("{{client-certificate: {file}, token:"));
        let target = Target::parse(text.as_bytes()).unwrap();
        assert_eq!(target.has_own_login, has_own_login, "{file}");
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
